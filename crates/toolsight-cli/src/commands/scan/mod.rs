//! `toolsight scan`.

mod files;
mod markdown;
mod sections;
mod text;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use toolsight::scan::{self, FindingKind, Progress, Report};
use toolsight::store::Retention;

use super::{audit, history};
use crate::options::{ConfigOptions, StoreOptions, unused};
use crate::output::{Exit, even_if_unread};
use crate::{config, hosts, input, terminal};

/// Read past agent runs, and report what their tools did to them
///
/// It reads the transcripts of Claude Code, Codex, Gemini CLI, OpenCode and pi, the messages of OpenAI's and
/// Anthropic's APIs, and OpenTelemetry GenAI spans. It uses no network, and changes nothing unless it is asked to.
#[derive(Debug, Args)]
#[command(after_help = "Examples:
  toolsight scan --since 30d
  toolsight scan runs/ --format json --fail-on unrepaired_write,write_in_doubt
  toolsight scan --import    # then: toolsight ui")]
#[command(mut_args(unused(&["timeout", "no_validate"])))]
pub struct Scan {
    /// Files and folders, or - for stdin [default: the transcripts of this machine's coding agents]
    #[arg(value_name = "PATH", value_parser = input::path())]
    paths: Vec<PathBuf>,
    /// Only calls from this time on: how long ago (12h, 30d), or a date or time, in UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = history::time)]
    since: Option<Timestamp>,
    /// How to print: a report, or one finding a line as JSON
    #[arg(long, default_value = "text")]
    format: Format,
    /// How many entries each list of the report shows [default: what fits on a screen]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Exit with 1 if there is a finding of one of these kinds
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', value_parser = kinds())]
    fail_on: Vec<Vec<FindingKind>>,
    /// Add the contracts that name the worst tools' hidden failures to the config
    #[arg(long)]
    write: bool,
    /// Add the runs to the history, for log, stats and ui
    #[arg(long)]
    import: bool,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

fn kinds() -> impl TypedValueParser<Value = Vec<FindingKind>> {
    let names = PossibleValuesParser::new(FindingKind::all().map(FindingKind::as_str).chain(["any"]));
    names.map(|name| FindingKind::all().filter(|kind| name == "any" || name == kind.as_str()).collect())
}

impl Scan {
    pub fn run(self) -> anyhow::Result<Exit> {
        let is_new = self.write && !config::exists(self.config.path());
        let config = if is_new { self.config.load_without_project()? } else { self.config.load()? };
        let files = files::find(&self.paths)?;
        if let Some(pipe) = files.iter().find(|file| (self.write || self.import) && !file.is_file()) {
            bail!("--write and --import read {} a second time; save it to a file first", pipe.display());
        }
        let history = self.import.then(|| self.store.open_with(Retention::of(&config))).transpose()?;
        let scan = scan::Scan::new(files, self.since, config.clone());
        let report = with_progress(&scan, "reading", |progress| scan.report(progress));
        let has_calls = report.calls + report.calls_without_result > 0;
        if self.format == Format::Json || !has_calls {
            report
                .unread
                .iter()
                .for_each(|unread| terminal::remark(terminal::line(&sections::unread(unread))));
        }
        // A job that could read nothing must not pass for one that found nothing.
        let is_blind = !report.unread.is_empty() && report.unread.len() >= scan.files().len();
        ensure!(
            has_calls || !is_blind,
            "no tool call could be read; `toolsight help scan` names the formats"
        );
        even_if_unread(anstream::stdout().write_all(self.render(&report)?.as_bytes()))?;
        if self.write {
            let repairs = with_progress(&scan, "sampling", |progress| {
                scan.repairs(&report.repairable_tools(), progress)
            });
            audit::write::write(self.config.path(), &config, &repairs, None)?
                .iter()
                .for_each(|it| terminal::remark(terminal::line(it)));
        }
        if let Some(history) = history {
            let imported = with_progress(&scan, "importing", |progress| scan.import(&history, progress))?;
            terminal::remark(history::import_report(imported));
        }
        let has_failed = self.fail_on.concat().into_iter().any(|kind| report.count(kind) > 0);
        Ok(if has_failed { Exit::Negative } else { Exit::Success })
    }

    fn render(&self, report: &Report) -> anyhow::Result<String> {
        let done = || sections::Done { write: self.write, import: self.import, hook: hosts::has_hook() };
        let sections = || sections::of(report, self.top, done());
        Ok(match self.format {
            Format::Text | Format::Markdown if report.calls == 0 && self.since.is_some() => {
                "These transcripts have no tool call since then.\n".to_owned()
            }
            Format::Text => text::render(&sections()),
            Format::Markdown => markdown::render(&sections()),
            Format::Json => {
                let line = |finding| Ok(terminal::json(&serde_json::to_string(finding)?) + "\n");
                report.findings.iter().map(line).collect::<anyhow::Result<_>>()?
            }
        })
    }
}

fn with_progress<T>(scan: &scan::Scan, step: &'static str, work: impl FnOnce(Progress<'_>) -> T) -> T {
    let bytes = scan.files().iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum();
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {msg} {total_bytes}")
        .expect("the template is valid");
    let bar = ProgressBar::new(bytes).with_style(style).with_message(step);
    let outcome = work(&|bytes| bar.inc(bytes));
    bar.finish_and_clear();
    outcome
}
