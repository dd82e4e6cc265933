//! `audit --write`.

use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::{Map, json};
use toolsight::Config;
use toolsight::audit::Repairs;
use toolsight_core::config::RegressionServer;

use super::merge::merged;
use crate::terminal::count;
use crate::text_file::TextFile;

/// Adds the repairs to the config file, and returns what to tell the user. `server` is the one on the command
/// line, if any, in the form in which it can be recorded, if it can.
pub fn write(
    path: &Path,
    config: &Config,
    repairs: &Repairs,
    server: Option<Option<RegressionServer>>,
) -> anyhow::Result<Vec<String>> {
    let mut said: Vec<_> =
        repairs.unrepaired.iter().map(|sentence| format!("Not repaired: {sentence}")).collect();
    if repairs.contracts.is_empty() && repairs.cases.is_empty() {
        said.push(format!("There is nothing to add to {}.", path.display()));
        return Ok(said);
    }
    let mut additions = Map::new();
    additions.insert("tools".into(), json!(repairs.contracts));
    let name = repairs.cases.iter().find_map(|case| case.server.as_ref());
    match (name.filter(|name| !config.regression_servers.contains_key(*name)), server) {
        (Some(name), Some(Some(server))) => _ = additions.insert("regression_servers".into(), json!({ name: server })),
        (Some(_), Some(None)) => said.push("The server was not recorded, since its command or address may hold a secret. Name it each time: toolsight test -- SERVER…".to_owned()),
        _ => {}
    }
    additions.extend((!repairs.cases.is_empty()).then(|| ("regressions".to_owned(), json!(repairs.cases))));
    let save = || {
        let file = TextFile::read(path)?;
        file.ensure_writable()?;
        let text = merged(file.text.as_deref().unwrap_or_default(), &additions)?;
        Config::parse(&text).map_err(|error| anyhow!("the result would not be a valid config: {error}"))?;
        file.write(&text)
    };
    save().with_context(|| format!("{} was not changed", path.display()))?;
    let [contracts, cases] =
        [(repairs.contracts.len(), "contract"), (repairs.cases.len(), "regression case")]
            .map(|(number, thing)| count(number, thing));
    let path = path.display();
    said.push(match repairs.cases.is_empty() {
        true => format!("Added {contracts} to {path}. Review what was added."),
        false => format!("Added {contracts} and {cases} to {path}. Review them, then run `toolsight test`."),
    });
    Ok(said)
}
