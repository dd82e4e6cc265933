//! The authorization code flow with PKCE, and its end.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use axum::http::{StatusCode, Uri};
use oauth2::url::form_urlencoded;
use oauth2::{
    AuthUrl, AuthorizationCode, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
};
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::discovery::{Discovered, discover, lists};
use super::requests::{self, excerpt};
use super::saved::{LoginFile, Registration, Saved, Tokens};
use super::{LoginError, Result, fail};
use crate::mcp::http::ServerUrl;
use crate::store::new_id;
use crate::web;

/// Port 0 stands for any free one.
const USUAL_REDIRECT_URI: &str = "http://127.0.0.1:0/callback";

const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

/// How long the browser gets to take its page.
const PAGE_TIME: Duration = Duration::from_secs(1);

const PAGE: &str =
    "toolsight has the answer, and your terminal says how the login went. You can close this page.";

/// What the user may choose of a login.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it holds a secret")]
pub struct LoginOptions {
    /// A client that is registered already, or the URL of its metadata document.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// Where on this machine the browser is sent back to.
    pub redirect_uri: Option<String>,
    /// The scopes to ask for, in place of those that the server names.
    pub scopes: Vec<String>,
}

/// The query of the address that the browser was sent back to.
type Callback = HashMap<String, String>;

/// A login that waits for the user to allow it in a browser.
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Login {
    file: LoginFile,
    saved: Saved,
    url: Url,
    redirect_uri: RedirectUrl,
    state: String,
    verifier: PkceCodeVerifier,
    needs_issuer: bool,
    socket: TcpListener,
    callbacks: (mpsc::Sender<Callback>, mpsc::Receiver<Callback>),
}

impl Login {
    /// Discovers the server's authorization server, and registers with it if need be.
    pub async fn begin(server: &ServerUrl, options: LoginOptions) -> Result<Self> {
        let address = &server.0.address;
        Self::prepare(&address.url, options).await.map_err(|error| LoginError(address.redact(&error.0)))
    }

    async fn prepare(server: &Url, options: LoginOptions) -> Result<Self> {
        let file = LoginFile::of(server)?;
        // A folder that cannot be written must show before the user has been to the browser.
        drop(file.lock().await?);
        let Discovered { resource, scopes, metadata } = discover(server).await?;
        // Nothing that one authorization server has issued is shown to another.
        let earlier = file.read().filter(|earlier| earlier.issuer == metadata.issuer);

        let mut scopes: BTreeSet<_> = match options.scopes.is_empty() {
            true => earlier.iter().flat_map(|it| it.scopes.clone()).chain(scopes).collect(),
            false => options.scopes.into_iter().collect(),
        };
        // Alone, it would replace the server's default scopes.
        if !scopes.is_empty() && lists(metadata.scopes_supported.as_ref(), "offline_access") {
            scopes.insert("offline_access".to_owned());
        }

        let kept = earlier
            .map(|it| it.client)
            .filter(|it| it.own_redirect_uri.is_some() && options.client_id.is_none());
        let kept_uri = kept.as_ref().and_then(|client| client.own_redirect_uri.as_ref()).map(Url::as_str);
        let wanted_uri = options.redirect_uri.as_deref().or(kept_uri).unwrap_or(USUAL_REDIRECT_URI);
        let (socket, wanted_uri, redirect_uri) = listen(wanted_uri).await?;
        let client = match (options.client_id, kept) {
            (Some(id), _) => Registration::own(&metadata, id, options.client_secret, wanted_uri),
            (None, Some(kept)) => {
                Registration::own(&metadata, kept.id, options.client_secret.or(kept.secret), wanted_uri)
            }
            (None, None) => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                Registration::register(&metadata, &redirect_uri, &scopes).await?
            }
        };

        let saved = Saved {
            id: new_id(),
            resource,
            issuer: metadata.issuer,
            token_endpoint: metadata.token_endpoint,
            revocation_endpoint: metadata.revocation_endpoint,
            client,
            scopes,
            tokens: None,
        };
        let (redirect_uri, (challenge, verifier)) =
            (RedirectUrl::from_url(redirect_uri), PkceCodeChallenge::new_random_sha256());
        let (url, state) = saved
            .oauth_client()
            .set_auth_uri(AuthUrl::from_url(metadata.authorization_endpoint))
            .set_redirect_uri(redirect_uri.clone())
            .authorize_url(CsrfToken::new_random)
            .add_scopes(saved.scopes.iter().cloned().map(Scope::new))
            .add_extra_param("resource", &*saved.resource)
            .set_pkce_challenge(challenge)
            .url();
        let needs_issuer = metadata.authorization_response_iss_parameter_supported == Some(true);
        let (state, callbacks) = (state.secret().clone(), mpsc::channel(1));
        Ok(Self { file, saved, url, redirect_uri, state, verifier, needs_issuer, socket, callbacks })
    }

    /// The page that the user must open. It is `https`, or else on this machine.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The scopes that are asked for.
    pub fn scopes(&self) -> Vec<&str> {
        self.saved.scopes.iter().map(String::as_str).collect()
    }

    /// Takes the address that the browser was sent back to, and returns whether it belongs to this login.
    pub fn callback(&self) -> impl Fn(&str) -> bool + Clone + Send + Sync + use<> {
        let (state, sender) = (self.state.clone(), self.callbacks.0.clone());
        move |address| {
            let query = address.trim().split(['?', '#']).nth(1).unwrap_or_default();
            let callback: Callback = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
            let is_ours = callback.get("state") == Some(&state);
            if is_ours {
                let _ = sender.try_send(callback);
            }
            is_ours
        }
    }

    /// Waits for the user, gets the tokens and saves them.
    pub async fn finish(mut self) -> Result<()> {
        let take = self.callback();
        let page = async move |uri: Uri| match take(&uri.to_string()) {
            true => (StatusCode::OK, PAGE),
            false => (StatusCode::NOT_FOUND, "This is not the login that toolsight waits for."),
        };
        let (stop, stopped) = oneshot::channel::<()>();
        let serving = axum::serve(self.socket, axum::Router::new().fallback(page));
        let serving =
            tokio::spawn(serving.with_graceful_shutdown(async { drop(stopped.await) }).into_future());
        let callback = timeout(LONGEST_WAIT, self.callbacks.1.recv()).await;
        drop(stop);
        let _ = timeout(PAGE_TIME, serving).await;
        let Ok(Some(callback)) = callback else { return fail("nobody allowed the login in ten minutes") };

        let code = code_in(callback, &self.saved.issuer, self.needs_issuer)?;
        let client = self.saved.oauth_client().set_redirect_uri(self.redirect_uri);
        let asking = client.exchange_code(code).set_pkce_verifier(self.verifier);
        let response = asking
            .add_extra_param("resource", self.saved.resource.clone())
            .request_async(&requests::send)
            .await;
        self.saved.tokens = Some(Tokens::of(&response.map_err(|error| self.saved.explain(error))?));
        self.file.lock().await?.write(&self.saved)
    }
}

/// Listens at a redirect URI, and returns it as it was given and with its port.
async fn listen(wanted: &str) -> Result<(TcpListener, Url, Url)> {
    let Some(wanted) =
        wanted.parse().ok().filter(|uri: &Url| uri.scheme() == "http" && web::is_loopback(uri))
    else {
        return fail("the redirect URI must be on this machine, such as http://127.0.0.1:8765/callback");
    };
    let host = wanted.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let place = (host.parse().unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST)), wanted.port().unwrap_or(80));
    let bound = TcpListener::bind(place).await.and_then(|socket| Ok((socket.local_addr()?.port(), socket)));
    let (port, socket) = bound.map_err(|error| LoginError(format!("cannot listen at {wanted}: {error}")))?;
    let mut uri = wanted.clone();
    let _ = uri.set_port(Some(port));
    Ok((socket, wanted, uri))
}

/// The issuer is checked first, as RFC 9207 has it: nothing else in an answer from another is believed.
fn code_in(mut callback: Callback, issuer: &str, needs_issuer: bool) -> Result<AuthorizationCode> {
    if callback.get("iss").map_or(needs_issuer, |named| named != issuer) {
        return fail(format!(
            "the answer in the browser does not name {issuer} as its issuer, so it was not used"
        ));
    }
    callback.remove("code").map(AuthorizationCode::new).ok_or_else(|| {
        let reason: Vec<_> =
            ["error", "error_description"].into_iter().filter_map(|key| callback.remove(key)).collect();
        LoginError(format!("{issuer} did not allow the login: {}", excerpt(&reason.join(": "))))
    })
}

/// What a logout has done.
#[derive(Debug)]
pub enum LoggedOut {
    /// There was no login.
    Nothing,
    /// The login is deleted, and no token of it is valid.
    Revoked,
    /// The login is deleted, but for this reason its tokens are valid until they expire.
    NotRevoked(LoginError),
}

/// Deletes a server's login, and asks its authorization server to revoke the tokens.
pub async fn log_out(server: &ServerUrl) -> Result<LoggedOut> {
    let file = LoginFile::of(&server.0.address.url)?;
    if !file.exists() {
        return Ok(LoggedOut::Nothing);
    }
    let (lock, saved) = (file.lock().await?, file.read());
    lock.remove()?;
    drop(lock);
    let revoked = match &saved {
        Some(saved @ Saved { tokens: Some(tokens), .. }) => saved.revoke(tokens).await,
        Some(_) => Ok(()),
        None => fail("its file could not be read"),
    };
    Ok(revoked.map_or_else(LoggedOut::NotRevoked, |()| LoggedOut::Revoked))
}
