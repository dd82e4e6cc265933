use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use toolsight::{Call, Reply, Run, Tool};
use toolsight_core::classify::{CallKind, Role};
use toolsight_core::json::RawJson;
use toolsight_core::review::recorded;

use crate::input;
use crate::options::{Options, unused};
use crate::output::{Exit, Format};
use crate::terminal::remark;

/// Observe a saved result
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight observe response.json\n  toolsight observe --jsonl calls.jsonl"
)]
#[command(mut_args(unused(&["timeout", "host_run"])))]
pub struct Observe {
    /// A tool's data, or an MCP result [default: stdin]
    file: Option<PathBuf>,
    /// Read one recorded call a line, and print one JSON form a line
    #[arg(long)]
    jsonl: bool,
    /// The name of the tool that returned the result
    #[arg(long, value_name = "NAME", default_value = "result", conflicts_with = "jsonl")]
    tool: String,
    /// How to print [default: text, or json with --jsonl]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    options: Options,
}

impl Observe {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve()?);
        let file = self.file.as_deref();
        if self.jsonl {
            return observe_records(&run, input::open(file)?, self.format.unwrap_or(Format::Json));
        }
        let response = recorded::saved_result(input::read(file)?);
        let mut call = Call::new(Tool::named(&self.tool), RawJson::empty_object());
        // A saved result is mostly a read's, but a write's timeout must not be called safe to repeat.
        if CallKind::of(&call).role != Role::Write {
            call.tool = Tool::named(self.tool).read_only().into();
        }
        Ok(self.format.unwrap_or_default().print(&run.observe(call, response).observation)?)
    }
}

/// Answers every record, a bad one with an error object, so that answers and records stay in step.
fn observe_records(run: &Run, input: impl BufRead, format: Format) -> anyhow::Result<Exit> {
    let mut exit = Exit::Success;
    for record in input::records(input)? {
        let record = record?;
        match record.read(recorded::parse_with_log) {
            Ok((call, response, server_log)) => {
                format.print(&run.observe(call, Reply { server_log, ..response.into() }).observation)?;
            }
            Err(message) => {
                let error = json!({"code": "bad_record", "message": message});
                writeln!(io::stdout(), "{}", json!({"line": record.line, "error": error}))?;
                remark(message);
                exit = Exit::WrongCall;
            }
        }
    }
    Ok(exit)
}
