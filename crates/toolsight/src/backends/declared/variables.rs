//! The environment variables that a declared tool names.

use std::collections::HashMap;
use std::path::Path;

use toolsight_core::config::ToolConfig;
use toolsight_core::config::declared::{KeyPath, Mistake, Piece, Template};
use toolsight_core::redact::credentials::{is_credential, is_stock_password, looks_plain, names_id};

use crate::Secrets;

/// Text that is this long may be a token, as in the path of a webhook's address.
const SHORTEST_TOKEN: usize = 16;

/// Values by name. They are read once, when the tool is loaded.
#[derive(Default)]
pub(super) struct Variables(HashMap<String, String>);

impl Variables {
    /// Reads the tool's variables, and adds what is secret in them to `secrets`.
    pub fn read(tool: &str, own: &ToolConfig, secrets: &Secrets) -> Result<Self, Mistake> {
        let (mut variables, mut first_mistake) = (Self::default(), None);
        let url_key = KeyPath::of_tool(tool).key("http").key("url");
        for (at, template) in own.templates(tool) {
            for name in template.variables() {
                let value = match read_one(name) {
                    Ok(value) => value,
                    Err(problem) => {
                        first_mistake.get_or_insert_with(|| at.mistake(problem));
                        continue;
                    }
                };
                if at == url_key && names_server(&template, name) {
                    add_address(&value, secrets);
                } else if !(own.command.is_some() && is_place_on_disk(&value))
                    && is_secret(name, &value, &at, &template)
                {
                    secrets.add(&value);
                }
                variables.0.insert(name.to_owned(), value);
            }
        }
        first_mistake.map_or(Ok(variables), Err)
    }

    /// Without the environment, each variable has the same harmless value.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("stand-in", String::as_str)
    }
}

fn read_one(name: &str) -> Result<String, String> {
    let value = std::env::var_os(name).unwrap_or_default().into_string();
    let value = value.map_err(|_| format!("the environment variable {name} is not UTF-8; set it again"))?;
    // A value that came from a file often keeps the file's line end.
    match value.trim_end_matches(['\r', '\n']) {
        "" => Err(format!(
            "the environment variable {name} is not set, or empty; set it where toolsight starts \
             (`export {name}=…`, or `env` in the host's entry)"
        )),
        value => Ok(value.to_owned()),
    }
}

/// A plain value such as `production` is a setting, unless its variable or its place is named like a credential.
fn is_secret(variable: &str, value: &str, at: &KeyPath, template: &Template) -> bool {
    let label = template.0.windows(2).find_map(|pair| match pair {
        [Piece::Text(text), Piece::Variable(name)] if name == variable => text.rsplit(['?', '&']).next(),
        _ => None,
    });
    let label = label.unwrap_or_default().trim_end_matches('=');
    let is_in_login = label.contains("://") && label.ends_with(':');
    let is_named = is_credential(&[variable, &at.to_string(), label], value) || is_in_login;
    !is_stock_password(value) && (is_named || !(looks_plain(value) || names_id(variable)))
}

/// Whether the variable starts the URL, or is part of its host or port.
fn names_server(url: &Template, variable: &str) -> bool {
    let before = |text: Template, mark| text.split_once(mark).map_or(text, |(before, _)| before);
    let after = |text: Template, mark| text.split_once(mark).map_or(text, |(_, after)| after);
    let rest = match url.0.first() {
        Some(Piece::Variable(_)) => url.clone(),
        _ => after(after(url.clone(), '/'), '/'),
    };
    after(before(before(rest, '?'), '/'), '@').variables().any(|name| name == variable)
}

/// Hides a value that is written out in the file, if its name and its look both say that it is a
/// credential. Hiding that of `sort_key = "name"` would spoil every result.
pub(super) fn add_written(name: &str, value: &str, secrets: &Secrets) {
    let is_mixed = value.contains(|it: char| it.is_ascii_digit()) && value.contains(char::is_alphabetic);
    if value.len() >= if is_mixed { SHORTEST_TOKEN / 2 } else { SHORTEST_TOKEN } && !is_place_on_disk(value) {
        secrets.add_header(name, value);
    }
}

/// A server's address is in the links that it returns, so only the credentials in it are hidden.
fn add_address(url: &str, secrets: &Secrets) {
    secrets.add_url(url);
    let path = url.split(['/', '?']).skip(3);
    path.filter(|part| part.len() >= SHORTEST_TOKEN).for_each(|token| secrets.add(token));
}

fn is_place_on_disk(value: &str) -> bool {
    Path::new(value).is_absolute() && Path::new(value).exists()
}
