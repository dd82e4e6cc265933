//! Exceptions that a function raised, in a language that toolsight is embedded in.

use serde_json::json;

use super::prelude::*;

const CLASSES_KEY: &str = "toolsight/exception";

pub const EXCEPTION: Rule = Rule {
    name: "exception",
    explanation: "A function raised an exception. A class that names a cause outranks the message, which may \
        quote anything. A class that names a bug, such as `KeyError`, is an `error`, and so is a missing \
        file that the call did not name. A write that raised may have done its work first.",
    examples: r#"
        + not_found read_notes {"path":"rate limit.txt"} => [raised] FileNotFoundError: rate limit.txt
        + error get_pot {"id":4} => [raised] FileNotFoundError: 'settings.toml'
        + error get_pot {"id":4} => [raised] KeyError: 'timeout'
        + timeout list_pots => [raised] TimeoutError
        - ok get_logs => KeyError: 'timeout'
    "#,
    detector: OnFailure(exception),
};

/// The response that stands for a raised exception. `classes` are the names of its class and of that one's
/// bases, nearest first, and `text` is what the model is shown.
pub fn exception_response(classes: &[String], text: &str) -> Response {
    let content = [json!({"type": "text", "text": text})];
    Response::Mcp(json!({"content": content, "isError": true, "_meta": {CLASSES_KEY: classes}}).to_string())
}

fn exception(facts: &Facts<'_>) -> Option<Signal> {
    let Response::Mcp(result) = facts.evidence.response else { return None };
    let classes = Node::parse(result).ok()?.at(&["_meta", CLASSES_KEY])?;
    let classes = || classes.items().filter_map(Node::as_str);
    let text = head(facts.text, LONGEST_ERROR);
    let mut by_words = Cause::of(&facts.arguments.mask(text), None);
    let by_class = classes().map(|class| cause_in(&class)).find(|&it| it != Error && it != InvalidInput);
    // Classes such as `ValueError` are raised for every reason, so they count only where the words say nothing.
    let is_objection = || classes().any(|class| cause_in(&class) == InvalidInput);
    by_words.status = match by_class {
        _ if classes().any(|class| Words::of(&class).has(causes::DEFECT)) => Error,
        Some(status) => status,
        None if by_words.status == Error && is_objection() => InvalidInput,
        None => by_words.status,
    };
    Some(Signal::failure(facts.failure_of(text, by_words, Origin::Crash)))
}
