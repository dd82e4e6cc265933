//! What every HTTP client of ours shares.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Once;

use async_compression::tokio::bufread::GzipDecoder;
use futures_util::stream;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderValue};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use toolsight_core::{HttpResponse, classify};

/// A client that takes its proxies from the environment, and sends each request exactly once.
///
/// It follows no redirect: reqwest would carry headers such as `X-Api-Key` to another origin, and send
/// a write again. Building a client reads the system's certificates, so build it when it is first needed.
pub fn client_builder() -> reqwest::ClientBuilder {
    static PROVIDER: Once = Once::new();
    // This fails only if the program has chosen a provider of its own, which then serves us too.
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
    )]
    PROVIDER.call_once(|| drop(rustls::crypto::ring::default_provider().install_default()));
    // Compression can hold back the events of a stream. A body in gzip or deflate is unpacked all the same.
    let uncompressed = [(ACCEPT_ENCODING, HeaderValue::from_static("identity"))];
    reqwest::Client::builder()
        .default_headers(uncompressed.into_iter().collect())
        .user_agent(concat!("toolsight/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
}

/// The client for addresses of `url`'s scheme that are, like it, on this machine or not.
pub(crate) fn client_for(
    url: &reqwest::Url,
    set_up: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
) -> reqwest::Result<reqwest::Client> {
    let builder = || set_up(client_builder());
    // A small container may have no certificates. Plain HTTP needs them only to reach a proxy.
    match (is_loopback(url), url.scheme()) {
        (true, "http") => builder().no_proxy().tls_certs_only([]).build(),
        (true, _) => builder().no_proxy().build(),
        (false, "http") => builder().build().or_else(|_| builder().tls_certs_only([]).build()),
        (false, _) => builder().build(),
    }
}

/// Whether `url` is on this machine, where no proxy could reach it.
pub(crate) fn is_loopback(url: &reqwest::Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A response's status and headers, without its body.
pub(crate) fn head_of(response: &reqwest::Response) -> HttpResponse {
    let headers = response.headers().iter();
    HttpResponse {
        status: response.status().as_u16(),
        headers: headers
            .map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into()))
            .collect(),
        ..HttpResponse::default()
    }
}

pub(crate) type Body = Pin<Box<dyn AsyncRead + Send>>;

/// The body of a response to a client built with `no_gzip`. reqwest uses the same decoder, but has it stop
/// after the first gzip member, which would drop the rest of a tool's data without a word.
pub(crate) fn body(response: reqwest::Response) -> Body {
    let encoding = response.headers().get(CONTENT_ENCODING).map(HeaderValue::as_bytes);
    let is_gzip =
        encoding.is_some_and(|it| it.eq_ignore_ascii_case(b"gzip")) && response.content_length() != Some(0);
    let bytes = StreamReader::new(stream::try_unfold(response, async |mut response| {
        let chunk = response.chunk().await.map_err(|error| io::Error::other(explain(&error)))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, response)))
    }));
    if !is_gzip {
        return Box::pin(bytes);
    }
    let mut decoder = GzipDecoder::new(bytes);
    decoder.multiple_members(true);
    Box::pin(decoder)
}

/// The seconds to wait, wherever the classifier finds them for any HTTP tool.
pub(crate) fn asked_wait(response: &HttpResponse) -> Option<f64> {
    classify::asked_wait(response, jiff::Timestamp::now())
}

/// Why a request failed. The URL is left out, since it may hold a credential.
pub(crate) fn explain(error: &reqwest::Error) -> String {
    error.source().map_or_else(|| "the request failed".to_owned(), with_causes)
}

/// An error's message, followed by those of its causes that it does not already hold.
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    causes.fold(
        error.to_string(),
        |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") },
    )
}
