//! The input of `toolsight observe`: a saved result, or a call and its response as one JSON object.

use crate::classify::ServerLog;
use crate::json::{Dialect, Kind, Node, RawJson};
use crate::model::mcp::RESULT_KEYS;
use crate::text::saved;
use crate::text::{head, tail};
use crate::{Call, CommandOutput, HttpResponse, Response, Tool};

/// An MCP message names itself within this many bytes of one end, so that other data need not be parsed.
const TELLING_BYTES: usize = 256;

/// Why a text is not a recorded call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadRecord(String);

fn lacks(what: &str) -> BadRecord {
    BadRecord(format!("a recorded call needs {what}"))
}

/// A saved result. One that is an MCP tool result, bare or in its JSON-RPC response, is read as such.
pub fn saved_result(bytes: Vec<u8>) -> Response {
    saved::decode(&bytes).ok().and_then(|text| mcp_result(&text)).unwrap_or(Response::Bytes(bytes))
}

fn mcp_result(text: &str) -> Option<Response> {
    let is_telling = |end: &str| {
        [r#""jsonrpc""#, r#""content""#, r#""structuredContent""#].iter().any(|key| end.contains(key))
    };
    if !is_telling(head(text, TELLING_BYTES)) && !is_telling(tail(text, TELLING_BYTES)) {
        return None;
    }
    let message = Node::parse_as(text.trim_end_matches('\u{1a}'), Dialect::NonFinite).ok()?;
    let result = match message.fields(["jsonrpc", "result"]) {
        [Some(_), Some(result)] => result,
        _ => message,
    };
    let is_block = |block: Node<'_>| match block.get_str("type").as_deref() {
        Some("text") => block.get("text").is_some(),
        kind => matches!(kind, Some("image" | "audio" | "resource" | "resource_link")),
    };
    let blocks = result.get("content").filter(|content| content.kind() == Kind::Array)?;
    let is_result =
        blocks.items().all(is_block) && result.entries().all(|(key, _)| RESULT_KEYS.contains(&&*key));
    is_result.then(|| Response::Mcp(result.raw().to_owned()))
}

/// Reads one recorded call. Unknown keys are ignored.
pub fn parse(line: &str) -> Result<(Call, Response), BadRecord> {
    parse_with_log(line).map(|(call, response, _)| (call, response))
}

/// The same, with what an MCP server logged meanwhile: the optional `stderr` in its `response`.
pub fn parse_with_log(line: &str) -> Result<(Call, Response, ServerLog), BadRecord> {
    let record =
        Node::parse_as(line, Dialect::NonFinite).map_err(|error| BadRecord(format!("not JSON: {error}")))?;
    let [kind, tool, arguments, request, argv, response] =
        record.fields(["kind", "tool", "arguments", "request", "argv", "response"]);
    let read = match kind.and_then(Node::as_str).as_deref() {
        Some("mcp") => mcp,
        Some("http") => http,
        Some("command") => command,
        _ => return Err(lacks(r#"a "kind" of "mcp", "http" or "command""#)),
    };
    let response =
        response.filter(|it| it.kind() == Kind::Object).ok_or_else(|| lacks(r#"a "response" object"#))?;
    let (call, outcome) = read(Fields { tool, arguments, request, argv, response })?;
    let log = matches!(outcome, Response::Mcp(_)).then(|| text(response.get("stderr"))).flatten();
    Ok((call, outcome, ServerLog { text: log.unwrap_or_default(), shared: false }))
}

struct Fields<'a> {
    tool: Option<Node<'a>>,
    arguments: Option<Node<'a>>,
    request: Option<Node<'a>>,
    argv: Option<Node<'a>>,
    response: Node<'a>,
}

fn mcp(fields: Fields<'_>) -> Result<(Call, Response), BadRecord> {
    let tool = fields.tool.and_then(|tool| Tool::from_mcp(tool).or_else(|| tool.as_str().map(Tool::named)));
    let tool = tool.ok_or_else(|| lacks(r#"a "tool" with a "name""#))?;
    let arguments = fields.arguments.filter(|arguments| !arguments.is_null());
    let arguments = arguments.map_or_else(RawJson::empty_object, |it| RawJson::parse_or_string(it.raw()));
    let response = match fields.response.fields(["result", "error"]) {
        [_, Some(error)] if !error.is_null() => Response::RpcError(error.raw().to_owned()),
        [Some(result), _] => Response::Mcp(result.raw().to_owned()),
        _ => return Err(lacks(r#"a "result" or an "error" in its "response""#)),
    };
    Ok((Call::new(tool, arguments), response))
}

fn http(fields: Fields<'_>) -> Result<(Call, Response), BadRecord> {
    let request = fields.request.ok_or_else(|| lacks(r#"a "request""#))?;
    let [status, headers, body] = fields.response.fields(["status", "headers", "body"]);
    let status = status.and_then(Node::to_integer);
    let response = HttpResponse {
        method: request.get_str("method").map_or_else(|| "GET".to_owned(), |method| method.to_uppercase()),
        url: request.get_str("url").ok_or_else(|| lacks(r#"a "url" in its "request""#))?.into_owned(),
        request_headers: header_list(request.get("headers")),
        request_body: text(request.get("body")),
        status: status.ok_or_else(|| lacks(r#"a numeric "status" in its "response""#))?,
        headers: header_list(headers),
        body: text(body).unwrap_or_default().into_bytes(),
    };
    Ok((Call::of_request(&response.method, &response.url), Response::Http(response)))
}

fn command(fields: Fields<'_>) -> Result<(Call, Response), BadRecord> {
    let argv: Vec<String> =
        fields.argv.into_iter().flat_map(Node::items).map(|word| word.to_text().into()).collect();
    if argv.is_empty() {
        return Err(lacks(r#"an "argv" list"#));
    }
    let [exit_code, signal, stdout, stderr] =
        fields.response.fields(["exit_code", "signal", "stdout", "stderr"]);
    let [exit_code, signal] = [exit_code, signal].map(|number| number?.to_integer());
    if exit_code.is_none() && signal.is_none() {
        return Err(lacks(r#"a numeric "exit_code" or "signal" in its "response""#));
    }
    let [stdout, stderr] = [stdout, stderr].map(|stream| text(stream).unwrap_or_default().into_bytes());
    let call = Call::of_command(&argv);
    Ok((
        call,
        Response::Command(CommandOutput { argv, exit_code, signal, timed_out_after_s: None, stdout, stderr }),
    ))
}

fn text(node: Option<Node<'_>>) -> Option<String> {
    node.filter(|node| !node.is_null()).map(|node| node.to_text().into_owned())
}

/// Headers as an object, in which a repeated header may be a list.
fn header_list(headers: Option<Node<'_>>) -> Vec<(String, String)> {
    let entries = headers.into_iter().flat_map(Node::entries);
    let values = entries.flat_map(|(name, value)| {
        let single = (value.kind() != Kind::Array).then_some(value);
        value.items().chain(single).map(move |value| (name.to_string(), value.to_text().into_owned()))
    });
    values.collect()
}
