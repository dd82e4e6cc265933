//! Finds a server's authorization server, by RFC 9728 and RFC 8414.

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::challenge::Challenge;
use super::requests::{self, excerpt, is_safe};
use super::{Result, fail};

/// What a login needs to know of a server.
pub(super) struct Discovered {
    /// The server's identifier, exactly as it publishes it.
    pub resource: String,
    /// The scopes that it asks for.
    pub scopes: Vec<String>,
    pub metadata: Metadata,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// An authorization server's description of itself.
#[derive(Deserialize)]
pub(super) struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub revocation_endpoint: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

/// Whether a list of the metadata is there, and has `item`.
pub(super) fn lists(list: Option<&Vec<String>>, item: &str) -> bool {
    list.is_some_and(|list| list.iter().any(|it| it == item))
}

pub(super) async fn discover(server: &Url) -> Result<Discovered> {
    if !is_safe(server, server) {
        return fail("a token must not travel unencrypted; use the server's https:// URL");
    }
    let challenge = challenge_of(server).await?;
    let named = challenge.as_ref().and_then(|it| server.join(it.get("resource_metadata")?).ok());
    let usual = [server.path(), ""].map(|path| well_known(server, "oauth-protected-resource", path));
    let (origin, mut scopes) = (
        server.origin().ascii_serialization(),
        challenge.iter().flat_map(Challenge::scopes).collect::<Vec<_>>(),
    );
    let (resource, metadata) = match first_of::<ResourceMetadata>(named.into_iter().chain(usual), server)
        .await?
    {
        Some(published) => {
            if !published.resource.parse().is_ok_and(|resource| covers(&resource, server)) {
                return fail(format!(
                    "the server asks for a token for another address, {}",
                    excerpt(&published.resource)
                ));
            }
            if scopes.is_empty() {
                scopes = published.scopes_supported.unwrap_or_default();
            }
            let issuer = published.authorization_servers.first().unwrap_or(&origin);
            let Some(metadata) = metadata_of(issuer, server).await? else {
                return fail(format!("its authorization server, {}, publishes no metadata", excerpt(issuer)));
            };
            (published.resource, metadata)
        }
        // In 2025-03-26, a server is its own authorization server.
        None => match metadata_of(&origin, server).await? {
            Some(metadata) => (origin + server.path(), metadata),
            None if challenge.is_some() => (origin.clone() + server.path(), usual_metadata(origin, server)),
            None => return fail("the server asks for no login; check that this is its MCP endpoint"),
        },
    };
    let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
    let others = metadata.registration_endpoint.iter().chain(&metadata.revocation_endpoint);
    endpoints.into_iter().chain(others).try_for_each(|url| check(url, server))?;
    let methods = metadata.code_challenge_methods_supported.as_ref();
    if methods.is_some() && !lists(methods, "S256") {
        return fail(format!(
            "{} does not support PKCE with S256, without which a login is not safe",
            metadata.issuer
        ));
    }
    Ok(Discovered { resource, scopes, metadata })
}

/// How the server refuses a request without a token, if it does. HTTP+SSE takes only GET.
async fn challenge_of(server: &Url) -> Result<Option<Challenge>> {
    let listing = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let post =
        requests::request(Method::POST, server)?.header(CONTENT_TYPE, "application/json").body(listing);
    let mut is_there = false;
    for request in [post, requests::request(Method::GET, server)?] {
        let response = request.header(ACCEPT, "application/json, text/event-stream").send().await;
        let response = response.map_err(|error| requests::unreachable(server, &error))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            return Ok(Some(Challenge::of(&response)));
        }
        is_there |= response.status() != StatusCode::NOT_FOUND;
    }
    // The site's metadata would let a login to a mistyped path succeed, and then never be used.
    if is_there {
        Ok(None)
    } else {
        fail("it answered HTTP 404; give the server's MCP endpoint, which often ends in /mcp")
    }
}

async fn metadata_of(issuer: &str, server: &Url) -> Result<Option<Metadata>> {
    let Ok(url) = issuer.parse::<Url>() else { return Ok(None) };
    let inserted =
        ["oauth-authorization-server", "openid-configuration"].map(|name| well_known(&url, name, url.path()));
    let appended =
        at_path(&url, &format!("{}/.well-known/openid-configuration", url.path().trim_end_matches('/')));
    match first_of::<Metadata>(inserted.into_iter().chain([appended]), server).await? {
        // Otherwise one server could have another's codes sent to its own token endpoint.
        Some(metadata) if metadata.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') => {
            fail(format!(
                "the metadata of {} is that of another issuer, {}",
                excerpt(issuer),
                excerpt(&metadata.issuer)
            ))
        }
        metadata => Ok(metadata),
    }
}

fn usual_metadata(issuer: String, server: &Url) -> Metadata {
    Metadata {
        issuer,
        authorization_endpoint: at_path(server, "/authorize"),
        token_endpoint: at_path(server, "/token"),
        registration_endpoint: Some(at_path(server, "/register")),
        revocation_endpoint: None,
        scopes_supported: None,
        token_endpoint_auth_methods_supported: None,
        code_challenge_methods_supported: None,
        authorization_response_iss_parameter_supported: None,
    }
}

/// The first document of its kind at any of `places`.
async fn first_of<T: DeserializeOwned>(places: impl Iterator<Item = Url>, server: &Url) -> Result<Option<T>> {
    for url in places {
        check(&url, server)?;
        let response = requests::get_json(&url).await?;
        if let (true, Ok(document)) =
            (response.status().is_success(), serde_json::from_slice(response.body()))
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn check(url: &Url, server: &Url) -> Result<()> {
    match is_safe(url, server) {
        true => Ok(()),
        false => fail(format!(
            "the login would use {}, which is unencrypted or on this machine",
            excerpt(url.as_str())
        )),
    }
}

/// Whether `server` is at `resource` or below it.
fn covers(resource: &Url, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server.origin() && folder(server).starts_with(&folder(resource))
}

fn well_known(url: &Url, name: &str, path: &str) -> Url {
    at_path(url, &format!("/.well-known/{name}{}", path.trim_end_matches('/')))
}

fn at_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url
}
