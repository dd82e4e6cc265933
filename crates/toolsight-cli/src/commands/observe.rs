use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use toolsight::{Call, Reply, Response, Run, Tool};
use toolsight_core::json::RawJson;
use toolsight_core::recorded;

use crate::input;
use crate::options::Options;
use crate::output::{Exit, Format};

/// Observe a saved result
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight observe response.json\n  toolsight observe --jsonl calls.jsonl"
)]
pub struct Observe {
    /// The result [default: stdin]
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
            return observe_lines(&run, input::open(file)?, self.format.unwrap_or(Format::Json));
        }
        let response = Response::Bytes(input::read_all(input::open_raw(file)?)?);
        let call =
            Call::new(Tool { read_only: Some(true), ..Tool::named(self.tool) }, RawJson::empty_object());
        Ok(self.format.unwrap_or_default().print(&run.observe(call, response).observation)?)
    }
}

/// Answers every line, a bad one with an error object, so that answers and lines stay in step.
fn observe_lines(run: &Run, input: impl BufRead, format: Format) -> anyhow::Result<Exit> {
    let mut exit = Exit::Success;
    for line in input::lines(input) {
        let (number, text) = line?;
        match text.and_then(|text| recorded::parse_with_log(&text).map_err(|error| error.to_string())) {
            Ok((call, response, server_log)) => {
                format.print(&run.observe(call, Reply { response, server_log }).observation)?;
            }
            Err(reason) => {
                let message = format!("line {number}: {reason}");
                writeln!(
                    io::stdout(),
                    "{}",
                    json!({"line": number, "error": {"code": "bad_record", "message": message}})
                )?;
                writeln!(io::stderr(), "toolsight: {message}")?;
                exit = Exit::WrongCall;
            }
        }
    }
    Ok(exit)
}
