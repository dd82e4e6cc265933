//! Some servers offer one tool, such as `execute_action`, and take the name of the real one as an argument.

use crate::json::{Kind, Node, ObjectEdit, RawJson};
use crate::text::words;
use crate::{Call, Tool};

const DISPATCHING_VERBS: [&str; 5] = ["execute", "call", "invoke", "run", "use"];
const NAMING_KEYS: [&str; 5] = ["action_name", "actionName", "tool_name", "toolName", "tool_slug"];
/// Arguments that only say where that tool is.
const ROUTING_KEYS: [&str; 3] = ["server_name", "serverName", "category_name"];

/// The call that such a tool passes on, with the members of its groups of arguments side by side.
pub(super) fn inner_call(call: &Call) -> Option<Call> {
    let arguments = call.arguments.node();
    let dispatches = words(&call.tool.name).iter().any(|word| DISPATCHING_VERBS.contains(&&**word));
    let name = dispatches.then(|| arguments.fields(NAMING_KEYS))?.into_iter().flatten().next()?.as_str()?;
    let mut inner = ObjectEdit::default();
    let is_routing = |key: &str| NAMING_KEYS.contains(&key) || ROUTING_KEYS.contains(&key);
    for (key, value) in arguments.entries().filter(|(key, _)| !is_routing(key)) {
        // A group may be JSON in a string.
        inner = match Node::parse(&value.to_text()).ok().filter(|group| group.kind() == Kind::Object) {
            Some(group) => {
                group.entries().fold(inner, |inner, (key, it)| inner.set(&key, it.raw().to_owned()))
            }
            None => inner.set(&key, value.raw()),
        };
    }
    Some(Call::new(Tool::named(&*name), RawJson::parse_or_string(&inner.finish())))
}
