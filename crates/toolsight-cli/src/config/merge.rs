//! Lays a project's config over the user's own.
//!
//! The project's value wins, key by key. Rules and secrets add up, and no project can take a tool out from
//! under the user's rules.

use anyhow::Context;
use toml_edit::{DocumentMut, Item, TableLike};
use toolsight_core::config::Config;
use toolsight_core::redact::RedactConfig;
use toolsight_core::text::saved;

use super::ConfigFile;

/// The keys that decide which status and data of an earlier call a rule sees.
const SHAPE_HISTORY: [&str; 9] = [
    "conditions",
    "disabled_rules",
    "empty_means",
    "fields",
    "items",
    "label",
    "output_schema",
    "status_field",
    "status_values",
];

pub(super) fn merge(user: ConfigFile, project: ConfigFile) -> anyhow::Result<Config> {
    let (mut merged, mut upper) = (document(&user)?, document(&project)?);
    protect(&user.config, &project, &mut upper);
    // The tests of the user's file are not the project's.
    merged.retain(|key, _| !matches!(key, "cases" | "regressions" | "regression_servers"));
    if let Some(tools) = merged.get_mut("tools").and_then(Item::as_table_like_mut) {
        // A request must not be made of one file's address and the other's credentials.
        let is_replaced = |name: &&str| project.is_chosen || !user.config.declares(name);
        project.config.declared_names().filter(is_replaced).for_each(|name| _ = tools.remove(name));
    }
    if let Some(servers) = merged.get_mut("servers").and_then(Item::as_table_like_mut) {
        project.config.servers.keys().filter(|_| project.is_chosen).for_each(|name| _ = servers.remove(name));
    }
    overlay_tools(&mut merged, &upper);
    let merged: Config =
        toml_edit::de::from_document(merged).context("your own config and the project's do not combine")?;

    let (user, project) = (user.config, project.config);
    let own_rules = user.rules.into_iter().enumerate().map(|(place, mut rule)| {
        rule.name.get_or_insert_with(|| format!("user.rules[{place}]"));
        rule
    });
    Ok(Config {
        rules: project.rules.into_iter().chain(own_rules).collect(),
        redact: RedactConfig {
            env: [user.redact.env, project.redact.env].concat(),
            known_tokens: user.redact.known_tokens || project.redact.known_tokens,
            patterns: [user.redact.patterns, project.redact.patterns].concat(),
            keys: [user.redact.keys, project.redact.keys].concat(),
            mask_history: user.redact.mask_history.or(project.redact.mask_history),
        },
        // The document has no `[history]` of an untrusted file.
        history: if merged.history == Default::default() { project.history } else { merged.history },
        origin: project.origin,
        ..merged
    })
}

fn document(file: &ConfigFile) -> anyhow::Result<DocumentMut> {
    let mut document: DocumentMut = saved::normalised(&saved::decode(&file.bytes)?).parse()?;
    document.retain(|key, _| !matches!(key, "rules" | "redact") && (file.is_chosen || key != "history"));
    Ok(document)
}

/// Takes out of the project's config what would weaken the user's.
fn protect(user: &Config, project: &ConfigFile, document: &mut DocumentMut) {
    let guards_history = !project.is_chosen && user.rules.iter().any(|rule| rule.reads_history());
    if guards_history {
        document.remove("disabled_rules");
    }
    if let Some(servers) = document.get_mut("servers").and_then(Item::as_table_like_mut) {
        user.servers.keys().filter(|_| !project.is_chosen).for_each(|name| _ = servers.remove(name));
    }
    let Some(tools) = document.get_mut("tools").and_then(Item::as_table_like_mut) else { return };
    if !project.is_chosen {
        user.declared_names().for_each(|name| _ = tools.remove(name));
    }
    for (name, table) in tools.iter_mut() {
        let Some(table) = table.as_table_like_mut() else { continue };
        let is_guarded = user.rules.iter().any(|rule| rule.only_writes && rule.names(name.get()));
        if is_guarded && project.config.tool(name.get()).read_only == Some(true) {
            table.remove("read_only");
        }
        if guards_history {
            SHAPE_HISTORY.iter().for_each(|key| _ = table.remove(key));
        }
    }
}

/// Sets the keys of `upper` at the top level, in `tools`, and in each tool's table.
pub fn overlay_tools(lower: &mut DocumentMut, upper: &DocumentMut) {
    overlay(lower.as_table_mut(), upper.as_table(), 3);
}

/// Sets each key of `upper` in `lower`. Down to `levels` deep, two tables become one.
fn overlay(lower: &mut dyn TableLike, upper: &dyn TableLike, levels: usize) {
    for (key, item) in upper.iter() {
        match lower.get_mut(key).and_then(Item::as_table_like_mut).zip(item.as_table_like()) {
            Some((lower, upper)) if levels > 1 => overlay(lower, upper, levels - 1),
            _ => _ = lower.insert(key, item.clone()),
        }
    }
}
