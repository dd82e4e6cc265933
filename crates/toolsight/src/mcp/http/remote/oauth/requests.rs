//! Requests to an authorization server. None carries the owner's headers, and none with a secret is redirected.

use std::time::Duration;

use oauth2::basic::{BasicClient, BasicErrorResponse, BasicErrorResponseType, BasicTokenResponse};
use oauth2::http::Method;
use oauth2::http::header::{ACCEPT, CONTENT_TYPE};
use oauth2::url::form_urlencoded;
use oauth2::{
    AuthType, ClientId, ClientSecret, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, RefreshToken,
    RequestTokenError, TokenResponse, TokenUrl, http,
};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{RequestBuilder, Url};
use tokio::io::AsyncReadExt;
use toolsight_core::text::head;

use super::saved::{Saved, Tokens};
use super::{LoginError, Result, fail};
use crate::{Secrets, web};

const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_BODY: u64 = 1 << 20;
const SHOWN_BYTES: usize = 500;
const MOST_REDIRECTS: usize = 3;

/// A token is refreshed this many seconds before it expires, or after half of a shorter life.
const REFRESH_MARGIN: i64 = 60;

type Client = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
pub(super) type TokenError = RequestTokenError<LoginError, BasicErrorResponse>;

/// Whether a login for `server` may use `url`. A remote server must not steer us to this machine's own services.
pub(super) fn is_safe(url: &Url, server: &Url) -> bool {
    match (url.scheme(), web::is_loopback(url)) {
        ("http" | "https", true) => web::is_loopback(server),
        (scheme, _) => scheme == "https",
    }
}

pub(super) fn request(method: Method, url: &Url) -> Result<RequestBuilder> {
    let is_public = method == Method::GET;
    let follow = move |attempt: Attempt<'_>| {
        let is_safe = attempt.previous().iter().all(|earlier| is_safe(attempt.url(), earlier));
        match is_public && is_safe && attempt.previous().len() <= MOST_REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    };
    let client = web::client_for(url, |it| it.redirect(Policy::custom(follow)).referer(false).no_gzip());
    let client = client.map_err(|error| unreachable(url, &error))?;
    Ok(client.request(method, url.clone()).timeout(TIMEOUT))
}

pub(super) fn unreachable(url: &Url, error: &reqwest::Error) -> LoginError {
    LoginError(format!("cannot reach {}: {}", url.origin().ascii_serialization(), web::explain(error)))
}

/// Sends a request that was made for `url`, and reads the response.
pub(super) async fn fetch(url: &Url, request: RequestBuilder) -> Result<HttpResponse> {
    let response = request.send().await.map_err(|error| unreachable(url, &error))?;
    let mut read = http::Response::new(Vec::new());
    *read.status_mut() = response.status();
    match web::body(response).take(LONGEST_BODY).read_to_end(read.body_mut()).await {
        Ok(_) => Ok(read),
        Err(error) => {
            fail(format!("the answer of {} broke off: {error}", url.origin().ascii_serialization()))
        }
    }
}

/// The HTTP client of the `oauth2` crate.
pub(super) async fn send(asked: HttpRequest) -> Result<HttpResponse> {
    let (asked, body) = asked.into_parts();
    let url = asked.uri.to_string().parse().map_err(|_| LoginError("the token endpoint is no URL".into()))?;
    let response = fetch(&url, request(asked.method, &url)?.headers(asked.headers).body(body)).await?;
    // Whatever its body says, such an answer is no verdict on the login.
    match response.status().as_u16() {
        status @ (429 | 500..) => {
            fail(format!("{} answered HTTP {status}", url.origin().ascii_serialization()))
        }
        _ => Ok(response),
    }
}

pub(super) async fn get_json(url: &Url) -> Result<HttpResponse> {
    fetch(url, request(Method::GET, url)?.header(ACCEPT, "application/json")).await
}

pub(super) fn excerpt(text: &str) -> &str {
    head(text.trim(), SHOWN_BYTES)
}

impl Tokens {
    pub fn of(response: &BasicTokenResponse) -> Self {
        let life =
            response.expires_in().map(|life| i64::from(u32::try_from(life.as_secs()).unwrap_or(u32::MAX)));
        let usable = life.filter(|&life| life > 0).map(|life| life - REFRESH_MARGIN.min(life / 2));
        Self {
            access: response.access_token().secret().clone(),
            refresh: response.refresh_token().map(|token| token.secret().clone()),
            refresh_at: usable.map(|seconds| jiff::Timestamp::now().as_second() + seconds),
        }
    }

    pub fn is_due(&self) -> bool {
        self.refresh.is_some() && self.refresh_at.is_some_and(|at| at <= jiff::Timestamp::now().as_second())
    }
}

impl Saved {
    pub fn oauth_client(&self) -> Client {
        let auth_type =
            if self.client.sends_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth };
        let client = BasicClient::new(ClientId::new(self.client.id.clone())).set_auth_type(auth_type);
        let client = self
            .client
            .secret
            .clone()
            .map(ClientSecret::new)
            .into_iter()
            .fold(client, BasicClient::set_client_secret);
        client.set_token_uri(TokenUrl::from_url(self.token_endpoint.clone()))
    }

    /// New tokens, or `None` if the login has ended for good.
    pub async fn refresh(&self, token: &str) -> Result<Option<Tokens>> {
        use BasicErrorResponseType::{InvalidClient, InvalidGrant, UnauthorizedClient};
        let (client, token) = (self.oauth_client(), RefreshToken::new(token.to_owned()));
        let asking = client.exchange_refresh_token(&token).add_extra_param("resource", &*self.resource);
        match asking.request_async(&send).await {
            Ok(response) => {
                let tokens = Tokens::of(&response);
                Ok(Some(Tokens { refresh: tokens.refresh.or(Some(token.secret().clone())), ..tokens }))
            }
            Err(RequestTokenError::ServerResponse(refusal))
                if matches!(refusal.error(), InvalidGrant | InvalidClient | UnauthorizedClient) =>
            {
                Ok(None)
            }
            Err(error) => Err(self.explain(error)),
        }
    }

    /// A body that cannot be read is not quoted, since it may hold a token.
    pub fn explain(&self, error: TokenError) -> LoginError {
        let secrets = Secrets::default();
        self.secrets().for_each(|secret| secrets.add(secret));
        LoginError(match error {
            RequestTokenError::Request(error) => return error,
            RequestTokenError::ServerResponse(refusal) => {
                format!("{} gave no token: {}", self.issuer, excerpt(&secrets.redact(&refusal.to_string())))
            }
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
                format!("{} answered with neither a token nor an OAuth error", self.issuer)
            }
        })
    }

    /// The library has this too, but refuses an endpoint on loopback.
    pub async fn revoke(&self, tokens: &Tokens) -> Result<()> {
        let Some(url) = &self.revocation_endpoint else {
            return fail(format!("{} offers no way to revoke them", self.issuer));
        };
        for token in tokens.refresh.iter().chain([&tokens.access]) {
            let mut request =
                request(Method::POST, url)?.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            let mut form = vec![("token", token), ("client_id", &self.client.id)];
            match &self.client.secret {
                Some(secret) if self.client.sends_secret_in_body => form.push(("client_secret", secret)),
                Some(secret) => request = request.basic_auth(encode(&self.client.id), Some(encode(secret))),
                None => {}
            }
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
            let status = fetch(url, request.body(form)).await?.status();
            // A server need not be able to revoke an access token.
            if !status.is_success() && token == tokens.refresh.as_ref().unwrap_or(token) {
                return fail(format!("{} answered HTTP {status}", self.issuer));
            }
        }
        Ok(())
    }
}

fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_this_machine_may_name_addresses_on_it_or_do_without_tls() {
        let is_safe = |url: &str, server: &str| is_safe(&url.parse().unwrap(), &server.parse().unwrap());
        let (remote, local) = ("https://mcp.test/mcp", "http://127.0.0.1:1/mcp");
        assert!(is_safe("https://login.test", remote) && is_safe("http://localhost:2", local));
        for url in
            ["http://login.test", "http://127.0.0.1:2", "https://localhost", "file:///run", "javascript:1"]
        {
            assert!(!is_safe(url, remote), "{url}");
        }
        assert!(!is_safe("http://login.test", local));
    }
}
