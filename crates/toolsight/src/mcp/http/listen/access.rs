//! Who may make a request: the checks of `Host`, `Origin`, the bearer token and the user.

use std::fmt;
use std::net::IpAddr;

use axum::Router;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::routing::get;
use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;

use super::runs::is_name;
use crate::os;

/// Compares two secrets in a time that tells nothing of their content or their lengths.
pub fn is_same_secret(given: &[u8], expected: &[u8]) -> bool {
    digest(&SHA256, given).as_ref().ct_eq(digest(&SHA256, expected).as_ref()).into()
}

/// Whether a connection over loopback was made by our own user. In doubt it was not.
pub(super) fn is_from_our_user(stream: &TcpStream) -> bool {
    matches!((stream.peer_addr(), stream.local_addr()), (Ok(peer), Ok(local)) if os::is_our_user(peer, local))
}

/// All that other users of the machine get from a listener that has no token.
pub(super) fn for_other_users() -> Router {
    let reason = "This server has no token, so only the user who started it may use it. \
        To let others in, start it with TOOLSIGHT_TOKEN or --token-file.\n";
    Router::new().route("/health", get("ok\n")).fallback((StatusCode::FORBIDDEN, reason))
}

/// Keeps web pages out, also those whose name has been pointed at our address.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// The names that we may be reached by, besides `localhost` and any IP address.
    pub hosts: Vec<String>,
    /// The origins whose pages may call us, besides those on loopback, such as `https://app.example.com`.
    pub pages: Vec<String>,
}

impl Origins {
    /// Checks `Host` and `Origin`. The error is the reason to give with a 403.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let mut hosts = headers.get_all(HOST).iter().map(|host| Authority::try_from(host.as_bytes()));
        match (hosts.next(), hosts.next()) {
            (Some(Ok(host)), None) if self.allows_host(host.host()) => {}
            _ => return Err("this Host is not allowed; the operator can name it with --allow-host"),
        }
        let mut origins = headers.get_all(ORIGIN).iter();
        match origins.all(|origin| origin.to_str().is_ok_and(|it| self.names_page(it) || is_local_page(it))) {
            true => Ok(()),
            false => Err("this Origin is not allowed; the operator can name it with --allow-origin"),
        }
    }

    pub(super) fn names_page(&self, origin: &str) -> bool {
        self.pages.iter().any(|page| page.eq_ignore_ascii_case(origin))
    }

    fn allows_host(&self, host: &str) -> bool {
        let is_host = |name: &str| name.eq_ignore_ascii_case(host.trim_end_matches('.'));
        ip_address(host).is_some() || is_host("localhost") || self.hosts.iter().any(|name| is_host(name))
    }
}

fn is_local_page(origin: &str) -> bool {
    let Ok(origin) = origin.parse::<Uri>() else { return false };
    let is_local = |host: &str| host == "localhost" || ip_address(host).is_some_and(|ip| ip.is_loopback());
    matches!(origin.scheme_str(), Some("http" | "https")) && origin.host().is_some_and(is_local)
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// The bearer tokens that clients may use. Each stands for one client.
#[derive(Clone, Default)]
pub struct Tokens(Vec<Token>);

#[derive(Clone)]
struct Token {
    client: String,
    secret: String,
}

/// Why a list of tokens cannot be used. It quotes no token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct TokensError {
    line: usize,
    reason: &'static str,
}

impl Tokens {
    /// Adds one token for each line, `TOKEN` or `CLIENT TOKEN`. Blank lines and `#` comments are skipped.
    pub fn add(&mut self, text: &str) -> Result<(), TokensError> {
        for (line, content) in (1..).zip(text.lines()) {
            let fail = |reason| Err(TokensError { line, reason });
            let words: Vec<_> =
                content.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            let (client, secret) = match words[..] {
                [] => continue,
                [secret] => (fingerprint(secret), secret),
                [client, secret] if is_name(client) => (client.to_owned(), secret),
                _ => return fail("write TOKEN or CLIENT TOKEN, where CLIENT is made of A-Z a-z 0-9 _ . -"),
            };
            if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
                return fail("a token must be printable ASCII");
            }
            if self.0.iter().any(|token| token.secret == secret && token.client != client) {
                return fail("another client has the same token");
            }
            self.0.push(Token { client, secret: secret.to_owned() });
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tokens themselves, which a result must not show.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|token| &*token.secret)
    }

    /// The name of the client whose token is in the `Authorization` header.
    pub fn client(&self, headers: &HeaderMap) -> Option<&str> {
        let (scheme, given) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let is_given = |token: &&Token| is_same_secret(given.trim().as_bytes(), token.secret.as_bytes());
        self.0
            .iter()
            .find(is_given)
            .filter(|_| scheme.eq_ignore_ascii_case("bearer"))
            .map(|token| &*token.client)
    }
}

/// A name for a token that has none, which is the same on every replica.
fn fingerprint(secret: &str) -> String {
    digest(&SHA256, secret.as_bytes()).as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl fmt::Debug for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|token| &token.client)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_local_and_named_hosts_and_pages_pass() {
        let origins = Origins { hosts: vec!["mcp.test".into()], pages: vec!["https://app.test".into()] };
        for (host, passes) in [
            ("localhost:80", true),
            ("[::1]:80", true),
            ("MCP.test", true),
            ("other.test", false),
            ("localhost.other.test", false),
            ("127.0.0.1.other.test", false),
        ] {
            assert_eq!(origins.check(&headers(&[("host", host)])).is_ok(), passes, "{host}");
        }
        for (origin, passes) in [
            ("http://localhost:3000", true),
            ("https://app.test", true),
            ("http://app.test", false),
            ("http://localhost.other.test", false),
            ("http://localhost@other.test", false),
            ("null", false),
        ] {
            let given = headers(&[("host", "localhost"), ("origin", origin)]);
            assert_eq!(origins.check(&given).is_ok(), passes, "{origin}");
        }
        assert!(origins.check(&headers(&[])).is_err());
    }

    #[test]
    fn a_token_names_its_client() {
        let mut tokens = Tokens::default();
        tokens.add("# the team\r\nci one # old\r\n\r\nci two\r\nthree\r\n").unwrap();
        let client = |value| tokens.client(&headers(&[("authorization", value)]));
        assert_eq!([client("Bearer one"), client("bearer two")], [Some("ci"); 2]);
        assert_eq!(client("Bearer three"), Some(&*fingerprint("three")));
        assert_eq!(
            [client("Bearer on"), client("Basic one"), client("Bearer ci"), client("Bearer ")],
            [None; 4]
        );
        let error = tokens.add("\nother one").unwrap_err();
        assert_eq!(error.to_string(), "line 2: another client has the same token");
    }
}
