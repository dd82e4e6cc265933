//! Functions over observations, each given in its JSON form.

use toolsight_core::json::RawJson;
use toolsight_core::reading::{self, Note};
use toolsight_core::{ModelApi, Observation, Observations};

pub use toolsight_core::prompt::instructions;

use super::{Result, invalid, to_json};

/// Checks a JSON form, and gives it with every key.
pub fn load(observation: &str) -> Result<String> {
    Ok(read(observation)?.to_json())
}

/// The JSON form with the tool's values as strings, for those that are too deep or too long for a language's parser.
pub fn flattened(observation: &str) -> Result<String> {
    let flatten = |value: &mut RawJson| *value = RawJson::string(value.as_str());
    let mut observation = read(observation)?;
    let details = observation.error.as_mut().and_then(|error| error.details.as_mut());
    observation.data.iter_mut().chain(details).chain([&mut observation.arguments]).for_each(flatten);
    Ok(observation.to_json())
}

/// The answer to a model's call, in an API's format.
pub fn tool_result(observation: &str, api: &str, call_id: &str) -> Result<String> {
    Ok(api.parse::<ModelApi>().map_err(invalid)?.tool_result(call_id, &read(observation)?).to_string())
}

/// One text of several observations, within a budget.
pub fn render(observations: &[String], budget: &str) -> Result<String> {
    Ok(read_all(observations)?.render(budget.parse().map_err(invalid)?))
}

/// The note in a model's text, or `null`.
pub fn parse_note(text: &str) -> Result<String> {
    to_json(&Note::parse(text))
}

/// What a text states and the observations do not bear out.
pub fn check(text: &str, task: &str, observations: &[String]) -> Result<String> {
    to_json(&reading::check(text, task, &read_all(observations)?))
}

fn read(observation: &str) -> Result<Observation> {
    Observation::from_json(observation).map_err(|error| invalid(format!("not an observation: {error}")))
}

fn read_all(observations: &[String]) -> Result<Observations> {
    observations.iter().map(|observation| read(observation)).collect()
}
