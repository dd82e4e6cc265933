//! Exceptions that a function raised, in a language that toolsight is embedded in.

use serde_json::json;

use super::{Finding, Rule};
use crate::Response;
use crate::Status::*;
use crate::classify::cause::{Cause, LONGEST_ERROR, is_defect, sort_error};
use crate::classify::example::{raised, tool};
use crate::classify::failure::Origin;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head};
use crate::json::Node;

const CLASSES_KEY: &str = "toolsight/exception";

pub(super) const EXCEPTION: Rule = Rule {
    name: "exception",
    explanation: "A function raised an exception. A class that names a cause outranks the message, which may quote \
        anything. A class that names a bug, such as `KeyError`, is an `error`, and so is a missing file that the \
        call did not name. A write that raised may have done its work first.",
    matches: &[
        raised(r#"read_notes {"path":"rate limit.txt"}"#, "FileNotFoundError: rate limit.txt", NotFound),
        raised(r#"get_pot {"id":4}"#, "FileNotFoundError: 'settings.toml'", Error),
        raised(r#"get_pot {"id":4}"#, "KeyError: 'timeout'", Error),
        raised("list_pots", "TimeoutError", Timeout),
    ],
    spares: &[tool("get_logs", "KeyError: 'timeout'", Ok)],
    check: exception,
};

/// The response that stands for a raised exception. `classes` are the names of its class and of that one's
/// bases, nearest first, and `text` is what the model is shown.
pub fn exception_response(classes: &[String], text: &str) -> Response {
    let content = [json!({"type": "text", "text": text})];
    Response::Mcp(json!({"content": content, "isError": true, "_meta": {CLASSES_KEY: classes}}).to_string())
}

fn exception(subject: &Subject<'_>) -> Option<Finding> {
    let Response::Mcp(result) = subject.evidence.response else { return None };
    let classes = Node::parse(result).ok()?.at(&["_meta", CLASSES_KEY])?;
    let classes = || classes.items().filter_map(Node::as_str);
    let text = head(subject.text, LONGEST_ERROR);
    let by_words = Cause::of(&subject.arguments.mask(text), None);
    let by_class =
        classes().map(|class| sort_error(&class, "").status).find(|&it| it != Error && it != InvalidInput);
    // Classes such as `ValueError` are raised for every reason, so they count only where the words say nothing.
    let is_objection = || classes().any(|class| sort_error(&class, "").status == InvalidInput);
    let status = match by_class {
        _ if classes().any(|class| is_defect(&Words::of(&class))) => Error,
        Some(status) => status,
        None if by_words.status == Error && is_objection() => InvalidInput,
        None => by_words.status,
    };
    Some(subject.failure_of(text, Cause { status, ..by_words }, Origin::Crash).into())
}
