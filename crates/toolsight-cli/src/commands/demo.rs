use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use clap::Args;
use serde_json::{Value, json};
use toolsight::mcp::{Client, ServerCommand};
use toolsight::store::{History, Location, Retention};
use toolsight::{Call, Observed, Response, Run, RunOptions, Status, read_back};
use toolsight_core::config::{Config, ToolConfig};
use toolsight_core::decode;
use toolsight_core::fit::{Budget, ReadBack};

use crate::demo::columns::{Column, side_by_side};
use crate::output::Exit;

const WIDEST: usize = 130;
const MOST_RAW_LINES: usize = 6;

/// See what a model is told without toolsight, and with it
///
/// Its calls do not enter your history.
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight demo\n  toolsight demo --store demo.db && toolsight ui --store demo.db"
)]
pub struct Demo {
    /// Keep the demo's calls in this history, to look at them with `log` or `ui`
    #[arg(long, value_name = "PATH|URL|none")]
    store: Option<String>,
}

fn scenes() -> [(&'static str, &'static str, Value); 7] {
    [
        ("A healthy result is left whole", "get_enrollment", json!({"email": "library@example.com"})),
        ("A missing record", "get_contact", json!({"id": 4821})),
        ("A first page that looks like everything", "list_orders", json!({})),
        ("An error inside a success", "get_invoice", json!({"order_id": "ord_101"})),
        ("A write that never answers", "issue_refund", json!({"email": "school@example.com"})),
        ("A planted instruction", "read_document", json!({"name": "refund-policy"})),
        ("40,000 lines, of which one matters", "read_server_log", json!({})),
    ]
}

/// Only a short deadline and a small budget, to keep the demo brief. Every verdict is the default one.
fn config() -> Config {
    let tools = [
        ("issue_refund", ToolConfig { timeout: Some(Duration::from_secs(1)), ..ToolConfig::default() }),
        ("read_server_log", ToolConfig { budget: Some(Budget::Bytes(900)), ..ToolConfig::default() }),
    ];
    Config { tools: tools.map(|(name, tool)| (name.to_owned(), tool)).into(), ..Config::default() }
}

impl Demo {
    pub fn run(self) -> anyhow::Result<Exit> {
        // Even calls that are not to be kept need a store, to show how a cut result offers its rest.
        let scratch = tempfile::tempdir()?;
        let location = match self.store.as_deref() {
            None | Some("none") => Location::File(scratch.path().join("demo.db")),
            Some(given) => given.parse()?,
        };
        let store = Some(Arc::new(History::new(location, Retention::NONE)));
        let run = Run::new(RunOptions { store, config: Arc::new(config()), ..RunOptions::default() });
        let server = ServerCommand::new(crate::Launcher::current()?.words("demo-server"));
        let width =
            terminal_size::terminal_size().map_or(WIDEST, |(width, _)| usize::from(width.0).min(WIDEST));
        let (mut out, bold) = (anstream::stdout(), Style::new().bold());
        crate::block_on(async {
            let client = Client::connect(Arc::new(server)).await?;
            run.name_server(client.server_name());
            run.offer_read_back(ReadBack::Tool(read_back::tool(client.server_name()).name));
            for (title, tool, arguments) in scenes() {
                writeln!(out, "{bold}{title}:{bold:#} {tool} {arguments}")?;
                let Ok(observed) = run.call(&client, Call::new(client.tool(tool), arguments)).await;
                writeln!(out, "{}\n", compare(&observed, width).join("\n"))?;
            }
            client.close().await;
            if self.store.is_none() {
                writeln!(
                    out,
                    "To browse these calls: toolsight demo --store demo.db && toolsight ui --store demo.db"
                )?;
            }
            writeln!(
                out,
                "For your own server, change its command from SERVER… to: toolsight wrap -- SERVER…"
            )?;
            Ok(Exit::Success)
        })
    }
}

fn compare(observed: &Observed, width: usize) -> Vec<String> {
    let colour = match observed.observation.status {
        Status::Ok => AnsiColor::Green,
        status if status.is_ok() => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let raw = Column { heading: "Raw", text: &raw_text(&observed.response), style: Style::new() };
    let ours = Column { heading: "Observed", text: &observed.observation.text, style: colour.on_default() };
    side_by_side(&raw, &ours, width)
}

fn raw_text(response: &Response) -> String {
    if matches!(response, Response::Fault(_)) {
        return "(no answer)".to_owned();
    }
    let text = decode(response).main;
    let start = text.lines().take(MOST_RAW_LINES).collect::<Vec<_>>().join("\n");
    match text.lines().count().saturating_sub(MOST_RAW_LINES) {
        0 => start,
        more => format!("{start}\n(and {more} more lines)"),
    }
}
