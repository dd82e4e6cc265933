//! Sentences that say that there is more.

use super::next_call::{CURSOR_ARGUMENTS, OFFSETS, Onward, PAGES, Part, argument_names};
use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::example::tool;
use crate::classify::object::Key;
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{ECHO, Words, head, lines, tail};

const WINDOW: usize = 500;
const LONGEST_NOTICE: usize = 300;

const CUT: &str = "^ truncated, ^ * content|output|result|results|response|list|text|file|data|rows|lines was|were|is|are|been|has? been? truncated, \
    # _? _? truncated|omitted|hidden, ^ _? _? truncated $, truncated at|to|after #, ^ and? # more _? _? $, # more _? not shown, ^ # more _? use|call|pass, \
    ^ * more results|items|rows|pages|lines|matches|entries|records are? available, ^ there are #? more, \
    ^ showing|displaying only? the? first #, ^ * result|results|output|rows is|are|was|were? limited|capped to|at #, # _? _? _? more available, \
    offset|page|cursor|token * to see|get|fetch|load more $, ^ has more : true, \
    ^ * full _? output|result|results|response|content|contents|text|data|list|log|logs|diff|body _? saved|stored|written to|in|at, \
    ^ next cursor|token :, ^ next page cursor|token :, \
    to get|see|fetch|read more content|results, for|get|fetch the? next page, ^ remaining item count : #, has more lines, ^ * limit reached * more";
/// Phrases whose numbers are how many are shown and how many exist.
const SHOWN_OF_TOTAL: &str = "showing|displaying|returned|returning|shown|first only? the? first|top? # _? out? of # , \
    reading|read # lines * total :? #, # of # _ shown|displayed|returned, \
    ^ retrieved|fetched|found|listed|listing|returned|showing # _? of # total|matching? ~s, ^ retrieved|fetched|found|listed|returned|showing # ~s # total $, \
    ^ ~s # of # :? $";
/// The same numbers, the other way round.
const TOTAL_THEN_SHOWN: &str = "^ found|total _? :? # * showing|displaying|returning the? first|top? # _? :? $, resulted in # * returning #, \
    ^ found|total _? :? # _? showing|displaying|returning the? first|top? #";
const PAGE_OF_PAGES: &str = "^ * page :? # of? #";
const RANGE_OF_TOTAL: &str = "^ * showing|displaying|results|lines|rows|items _? # to? # of|total about? #";

pub(super) const CUT_NOTICE: Rule = Rule {
    name: "cut-notice",
    explanation: "A short line at the top or bottom of a text says that it was cut or that there is more: \"Showing 10 of \
        57\", \"Page 1 of 3\", \"[output truncated]\". In stored content, the line must be set off by brackets or a tag. \
        Words that the call itself gave are no notice.",
    matches: &[
        tool("search_pots", "Found 57 pots:\n1. jug\n2. bowl", Partial),
        tool("list_pots", "Showing 2 of 57 pots\n- jug\n- bowl", Partial),
        tool(
            r#"read_file {"path":"a.txt"}"#,
            "Once upon\n[Output truncated. Call again with offset=200]",
            Partial,
        ),
    ],
    spares: &[
        tool("list_pots", "Showing 56-57 of 57 pots\n- jug\n- bowl", Ok),
        tool(r#"read_file {"path":"faq.md"}"#, "Output is truncated after 100 rows.\n", Ok),
    ],
    check: cut_notice,
};

fn cut_notice(subject: &Subject<'_>) -> Option<Finding> {
    let in_field = || subject.object.all("message note notice warning hint").find_map(|it| it.value.as_str());
    let field = in_field().filter(|_| !subject.object.is_record() && !subject.is_content());
    let text = subject.prose().or(field.as_deref())?;
    let is_content = subject.is_content();
    let is_verbatim = is_content || subject.role == Role::Page || subject.role == Role::Shell;
    if (is_content && subject.command().is_some()) || (subject.role == Role::Write && !text.contains('\n')) {
        return None;
    }
    let is_set_off = |line: &&str| {
        (line.starts_with(['[', '(', '<', '…']) && line.ends_with([']', ')', '>', '…']))
            || line.starts_with("...")
            || line.starts_with("--- ")
    };
    // A bracketed first line shows that the tool speaks, and the next may say where the rest is.
    let is_pointer = |line: &str| {
        lines(head(text, WINDOW)).next().is_some_and(|first| is_set_off(&first))
            && Words::of(line).has("^ full * saved|stored")
    };
    let outer = lines(head(text, WINDOW))
        .take(if is_verbatim { 2 } else { 5 })
        .chain(lines(tail(text, WINDOW)).rev().take(if is_verbatim { 2 } else { 3 }));
    let outer = outer.chain(lines(head(subject.preamble, WINDOW)));
    // A notice may also be glued to the end of the last line.
    let glued = tail(text, 120)
        .rfind(['[', '('])
        .map(|at| &tail(text, 120)[at..])
        .filter(|end| end.contains("runcated"));
    let notices = outer.chain(glued).filter(|line| {
        line.len() <= LONGEST_NOTICE
            && (!is_verbatim
                || is_set_off(line)
                || is_pointer(line)
                || (subject.role == Role::Content
                    && text.ends_with(line)
                    && named_argument(subject, line).is_some()))
    });
    let is_entry = |line: &&str| {
        line.starts_with("- ") || line.starts_with('|') || !(line.contains(' ') || is_set_off(line))
    };
    let notices: Vec<(&str, Words)> = notices
        .filter(|line| !is_entry(line) && may_be_notice(line))
        .map(|line| (line, own_words(subject, line)))
        .collect();
    // Several page numbers with different ends belong to the items, such as books, and not to the result.
    let mut ends =
        notices.iter().filter_map(|(_, words)| words.numbers(PAGE_OF_PAGES)).map(|[_, pages, _]| pages);
    let is_per_item = ends.next().is_some_and(|first| ends.any(|other| other != first));
    let by_count = notices.iter().filter(|_| !is_per_item).find_map(|(_, words)| counted(subject, words));
    let mut part = by_count.or_else(|| short_of_heading(subject, text)).or_else(|| {
        let is_cut = |words: &Words| {
            words.has(CUT)
                && !words
                    .has("not|no|0 _? truncated|more|omitted|hidden, truncated : false|no, : none|null $")
        };
        let is_asked = |line: &str| {
            subject
                .arguments
                .iter()
                .any(|it| it.value.len() > 5 && it.value.contains("runcate") && line.contains("runcate"))
        };
        notices
            .iter()
            .any(|(line, words)| is_cut(words) && !is_asked(line))
            .then(|| Part { unit: "items", ..Part::default() })
    })?;
    part.onward = notices.iter().find_map(|(line, _)| named_argument(subject, line)).unwrap_or_default();
    Some(part.verdict(subject).into())
}

/// A line's words without the phrases that the call itself gave, such as a text to convert or to search for.
fn own_words(subject: &Subject<'_>, line: &str) -> Words {
    let given = subject.arguments.iter().flat_map(|argument| lines(&argument.value));
    let phrases = given.filter(|phrase| phrase.contains(' ') && may_be_notice(phrase));
    let echo = ECHO.to_string();
    Words::of(&phrases.fold(line.to_owned(), |line, phrase| line.replace(phrase, &echo)))
}

/// Spares most lines the phrase search: every notice has one of these in it.
fn may_be_notice(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    [
        "trunc",
        "more",
        " of ",
        "total",
        "showing",
        "returning",
        "displaying",
        "omitted",
        "hidden",
        "limit",
        "capped",
        "full ",
        "next",
        "cursor",
        "offset",
        "remaining",
    ]
    .iter()
    .any(|word| line.contains(word))
}

fn counted(subject: &Subject<'_>, words: &Words) -> Option<Part<'static>> {
    let unit = if words.any_of("lines") {
        "lines"
    } else if words.any_of("characters chars") {
        "characters"
    } else {
        "items"
    };
    let part = |total: f64, returned: f64, skipped: u64| {
        (returned + (skipped as f64) < total).then(|| Part {
            unit,
            total: Some(total as u64),
            returned: Some(returned as u64),
            skipped: Some(skipped),
            ..Part::default()
        })
    };
    if let Some([first, last, total]) = words.numbers(RANGE_OF_TOTAL).filter(|[first, last, _]| first <= last)
    {
        return part(total, last - first + 1.0, (first as u64).saturating_sub(1));
    }
    if let Some([page, pages, _]) = words
        .numbers(PAGE_OF_PAGES)
        .filter(|_| subject.role != Role::Lookup || subject.arguments.get(PAGES).is_some())
    {
        return (page < pages).then(|| Part { unit, page: Some(page as u64), ..Part::default() });
    }
    let reversed = || words.numbers(TOTAL_THEN_SHOWN).map(|[total, shown, _]| [shown, total, 0.0]);
    let [shown, total, _] = words
        .numbers(SHOWN_OF_TOTAL)
        .or_else(reversed)
        .filter(|_| !words.has("0 remaining, last #, of # _ that? match|matching|matched"))?;
    part(total, shown, subject.arguments.count(OFFSETS).unwrap_or(0))
}

/// A search that announces more than its numbered list holds.
fn short_of_heading(subject: &Subject<'_>, text: &str) -> Option<Part<'static>> {
    let is_first_page =
        || [OFFSETS, PAGES, CURSOR_ARGUMENTS].iter().all(|it| subject.arguments.get(it).is_none());
    let opening = (subject.role == Role::Search && text.len() < 1 << 18).then(|| subject.opening())?;
    let [total, ..] = opening
        .numbers("^ found # _ _? :? $, ^ found # _ _? for|matching @")
        .filter(|_| is_first_page() && !opening.any_of("matches occurrences"))?;
    lines(text).nth(1).filter(|line| line.starts_with("1. "))?;
    let numbers = text.lines().filter_map(|line| head(line, 8).split_once(". ")?.0.parse::<u64>().ok());
    // Numbers that start again or jump belong to groups or to the items' own text.
    let returned = numbers.zip(1..).try_fold(0, |_, (number, place)| (number == place).then_some(place))?;
    let (total, skipped) = (total as u64, Some(0));
    (1..total).contains(&returned).then(|| Part {
        unit: "items",
        total: Some(total),
        returned: Some(returned),
        skipped,
        ..Part::default()
    })
}

/// The paging argument that a notice names, with the value after it.
fn named_argument<'a>(subject: &Subject<'_>, line: &'a str) -> Option<Onward<'a>> {
    let names = argument_names(subject);
    let is_paging = |word: &str| {
        let key = Key::of(word);
        key.is(CURSOR_ARGUMENTS) && !key.is("after continue")
            || key.is("offset startindex startline")
            || (key.is(PAGES) && line.contains('=') && names.iter().any(|it| it == word))
    };
    let mut words =
        line.split([' ', '=', ':', '"', '\'', '`', ',', ']', ')', '<']).filter(|word| !word.is_empty());
    let field = words.find(|word| is_paging(word))?;
    let value = words.find(|word| !matches!(*word, "of" | "to" | "is"))?.trim_end_matches('.');
    value
        .contains(|it: char| it.is_ascii_digit() || it.is_uppercase())
        .then(|| Onward::token(field.into(), value.into()))
}
