//! Writes a CEL condition that holds for one answer of a tool, whatever arguments that answer repeats.

use toolsight_core::json::{Kind, Node, quote};
use toolsight_core::text::{head, tail};

use super::sample::{Leaf, Sample, leaves};
use super::words::mentions;

const MOST_FIELDS: usize = 24;
const LONGEST_TEXT: usize = 300;
/// A shorter start and end than this says too little about an error.
const SHORTEST_FRAME: usize = 12;
/// Keys whose values may differ between two calls for the same thing.
const PASSING: &str = "time timestamp at date ts request trace elapsed took duration ms now";

/// A condition for this answer and its twin; `None` if they have too little in common. The answer of a
/// failure is known by its fixed parts, but a default must match in full, or real records would match too.
pub(super) fn matching(sample: &Sample, is_failure: bool) -> Option<String> {
    let twin = sample.twin.as_deref().unwrap_or(sample);
    let pair = Pair { sample, twin, is_failure };
    match sample.data().zip(twin.data()) {
        _ if sample.body.attachments > 0 => None,
        Some((data, other)) => pair.of_data(data, other),
        None => pair.of_text("text", &sample.body.main, &twin.body.main),
    }
}

struct Pair<'a> {
    sample: &'a Sample,
    twin: &'a Sample,
    is_failure: bool,
}

impl Pair<'_> {
    fn of_data(&self, data: Node<'_>, other: Node<'_>) -> Option<String> {
        let (fields, others) = (leaves(data), leaves(other));
        let mut terms = Vec::new();
        for leaf in fields.iter().take(MOST_FIELDS) {
            let twin = others.iter().find(|it| it.path == leaf.path);
            let is_passing = mentions(&leaf.key, PASSING) && !leaf.value.is_null();
            match twin.and_then(|twin| self.of_leaf(leaf, twin.value)) {
                _ if is_passing => {}
                Some(term) => terms.push(term),
                None if self.is_failure => {}
                None => return None,
            }
        }
        let says_something = terms.iter().any(|term| !term.contains(" == arguments"));
        let size = data.entries().count().max(data.items().count());
        terms.extend((size > 0 && !self.is_failure).then(|| format!("size(data) == {size}")));
        says_something.then(|| terms.join(" && "))
    }

    fn of_leaf(&self, leaf: &Leaf<'_>, other: Node<'_>) -> Option<String> {
        let (place, value) = (selector("data", &leaf.path), leaf.value);
        let arguments = leaves(self.sample.call.arguments.node());
        let is_fixed = value == other;
        match value.kind() {
            Kind::String => self.of_text(&place, &value.to_text(), &other.to_text()),
            _ if !is_fixed => {
                let argument = arguments.iter().find(|it| it.value == value)?;
                Some(format!("{place} == {}", selector("arguments", &argument.path)))
            }
            Kind::Null => Some(format!("{place} == null")),
            Kind::Bool => Some(format!("{place} == {}", value.as_bool()?)),
            Kind::Number => {
                value.as_f64().filter(|it| it.is_finite()).map(|_| format!("{place} == {}", value.raw()))
            }
            Kind::Array if value.is_empty() => Some(format!("{place} == []")),
            Kind::Object if value.is_empty() => Some(format!("{place} == {{}}")),
            _ => None,
        }
    }

    fn of_text(&self, place: &str, text: &str, other: &str) -> Option<String> {
        if text.len() <= LONGEST_TEXT {
            let expression = spelled(text, self.sample);
            if expression == spelled(other, self.twin) {
                return Some(format!("{place} == {expression}"));
            }
        }
        let same = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs.take_while(|(a, b)| a == b).map(|(it, _)| it.len_utf8()).sum::<usize>()
        };
        let (start, rest) = text.split_at(same(&mut text.chars().zip(other.chars())));
        let end = &rest[rest.len() - same(&mut rest.chars().rev().zip(other.chars().rev()))..];
        // The word in which the two part ways is the argument, or a time.
        let start = head(start, LONGEST_TEXT).trim_end_matches(|it: char| !it.is_whitespace());
        let end = tail(end, LONGEST_TEXT).trim_start_matches(|it: char| !it.is_whitespace());
        let tests =
            [("startsWith", start), ("endsWith", end)].into_iter().filter(|(_, part)| !part.is_empty());
        let tests: Vec<_> = tests.map(|(test, part)| format!("{place}.{test}({})", quote(part))).collect();
        let is_telling = start.len() + end.len() >= SHORTEST_FRAME && !start.is_empty();
        (is_telling && (self.is_failure || text == other)).then(|| tests.join(" && "))
    }
}

/// An expression for a text, in which the arguments that it repeats stand for themselves.
fn spelled(mut text: &str, sample: &Sample) -> String {
    let arguments = leaves(sample.call.arguments.node());
    let mut terms = Vec::new();
    loop {
        let found = arguments.iter().filter_map(|argument| {
            let value = Some(argument.value.to_text()).filter(|it| it.len() > 4)?;
            matches!(argument.value.kind(), Kind::String | Kind::Number).then_some((
                text.find(&*value)?,
                value.len(),
                argument,
            ))
        });
        let Some((start, length, argument)) =
            found.min_by_key(|&(start, length, _)| (start, usize::MAX - length))
        else {
            break;
        };
        let name = selector("arguments", &argument.path);
        terms.extend((start > 0).then(|| quote(&text[..start])));
        terms.push(if argument.value.kind() == Kind::String { name } else { format!("string({name})") });
        text = &text[start + length..];
    }
    terms.extend((!text.is_empty() || terms.is_empty()).then(|| quote(text)));
    terms.join(" + ")
}

/// `data["user"]["id"]` as `data.user.id`, if all its keys are plain words.
fn selector(variable: &str, path: &str) -> String {
    let dotted = path.replace("[\"", ".").replace("\"]", "");
    let is_word = |key: &str| {
        key.starts_with(|it: char| it.is_ascii_alphabetic())
            && key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && !matches!(key, "in" | "null" | "true" | "false")
    };
    let is_plain = !path.contains('.') && dotted.starts_with('.') && dotted[1..].split('.').all(is_word);
    format!("{variable}{}", if is_plain { &dotted } else { path })
}
