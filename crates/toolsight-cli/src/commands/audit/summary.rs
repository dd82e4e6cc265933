//! The sentences that every form of the report shares. They may hold tool text, so each form escapes them.

use toolsight::audit::{Finding, Report, Severity, ToolReport, UNMARKED};

use crate::terminal::count;

pub fn title(report: &Report) -> String {
    match (&report.server, &report.server_version) {
        _ if report.from_history => "Audit of the history".to_owned(),
        (Some(name), Some(version)) => format!("Audit of {name} {version}"),
        (Some(name), None) => format!("Audit of {name}"),
        _ if report.tools.iter().any(|tool| tool.server.is_some()) => {
            "Audit of the config's servers".to_owned()
        }
        (None, _) => "Audit of the declared tools".to_owned(),
    }
}

/// A tool's name, with its server's where the report covers several.
pub fn name(report: &Report, tool: &ToolReport) -> String {
    match tool
        .server
        .as_ref()
        .filter(|_| report.from_history && report.tools.iter().any(|it| it.server != tool.server))
    {
        Some(server) => format!("{server}/{}", tool.tool),
        None => tool.tool.clone(),
    }
}

/// One word for how a tool did, and the rules or the reason behind it.
pub fn standing(report: &Report, tool: &ToolReport) -> (&'static str, String) {
    let repaired = report.repaired_of(tool).map(|finding| format!("{} (repaired)", finding.rule.name));
    let rules: Vec<_> = report.findings_of(tool).map(|it| it.rule.name.to_owned()).chain(repaired).collect();
    match (report.findings_of(tool).map(|it| it.rule.severity).min(), &tool.skipped) {
        (None | Some(Severity::Warning), Some(reason)) => ("skipped", reason.clone()),
        (Some(severity), _) => (severity.as_str(), rules.join(", ")),
        (None, None) => ("ok", rules.join(", ")),
    }
}

/// A finding's evidence and fix, each with its label.
pub fn details(finding: &Finding) -> Vec<(&'static str, String)> {
    let times =
        if finding.count > 1 { format!("; {} in all", count(finding.count, "call")) } else { String::new() };
    let result = if finding.result.is_empty() { "(nothing)" } else { &finding.result };
    let mut details = vec![
        ("call", format!("{} {} ({}{times})", finding.tool, finding.arguments.as_str(), finding.probe)),
        ("got", result.to_owned()),
    ];
    details.extend(finding.stderr.clone().map(|line| ("stderr", line)));
    details.push(("fix", finding.rule.fix.to_owned()));
    details
}

/// The totals, and how to go on if tools were left out.
pub fn closing(report: &Report) -> Vec<String> {
    let skipped = report.tools.iter().filter(|tool| tool.skipped.is_some()).count();
    let calls = report.calls();
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|it| count(report.count(it), it.as_str()));
    let repaired = if report.repaired.is_empty() {
        String::new()
    } else {
        format!(", {} repaired by contracts", report.repaired.len())
    };
    let mut lines = vec![match calls {
        0 if report.from_history => {
            "Nothing was checked: no such calls are recorded. `toolsight wrap` records them.".to_owned()
        }
        0 => "Nothing was checked: no tool was called.".to_owned(),
        _ => format!(
            "{errors}, {warnings}{repaired}, from {} to {}.",
            count(calls, "call"),
            count(report.tools.len() - skipped, "tool")
        ),
    }];
    let can_allow = report.tools.iter().any(|tool| tool.skipped.as_deref() == Some(UNMARKED));
    let how = " To check one that is safe to call, pass --tool NAME, or set read_only = true under [tools.NAME] in toolsight.toml.";
    lines.extend(
        (skipped > 0)
            .then(|| format!("Skipped {}.{}", count(skipped, "tool"), if can_allow { how } else { "" })),
    );
    lines
}
