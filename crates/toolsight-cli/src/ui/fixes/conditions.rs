//! CEL tests that hold for one result, and for as few of its tool's others as can be.

use toolsight::store::{CallResult, Record};
use toolsight::{Call, Response};
use toolsight_core::json::{Node, quote};
use toolsight_core::text::{head, tail};

/// How much is read at each end of a result, and how much of it is quoted.
const READ_BYTES: usize = 1_500;
const QUOTED_BYTES: usize = 60;
const MOST_PICKS: usize = 20;
/// A piece without its numbers must have this many bytes left to say anything.
const SHORTEST_PHRASE: usize = 12;
/// Words that tend to stand where a result says how it went.
const TELLING_WORDS: [&str; 9] =
    ["error", "fail", "message", "reason", "status", "state", "warn", "no ", "not "];

/// The tests worth trying, the widest first.
pub fn tests(call: &Call, result: &CallResult, others: &[Record]) -> Vec<String> {
    let texts: Vec<_> = others.iter().filter_map(|other| Some(&*other.outcome.as_ref()?.body.main)).collect();
    let text = &result.body.main;
    let by_text = match rarest_piece(result, call, &texts) {
        Some(piece) => format!("text.contains({})", cel_string(piece)),
        None => format!("text == {}", cel_string(head(text, QUOTED_BYTES))),
    };
    match &result.response {
        Response::Http(response) => vec![format!("http_status == {} && {by_text}", response.status)],
        Response::Command(output) => {
            let by_code = output.exit_code.map(|code| format!("exit_code == {code} && ")).unwrap_or_default();
            // Many commands of one shell end alike, so only the command's own words may tell them apart.
            let narrower = by_command(call).map(|command| format!("{by_code}{by_text} && {command}"));
            [by_code + &by_text].into_iter().chain(narrower).collect()
        }
        _ => vec![by_text],
    }
}

/// The line or the JSON member that best tells a text from the others, and that is likely to come again.
fn rarest_piece<'a>(result: &'a CallResult, call: &Call, others: &[&str]) -> Option<&'a str> {
    let text = &result.body.main;
    let is_json = text.trim_start().starts_with(['{', '[']);
    let ends_piece = |character| character == '\n' || (is_json && ",{}[]".contains(character));
    let ends = [head(text, READ_BYTES), tail(text, READ_BYTES.min(text.len().saturating_sub(READ_BYTES)))];
    // What a view picked from the middle, such as a log's one error, is likely to be what matters.
    let picked = result.observation.shown_ranges.0.iter().take(1).flatten().take(MOST_PICKS);
    let picked = picked.filter_map(|&[start, end]| Some(head(text.get(start..end)?, 2 * QUOTED_BYTES)));
    let evidence = result.verdict.evidence.as_deref().filter(|evidence| text.contains(evidence));
    let pieces =
        evidence.into_iter().chain(ends).chain(picked).flat_map(|end| end.split(ends_piece)).map(str::trim);

    let given = call.arguments.node().entries().filter_map(|(_, value)| value.as_str());
    let given: Vec<_> = given.filter(|value| value.len() > 2).collect();
    let varies =
        |piece: &str| piece.contains(char::is_numeric) || given.iter().any(|it| piece.contains(&**it));
    let phrase = |piece: &'a str| {
        let before_echo =
            given.iter().filter_map(|value| piece.find(&**value)).min().map_or(piece, |at| &piece[..at]);
        before_echo
            .split(char::is_numeric)
            .map(str::trim)
            .max_by_key(|it| it.len())
            .filter(|it| it.len() >= SHORTEST_PHRASE)
    };
    let quotes =
        pieces.flat_map(|piece| phrase(piece).into_iter().chain([piece])).map(|it| head(it, QUOTED_BYTES));
    quotes.filter(|piece| piece.contains(char::is_alphanumeric)).min_by_key(|piece| {
        let count = others.iter().filter(|other| other.contains(piece)).count();
        let lower = piece.to_lowercase();
        (
            count * 4 > others.len(),
            varies(piece),
            count,
            !TELLING_WORDS.iter().any(|word| lower.contains(word)),
        )
    })
}

/// A test of the argument that holds the command line.
fn by_command(call: &Call) -> Option<String> {
    let arguments = call.arguments.node();
    let start = |line: Node<'_>| Some(cel_string(head(line.as_str()?.trim().lines().next()?, QUOTED_BYTES)));
    if let Some(argv) = arguments.get("argv") {
        let longest = argv.items().max_by_key(|word| word.raw().len())?;
        return Some(format!("arguments.argv.exists(word, word.contains({}))", start(longest)?));
    }
    ["command", "cmd"]
        .into_iter()
        .find_map(|key| Some(format!("arguments.{key}.contains({})", start(arguments.get(key)?)?)))
}

/// CEL reads JSON's escapes, but single quotes are easier on the eye inside TOML and around JSON data.
fn cel_string(text: &str) -> String {
    match text.contains(['\'', '\\']) || text.contains(char::is_control) {
        true => quote(text),
        false => format!("'{text}'"),
    }
}
