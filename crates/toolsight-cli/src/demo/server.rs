//! The shop as a stdio MCP server.

use std::io::{self, Write};

use serde_json::json;
use toolsight::mcp::{Message, basics};

use super::shop::{self, Outcome, Shop};
use crate::input;
use crate::output::Exit;

pub fn serve() -> anyhow::Result<Exit> {
    let (mut shop, tools) = (Shop::default(), shop::tools());
    for line in input::lines(io::stdin().lock()) {
        let answer = match Message::parse(line?.1.unwrap_or_default()) {
            Ok(message) if !message.is_request() => None,
            Ok(request) if request.method() == Some("tools/call") => call(&mut shop, &request),
            Ok(request) => Some(basics::answer(&request, "shop", &tools)),
            Err(unreadable) => Some(unreadable.refusal()),
        };
        if let Some(answer) = answer {
            io::stdout().write_all(&[&answer.into_bytes()[..], b"\n"].concat())?;
        }
    }
    Ok(Exit::Success)
}

fn call(shop: &mut Shop, request: &Message) -> Option<Message> {
    let name = request.param("name").map(|name| name.to_text()).unwrap_or_default();
    let (text, is_error) = match shop.call(&name, request.param("arguments")) {
        Outcome::Text(text) => (text, false),
        Outcome::Refusal(text) => (text, true),
        Outcome::UnknownTool => {
            return Some(Message::failure(request.raw_id(), -32602, &format!("Unknown tool: {name}")));
        }
        Outcome::Silence => return None,
    };
    let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
    Some(basics::complete(request, &result.to_string()))
}
