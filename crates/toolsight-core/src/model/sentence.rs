//! The sentences that an owner writes for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::json::{DataPath, Node, RawJson};
use crate::quoted;

const LONGEST_BARE_VALUE: usize = 80;

/// A sentence for the model, in which `{name}` stands for an argument. Other braces are plain text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Sentence(String);

impl Sentence {
    /// The sentence for one call. A value that is more than one plain word is quoted.
    pub fn fill(&self, arguments: &RawJson) -> String {
        let is_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
        let mut pieces = self.0.trim().split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let placeholder = piece.split_once('}').filter(|(name, _)| name.chars().all(is_name));
            match placeholder.and_then(|(name, rest)| Some((DataPath::try_from(name.to_owned()).ok()?, rest)))
            {
                Some((path, rest)) => text.extend([&spelled(path.find(arguments.node())), rest]),
                None => text.extend(["{", piece]),
            }
        }
        text
    }
}

fn spelled(value: Option<Node<'_>>) -> String {
    let Some(text) = value.map(Node::to_text) else { return "(not given)".to_owned() };
    let is_plain = |character: char| character.is_alphanumeric() || "_-.@+/:#".contains(character);
    let is_word = (1..=LONGEST_BARE_VALUE).contains(&text.len()) && text.chars().all(is_plain);
    if is_word { text.into_owned() } else { quoted(&text) }
}
