//! An HTTP endpoint as a tool.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Inputs, KeyPath, Mistake, Piece, Template};
use crate::config::values;

/// Headers that say where a request goes or where it ends.
const FRAMING_HEADERS: [&str; 3] = ["host", "content-length", "transfer-encoding"];

/// The request that a tool sends. Inputs that it does not name go in the JSON body of a POST, PUT or
/// PATCH that declares none, and in the query of other methods.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpConfig {
    /// The default is GET.
    #[serde(default)]
    pub method: Method,
    /// Inputs may stand in the path and the query.
    pub url: Template,
    /// Further query parameters.
    #[serde(default)]
    pub query: BTreeMap<String, Template>,
    #[serde(default)]
    pub headers: BTreeMap<String, Template>,
    /// A JSON body. A string that is one input keeps the input's type.
    #[serde(default, deserialize_with = "values::any")]
    pub body: Option<Value>,
    /// A URL-encoded body.
    #[serde(default)]
    pub form: BTreeMap<String, Template>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    pub fn takes_body(self) -> bool {
        matches!(self, Self::Post | Self::Put | Self::Patch)
    }
}

impl HttpConfig {
    /// Whether inputs that no template names have a place to go.
    pub(super) fn takes_other_inputs(&self) -> bool {
        !self.method.takes_body() || !self.has_body()
    }

    fn has_body(&self) -> bool {
        self.body.is_some() || !self.form.is_empty()
    }

    pub(super) fn templates(&self, at: &KeyPath) -> Vec<(KeyPath, Template)> {
        let mut templates = vec![(at.key("url"), self.url.clone())];
        for (key, table) in [("query", &self.query), ("headers", &self.headers), ("form", &self.form)] {
            templates.extend(table.iter().map(|(name, template)| (at.key(key).key(name), template.clone())));
        }
        let mut values: Vec<_> = self.body.iter().map(|body| (at.key("body"), body)).collect();
        while let Some((at, value)) = values.pop() {
            match value {
                Value::String(text) => templates.push((at, Template::parse(text))),
                Value::Array(items) => values.extend(items.iter().map(|item| (at.clone(), item))),
                Value::Object(table) => values.extend(table.iter().map(|(key, value)| (at.key(key), value))),
                _ => {}
            }
        }
        templates
    }

    pub(super) fn check(&self, inputs: &Inputs, at: &KeyPath) -> Result<(), Mistake> {
        self.check_url(inputs).map_err(|problem| at.key("url").mistake(problem))?;
        for (name, value) in &self.headers {
            let at = at.key("headers").key(name);
            let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
            let breaks_line =
                |piece: &Piece| matches!(piece, Piece::Text(text) if text.contains(char::is_control));
            if name.is_empty() || !name.bytes().all(is_token) || value.0.iter().any(breaks_line) {
                return Err(
                    at.mistake(r#"this is not a header; write one line, such as X-Api-Key = "${KEY}""#)
                );
            }
            if value.inputs().next().is_some() && FRAMING_HEADERS.contains(&&*name.to_lowercase()) {
                return Err(at.mistake("an input cannot set this header; write its value out"));
            }
        }
        match &self.body {
            Some(_) if !self.form.is_empty() => {
                Err(at.key("form").mistake("give `body` or `form`, not both"))
            }
            Some(Value::String(text)) if Template::parse(text).as_input().is_none() => {
                Err(at.key("body").mistake(r#"write the body as a table, such as { name = "{name}" }"#))
            }
            _ if self.has_body() && matches!(self.method, Method::Get | Method::Head) => {
                Err(at.mistake(r#"this method sends no body; set method = "POST", or use `query`"#))
            }
            _ => Ok(()),
        }
    }

    fn check_url(&self, inputs: &Inputs) -> Result<(), String> {
        // The URL up to its first input, with a stand-in for each variable.
        let fixed = self.url.0.iter().enumerate().map_while(|(place, piece)| match piece {
            Piece::Text(text) => Some(text.as_str()),
            Piece::Variable(_) => Some(if place == 0 { "http://host" } else { "name" }),
            Piece::Input(_) => None,
        });
        let fixed = fixed.collect::<String>().to_lowercase();
        let after_scheme = fixed.strip_prefix("https://").or(fixed.strip_prefix("http://"));
        let has_whole_host =
            after_scheme.and_then(|rest| rest.find(['/', '?'])).is_some_and(|length| length > 0);
        match self.url.inputs().next() {
            _ if after_scheme.is_none() && !fixed.is_empty() => {
                return Err("start the URL with https://, http:// or a ${VARIABLE} that does".into());
            }
            Some(name) if !has_whole_host => {
                return Err(format!(
                    "{{{name}}} would let a caller choose the server; write the host out, or as a ${{VARIABLE}}, \
                     and put inputs after the / that follows it"
                ));
            }
            _ if self.url.split_once('#').is_some() => {
                return Err("what follows # is never sent; remove it, or write %23".into());
            }
            _ => {}
        }
        let path = self.url.split_once('?').map_or_else(|| self.url.clone(), |(path, _)| path);
        let is_unfit =
            |name: &&str| inputs.get(name).is_some_and(|it| it.may_be_absent() || it.has_type("array"));
        match path.inputs().find(is_unfit) {
            Some(name) => {
                Err(format!("{{{name}}} is in the path, so it must be one value, required or with a default"))
            }
            None => Ok(()),
        }
    }
}
