//! The headers that ask for a login, and those that carry a trace.
//!
//! No parameter is found inside a quoted one, and a trace's parent has all its parts.

#![no_main]

use toolsight::telemetry::TraceContext;

use crate::challenge::Challenge;

// The parser is private to its crate.
#[path = "../../crates/toolsight/src/mcp/http/remote/oauth/challenge.rs"]
mod challenge;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    if let Some(challenge) = challenge(&text) {
        assert!(challenge.scopes().iter().all(|scope| text.contains(scope)));
    }
    let quoted = text.replace('\\', r"\\").replace('"', r#"\""#);
    let header = format!(r#"Bearer error_description="{quoted}", scope="read write""#);
    if let Some(challenge) = challenge(&header).filter(|_| text.is_ascii()) {
        assert!(challenge.asks_for_token() && challenge.get("resource_metadata").is_none());
        assert_eq!(challenge.scopes(), ["read", "write"]);
    }
    let has_four_parts = text.split('-').count() >= 4;
    assert!(TraceContext::parse(&text, Some(&text)).is_none() || has_four_parts);
});

fn challenge(header: &str) -> Option<Challenge> {
    let response = http::Response::builder().header("www-authenticate", header).body("").ok()?;
    Some(Challenge::of(&response.into()))
}
