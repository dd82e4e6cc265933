//! The web page: fixed assets that anyone may fetch, and the history as JSON for whoever has the token.

mod api;
mod failures;
mod fixes;

use std::sync::Arc;

pub use api::Sources;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use toolsight::mcp::http::listen::{Origins, is_same_secret};

/// The path, the type and the text of each asset.
macro_rules! assets {
    ($($script:literal)*) => {
        &[
            ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
            ("/style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
            ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
            $((concat!("/", $script), "text/javascript; charset=utf-8", include_str!(concat!("assets/", $script))),)*
        ]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets!(
    "api.js" "app.js" "call.js" "call_row.js" "calls.js" "chart.js" "dom.js" "failures.js" "fixes.js"
    "format.js" "keys.js" "loose_ends.js" "overview.js" "paged_text.js" "parts.js" "ranking.js" "reader.js" "result.js" "run.js" "runs.js" "view.js"
);

/// With trusted types required and no policy allowed, the browser refuses to turn any string into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub fn router(sources: Sources, token: String) -> Router {
    let api = api::router(sources).layer(from_fn_with_state(Arc::<str>::from(token), require_token));
    let with_asset = |router: Router, &(path, kind, text): &(&str, &'static str, &'static str)| {
        router.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    };
    ASSETS.iter().fold(Router::new().nest("/api", api), with_asset).layer(from_fn(guard))
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = match Origins::default().check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(_) => (StatusCode::FORBIDDEN, "Open the address that `toolsight ui` printed.").into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// A header and not a cookie, since browsers send cookies to every port of a host.
async fn require_token(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    match given.is_some_and(|given| is_same_secret(given, token.as_bytes())) {
        true => next.run(request).await,
        false => (StatusCode::UNAUTHORIZED, "Open the link that `toolsight ui` printed.").into_response(),
    }
}
