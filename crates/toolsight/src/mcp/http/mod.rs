//! MCP over HTTP: [`ServerUrl`] reaches a server, and `Listener` serves clients.

mod events;
#[cfg(feature = "listen")]
#[doc(hidden)]
pub mod listen;
mod marks;
mod mirror;
mod remote;

pub(super) use remote::expand_variables;
#[cfg(feature = "oauth")]
#[doc(hidden)]
pub use remote::oauth;
pub use remote::{AddressError, ServerUrl};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const HEADER_MISMATCH: i64 = -32020;
const MISSING_CAPABILITY: i64 = -32021;
const UNSUPPORTED_REVISION: i64 = -32022;

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

fn has_type(headers: &HeaderMap, media_type: &str) -> bool {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    declared.is_some_and(|declared| declared.trim().eq_ignore_ascii_case(media_type))
}
