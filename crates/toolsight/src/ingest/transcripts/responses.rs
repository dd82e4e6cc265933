//! The items of OpenAI's Responses API.

use toolsight_core::json::Node;

use super::reader::{Asked, Reader, string};

/// Whether a record of this `type` is a call or a call's result.
pub(super) fn is_about_call(kind: &str) -> bool {
    let calls = ["function_call", "custom_tool_call", "local_shell_call", "mcp_call"];
    calls.contains(&kind.trim_end_matches("_output"))
}

/// Takes a message or a call. Of a result it returns the call's id and the output.
pub(super) fn read<'a>(item: Node<'a>, reader: &mut Reader<'_>) -> Option<(Option<Node<'a>>, Node<'a>)> {
    let [kind, role, content, call_id, name, namespace, arguments, input, output] = item.fields([
        "type",
        "role",
        "content",
        "call_id",
        "name",
        "namespace",
        "arguments",
        "input",
        "output",
    ]);
    let name = match string(namespace) {
        namespace if namespace.starts_with("mcp__") => {
            format!("{}__{}", namespace.trim_end_matches('_'), string(name))
        }
        _ => string(name),
    };
    match (&*string(kind), &*string(role)) {
        (_, "user") => reader.task(content?),
        (_, "assistant") => reader.say(content?),
        ("function_call", _) => reader.ask(Asked::new(call_id, &name, arguments)),
        ("local_shell_call", _) => reader.ask(Asked::new(call_id, "local_shell", item.get("action"))),
        ("custom_tool_call", _) => {
            let arguments = serde_json::json!({ "input": string(input) }).into();
            reader.ask(Asked { arguments, ..Asked::new(call_id, &name, None) });
        }
        // The provider made this call, so one item has both.
        ("mcp_call", _) => {
            reader.ask(Asked::new(item.get("id"), &name, arguments));
            return Some((item.get("id"), item.get("error").filter(|it| !it.is_null()).or(output)?));
        }
        (kind, _) if is_about_call(kind) => return Some((call_id.or_else(|| item.get("id")), output?)),
        _ => {}
    }
    None
}
