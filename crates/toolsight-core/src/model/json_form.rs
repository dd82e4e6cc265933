//! The JSON form: its data, loading it, and its schema.

use schemars::generate::SchemaSettings;

use crate::Observation;
use crate::json::RawJson;
use crate::text::block::Block;

/// Common parsers refuse more levels than this or a little over, and would lose the whole observation.
const DEEPEST: usize = 100;

/// The form's `data`: the value that `text` spells if any reader can load it, or else `text` as a string.
pub fn data_of(text: &str) -> RawJson {
    if is_too_deep(text) { RawJson::string(text) } else { RawJson::parse_or_string(text) }
}

fn is_too_deep(json: &str) -> bool {
    let openers = Block::all(json.as_bytes()).map(|(_, block)| block.equal_in_any_case(b'{').count_ones());
    if openers.sum::<u32>() as usize <= DEEPEST {
        return false;
    }
    let (mut bytes, mut depth, mut in_string) = (json.bytes(), 0_usize, false);
    while let Some(byte) = bytes.next().filter(|_| depth <= DEEPEST) {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > DEEPEST
}

impl Observation {
    /// Loads the JSON form.
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        let observation: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let problem = if observation.version > Self::VERSION {
            format!("the observation is of version {}; upgrade toolsight to load it", observation.version)
        } else if observation.ok != observation.status.is_ok() {
            format!("`ok` must be {} for the status {}", !observation.ok, observation.status)
        } else {
            return Ok(observation);
        };
        Err(serde::de::Error::custom(problem))
    }

    /// The JSON Schema of the JSON form. Every key is required, and is `null` where it has no value.
    pub fn schema() -> serde_json::Value {
        SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Self>()
            .to_value()
    }
}
