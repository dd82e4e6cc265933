//! A declared command, filled with one call's arguments.

use std::time::Duration;

use toolsight_core::config::declared::{CommandConfig, Piece, Template, Words};
use toolsight_core::json::Node;
use toolsight_core::{Call, Response, Status};

use super::values::{Refusal, Values, as_it_is};
use crate::backends::command::{Command, Input};
use crate::{Reply, Source};

pub(super) fn build(config: &CommandConfig, values: Values<'_>) -> Result<Command, Refusal> {
    let mut argv = Vec::new();
    let mut takes_options = true;
    for words in &config.argv {
        for item in values.rounds(words.templates.iter().flat_map(Template::inputs)) {
            for (template, word) in fill(words, values, item)?.unwrap_or_default() {
                if takes_options && adds_an_option(template, &word, values) {
                    let problem = r#"must not start with "-", since the command would take it for an option"#;
                    return Err(Refusal::of(template, problem));
                }
                takes_options &= template.as_text() != Some("--");
                argv.push(word);
            }
        }
    }
    let mut command = Command::new(argv);
    for (name, value) in &config.env {
        command.env.extend(values.fill(value, &without_nul)?.map(|value| (name.into(), value.into())));
    }
    let text =
        |template: &Option<Template>| template.as_ref().map_or(Ok(None), |it| values.fill(it, &as_it_is));
    command.stdin = text(&config.stdin)?.map_or(Input::Nothing, |text| Input::Bytes(text.into_bytes()));
    command.cwd = text(&config.directory)?.map(Into::into);
    Ok(command)
}

/// The words; `None` if one has no value. In a group, a boolean by itself only switches the others.
fn fill<'w, 'a>(
    words: &'w Words,
    values: Values<'a>,
    item: Option<(&str, Node<'a>)>,
) -> Result<Option<Vec<(&'w Template, String)>>, Refusal> {
    let mut filled = Vec::new();
    for template in &words.templates {
        let switch = template.as_input().filter(|_| words.templates.len() > 1);
        match switch.and_then(|name| values.given(name)?.as_bool()) {
            Some(true) => {}
            Some(false) => return Ok(None),
            None => match values.fill_with(template, &without_nul, item)? {
                Some(word) => filled.push((template, word)),
                None => return Ok(None),
            },
        }
    }
    Ok(Some(filled))
}

/// Whether the word starts with a `-` that the owner did not put at its start.
fn adds_an_option(template: &Template, word: &str, values: Values<'_>) -> bool {
    let is_a_choice =
        || template.as_input().and_then(|name| values.inputs.get(name)).is_some_and(|it| it.lists(word));
    let starts_with_own_text = matches!(template.0.first(), Some(Piece::Text(_) | Piece::Variable(_)));
    word.starts_with('-') && !starts_with_own_text && !is_a_choice()
}

fn without_nul(_: &Piece, value: &str) -> Result<String, &'static str> {
    if value.contains('\0') { Err("must not hold a NUL character") } else { Ok(value.to_owned()) }
}

pub(super) async fn run(command: Command, call: &Call, timeout: Duration) -> Reply {
    let Ok(mut reply) = command.invoke(call, timeout).await;
    // The owner chose the program, so its absence says nothing of what the caller asked for.
    if let Response::Stated(verdict, _) = &mut reply.response
        && verdict.rule == "not-started"
    {
        (verdict.status, verdict.retryable) = (Status::Unavailable, Some(false));
        verdict.next = Some("tell the user that this tool could not be started.".to_owned());
    }
    reply
}
