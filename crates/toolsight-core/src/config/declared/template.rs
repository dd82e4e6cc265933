//! Text with places for inputs and environment variables.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Text in which `{name}` stands for an input and `${NAME}` for an environment variable.
///
/// `{{name}}` is the text `{name}`. Braces around anything but a name are plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(pub Vec<Piece>);

/// A part of a [`Template`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Input(String),
    Variable(String),
}

impl Template {
    pub fn parse(mut rest: &str) -> Self {
        let mut template = Self::default();
        while let Some((before, after)) = rest.split_once('{') {
            let escaped = after.strip_prefix('{').and_then(|inner| name_before(inner, "}}"));
            rest = match (escaped, name_before(after, "}"), before.strip_suffix('$')) {
                (Some((name, rest)), ..) => {
                    template.push_text(&format!("{before}{{{name}}}"));
                    rest
                }
                (_, Some((name, rest)), Some(before)) => {
                    template.push_text(before);
                    template.0.push(Piece::Variable(name.to_owned()));
                    rest
                }
                (_, Some((name, rest)), None) => {
                    template.push_text(before);
                    template.0.push(Piece::Input(name.to_owned()));
                    rest
                }
                _ => {
                    template.push_text(&rest[..=before.len()]);
                    after
                }
            };
        }
        template.push_text(rest);
        template
    }

    /// The template that is one input and nothing else.
    pub fn of_input(name: &str) -> Self {
        Self(vec![Piece::Input(name.to_owned())])
    }

    pub fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Piece::Text(text.to_owned())),
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Input(name) = piece { Some(&**name) } else { None })
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Variable(name) = piece { Some(&**name) } else { None })
    }

    /// The input that is the whole template.
    pub fn as_input(&self) -> Option<&str> {
        self.inputs().next().filter(|_| self.0.len() == 1)
    }

    /// The text that is the whole template.
    pub fn as_text(&self) -> Option<&str> {
        if let [Piece::Text(text)] = &self.0[..] { Some(text) } else { None }
    }

    /// The templates before and after the first `separator` in the template's own text.
    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        self.0.iter().enumerate().find_map(|(place, piece)| {
            let Piece::Text(text) = piece else { return None };
            let (left, right) = text.split_once(separator)?;
            let (mut before, mut after) = (Self(self.0[..place].to_vec()), Self::default());
            before.push_text(left);
            after.push_text(right);
            after.0.extend_from_slice(&self.0[place + 1..]);
            Some((before, after))
        })
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}

/// The name that `text` starts with, if `closing` follows it, and what follows that.
fn name_before<'a>(text: &'a str, closing: &str) -> Option<(&'a str, &'a str)> {
    let (name, rest) = text.split_at(text.find(|character| !is_name_character(character))?);
    Some((name, rest.strip_prefix(closing)?)).filter(|_| is_name(name))
}

impl TryFrom<Value> for Template {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match crate::json::with_dates_as_text(value) {
            Value::String(text) => Ok(Self::parse(&text)),
            value @ (Value::Number(_) | Value::Bool(_)) => Ok(Self::parse(&value.to_string())),
            _ => Err(r#"expected text in quotes, such as "{name}""#),
        }
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Value::deserialize(input)?.try_into().map_err(D::Error::custom)
    }
}

impl schemars::JsonSchema for Template {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "TextWithInputs".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "Text in which {name} stands for an input and ${NAME} for an environment variable.",
            "type": ["string", "number", "boolean"],
        })
    }
}
