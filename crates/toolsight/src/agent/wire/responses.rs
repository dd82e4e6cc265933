//! OpenAI Responses, with nothing stored on the server.

use toolsight_core::json::{self, Kind, Node, ObjectEdit, quote};

use super::{Request, Stop, ToolCall, Turn, Wire, has_type, list, openai_path, text_of, tokens_in};

pub struct Responses;

impl Wire for Responses {
    fn path(&self, base: &str, _: &str) -> String {
        openai_path(base, "responses")
    }

    fn body(&self, request: &Request<'_>) -> String {
        ObjectEdit::default()
            .set("model", quote(&request.model.name))
            .set("instructions", quote(request.system))
            .set("input", json::array(request.messages))
            .set_some([("tools", request.tools)])
            .set_some(request.temperature())
            .set("max_output_tokens", request.reply_tokens.to_string())
            .set("store", "false")
            // Without a store, reasoning items can be replayed only with their content.
            .set("include", r#"["reasoning.encrypted_content"]"#)
            .finish()
    }

    fn turn(&self, reply: Node<'_>) -> Option<Turn> {
        let output = reply
            .get("output")
            .filter(|it| it.kind() == Kind::Array && text_of(reply, "status") != "failed")?;
        let of_type = |name| output.items().filter(move |item| has_type(*item, name));
        let said =
            |key| of_type("message").flat_map(|it| list(it, "content")).map(|it| text_of(it, key)).collect();
        let call = |item| ToolCall {
            id: Some(text_of(item, "call_id")),
            name: text_of(item, "name"),
            arguments: text_of(item, "arguments"),
        };
        let (text, refusal): (String, String) = (said("text"), said("refusal"));
        let stop = match reply.at(&["incomplete_details", "reason"]).and_then(Node::as_str).as_deref() {
            _ if !refusal.is_empty() => Stop::Refused(refusal),
            Some("max_output_tokens") => Stop::Cut,
            Some(reason) => Stop::Refused(reason.to_owned()),
            None => Stop::Done,
        };
        let calls: Vec<_> = of_type("function_call").map(call).collect();
        // A reasoning item is refused without the item that followed it.
        let replay = output.items().filter(|_| !text.is_empty() || !calls.is_empty());
        let replay = replay.map(|item| item.raw().to_owned()).collect();
        Some(Turn {
            replay,
            text,
            calls,
            stop,
            tokens: tokens_in(reply.get("usage"), &["input_tokens", "output_tokens"]),
            continuation: None,
        })
    }
}
