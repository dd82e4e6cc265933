//! `toolsight test`.

mod cases;
mod regressions;

use std::io::{self, Write};

use anyhow::ensure;
use clap::Args;
use toolsight_core::config::Config;
use toolsight_core::policy::{Decision, Example};

use self::cases::CaseOptions;
use crate::config;
use crate::options::ConfigOptions;
use crate::options::server::ServerOptions;
use crate::output::Exit;

/// Run the config's tests: rule examples, regression cases and agent cases
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight test\n  toolsight test --config shop.toml --model ollama:qwen3"
)]
pub struct Test {
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    cases: CaseOptions,
}

/// One test of any kind.
struct Checked {
    name: String,
    /// What went wrong, if it failed.
    failure: Option<String>,
}

impl Test {
    pub fn run(self) -> anyhow::Result<Exit> {
        let has_config = self.config.is_named() || config::exists(self.config.path());
        ensure!(
            has_config || config::user_file().is_some(),
            "there is no toolsight.toml here; name a config with --config"
        );
        let config = self.config.load()?;
        let mut out = io::stdout().lock();
        for note in rule_notes(&config) {
            writeln!(out, "note  {note}")?;
        }
        let regressions = regressions::run(&config, &self.server)?;
        let cases = self.cases.run(&config, &self.server)?;
        Ok(report(&mut out, rule_examples(&config).into_iter().chain(regressions).chain(cases))?)
    }
}

fn report(out: &mut impl Write, tests: impl IntoIterator<Item = Checked>) -> io::Result<Exit> {
    let (mut passed, mut failed) = (0, 0);
    for Checked { name, failure } in tests {
        match &failure {
            Some(failure) => writeln!(out, "FAIL  {name}: {failure}")?,
            None => writeln!(out, "ok    {name}")?,
        }
        *(if failure.is_some() { &mut failed } else { &mut passed }) += 1;
    }
    match passed + failed {
        0 => writeln!(out, "The config is valid, and has no tests.")?,
        _ => writeln!(out, "{passed} passed, {failed} failed")?,
    }
    Ok(if failed == 0 { Exit::Success } else { Exit::Negative })
}

fn rule_notes(config: &Config) -> impl Iterator<Item = String> {
    let rules = config.rules.iter().enumerate();
    let untested =
        rules.filter(|(_, rule)| rule.require.is_some() && rule.allow.is_empty() && rule.deny.is_empty());
    untested.map(|(place, rule)| format!("{} has no `allow` or `deny` examples", rule.label(place)))
}

fn rule_examples(config: &Config) -> Vec<Checked> {
    let mut tests = Vec::new();
    for (place, rule) in config.rules.iter().enumerate() {
        for (kind, examples) in [("allow", &rule.allow), ("deny", &rule.deny)] {
            tests.extend(examples.iter().enumerate().map(|(index, example): (_, &Example)| {
                let own_name = example.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
                Checked {
                    name: format!("{} {kind}[{index}]{own_name}", rule.label(place)),
                    failure: mismatch(kind == "allow", config.decide_example(place, example)),
                }
            }));
        }
    }
    tests
}

fn mismatch(must_allow: bool, decision: Decision) -> Option<String> {
    let (outcome, denial) = match decision {
        Decision::Allow => return (!must_allow).then(|| "it was allowed".to_owned()),
        Decision::Deny(denial) | Decision::Wait(denial) => ("was denied", *denial),
        Decision::Ask(mut denials) => ("needs approval", denials.swap_remove(0)),
    };
    let reasons: Vec<_> = denial.message.into_iter().chain(denial.warnings).collect();
    must_allow.then(|| format!("it {outcome}: {}", reasons.join(" ")))
}
