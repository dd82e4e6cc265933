use std::io::{self, Write};

use clap::Args;
use toolsight::store::{CallResult, Item, Lookup, Record, to_line};
use toolsight_core::SignalRecord;
use toolsight_core::quoted;

use crate::options::StoreOptions;
use crate::original::original;
use crate::output::{Exit, Format};
use crate::terminal::{self, FAINT, HEADING, remark};

/// How much of an original result is printed without `--full`.
const PREVIEW_BYTES: usize = 4000;

/// Show one call: what the tool returned, the verdict, and what the model was shown
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight show dcq5f29g8ep07rqrxkrv9z\n  toolsight show dcq5f29g8ep07rqrxkrv9z --format json"
)]
pub struct Show {
    /// The call's id, from `toolsight log`
    id: String,
    /// Print all of a long result
    #[arg(long)]
    full: bool,
    /// How to print; json is the whole record, as `export` writes it
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreOptions,
}

impl Show {
    pub fn run(self) -> anyhow::Result<Exit> {
        let Some(history) = self.store.existing()? else { return Ok(Exit::Negative) };
        let (id, place) = (quoted(self.id.trim()), history.location());
        let record = match history.record(self.id.trim())? {
            Lookup::Found(record) => record,
            Lookup::Expired => {
                remark(format_args!("the id {id} has expired: retention removed it from {place}"));
                return Ok(Exit::Negative);
            }
            Lookup::Unknown => {
                remark(format_args!("the id {id} is unknown to {place}; `toolsight log` lists the ids"));
                return Ok(Exit::Negative);
            }
        };
        let mut output = anstream::stdout().lock();
        match self.format {
            Format::Json => writeln!(output, "{}", terminal::json(&to_line(&Item::Call(record))))?,
            Format::Text => print(&mut output, &record, if self.full { usize::MAX } else { PREVIEW_BYTES })?,
        }
        Ok(Exit::Success)
    }
}

fn print(output: &mut impl Write, record: &Record, limit: usize) -> io::Result<()> {
    for (label, value) in facts(record) {
        if let Some(value) = value {
            writeln!(output, "{FAINT}{label:9}{FAINT:#} {}", terminal::line(&value))?;
        }
    }
    let mut section = |title: &str, text: &str, limit: usize| {
        let (start, rest) = text.split_at(text.floor_char_boundary(limit));
        writeln!(output, "\n{HEADING}{title}{HEADING:#}\n{}", terminal::block(start).trim_end_matches('\n'))?;
        match rest.len() {
            0 => Ok(()),
            more => {
                writeln!(output, "{FAINT}… and {} more; add --full{FAINT:#}", terminal::count(more, "byte"))
            }
        }
    };
    section("Arguments", record.call.arguments.as_str(), limit)?;
    let Some(outcome) = &record.outcome else { return Ok(()) };
    for (title, text) in original(&outcome.response) {
        section(title, &text, limit)?;
    }
    if !outcome.server_log.is_empty() {
        section("Server's stderr", &outcome.server_log, limit)?;
    }
    let title =
        if outcome.measures.dry_run { "Would have been shown to the model" } else { "Shown to the model" };
    section(title, &outcome.observation.text, usize::MAX)
}

fn facts(record: &Record) -> Vec<(&'static str, Option<String>)> {
    let mut facts = vec![
        ("id", Some(record.stamp.id.clone())),
        ("tool", Some(record.call.tool.name.clone())),
        ("server", record.server.clone()),
        ("run", Some(record.run.clone())),
        ("time", Some(record.stamp.timestamp.clone())),
        ("took", record.stamp.elapsed_ms.map(|ms| terminal::duration(Some(ms)))),
    ];
    let Some(CallResult { verdict, observation, measures, .. }) = &record.outcome else {
        let meaning =
            "unknown: this write was sent and no result was recorded. It may or may not have taken effect.";
        facts.push(("status", Some(meaning.to_owned())));
        return facts;
    };
    let hidden = if measures.hidden_failure { " (a hidden failure: the tool reported success)" } else { "" };
    let cut = if measures.cut { " (not shown whole)" } else { "" };
    let [before, after] = [measures.tokens_before, measures.tokens_after].map(terminal::number);
    let basis = |rule| if rule == "budget" { "toolsight cut it to fit" } else { observation.basis.as_str() };
    facts.extend([
        ("status", Some(format!("{}{hidden}", observation.status))),
        ("effect", Some(observation.effect.as_str().to_owned())),
        ("rule", observation.rule.as_ref().map(|rule| format!("{rule} ({})", basis(rule)))),
        ("evidence", verdict.evidence.clone()),
    ]);
    facts.extend(verdict.signals.iter().map(|SignalRecord { rule, kind, strong, quote }| {
        let strength = if *strong { "strong" } else { "weak" };
        let colon = if quote.is_empty() { "" } else { ": " };
        ("signal", Some(format!("{strength} {kind} from {rule}{colon}{quote}")))
    }));
    facts.push(("tokens", Some(format!("about {before} returned, {after} shown{cut}"))));
    facts.extend(observation.warnings.iter().map(|warning| ("warning", Some(warning.clone()))));
    facts
}
