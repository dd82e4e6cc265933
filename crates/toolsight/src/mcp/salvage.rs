//! What can still be learnt from a line that is not a message, so that its call need not wait for a deadline.

use toolsight_core::json::{Dialect, Node};

use super::{Id, Message};

/// How SDKs begin a message.
const OPENINGS: [&str; 4] = [r#"{"jsonrpc""#, r#"{"result""#, r#"{"id""#, r#"{"method""#];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Traces {
    pub id: Option<Id>,
    /// Whether it set out as a JSON-RPC response.
    pub is_response: bool,
    /// Whether it has a version and an id and nothing else: a JavaScript server's `result: undefined`.
    pub is_bare: bool,
}

/// Reads the top-level members at the two ends of a broken or oversized message.
pub(super) fn traces(head: &str, tail: &str) -> Traces {
    let (mut id, mut has_version, mut has_method, mut has_outcome) = (None, false, false, false);
    let mut rest = head.trim_start().strip_prefix('{');
    let is_object = rest.is_some();
    while let Some((key, after)) = rest.and_then(key_at) {
        let value = Node::parse_prefix(after, Dialect::NonFinite).ok();
        match &*key.to_text() {
            // A number at the very end of the text may have lost digits.
            "id" => id = value.filter(|(_, after)| !after.is_empty()).and_then(|(id, _)| Id::of(id)),
            "jsonrpc" => has_version = true,
            "method" => has_method = true,
            "result" | "error" => has_outcome = true,
            _ => {}
        }
        rest = value.and_then(|(_, after)| after.strip_prefix(','));
    }
    if let Some(last) = last_members(tail).filter(|_| is_object) {
        id = id.or(last);
        has_version = true;
    }
    let is_response = has_version && !has_method && has_outcome;
    let is_bare = has_version && id.is_some() && !has_method && !has_outcome;
    Traces { id, is_response, is_bare }
}

fn key_at(text: &str) -> Option<(Node<'_>, &str)> {
    let (key, after) = Node::parse_prefix(text, Dialect::Json).ok()?;
    Some((key, after.strip_prefix(':')?))
}

/// The id among the members from `"jsonrpc"` on, which some SDKs write last; `None` if they are not last.
fn last_members(tail: &str) -> Option<Option<Id>> {
    let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(256))..];
    let object = format!("{{{}", &tail[tail.rfind(r#""jsonrpc""#)?..]);
    Some(Node::parse(&object).ok()?.get("id").and_then(Id::of))
}

/// Splits a line into text that a server printed with no line end, and the message that followed it.
pub(super) fn message_after_noise(line: &str) -> Option<(&str, Message)> {
    let start = OPENINGS.iter().filter_map(|opening| line.find(opening)).min().filter(|&start| start > 0)?;
    // A log line that quotes a message ends its lead-in with a colon or an arrow; it is not the message.
    let (noise, message) = line.split_at(start);
    let is_quoted = noise.trim_end().ends_with([':', '>', '<', '-', '=', ']']);
    let message = Message::parse(message.to_owned()).ok().filter(|message| message.method().is_none())?;
    (!is_quoted).then_some((noise, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> (Option<String>, bool) {
        let traces = traces(text, text);
        (traces.id.map(|id| id.to_json()), traces.is_response)
    }

    #[test]
    fn finds_the_id_at_either_end() {
        assert_eq!(of(r#"{"jsonrpc": "2.0", "id": 7, "result": {"id": 8, "cut"#), (Some("7".into()), true));
        assert_eq!(of(r#"{"result":{"id":8,oops},"jsonrpc":"2.0","id":"a"}"#), (Some(r#""a""#.into()), true));
        assert_eq!(of(r#"{"jsonrpc":"2.0","result":{"id":8,"#), (None, true));
        assert_eq!(of(r#"{"jsonrpc":"2.0","id":12"#), (None, false));
    }

    #[test]
    fn requests_and_logs_are_not_responses() {
        assert_eq!(of(r#"{"jsonrpc":"2.0","id":7,"method":"x","params":{"#), (Some("7".into()), false));
        assert_eq!(of(r#"got {"jsonrpc":"2.0","id":7}"#), (None, false));
        assert!(!of(r#"{"id":7,"level":"info"}"#).1);
    }

    #[test]
    fn a_response_is_found_behind_an_unfinished_line_but_not_in_a_log() {
        let response = r#"{"jsonrpc":"2.0","id":7,"result":{}}"#;
        let line = format!("Loading...{response}");
        assert_eq!(message_after_noise(&line).map(|(noise, _)| noise), Some("Loading..."));
        assert!(message_after_noise(&format!("backend said: {response}")).is_none());
    }
}
