//! Reads `key: value` text as JSON, so that the rules for fields apply to it.
//!
//! This is no YAML parser: tools write much that only looks like YAML, and the rules need only the outer
//! keys and the length of each list. Items become zeros, and text that spans lines is dropped.

use std::iter::Peekable;

use crate::json::{Node, array, quote};
use crate::text::head;

const LARGEST: usize = 1 << 20;
const DEEPEST: usize = 5;
const MOST_KEYS: usize = 64;
const LONGEST_KEY: usize = 40;
const LONGEST_VALUE: usize = 600;

/// A line that is not blank, as its indent and its text.
type Line<'a> = (usize, &'a str);

/// The JSON object for YAML or TOON; `None` for any other text.
pub fn as_json(text: &str) -> Option<String> {
    if text.len() > LARGEST {
        return None;
    }
    let is_lone_tag = |line: &str| line.starts_with('<') && line.ends_with('>') && !line[1..].contains('<');
    let is_frame = |line: &str| line == "---" || line.starts_with("```") || is_lone_tag(line);
    let mut lines = (text.lines().filter(|line| !line.trim().is_empty() && !is_frame(line.trim_end())))
        .map(|line| (line.len() - line.trim_start().len(), line.trim()))
        .peekable();
    mapping(&mut lines, 0, DEEPEST).filter(|_| lines.peek().is_none() && text.contains('\n'))
}

fn is_key(key: &str) -> bool {
    (1..=LONGEST_KEY).contains(&key.len())
        && key.chars().all(|it| it.is_alphanumeric() || "_-.@$ ".contains(it))
}

fn mapping<'a>(
    lines: &mut Peekable<impl Iterator<Item = Line<'a>>>,
    indent: usize,
    depth: usize,
) -> Option<String> {
    let mut members = Vec::new();
    while let Some((_, line)) = lines.next_if(|&(at, _)| at == indent) {
        let (label, rest) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
        // TOON states a list's length beside its name: `rows[2]{id,name}:`.
        let (key, length) = label.split_once('[').unwrap_or((label, ""));
        // A label with a capital is written for people, to whom "Total" is as often a sum, and "Next" a step.
        if !is_key(key) || key.starts_with(char::is_uppercase) || members.len() == MOST_KEYS {
            return None;
        }
        let value = match (length.split_once(']'), lines.peek().copied()) {
            (Some((length, _)), _) => {
                // A declared length counts only if the text has room for so many items.
                let rows = std::iter::from_fn(|| lines.next_if(|&(at, _)| at > indent)).count();
                zeros(length.parse().ok().filter(|&length| length <= rows + rest.len())?)
            }
            (None, Some((at, first))) if rest.is_empty() && at >= indent && is_item(first) => {
                let within = |&(inner, line): &Line<'_>| inner > at || (inner == at && is_item(line));
                zeros(std::iter::from_fn(|| lines.next_if(within)).filter(|line| line.0 == at).count())
            }
            (None, Some((at, _))) if rest.is_empty() && at > indent => {
                let inner = depth.checked_sub(1).and_then(|depth| mapping(lines, at, depth));
                inner.unwrap_or_else(|| quote("…"))
            }
            _ => scalar(rest.trim()),
        };
        while lines.next_if(|&(at, _)| at > indent).is_some() {}
        members.push(format!("{}:{value}", quote(key)));
    }
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}

fn is_item(line: &str) -> bool {
    line == "-" || line.starts_with("- ")
}

fn zeros(length: usize) -> String {
    array(std::iter::repeat_n("0", length))
}

fn scalar(text: &str) -> String {
    match text {
        "" | "~" | "None" => "null".to_owned(),
        "True" | "False" => text.to_ascii_lowercase(),
        _ if Node::parse(text).is_ok() => text.to_owned(),
        _ => quote(head(text.trim_matches(['\'', '"']), LONGEST_VALUE)),
    }
}

#[test]
fn keys_and_lengths_are_kept() {
    let yaml = "---\nbody:\n  pots:\n  - id: 1\n    tags:\n    - a\n  - id: 2\nnote: |\n  a: b\nmore: True";
    assert_eq!(as_json(yaml).unwrap(), r#"{"body":{"pots":[0,0]},"note":"|","more":true}"#);
    assert_eq!(["Note: a\nand b", "a=1", "rows[5000]: 1", "  a: 1\nb: 2"].map(as_json), [const { None }; 4]);
}
