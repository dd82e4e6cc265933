//! A URL and its headers, as the owner wrote them. No message here quotes either.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use toolsight_core::redact::credentials::is_credential;

use crate::Secrets;

/// A part of a path or a query that is this long, and more than plain words, is taken for a key.
const KEY_LENGTH: usize = 20;

/// The headers that the protocol itself sets.
const RESERVED: [&str; 9] = [
    "accept",
    "content-length",
    "content-type",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

/// Why a URL or a header cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddressError(String);

pub(super) struct Address {
    pub url: Url,
    pub headers: HeaderMap,
    /// The variables in the headers, and what they stood for.
    values: Vec<(String, String)>,
    secrets: OnceLock<Secrets>,
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Address {
    pub fn parse(
        url: &str,
        lines: &[impl AsRef<str>],
        variable: Variables<'_>,
    ) -> Result<Self, AddressError> {
        let mut values = Vec::new();
        let url = expand(url, "the URL", variable, &mut Vec::new())?;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            AddressError("write the URL as https://host/mcp or http://host:port/mcp".into())
        })?;
        let mut headers = HeaderMap::new();
        for (number, line) in (1..).zip(lines) {
            let parts = line.as_ref().split_once(':');
            let parts =
                parts.and_then(|(name, value)| Some((HeaderName::try_from(name.trim()).ok()?, value)));
            let (name, value) = parts
                .ok_or_else(|| AddressError(format!("write header number {number} as 'Name: value'")))?;
            let text = expand(value, &format!("the header {name}"), variable, &mut values)?;
            let mut value = HeaderValue::try_from(text.trim()).map_err(|_| {
                AddressError(format!("the header {name} holds a line break or a control character"))
            })?;
            value.set_sensitive(true);
            // Hosts' settings often spell these out, to no effect.
            if !RESERVED.contains(&name.as_str()) {
                headers.append(name, value);
            }
        }
        Ok(Self { url, headers, values, secrets: OnceLock::new() })
    }

    /// An ordinary value, such as a project's name or id, is also in the data, and must stay there.
    pub fn add_secrets_to(&self, secrets: &Secrets) {
        secrets.add_url(self.url.as_str());
        for (name, value) in &self.headers {
            secrets.add_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        let path = self.url.path().split('/').map(|part| (Cow::from(""), Cow::from(part)));
        let in_url = path.chain(self.url.query_pairs()).filter(|(_, value)| is_key(value));
        let in_variables = self.values.iter().map(|(name, value)| (name.into(), value.into()));
        let credentials = in_url.chain(in_variables).filter(|(name, value)| is_credential(&[name], value));
        credentials.for_each(|(_, value)| secrets.add(&value));
    }

    /// A server's or a library's words, without our secrets.
    pub fn redact(&self, text: &str) -> String {
        self.secrets().redact(text).into_owned()
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let secrets = Secrets::default();
            self.add_secrets_to(&secrets);
            self.url.path().split('/').filter(|part| is_key(part)).for_each(|key| secrets.add(key));
            secrets
        })
    }

    /// The command that logs in here. A URL that is masked, or that a shell would change, is left to the user.
    #[cfg(feature = "oauth")]
    pub fn login_command(&self) -> String {
        let url = self.to_string();
        let is_plain = url.chars().all(|it| it.is_ascii_alphanumeric() || "%+,-./:=@_~".contains(it));
        format!("toolsight login {}", if is_plain { &url } else { "URL" })
    }
}

fn is_key(part: &str) -> bool {
    part.len() >= KEY_LENGTH
        && part.contains(|character: char| character.is_ascii_digit() || character.is_ascii_uppercase())
}

/// Replaces each `${NAME}`, `${env:NAME}` and `${NAME:-default}`, and notes the values that it found.
pub(in crate::mcp) fn expand(
    mut text: &str,
    place: &str,
    variable: Variables<'_>,
    values: &mut Vec<(String, String)>,
) -> Result<String, AddressError> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        let (reference, after) =
            rest.split_once('}').ok_or_else(|| AddressError(format!("{place} has a ${{ without its }}")))?;
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(a, b)| (a, Some(b)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let missing = || {
            AddressError(format!("{place} needs the environment variable {name}, which is empty or not set"))
        };
        expanded.extend([before, value.as_deref().or(default).ok_or_else(missing)?]);
        values.extend(value.map(|value| (name.to_owned(), value)));
        text = after;
    }
    Ok(expanded + text)
}

/// The URL without its user, its query, and whatever in its path may be a key.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.url.path().split('/').map(|part| if is_key(part) { "***" } else { part });
        write!(
            formatter,
            "{}{}",
            self.url.origin().ascii_serialization(),
            parts.collect::<Vec<_>>().join("/")
        )
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
