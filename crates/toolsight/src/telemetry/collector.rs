//! The connection to a collector. It blocks, on the exporter's own thread.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Certificate, Client, ClientBuilder, Identity};
use tokio::runtime::Runtime;

use super::settings::Settings;
use crate::web;

pub(super) struct Collector<'a> {
    settings: &'a Settings,
    client: Client,
    runtime: Runtime,
}

pub(super) struct Failure {
    pub reason: String,
    /// The least time to wait before another attempt; `None` if that would fail too.
    pub retry_after: Option<Duration>,
}

impl<'a> Collector<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self { settings, client: client(settings)?, runtime: runtime.map_err(|it| it.to_string())? })
    }

    pub fn post(&self, body: Vec<u8>) -> Result<(), Failure> {
        let Settings { endpoint, encoding, headers, timeout, .. } = self.settings;
        let mut headers = headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(encoding.content_type()));
        let mut request = self.client.post(endpoint.clone()).headers(headers).body(body);
        if let Some(timeout) = *timeout {
            request = request.timeout(timeout);
        }
        let origin = endpoint.origin().ascii_serialization();
        let response = self.runtime.block_on(async { request.send().await }).map_err(|error| Failure {
            reason: format!("{origin} did not answer: {}", web::explain(&error)),
            retry_after: Some(Duration::ZERO),
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let is_passing = matches!(status.as_u16(), 429 | 502..=504);
        Err(Failure {
            reason: format!("{origin} answered {status}"),
            retry_after: is_passing.then(|| Duration::from_secs(seconds.unwrap_or(0))),
        })
    }
}

fn client(settings: &Settings) -> Result<Client, String> {
    let read = |path: &String| std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"));
    let explain = |error| format!("TLS cannot be set up: {}", web::explain(&error));
    let bundle = settings.authority.as_ref().map(read).transpose()?;
    let authorities = bundle.map(|pem| Certificate::from_pem_bundle(&pem)).transpose().map_err(explain)?;
    let files = settings.identity.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let identity = (!files.is_empty()).then(|| Identity::from_pem(&files.join(&b'\n')));
    let identity = identity.transpose().map_err(explain)?;
    let set_up = |mut builder: ClientBuilder| {
        if let Some(authorities) = &authorities {
            builder = builder.tls_certs_only(authorities.clone());
        }
        if let Some(identity) = &identity {
            builder = builder.identity(identity.clone());
        }
        // The runtime stands still between batches, and would not notice that an idle connection has closed.
        builder.pool_max_idle_per_host(0)
    };
    web::client_for(&settings.endpoint, set_up).map_err(explain)
}
