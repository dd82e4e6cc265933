//! Groups failures that say the same thing about different files, ids or arguments.

use std::collections::HashMap;

use serde::Serialize;
use toolsight::Status;
use toolsight::store::Summary;
use toolsight_core::text::head;

/// Messages that start alike for this many bytes count as one.
const COMPARED_BYTES: usize = 100;
const EXAMPLES: usize = 3;

/// Failures with one status and one message.
#[derive(Debug, Serialize)]
pub struct Group<'a> {
    /// The first of them.
    examples: Vec<&'a Summary>,
    /// When each of them began.
    times: Vec<&'a str>,
    hidden_failures: usize,
}

/// The largest group first.
pub fn by_message(failures: &[Summary]) -> Vec<Group<'_>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::<(Option<Status>, String), usize>::new());
    for call in failures {
        let place = *places.entry((call.status, pattern(call))).or_insert_with(|| {
            groups.push(Group { examples: Vec::new(), times: Vec::new(), hidden_failures: 0 });
            groups.len() - 1
        });
        let group = &mut groups[place];
        group.examples.extend((group.examples.len() < EXAMPLES).then_some(call));
        group.times.push(&call.timestamp);
        group.hidden_failures += usize::from(call.measures.hidden_failure);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.times.len()));
    groups
}

/// A message's words, without those that differ from call to call: numbers, ids, paths, addresses and arguments.
fn pattern(call: &Summary) -> String {
    let message = call.error.as_deref().unwrap_or_default();
    // Between its quotes, JSON has a key or a value, and only a key has a colon next.
    let pieces: Vec<_> = call.arguments_preview.split('"').collect();
    let values = pieces.iter().skip(1).step_by(2).zip(pieces.iter().skip(2).step_by(2));
    let given: Vec<_> = values.filter(|(_, next)| !next.starts_with(':')).map(|(value, _)| *value).collect();
    let phrases = given.iter().filter(|value| value.trim().contains(' '));
    let message = phrases.fold(message.to_owned(), |message, phrase| message.replace(phrase, ""));

    let is_in_word = |character: char| character.is_alphanumeric() || "/\\@._-".contains(character);
    let varies = |word: &str| {
        word.contains(|it: char| it.is_numeric() || "/\\@.".contains(it)) || given.contains(&word)
    };
    let words = message.split(|it| !is_in_word(it)).map(|word| word.trim_end_matches('.'));
    let kept: Vec<_> = words.filter(|word| !word.is_empty() && !varies(word)).collect();
    head(&kept.join(" "), COMPARED_BYTES).to_owned()
}
