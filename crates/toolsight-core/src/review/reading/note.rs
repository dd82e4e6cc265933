//! The note that a model writes after a result.

use std::fmt;

use serde::Serialize;

const LABELS: [&str; 3] = ["Learned", "Missing", "Next"];
const LEARNED: usize = 0;

/// What a model says it has learned, what it lacks and what it will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Note {
    /// What the model says that the observations showed.
    pub learned: Option<String>,
    /// What it says that it still does not know.
    pub missing: Option<String>,
    /// What it plans to do.
    pub next: Option<String>,
}

impl Note {
    /// Finds the note in a model's text. Labels may be in any case, in bold or in a list.
    ///
    /// ```
    /// let note = toolsight_core::reading::Note::parse("**Learned:** 42 orders\nNext: answer").unwrap();
    /// assert_eq!((note.learned.as_deref(), note.missing), (Some("42 orders"), None));
    /// ```
    pub fn parse(text: &str) -> Option<Self> {
        Self::split(text).0
    }

    /// The note in a text, and the text without it.
    pub fn split(text: &str) -> (Option<Self>, String) {
        let mut fields: [Vec<&str>; 3] = Default::default();
        let mut rest = Vec::new();
        for (field, line) in labelled_lines(text) {
            field.map_or(&mut rest, |field| &mut fields[field]).push(line);
        }
        let [learned, missing, next] =
            fields.map(|lines| Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty()));
        // An answer may well have a line that starts with "Next:" or "Missing:".
        if learned.is_none() && (missing.is_none() || next.is_none()) {
            return (None, text.trim().to_owned());
        }
        (Some(Self { learned, missing, next }), rest.join("\n").trim().to_owned())
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = LABELS.iter().zip([&self.learned, &self.missing, &self.next]);
        let lines: Vec<_> =
            fields.filter_map(|(label, text)| Some(format!("{label}: {}", text.as_ref()?))).collect();
        formatter.write_str(&lines.join("\n"))
    }
}

/// The text without a note's `Missing:` and `Next:`, which state no facts.
pub(super) fn without_plans(text: &str) -> String {
    if Note::parse(text).is_none() {
        return text.to_owned();
    }
    let facts = labelled_lines(text).filter(|(field, _)| field.is_none_or(|field| field == LEARNED));
    facts.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

/// Each line without its label, and the field that it belongs to. A field runs to the next label or
/// blank line; the last one goes on only in indented or listed lines, since an answer may follow it.
fn labelled_lines(text: &str) -> impl Iterator<Item = (Option<usize>, &str)> {
    let (mut current, mut has_text) = (None, false);
    text.lines().map(move |line| {
        if let Some((field, rest)) = label_of(line) {
            (current, has_text) = (Some(field), !rest.is_empty());
            return (current, rest);
        }
        let is_blank = line.trim().is_empty();
        let follows_note = current == Some(LABELS.len() - 1) && !line.starts_with([' ', '\t', '-', '*']);
        if has_text && (is_blank || follows_note) {
            current = None;
        }
        has_text |= !is_blank;
        (current, line)
    })
}

fn label_of(line: &str) -> Option<(usize, &str)> {
    let (label, rest) = line.split_once(':')?;
    let label = label.trim_matches(|character: char| !character.is_alphabetic());
    let label = if label.eq_ignore_ascii_case("learnt") { LABELS[LEARNED] } else { label };
    let field = LABELS.iter().position(|known| known.eq_ignore_ascii_case(label))?;
    Some((field, rest.trim_start_matches(['*', '_']).trim()))
}
