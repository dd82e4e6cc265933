//! Loading the JSON form, and its schema.

use schemars::generate::SchemaSettings;

use crate::Observation;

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
