//! The client as which we log in: one that the user has registered, or a new one by RFC 7591.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

use super::discovery::{Metadata, lists};
use super::requests::{self, excerpt};
use super::saved::Registration;
use super::{Result, fail};

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const NONE: &str = "none";

const REGISTER_BY_HAND: &str = "register a client with it, and give its id with --client-id";

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

impl Registration {
    pub fn own(metadata: &Metadata, id: String, secret: Option<String>, redirect_uri: Url) -> Self {
        let sends_secret_in_body = first_supported(metadata, [POST, BASIC]) == POST;
        Self { id, secret, sends_secret_in_body, own_redirect_uri: Some(redirect_uri) }
    }

    pub async fn register(metadata: &Metadata, redirect_uri: &Url, scopes: &[&str]) -> Result<Self> {
        let Some(url) = &metadata.registration_endpoint else {
            return fail(format!(
                "{} does not register clients by itself; {REGISTER_BY_HAND}",
                metadata.issuer
            ));
        };
        let mut wanted = json!({
            "client_name": "toolsight",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": first_supported(metadata, [NONE, POST, BASIC]),
        });
        if !scopes.is_empty() {
            wanted["scope"] = scopes.join(" ").into();
        }
        let request = requests::request(Method::POST, url)?.header(CONTENT_TYPE, "application/json");
        let response = requests::fetch(url, request.body(wanted.to_string())).await?;
        let (status, issuer) = (response.status(), &metadata.issuer);
        if matches!(status.as_u16(), 404 | 405) {
            return fail(format!(
                "{issuer} registers no clients; if the server takes an API key, give that with --header and \
                do not log in, or else {REGISTER_BY_HAND}"
            ));
        } else if !status.is_success() {
            let said = String::from_utf8_lossy(response.body());
            return fail(format!(
                "{issuer} refused to register toolsight (HTTP {status}: {}); {REGISTER_BY_HAND}",
                excerpt(&said)
            ));
        }
        let Ok(Registered { client_id, client_secret, token_endpoint_auth_method }) =
            serde_json::from_slice(response.body())
        else {
            return fail(format!("{issuer} answered a registration without a client id; {REGISTER_BY_HAND}"));
        };
        // A server that gives a secret and names no method wants the secret, if it takes any.
        let method =
            token_endpoint_auth_method.as_deref().unwrap_or(first_supported(metadata, [POST, BASIC, NONE]));
        Ok(Self {
            id: client_id,
            secret: client_secret.filter(|secret| !secret.is_empty() && method != NONE),
            sends_secret_in_body: method == POST,
            own_redirect_uri: None,
        })
    }
}

/// A server that lists no methods supports Basic.
fn first_supported<const N: usize>(metadata: &Metadata, methods: [&'static str; N]) -> &'static str {
    let supported = metadata.token_endpoint_auth_methods_supported.as_ref();
    methods.into_iter().find(|method| lists(supported, method)).unwrap_or(BASIC)
}
