use std::io::{self, Write};

use clap::Args;
use toolsight::store::{ToolStats, Totals};

use super::filter::Scope;
use crate::options::StoreOptions;
use crate::output::{Exit, Format};
use crate::terminal::{self, HEADING, count, duration, number, remark};

/// Sum up each tool: calls, statuses, hidden failures, time and tokens
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight stats\n  toolsight stats --since 24h --format json")]
pub struct Stats {
    #[command(flatten)]
    scope: Scope,
    /// How to print; json is one object for each tool, one a line
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreOptions,
}

impl Stats {
    pub fn run(self) -> anyhow::Result<Exit> {
        let filter = self.scope.filter()?;
        let has_times = filter.since.or(filter.until).is_some();
        anyhow::ensure!(
            !(filter.run.is_some() && has_times),
            "a run is summed up whole; drop --since and --until"
        );
        let Some(history) = self.store.existing()? else { return Ok(Exit::Success) };
        let tools = history.tool_stats(&filter)?;
        let mut output = anstream::stdout().lock();
        if tools.is_empty() {
            remark(format_args!("there are no calls to sum up in the history at {}", history.location()));
        } else if self.format == Format::Text {
            print(&mut output, &tools)?;
        } else {
            for tool in &tools {
                writeln!(output, "{}", terminal::json(&serde_json::to_string(tool)?))?;
            }
        }
        Ok(Exit::Success)
    }
}

fn print(output: &mut impl Write, tools: &[ToolStats]) -> io::Result<()> {
    let has_servers = tools.iter().any(|tool| tool.server != tools[0].server);
    let heading = ["tool", "calls", "hidden", "p50", "p95", "saved", "resent", "added", "resent", "statuses"];
    let rows = tools.iter().map(|ToolStats { server, tool, totals, p50_ms, p95_ms }| {
        let server = server.as_ref().filter(|_| has_servers).map(|server| format!("{server}/"));
        [
            terminal::clipped(&(server.unwrap_or_default() + tool), 48),
            number(totals.calls),
            number(totals.hidden_failures),
            duration(*p50_ms),
            duration(*p95_ms),
            number(totals.tokens_saved),
            number(totals.tokens_saved_resent),
            number(totals.tokens_added),
            number(totals.tokens_added_resent),
            statuses(totals),
        ]
    });
    let lines = terminal::table(&[heading.map(String::from)].into_iter().chain(rows).collect::<Vec<_>>());
    writeln!(output, "{HEADING}{}{HEADING:#}\n{}\n", lines[0], lines[1..].join("\n"))?;

    let sum = |figure: fn(&Totals) -> i64| tools.iter().map(|tool| figure(&tool.totals)).sum::<i64>();
    writeln!(
        output,
        "{}, {} failed. {} caught: failures that the tool reported as successes.",
        count(sum(|it| it.calls), "call"),
        number(sum(|it| it.failed)),
        count(sum(|it| it.hidden_failures), "hidden failure"),
    )?;
    if sum(|it| it.read_backs) > 0 {
        writeln!(
            output,
            "{} took about {} tokens, which count against those saved.",
            count(sum(|it| it.read_backs), "read-back"),
            number(sum(|it| it.tokens_read_back)),
        )?;
    }
    writeln!(
        output,
        "About {} tokens saved and {} added. Resent on each later turn of their runs, {} more saved and {} more added.",
        number(sum(|it| it.tokens_saved)),
        number(sum(|it| it.tokens_added)),
        number(sum(|it| it.tokens_saved_resent)),
        number(sum(|it| it.tokens_added_resent)),
    )
}

fn statuses(totals: &Totals) -> String {
    let known = totals.statuses.iter().map(|(&status, &calls)| (Some(status), calls));
    let all = known.chain([(None, totals.unknown)]).filter(|(_, calls)| *calls > 0);
    all.map(|(status, calls)| format!("{} {}", terminal::status(status).0, number(calls)))
        .collect::<Vec<_>>()
        .join(", ")
}
