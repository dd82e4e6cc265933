//! What the report says, apart from how it is drawn.

use std::path::Path;

use toolsight::loose_ends::LooseEndKind;
use toolsight::scan::{CostlyResult, Finding, FindingKind, Place, Report, ToolFailures, Unread};

use crate::terminal::{count, number};

/// How many tools, loose ends, results and unread files fit on a first screen.
const SCREENFUL: [usize; 4] = [5, 3, 3, 3];

/// The title and the sentences are our own words. Rows hold text from the transcripts.
#[derive(Default)]
pub struct Section {
    pub title: &'static str,
    pub sentences: Vec<String>,
    /// The first column and the last are text, and those between them figures. With no header, a row is one text.
    pub header: Option<[&'static str; 5]>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub cells: Vec<String>,
    /// Labelled lines below it.
    pub notes: Vec<(&'static str, String)>,
    pub place: Option<String>,
}

/// What need not be advised, since it is set up or this scan is about to do it.
#[derive(Clone, Copy)]
pub struct Done {
    pub write: bool,
    pub import: bool,
    pub hook: bool,
}

pub fn of(report: &Report, top: Option<usize>, done: Done) -> Vec<Section> {
    let [tools, ends, results, files] = SCREENFUL.map(|usual| top.unwrap_or(usual));
    let mut sections = vec![Section { sentences: vec![summary(report)], ..Section::default() }];
    if report.calls > 0 {
        sections.extend([failures(report, tools), loose_ends(report, ends), costs(report, results)]);
        sections.extend((!report.unread.is_empty()).then(|| not_read(report, files)));
        sections.push(next_steps(report, done));
    }
    sections
}

fn summary(report: &Report) -> String {
    if report.calls == 0 {
        return "These transcripts have no tool call with a result.".to_owned();
    }
    let formats = Vec::from_iter(report.files.keys().copied()).join(", ");
    let period = report
        .period
        .as_ref()
        .map(|times| times.each_ref().map(|it| it.split('T').next().unwrap_or_default()));
    let period = match period {
        Some([first, last]) if first != last => format!(", from {first} to {last}"),
        Some([day, _]) => format!(", on {day}"),
        None => String::new(),
    };
    let (calls, runs) = (count(report.calls, "call"), count(report.runs, "run"));
    format!(
        "{calls} in {runs}{period}. Read from {} ({formats}).",
        count(report.files.values().sum::<usize>(), "file")
    )
}

fn failures(report: &Report, top: usize) -> Section {
    let [failed, hidden] = [|it: &ToolFailures| it.failures, |it: &ToolFailures| it.hidden]
        .map(|of| report.tools.iter().map(of).sum::<u64>());
    let mut sentence = match failed {
        0 => "No call failed.".to_owned(),
        _ => format!(
            "{} failed, {} of them hidden: not marked as an error.",
            count(failed, "call"),
            number(hidden)
        ),
    };
    if report.calls_without_result > 0 {
        sentence += &format!(" {} more had no result.", number(report.calls_without_result));
    }
    let row = |tool: &ToolFailures| Row {
        cells: vec![
            tool.name.to_string(),
            number(tool.calls),
            number(tool.failures),
            percent(tool.hidden, tool.failures),
            format!("{}× {}", number(tool.error_count), on_one_line(&tool.error)),
        ],
        notes: Vec::new(),
        place: Some(place(&tool.place)),
    };
    let lacks_flags = hidden > 0 && report.files.contains_key("API messages");
    let caveat =
        lacks_flags.then(|| "OpenAI's messages have no such mark, so all their failures are hidden.".into());
    Section {
        title: "Tools that failed",
        sentences: [sentence].into_iter().chain(caveat).collect(),
        header: Some(["Tool", "Calls", "Failed", "Hidden", "Commonest error"]),
        rows: report.tools.iter().take(top).map(row).collect(),
    }
}

fn loose_ends(report: &Report, top: usize) -> Section {
    let of_kind =
        |kind| Vec::from_iter(report.findings.iter().filter(|it| it.kind == FindingKind::LooseEnd(kind)));
    let kinds = Vec::from_iter(LooseEndKind::ALL.map(of_kind).into_iter().filter(|ends| !ends.is_empty()));
    let counts = Vec::from_iter(kinds.iter().map(|ends| format!("{} {}", number(ends.len()), ends[0].kind)));
    // Each kind has its turn, so that the commonest does not hide the others.
    let longest = kinds.iter().map(Vec::len).max().unwrap_or(0);
    let shown = (0..longest).flat_map(|turn| kinds.iter().filter_map(move |ends| ends.get(turn))).take(top);
    let row = |end: &&Finding| {
        let notes = [("tool", &end.error), ("agent", &end.closing_words)];
        let notes =
            notes.into_iter().filter_map(|(label, words)| Some((label, on_one_line(words.as_ref()?))));
        Row { cells: vec![end.message.clone()], notes: notes.collect(), place: Some(place(&end.place)) }
    };
    let sentence = if counts.is_empty() { "The runs left none.".to_owned() } else { counts.join(", ") + "." };
    Section { title: "Loose ends", sentences: vec![sentence], header: None, rows: shown.map(row).collect() }
}

fn costs(report: &Report, top: usize) -> Section {
    let sentence = format!(
        "Results took about {} tokens, and {} with resending. Cuts would have saved {} of that.",
        rounded(report.tokens),
        rounded(report.tokens_sent),
        percent(report.tokens_saved, report.tokens_sent),
    );
    let row = |CostlyResult { name, call, cost, place: at }: &CostlyResult| {
        let [tokens, sent, saved] = [cost.tokens.into(), cost.sent(), cost.saved_in_all()].map(rounded);
        Row {
            cells: vec![name.to_string(), tokens, sent, saved, on_one_line(call)],
            notes: Vec::new(),
            place: Some(place(at)),
        }
    };
    Section {
        title: "Costly results",
        sentences: vec![sentence],
        header: Some(["Tool", "Tokens", "Resent", "Cut saves", "Call"]),
        rows: report.costly.iter().take(top).map(row).collect(),
    }
}

fn not_read(report: &Report, top: usize) -> Section {
    let row = |file| Row { cells: vec![unread(file)], notes: Vec::new(), place: None };
    let sentence = format!("{} could not be read, in whole or in part.", count(report.unread.len(), "file"));
    Section {
        title: "Not read",
        sentences: vec![sentence],
        header: None,
        rows: report.unread.iter().take(top).map(row).collect(),
    }
}

pub fn unread(Unread { file, reason, line, lines }: &Unread) -> String {
    let line = if *line > 0 { format!(":{line}") } else { String::new() };
    let more =
        if lines.len() > 1 { format!(" (and {} more)", number(lines.len() - 1)) } else { String::new() };
    format!("{}{line}: {reason}{more}", shortened(file))
}

fn next_steps(report: &Report, done: Done) -> Section {
    let is_hidden = |tool: &&ToolFailures| tool.hidden > 0;
    let steps = [
        (
            !report.findings.is_empty(),
            "Add `--format json` to list every finding, or `--top 50` for longer lists.",
        ),
        (!done.import, "Add `--import`, and then run `toolsight ui` to read these runs call by call."),
        (
            !done.write && !report.repairable_tools().is_empty(),
            "Add `--write` for contracts that name these tools' hidden failures.",
        ),
        (
            !done.hook && report.tools.iter().filter(is_hidden).any(|tool| tool.name.program.is_some()),
            "Run `toolsight install --hook` to have your agent told when a command fails behind exit code 0.",
        ),
        (
            report.tools.iter().any(|tool| tool.name.server.is_some()),
            "Run `toolsight install --dry-run` to see how toolsight would wrap your MCP servers.",
        ),
        (done.import, "Run `toolsight ui` to read these runs call by call."),
    ];
    let sentences = steps.into_iter().filter(|step| step.0).map(|step| step.1.to_owned()).collect();
    Section { title: "Next", sentences, ..Section::default() }
}

fn place(place: &Place) -> String {
    format!("{}:{}", shortened(&place.file), place.line)
}

fn shortened(file: &Path) -> String {
    let in_home =
        std::env::home_dir().and_then(|home| Some(Path::new("~").join(file.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(file).display().to_string()
}

fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn percent(part: u64, whole: u64) -> String {
    match part as f64 * 100.0 / whole.max(1) as f64 {
        share if share > 0.0 && share < 1.0 => "<1%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// An estimate, with no more digits than it deserves: `950`, `12k`, `3.4M`.
fn rounded(tokens: u64) -> String {
    let scaled = [(1e9, "B"), (1e6, "M"), (1e3, "k")].map(|(unit, sign)| (tokens as f64 / unit, sign));
    match scaled.into_iter().find(|(value, _)| *value >= 0.9995) {
        Some((value, sign)) => format!("{value:.*}{sign}", usize::from(value < 9.95)),
        None => tokens.to_string(),
    }
}
