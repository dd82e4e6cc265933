//! Tool calls as lines of text, for models that have no native ones.

use toolsight_core::Tool;
use toolsight_core::json::{Dialect, Node};

use super::wire::ToolCall;

/// Follows each step's observations. Without it a small model writes more of them.
pub(super) const CUE: &str =
    "If this answers my task, reply with FINAL_ANSWER: and the answer in plain words. If not, call a tool.";
/// What models put before arguments that are on a line of their own.
const ARGUMENT_LABELS: [&str; 5] = ["args", "arguments", "input", "params", "parameters"];

pub(super) fn instructions(tools: &[Tool]) -> String {
    let describe = |tool: &Tool| {
        let schema = tool.input_schema.as_ref().map_or("{}", |schema| schema.as_str());
        format!("- {}: {} Arguments: {schema}\n", tool.name, tool.description)
    };
    format!("Your tools:\n{}\n{}", tools.iter().map(describe).collect::<String>(), rules(tools))
}

/// The protocol, with a real tool as its example: a small model copies a made-up name.
pub(super) fn rules(tools: &[Tool]) -> String {
    let example = tools.first().map_or_else(|| "tool_name {}".to_owned(), example_call);
    format!(
        "To call a tool, write one line like this and stop. Its observation comes in the next message.\n\
        TOOL: {example}\n\
        When you can answer, write:\n\
        FINAL_ANSWER: your answer"
    )
}

fn example_call(tool: &Tool) -> String {
    let required = tool.input_schema.as_ref().and_then(|schema| schema.node().get("required"));
    let names = required.into_iter().flat_map(Node::items);
    let arguments: Vec<_> = names.map(|name| format!("{}: ...", name.raw())).collect();
    format!("{} {{{}}}", tool.name, arguments.join(", "))
}

/// A reply, read by the protocol.
#[derive(Debug)]
pub(super) struct Parsed<'a> {
    /// What comes before the first call or the answer.
    pub lead: &'a str,
    pub calls: Vec<ToolCall>,
    pub answer: Option<&'a str>,
    /// The reply up to its last call. A model that runs on makes up the result and answers from that.
    pub kept: &'a str,
}

pub(super) fn parse(text: &str) -> Parsed<'_> {
    let mut parsed = Parsed { lead: text, calls: Vec::new(), answer: None, kept: text };
    let mut rest = text;
    while !rest.is_empty() {
        let before = &text[..text.len() - rest.len()];
        if let Some(line) = after_label(rest, &["tool"]) {
            if parsed.calls.is_empty() {
                parsed.lead = before;
            }
            let (call, after) = read_call(line);
            parsed.calls.push(call);
            parsed.kept = &text[..text.len() - after.len()];
            rest = after;
        } else if let Some(answer) = after_label(rest, &["final_answer", "final answer"]) {
            if parsed.calls.is_empty() {
                (parsed.lead, parsed.answer) = (before, Some(answer.trim()));
            }
            break;
        } else if !parsed.calls.is_empty() && rest.lines().next().is_some_and(is_made_up_result) {
            break;
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
    }
    parsed
}

fn is_made_up_result(line: &str) -> bool {
    line.contains("<observation") || after_label(line, &["observation", "result", "learned"]).is_some()
}

/// What follows `LABEL:` at the start of a text, in any case and with any emphasis.
fn after_label<'a>(text: &'a str, labels: &[&str]) -> Option<&'a str> {
    let text = text.trim_start_matches([' ', '\t', '*', '#', '`', '>', '-']);
    let label = labels
        .iter()
        .find(|label| text.get(..label.len()).is_some_and(|it| it.eq_ignore_ascii_case(label)))?;
    Some(text[label.len()..].trim_start_matches('*').strip_prefix(':')?.trim_start_matches(['*', ' ']))
}

/// The call that follows `TOOL:`, and the text after it.
fn read_call(text: &str) -> (ToolCall, &str) {
    let text = text.trim_start_matches(['`', '"']);
    let end = text.find(|it: char| it.is_whitespace() || "({`\"*,".contains(it)).unwrap_or(text.len());
    let (name, after_name) = text.split_at(end);
    let is_filler = |it: char| it.is_whitespace() || "(`\"*,".contains(it);
    let start = after_name.trim_start_matches(is_filler);
    let start = after_label(start, &ARGUMENT_LABELS).unwrap_or(start).trim_start_matches(is_filler);
    let start = start.strip_prefix("json").unwrap_or(start).trim_start();
    let call = |name: &str, arguments: &str| ToolCall {
        id: None,
        name: name.trim_end_matches(':').to_owned(),
        arguments: arguments.to_owned(),
    };
    if !start.starts_with('{') {
        let (line, rest) = after_name.split_at(after_name.find('\n').unwrap_or(after_name.len()));
        return (call(name, line.trim_matches(|it| is_filler(it) || it == ')')), rest);
    }
    let Ok((object, _)) = Node::parse_prefix(start, Dialect::NonFinite) else {
        let (line, rest) = start.split_at(start.find('\n').unwrap_or(start.len()));
        return (call(name, line), rest);
    };
    let rest = &start[object.raw().len()..];
    match object.get_str("name").filter(|_| name.is_empty()) {
        Some(name) => {
            (call(&name, ARGUMENT_LABELS.iter().find_map(|key| object.get(key)).map_or("", Node::raw)), rest)
        }
        None => (call(name, object.raw()), rest),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    fn calls(text: &str) -> Vec<String> {
        parse(text).calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
    }

    #[test]
    fn calls_are_read_as_models_write_them() {
        for text in [
            r#"TOOL: get {"id": 1}"#,
            "I will look.\r\n**Tool:** `get`({\"id\": 1})\r\n",
            "TOOL: get\nARGS: {\"id\": 1}",
            "TOOL: get\n```json\n{\"id\": 1}\n```",
            r#"TOOL: {"name": "get", "arguments": {"id": 1}}"#,
        ] {
            assert_eq!(calls(text), [r#"get {"id": 1}"#], "{text}");
        }
        assert_eq!(
            calls("TOOL: a()\nTOOL: b\nTOOL: c {\"id\": \nTOOL: d id=1"),
            ["a ", "b ", "c {\"id\": ", "d id=1"]
        );
    }

    #[test]
    fn what_follows_a_made_up_result_is_dropped() {
        let parsed = parse("Look.\nTOOL: a {}\nObservation: 5\nTOOL: b {}\nFINAL_ANSWER: 5");
        assert_eq!((parsed.lead, parsed.kept, parsed.answer), ("Look.\n", "Look.\nTOOL: a {}", None));
    }

    #[test]
    fn an_answer_may_speak_of_the_protocol() {
        let parsed = parse("Final answer: write\nTOOL: a {}");
        assert_eq!((parsed.answer, parsed.calls.len()), (Some("write\nTOOL: a {}"), 0));
    }
}
