//! The report in Markdown. Whatever a tool wrote stands in code spans, where it makes no link or markup.

use toolsight::audit::Report;

use super::summary;
use crate::terminal::line;

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("# {}\n", code(&summary::title(report)))];
    lines.extend(summary::closing(report).into_iter().map(|sentence| sentence + "\n"));
    lines.push("| Tool | Result | Calls | Details |\n|---|---|--:|---|".to_owned());
    for tool in &report.tools {
        let (word, why) = summary::standing(report, tool);
        let details: Vec<_> = [&why].into_iter().chain(&tool.notes).map(|it| cell(it)).collect();
        lines.push(format!(
            "| {} | {word} | {} | {} |",
            cell(&summary::name(report, tool)),
            tool.calls,
            details.join(" ")
        ));
    }
    for finding in &report.findings {
        lines.push(format!(
            "\n## {}: {} in {}\n",
            finding.rule.severity.as_str(),
            finding.rule.name,
            code(&finding.tool)
        ));
        lines.push(format!("- what: {}", code(&finding.message)));
        let details = summary::details(finding).into_iter();
        lines.extend(
            details.map(|(label, text)| {
                format!("- {label}: {}", if label == "fix" { text } else { code(&text) })
            }),
        );
    }
    for tool in report.tools.iter().filter(|tool| !tool.stand_in.is_empty()) {
        lines.push(format!(
            "\n## When the service of {} fails\n\n| Service | Status | The model is told |\n|---|---|---|",
            code(&tool.tool)
        ));
        let rows = tool.stand_in.iter();
        lines.extend(rows.map(|it| {
            format!(
                "| {} | {} | {} |",
                it.situation,
                it.status,
                cell(it.message.as_deref().unwrap_or_default())
            )
        }));
    }
    lines.join("\n") + "\n"
}

/// A code span that its text cannot close. Angle brackets are spelt out for renderers that pass HTML on.
pub fn code(text: &str) -> String {
    let text = line(text).replace('<', "\\u003c");
    match text.split(|it| it != '`').map(str::len).max().unwrap_or(0) {
        _ if text.trim().is_empty() => String::new(),
        0 => format!("`{text}`"),
        longest => format!("{fence} {text} {fence}", fence = "`".repeat(longest + 1)),
    }
}

pub fn cell(text: &str) -> String {
    code(&text.replace('|', "\\u007c"))
}
