//! What it means when a message gets no MCP answer.

use std::time::Duration;

use reqwest::header::{LOCATION, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode};
use tokio::io::AsyncReadExt;
use toolsight_core::text::head;
use toolsight_core::{Fault, HttpResponse};

use super::Server;
use crate::mcp::{Message, Unreadable};
use crate::web;

const LONGEST_BODY: u64 = 64 << 10;
const SHOWN_BYTES: usize = 1_000;
const BODY_TIMEOUT: Duration = Duration::from_secs(2);

/// A response that does not hold what we asked for.
pub(super) struct Rejection {
    pub status: StatusCode,
    head: HttpResponse,
    body: String,
    /// The body, if it is a JSON-RPC error.
    pub error: Option<Message>,
}

impl Rejection {
    pub async fn read(response: Response) -> Self {
        let (status, head, mut body) = (response.status(), web::head_of(&response), Vec::new());
        let _ =
            tokio::time::timeout(BODY_TIMEOUT, web::body(response).take(LONGEST_BODY).read_to_end(&mut body))
                .await;
        let body = String::from_utf8_lossy(&body).into_owned();
        let has_code = |message: &Message| message.error().is_some_and(|error| error.get("code").is_some());
        let error = Message::parse(body.clone()).ok().filter(has_code);
        Self { status, head, body, error }
    }

    /// Whether this is the server's own answer to `request`.
    pub fn answers(&self, request: &Message) -> bool {
        self.error.as_ref().is_some_and(|error| error.id().is_some() && error.id() == request.id())
    }

    /// Whether the server seems not to know the session. Many say so with 400, in place of 404. An error with the
    /// request's own id shows that the request was read, and so may have run.
    pub fn ends_session(&self, message: &Message) -> bool {
        let names_session = self.body.to_ascii_lowercase().contains("session");
        match self.status {
            StatusCode::NOT_FOUND => names_session || !self.answers(message),
            StatusCode::BAD_REQUEST => names_session && !self.answers(message),
            _ => false,
        }
    }

    /// Whether a server of an earlier generation would answer a greeting this way.
    pub fn suggests_older_server(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 404 | 405)
    }
}

impl Server {
    pub(super) fn connection_fault(&self, error: &reqwest::Error) -> Fault {
        let (address, cause) = (&self.address, self.address.redact(&web::explain(error)));
        if !error.is_connect() && !error.is_builder() {
            return self.broken_fault(&cause);
        }
        let advice = match cause.contains("UnknownIssuer") {
            true => {
                ". To trust a private authority, add it to the system's store or name it in SSL_CERT_FILE"
            }
            false => "",
        };
        Fault::Unreachable { detail: format!("cannot connect to {address}: {cause}{advice}") }
    }

    pub(super) fn broken_fault(&self, cause: &str) -> Fault {
        Fault::Crashed {
            detail: format!("the connection to {} broke: {}", self.address, self.address.redact(cause)),
        }
    }

    pub(super) fn unreadable_fault(&self, unreadable: &Unreadable) -> Fault {
        match unreadable.fault() {
            Fault::Malformed { detail } => Fault::Malformed { detail: self.address.redact(&detail) },
            fault => fault,
        }
    }

    pub(super) fn rejection_fault(&self, rejection: &Rejection) -> Fault {
        let status = rejection.status;
        let challenge = rejection.head.header(WWW_AUTHENTICATE.as_str()).unwrap_or_default();
        let login = self.login_command().map(|command| match status.as_u16() {
            401 => format!(
                " To log in, run `{command}`. If it takes an API key instead, give a valid one with --header."
            ),
            403 if challenge.contains("insufficient_scope") => {
                format!(" The login does not allow this. To ask for more, run `{command}`.")
            }
            _ => " Check what the login, or the credential in --header, is allowed to do.".to_owned(),
        });
        let advice = match status.as_u16() {
            401 | 403 if let Some(advice) = &login => advice,
            401 if self.address.headers.is_empty() => {
                " It needs a credential: start toolsight with --header 'Authorization: Bearer ${TOKEN}', \
                with the token in that environment variable."
            }
            401 => " Renew the credential that toolsight is given with --header, and start it again.",
            403 => " Check what the credential that toolsight is given with --header is allowed to do.",
            407 => " Put the proxy's user and password in HTTPS_PROXY or HTTP_PROXY.",
            200..=299 | 404 | 405 => {
                " Check that --url is the server's MCP endpoint, which often ends in /mcp."
            }
            300..=399 => " If you trust the new address, give it as --url.",
            _ => "",
        };
        let detail = self.describe_rejection(rejection, advice);
        if status.is_success() {
            return Fault::Malformed { detail };
        }
        Fault::Rejected { status: status.as_u16(), retry_after_s: web::asked_wait(&rejection.head), detail }
    }

    pub(super) fn describe_rejection(&self, rejection: &Rejection, advice: &str) -> String {
        let Rejection { status, body, .. } = rejection;
        let mut detail = format!("{} answered HTTP {status}.{advice}", self.address);
        let header = |name: &str| rejection.head.header(name);
        if let Some(challenge) = header(WWW_AUTHENTICATE.as_str()) {
            detail.extend(["\nWWW-Authenticate: ", challenge]);
        }
        if let Some(location) = header(LOCATION.as_str()).and_then(|it| it.split('?').next()) {
            detail.extend(["\nLocation: ", location]);
        }
        // Redacted before it is cut, so that no half of a secret is left.
        let body = self.address.redact(body.trim());
        let mut detail = self.address.redact(&detail);
        if !body.is_empty() {
            let cut = if body.len() > SHOWN_BYTES { " […]" } else { "" };
            detail.extend(["\n", head(&body, SHOWN_BYTES), cut]);
        }
        detail
    }
}
