//! The `[redact]` table.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::json::{RawJson, quote};
use crate::text::not_a_pattern;

/// What is hidden from observations, the history and logs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RedactConfig {
    /// The names of environment variables whose values are credentials.
    #[serde(deserialize_with = "variable_names")]
    pub env: Vec<String>,
    /// Masks tokens of well-known forms, such as those of AWS, GitHub and Stripe.
    pub known_tokens: bool,
    /// Masks the text that these match.
    pub patterns: Vec<Pattern>,
    /// Masks the values of JSON keys with these names, in any case.
    pub keys: Vec<String>,
    /// Whether password-like arguments and well-known tokens are masked in the history. The default is true.
    pub mask_history: Option<bool>,
}

impl RedactConfig {
    /// Whether a schema names a key that is masked. Its value then becomes a string, which may break the schema.
    pub fn masks_a_key_of(&self, schema: &RawJson) -> bool {
        self.keys.iter().any(|key| schema.as_str().to_lowercase().contains(&quote(&key.to_lowercase())))
    }
}

/// A regular expression, with no look-around or back-references.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub(crate) regex::bytes::Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let pattern = regex::bytes::Regex::new(&source).map_err(|error| not_a_pattern(&error))?;
        // It would match nothing, and so hide nothing.
        if source.contains('\u{8}') {
            Err(r"in double quotes, \b is a backspace; put the pattern in 'single quotes'".into())
        } else if pattern.is_match(b"") {
            Err("this pattern matches empty text; use + for *".into())
        } else {
            Ok(Self(pattern))
        }
    }
}

fn variable_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(input)?;
    match names.iter().any(|name| name.is_empty() || name.contains(['$', '%', '=', ',', ' '])) {
        true => {
            Err(D::Error::custom(r#"give each variable's bare name, such as ["CRM_TOKEN", "DB_PASSWORD"]"#))
        }
        false => Ok(names),
    }
}
