//! A server's form, put to the person at the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;

use serde_json::{Map, Value};
use toolsight::mcp::{Elicitor, Form};
use toolsight_core::plain_name;

use crate::terminal;

/// `None` if nobody is there to ask.
pub fn at_terminal() -> Option<Elicitor> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let ask = async |form: Form| {
        let asking = move || {
            let _turn = ONE_AT_A_TIME.lock();
            fill_in(&form)
        };
        tokio::task::spawn_blocking(asking).await.ok().flatten()
    };
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| Elicitor::new(ask))
}

fn fill_in(form: &Form) -> Option<Map<String, Value>> {
    let message = terminal::block(&form.message).replace('\n', "\n  ");
    terminal::remark(format_args!("the server {} asks:\n  {message}", plain_name(&form.server)));
    let mut values = Map::new();
    for (name, property) in form.schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            form.schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        loop {
            let text = read(&label(name, property))?;
            if let Some(value) = parse(&text, property) {
                values.insert(name.clone(), value);
                break;
            } else if text.is_empty() && !(is_required && property["default"].is_null()) {
                break;
            }
        }
    }
    matches!(&*read("Send this answer? [y/N]")?.to_lowercase(), "y" | "yes").then_some(values)
}

/// `None` at the end of the input.
fn read(prompt: &str) -> Option<String> {
    write!(io::stderr(), "{} ", terminal::line(prompt)).ok()?;
    Some(io::stdin().lines().next()?.ok()?.trim().to_owned())
}

fn label(name: &str, property: &Value) -> String {
    let kind = match (property["type"].as_str(), choices(property).join(", ")) {
        (Some("array"), choices) => format!("any of {choices}"),
        (_, choices) if !choices.is_empty() => format!("one of {choices}"),
        (Some("boolean"), _) => "y or n".to_owned(),
        (kind, _) => kind.unwrap_or("string").to_owned(),
    };
    let about = property["description"].as_str().map(|text| format!("{text}; ")).unwrap_or_default();
    let default = property.get("default").map(|value| format!(" [{value}]")).unwrap_or_default();
    format!("{} ({about}{kind}){default}:", property["title"].as_str().unwrap_or(name))
}

fn choices(property: &Value) -> Vec<&str> {
    let property = property.get("items").unwrap_or(property);
    let listed = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| property[key].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

/// `None` if the text is empty, or no value of the property's kind.
fn parse(text: &str, property: &Value) -> Option<Value> {
    let choices = choices(property);
    let word = |text: &str| (choices.is_empty() || choices.contains(&text)).then(|| Value::from(text));
    match (property["type"].as_str(), &*text.to_lowercase()) {
        (_, "") => None,
        (Some("boolean"), "y" | "yes" | "true") => Some(true.into()),
        (Some("boolean"), "n" | "no" | "false") => Some(false.into()),
        (Some("boolean"), _) => None,
        (Some("integer"), _) => text.parse::<i64>().ok().map(Value::from),
        (Some("number"), _) => text.parse().ok().map(Value::Number),
        (Some("array"), _) => text.split(',').map(|item| word(item.trim())).collect(),
        _ => word(text),
    }
}
