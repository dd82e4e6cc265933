//! Sends a server's requests with the token of its login, and keeps that token fresh.
//!
//! The file is read for each request, so a login, a logout or another process's refresh counts at once.

use std::sync::Mutex;
use std::time::Duration;

use reqwest::header::AUTHORIZATION;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use toolsight_core::Fault;

use super::challenge::Challenge;
use super::saved::{LoginFile, Saved};
use super::{LoginError, Result};
use crate::Secrets;
use crate::mcp::http::remote::Server;
use crate::mcp::http::remote::address::Address;
use crate::mcp::lock;
use crate::pipeline::RotatingSecrets;

const LOGIN_POLL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(in crate::mcp::http::remote) struct Bearer {
    file: LoginFile,
    secrets: RotatingSecrets,
    /// Set while the server asks for a token: to the id of the login that it has refused, or to nothing.
    refused: Mutex<Option<String>>,
}

impl Bearer {
    /// `None` if the owner gives a credential in the header that a token would take.
    pub fn of(address: &Address) -> Option<Self> {
        let has_credential =
            address.headers.contains_key(AUTHORIZATION) || !address.url.username().is_empty();
        let file = LoginFile::of(&address.url).ok().filter(|_| !has_credential)?;
        let bearer = Self { file, secrets: RotatingSecrets::default(), refused: Mutex::default() };
        bearer.add_secrets_to(address.secrets());
        Some(bearer)
    }

    /// Has `secrets` hide this login's tokens, now and after each refresh.
    pub fn add_secrets_to(&self, secrets: &Secrets) {
        self.secrets.share_with(secrets);
        self.read();
    }

    pub fn awaits_login(&self) -> bool {
        lock(&self.refused).is_some()
    }

    /// Waits for a login other than the one that the server has refused.
    pub async fn next_login(&self) {
        while let Some(refused) = { lock(&self.refused).clone() } {
            if self.file.read().is_some_and(|saved| saved.id != refused) {
                return;
            }
            tokio::time::sleep(LOGIN_POLL).await;
        }
        std::future::pending().await
    }

    /// A 401 says that the request was not read, so it is sent once more if there is a newer token.
    pub async fn send(&self, server: &Server, request: RequestBuilder) -> Result<Response, Fault> {
        let (client, request) = request.build_split();
        let request = request.map_err(|error| server.connection_fault(&error))?;
        let send = async |saved: Option<&Saved>| {
            let request = request.try_clone().expect("a body of bytes can be cloned");
            let request = RequestBuilder::from_parts(client.clone(), request);
            let request = access_token(saved).into_iter().fold(request, RequestBuilder::bearer_auth);
            request.send().await.map_err(|error| server.connection_fault(&error))
        };
        // A session is closed as we exit, which would cut a refresh off and lose the rotated token.
        let may_refresh = request.method() != Method::DELETE;
        let mut saved = self.read();
        if let Some(tokens) =
            saved.as_ref().and_then(|it| it.tokens.as_ref()).filter(|it| may_refresh && it.is_due())
        {
            // If this fails, the old token may still do.
            let _ = self.renew(&tokens.access).await;
            saved = self.read();
        }
        let mut response = send(saved.as_ref()).await?;
        if let Some(used) = access_token(saved.as_ref())
            .filter(|_| may_refresh && response.status() == StatusCode::UNAUTHORIZED)
        {
            self.renew(used).await.map_err(|error| Fault::Unreachable {
                detail: format!(
                    "cannot renew the login to {}: {error}. If this lasts, run `{}`.",
                    server.address,
                    server.address.login_command()
                ),
            })?;
            let renewed = self.read();
            if access_token(renewed.as_ref()).is_some_and(|token| token != used) {
                response = send(renewed.as_ref()).await?;
                saved = renewed;
            }
        }
        let (status, challenge) = (response.status(), Challenge::of(&response));
        let is_refused = status == StatusCode::UNAUTHORIZED && challenge.asks_for_token();
        if saved.is_some() && matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            // The refusal is the call's answer, whether or not this works.
            let _ = self.note_missing(challenge.scopes()).await;
        }
        *lock(&self.refused) = is_refused.then(|| saved.map(|saved| saved.id).unwrap_or_default());
        Ok(response)
    }

    fn read(&self) -> Option<Saved> {
        self.file.read().inspect(|saved| saved.secrets().for_each(|secret| self.secrets.add(secret)))
    }

    /// Replaces the access token `stale`, unless another request or process has done so.
    async fn renew(&self, stale: &str) -> Result<()> {
        let (file, stale) = (self.file.clone(), stale.to_owned());
        // A task of its own, so that a call which is cancelled does not lose a rotated refresh token.
        let renewing = tokio::spawn(async move {
            let lock = file.lock().await?;
            let Some(mut saved) = file.read() else { return Ok(()) };
            let tokens = saved.tokens.clone().filter(|tokens| tokens.access == stale);
            let Some(token) = tokens.and_then(|tokens| tokens.refresh) else { return Ok(()) };
            saved.tokens = saved.refresh(&token).await?;
            lock.write(&saved)
        });
        renewing.await.map_err(|error| LoginError(error.to_string()))?
    }

    /// Has the next login ask for these scopes too.
    async fn note_missing(&self, scopes: Vec<String>) -> Result<()> {
        let lacks_any = |saved: &Saved| scopes.iter().any(|scope| !saved.scopes.contains(scope));
        if !self.file.read().is_some_and(|saved| lacks_any(&saved)) {
            return Ok(());
        }
        let lock = self.file.lock().await?;
        let Some(mut saved) = self.file.read() else { return Ok(()) };
        saved.scopes.extend(scopes);
        lock.write(&saved)
    }
}

fn access_token(saved: Option<&Saved>) -> Option<&str> {
    Some(&saved?.tokens.as_ref()?.access)
}
