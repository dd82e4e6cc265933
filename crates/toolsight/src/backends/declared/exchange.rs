//! Sends a declared tool's request, and reads the response.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Url};
use tokio::io::AsyncReadExt;
use toolsight_core::config::declared::Method;
use toolsight_core::{Call, Fault, HttpResponse, Response};

use super::request::Request;
use crate::{MESSAGE_LIMIT, Secrets, web};

const MOST_REDIRECTS: usize = 5;

/// Shorter than the deadline, so that a server which never accepts is known not to have got the call.
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

/// Under the 5 s after which many servers close a connection. A write that met such a close would have
/// an unknown outcome.
const IDLE_LIFE: Duration = Duration::from_secs(2);

/// HTTP clients, by whether an address is on this machine and whether it takes TLS. Each is built when it is
/// first needed.
#[derive(Debug, Default)]
pub(super) struct Sender([[OnceLock<reqwest::Result<Client>>; 2]; 2]);

impl Sender {
    pub async fn exchange(
        &self,
        request: Request,
        call: &Call,
        timeout: Duration,
        secrets: &Secrets,
    ) -> Response {
        let following = async {
            let mut request = request;
            let mut response = self.send(&request).await?;
            for _ in 0..MOST_REDIRECTS {
                // A write is sent once, and what a later request answers would be taken for its outcome.
                let next = redirected(&request, &response, secrets).filter(|_| call.tool.is_read_only());
                let Some(next) = next else { break };
                (response, request) = (self.send(&next).await?, next);
            }
            read(request, response, MESSAGE_LIMIT).await
        };
        match tokio::time::timeout(timeout, following).await {
            Ok(answer) => answer.map_or_else(Response::Fault, Response::Http),
            Err(_) => Response::Fault(Fault::Timeout { seconds: timeout.as_secs_f64() }),
        }
    }

    async fn send(&self, request: &Request) -> Result<reqwest::Response, Fault> {
        let client = self.client(&request.url).as_ref().map_err(unsent)?;
        let method = request.method.as_str().parse().expect("each of our methods is one");
        let mut builder = client.request(method, request.url.clone());
        // Copied from a browser, that header would invite encodings which we cannot read.
        for (name, value) in
            request.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("accept-encoding"))
        {
            builder = builder.header(name, value.as_bytes());
        }
        match &request.body {
            Some(body) => builder = builder.body(body.clone()),
            // Some servers answer 411 without it.
            None if request.method.takes_body() => builder = builder.header("Content-Length", 0),
            None => {}
        }
        builder.send().await.map_err(|error| match error.is_connect() || error.is_builder() {
            true => unsent(&error),
            false => Fault::Crashed { detail: web::explain(&error) },
        })
    }

    fn client(&self, url: &Url) -> &reqwest::Result<Client> {
        self.0[usize::from(web::is_loopback(url))][usize::from(url.scheme() == "https")].get_or_init(|| {
            web::client_for(url, |it| {
                it.no_gzip().connect_timeout(CONNECT_PATIENCE).pool_idle_timeout(IDLE_LIFE)
            })
        })
    }
}

fn unsent(error: &reqwest::Error) -> Fault {
    Fault::Unreachable { detail: web::explain(error) }
}

/// The request that a redirect asks for, if it can be made without giving anything away.
fn redirected(request: &Request, response: &reqwest::Response, secrets: &Secrets) -> Option<Request> {
    let status = Some(response.status().as_u16()).filter(|status| matches!(status, 301..=303 | 307 | 308))?;
    let location = String::from_utf8_lossy(response.headers().get("location")?.as_bytes());
    let mut next = Request { url: request.url.join(&location).ok()?, ..request.clone() };
    if status == 303 && next.method != Method::Head {
        (next.method, next.body) = (Method::Get, None);
    }
    if next.url.origin() == request.url.origin() {
        return Some(next);
    }
    // Any header may be a credential, and a server may copy the query, key and all, into the new address.
    next.headers.retain(|(name, _)| name.eq_ignore_ascii_case("accept"));
    let _ = (next.url.set_username(""), next.url.set_password(None));
    let holds_secret = secrets.redact(next.url.as_str()) != next.url.as_str();
    let keeps_tls = ["https", request.url.scheme()].contains(&next.url.scheme());
    (keeps_tls && !holds_secret && next.body.is_none()).then_some(next)
}

async fn read(request: Request, response: reqwest::Response, limit: usize) -> Result<HttpResponse, Fault> {
    let too_large = Fault::TooLarge { limit_bytes: limit };
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(too_large);
    }
    let (url, head, mut body) = (response.url().to_string(), web::head_of(&response), Vec::new());
    let read = web::body(response).take(limit as u64 + 1).read_to_end(&mut body).await;
    if read.map_err(|error| Fault::Crashed { detail: error.to_string() })? > limit {
        return Err(too_large);
    }
    Ok(HttpResponse {
        method: request.method.as_str().to_owned(),
        url,
        request_headers: request.headers,
        request_body: request.body,
        body,
        ..head
    })
}
