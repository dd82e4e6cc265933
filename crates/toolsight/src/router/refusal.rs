//! What the router itself says, of a call that reaches no tool or ends in a panic.

use std::any::Any;

use toolsight_core::json::{Kind, RawJson};
use toolsight_core::text::suggest::closest;
use toolsight_core::{Basis, Effect, Response, Status, Tool, Verdict, plain_name, quoted};

/// More names than this are of no help in one sentence.
const MOST_NAMES: usize = 20;

pub(super) fn unknown_tool(name: &str, offered: &[String]) -> Response {
    let names = || offered.iter().map(String::as_str);
    let next = match closest(name, names()) {
        Some(meant) => format!("call {} if you meant that.", plain_name(meant)),
        None if offered.is_empty() => "answer without tools, since there are none.".to_owned(),
        None if offered.len() > MOST_NAMES => "call one of the tools that you were given.".to_owned(),
        None => format!("call one of {}.", names().map(plain_name).collect::<Vec<_>>().join(", ")),
    };
    refuse("unknown-tool", format!("There is no tool named {}.", quoted(name)), next)
}

/// The object that `text` spells, or the refusal of it. Models send nothing, or `null`, for no arguments.
pub(super) fn read_arguments(text: &str) -> Result<RawJson, Box<Response>> {
    let problem = match RawJson::parse(text) {
        Ok(arguments) if arguments.node().kind() == Kind::Object => return Ok(arguments),
        _ if matches!(text.trim(), "" | "null") => return Ok(RawJson::empty_object()),
        Ok(_) => "The arguments are not a JSON object.".to_owned(),
        Err(error) => format!("The arguments are not valid JSON: {error}."),
    };
    let next = r#"call it again with one complete JSON object, such as {"name": "value"}."#;
    Err(Box::new(refuse("malformed-arguments", problem, next.to_owned())))
}

pub(super) fn panicked(tool: &Tool, panic: &(dyn Any + Send)) -> Response {
    let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    let verdict = Verdict::new(Status::Error, Basis::Protocol, "panic")
        .with_message(format!("{} crashed.", plain_name(&tool.name)));
    Response::Stated(Box::new(verdict), reason.map(str::to_owned))
}

fn refuse(rule: &'static str, problem: String, next: String) -> Response {
    let verdict = Verdict::new(Status::InvalidInput, Basis::Protocol, rule);
    Response::Stated(Box::new(verdict.with_message(problem).with_next(next).with_effect(Effect::None)), None)
}
