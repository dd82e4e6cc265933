//! The report as JUnit XML: a test case for each tool, which fails if the tool has an error.

use toolsight::audit::{Finding, Report, Severity, ToolReport};

use super::summary;
use crate::terminal::line;

pub fn render(report: &Report) -> String {
    let with = |word| report.tools.iter().filter(|tool| summary::standing(report, tool).0 == word).count();
    let totals = format!(
        r#"tests="{}" failures="{}" errors="0" skipped="{}""#,
        report.tools.len(),
        with("error"),
        with("skipped")
    );
    let cases: String = report.tools.iter().map(|tool| case(report, tool)).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite name=\"{}\" {totals}>\n{cases}  </testsuite>\n</testsuites>\n",
        escaped(&summary::title(report))
    )
}

fn case(report: &Report, tool: &ToolReport) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        report.findings_of(tool).partition(|it| it.rule.severity == Severity::Error);
    let outcome = match (errors.first(), &tool.skipped) {
        (Some(first), _) => format!(
            r#"<failure type="{}" message="{}">{}</failure>"#,
            first.rule.name,
            escaped(&first.message),
            described(&errors)
        ),
        (None, Some(reason)) => format!(r#"<skipped message="{}"/>"#, escaped(reason)),
        (None, None) => String::new(),
    };
    let remarks =
        described(&warnings) + &tool.notes.iter().map(|note| escaped(note) + "\n").collect::<String>();
    let output = if remarks.is_empty() { remarks } else { format!("<system-out>{remarks}</system-out>") };
    let [class, name] = [tool.server.as_deref().unwrap_or("toolsight"), &tool.tool].map(escaped);
    format!("    <testcase classname=\"{class}\" name=\"{name}\">{outcome}{output}</testcase>\n")
}

fn described(findings: &[&Finding]) -> String {
    let lines = findings.iter().flat_map(|finding| {
        let heading =
            format!("{}[{}] {}", finding.rule.severity.as_str(), finding.rule.name, finding.message);
        [heading]
            .into_iter()
            .chain(summary::details(finding).into_iter().map(|(label, text)| format!("  {label}: {text}")))
    });
    lines.map(|text| escaped(&text) + "\n").collect()
}

/// Text on one line, without the characters that XML reserves or forbids.
fn escaped(text: &str) -> String {
    let text = line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
