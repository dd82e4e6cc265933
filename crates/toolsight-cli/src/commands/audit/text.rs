//! The report for a terminal.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use toolsight::audit::{Report, ToolReport};

use super::summary;
use crate::terminal::{FAINT, HEADING, clipped, count, line, padded, width};

const WIDEST_NAME: usize = 40;
const WIDEST_DETAIL: usize = 240;

pub fn render(report: &Report, can_repair: bool) -> String {
    let mut lines = vec![format!("{HEADING}{}{HEADING:#}", line(&summary::title(report)))];
    lines.extend((!report.tools.is_empty()).then(String::new));
    let name = |tool| clipped(&summary::name(report, tool), WIDEST_NAME);
    let widest = report.tools.iter().map(|tool| width(&name(tool))).max().unwrap_or(0);
    for tool in &report.tools {
        let (word, why) = summary::standing(report, tool);
        let (style, calls) =
            (style(word), if tool.calls > 0 { count(tool.calls, "call") } else { String::new() });
        let row =
            format!("{style}{word:<7}{style:#}  {}  {calls:>9}  {}", padded(&name(tool), widest), line(&why));
        lines.push(row.trim_end().to_owned());
    }
    for finding in &report.findings {
        let (severity, rule) = (finding.rule.severity.as_str(), finding.rule.name);
        let style = style(severity);
        lines.push(format!(
            "\n{style}{severity}[{rule}]{style:#} {}: {}",
            line(&finding.tool),
            line(&finding.message)
        ));
        let details = summary::details(finding).into_iter();
        lines.extend(
            details.map(|(label, text)| {
                format!("  {FAINT}{label:<6}{FAINT:#} {}", clipped(&text, WIDEST_DETAIL))
            }),
        );
    }
    lines.extend(report.tools.iter().flat_map(rehearsals));
    let mut tools_by_note = BTreeMap::<_, Vec<_>>::new();
    for tool in &report.tools {
        tool.notes.iter().for_each(|note| tools_by_note.entry(line(note)).or_default().push(name(tool)));
    }
    let notes: Vec<_> =
        tools_by_note.iter().map(|(note, tools)| format!("note: {}: {note}", tools.join(", "))).collect();
    lines.extend((!notes.is_empty()).then(|| format!("\n{}", notes.join("\n"))));
    lines.push(format!("\n{}", summary::closing(report).join("\n")));
    lines.extend(
        can_repair
            .then(|| "Run this again with --write to add the contracts that repair the errors.".to_owned()),
    );
    lines.join("\n") + "\n"
}

fn rehearsals(tool: &ToolReport) -> Vec<String> {
    let heading = format!(
        "\n{HEADING}What the model is told when the service of {} fails{HEADING:#}",
        line(&tool.tool)
    );
    let rows = tool.stand_in.iter().map(|it| {
        let message = line(it.message.as_deref().unwrap_or_default());
        format!("  {:<11}  {:<12}  {message}", it.situation, it.status).trim_end().to_owned()
    });
    (!tool.stand_in.is_empty()).then_some(heading).into_iter().chain(rows).collect()
}

fn style(word: &str) -> Style {
    match word {
        "error" => AnsiColor::Red.on_default().bold(),
        "warning" => AnsiColor::Yellow.on_default(),
        "ok" => AnsiColor::Green.on_default(),
        _ => FAINT,
    }
}
