//! Text and figures as they are printed. Tool text never reaches a terminal with its controls.

use std::fmt::Write as _;
use std::io::Write as _;

use anstyle::{AnsiColor, Style};
use toolsight::Status;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Tells the user something that is not part of the output. A closed stderr stops nothing.
pub fn remark(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "toolsight: {message}");
}

/// Whether a terminal would act on a character, or reorder the text around it.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_kept: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !is_control(character) || is_kept(character) => escaped.push(character),
            '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            _ => _ = write!(escaped, "\\u{:04x}", u32::from(character)),
        }
    }
    escaped
}

/// Text on one line.
pub fn line(text: &str) -> String {
    escape(text, |_| false)
}

/// Text that keeps its lines and tabs.
pub fn block(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |character| matches!(character, '\n' | '\t'))
}

/// The same JSON, with escapes for the controls that its strings may hold bare.
pub fn json(text: &str) -> String {
    escape(text, |character| character < ' ')
}

/// Text on one line of at most `width` columns.
pub fn clipped(text: &str, width: usize) -> String {
    let text = line(text);
    if text.width() <= width {
        return text;
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

pub fn width(text: &str) -> usize {
    text.width()
}

pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Rows in columns: the first and the last to the left, and the figures between them to the right.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let cell = |(column, text): (usize, &String)| match column {
        0 => padded(text, widths[0]),
        _ if column == N - 1 => text.clone(),
        _ => format!("{text:>0$}", widths[column]),
    };
    let line = |row: &[String; N]| row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

/// The name and colour of a status. A write with no result has none.
pub fn status(status: Option<Status>) -> (&'static str, Style) {
    let colour = match status {
        Some(Status::Ok) => AnsiColor::Green,
        Some(Status::Partial | Status::Empty | Status::NotFound) => AnsiColor::Yellow,
        Some(_) => AnsiColor::Red,
        None => AnsiColor::Magenta,
    };
    (status.map_or("unknown", Status::as_str), colour.on_default())
}

pub fn duration(ms: Option<f64>) -> String {
    match ms {
        None => "-".to_owned(),
        Some(ms) if ms < 9.95 => format!("{ms:.1} ms"),
        Some(ms) if ms < 999.5 => format!("{ms:.0} ms"),
        Some(ms) => format!("{:.1} s", ms / 1e3),
    }
}

/// A number with commas between its thousands.
pub fn number(number: impl ToString) -> String {
    let text = number.to_string();
    let (sign, digits) = text.split_at(text.starts_with('-').into());
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    format!("{sign}{}", groups.collect::<Vec<_>>().join(","))
}

/// `1 call`, `2 calls`.
pub fn count(count: impl ToString, thing: &str) -> String {
    let count = number(count);
    format!("{count} {thing}{}", if count == "1" { "" } else { "s" })
}
