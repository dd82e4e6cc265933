//! Sentences and markers that say that there is more.

use keys::{CURSOR_ARGUMENTS, OFFSETS, PAGES};

use super::prelude::*;

/// How much of each end of a text is searched for a notice.
const WINDOW: usize = 500;
const LONGEST_NOTICE: usize = 300;
/// A larger text has not been cut by another layer.
const LARGEST_CUT: usize = 256 << 10;
const PAGE_OF_PAGES: &str = "^ * page :? # of? #";

fn is_set_off(line: &str) -> bool {
    (line.starts_with(['[', '(', '<', '…']) && line.ends_with([']', ')', '>', '…']))
        || line.starts_with("...")
        || line.starts_with("--- ")
}

pub const CUT_NOTICE: Rule = Rule {
    name: "cut-notice",
    explanation: "A short line at the top or bottom of a text says that it was cut or that there is more: \
        \"Showing 10 of 57\", \"Page 1 of 3\", \"[output truncated]\". In stored content, the line must be \
        set off by brackets or a tag. Words that the call itself gave are no notice.",
    examples: r#"
        + partial list_pots => Showing 2 of 57 pots⏎- jug⏎- bowl
        + partial read_file {"path":"a.txt"} => Once upon⏎[Output truncated. Call again with offset=200]
        - ok list_pots => Showing 56-57 of 57 pots⏎- jug⏎- bowl
        - ok read_file {"path":"faq.md"} => Output is truncated after 100 rows.⏎
    "#,
    detector: OnSuccess(cut_notice),
};

fn cut_notice(facts: &Facts<'_>) -> Option<Signal> {
    let mut fields = facts.object.all("message note notice warning warnings hint").map(|it| it.value);
    let field = fields.find_map(|it| only_item(it).unwrap_or(it).as_str());
    let field = field.filter(|_| !facts.object.is_record() && !facts.is_content());
    let text = facts.prose().or(field.as_deref())?;
    if (facts.is_content() && facts.command().is_some()) || (facts.role == Write && !text.contains('\n')) {
        return None;
    }
    let notices = Vec::from_iter(outer_lines(facts, text).map(|line| (line, own_words(facts, line))));
    // Several page numbers with different ends belong to the items, such as books, and not to the result.
    let mut ends = notices.iter().filter_map(|(_, words)| Some(words.numbers(PAGE_OF_PAGES)?[1]));
    let is_per_item = ends.next().is_some_and(|first| ends.any(|other| other != first));
    let by_count = notices.iter().find_map(|(line, words)| Some((*line, counted(facts, words)?)));
    let denials = "not|no|0 _? truncated|more|omitted|hidden, truncated : false|no, : none|null $";
    let by_words =
        || notices.iter().find(|(_, words)| words.has(phrases::CUT_NOTICES) && !words.has(denials));
    let (line, part) =
        by_count.filter(|_| !is_per_item).or_else(|| Some((by_words()?.0, Part::default())))?;
    let onward = notices.iter().find_map(|(line, _)| named_argument(facts, line));
    Some(Part { onward, ..part }.signal(facts, line))
}

/// The lines at a text's ends that may be the tool's own.
fn outer_lines<'a>(facts: &'a Facts<'_>, text: &'a str) -> impl Iterator<Item = &'a str> {
    let is_verbatim = facts.is(&[Content, Page, Shell]);
    let (top, end) = (lines(head(text, WINDOW)), tail(text, 120));
    // A bracketed first line shows that the tool speaks, and the next may say where the rest is.
    let has_label = top.clone().next().is_some_and(is_set_off);
    let is_own = move |line: &str| {
        (has_label && Words::of(line).has("^ full * saved|stored"))
            || (facts.role == Content && text.ends_with(line) && named_argument(facts, line).is_some())
    };
    let is_sentence = |line: &str| line.contains(' ') && !is_item(line);
    // A notice may also be glued to the end of the last line, but an entry's round brackets are its own.
    let openers = if lines(text).next_back().is_some_and(is_item) { &['['][..] } else { &['[', '('] };
    let glued = end.rfind(openers).map(|at| &end[at..]).filter(|end| end.contains("runcated"));
    let (first, last) = if is_verbatim { (2, 2) } else { (5, 3) };
    let bottom = lines(tail(text, WINDOW)).rev().take(last);
    let outer = top.take(first).chain(bottom).chain(lines(facts.preamble)).chain(glued);
    outer.filter(move |line| {
        line.len() <= LONGEST_NOTICE
            && (is_set_off(line) || (is_sentence(line) && (!is_verbatim || is_own(line))))
    })
}

/// A line's words without the phrases that the call itself gave, such as a text to convert or to search for.
fn own_words(facts: &Facts<'_>, line: &str) -> Words {
    let given = facts.arguments.iter().flat_map(|argument| lines(&argument.value));
    let phrases = given.filter(|it| (it.contains(' ') || it.contains("runcate")) && line.contains(it));
    Words::of(&phrases.fold(line.to_owned(), |line, phrase| line.replace(phrase, &ECHO.to_string())))
}

/// The part that a line counts, if it ends before the total.
fn counted(facts: &Facts<'_>, words: &Words) -> Option<Part> {
    words.numbers("#")?;
    let has_pages = facts.role != Lookup || facts.arguments.has(PAGES);
    let range = words.numbers(phrases::RANGE_OF_TOTAL).filter(|[first, last, _]| first <= last);
    if let Some([page, pages, _]) = words.numbers(PAGE_OF_PAGES).filter(|_| has_pages && range.is_none()) {
        return (page < pages).then(|| Part { page: Some(page as u64), ..Part::default() });
    }
    let offset = facts.arguments.count(OFFSETS).unwrap_or(0) as f64;
    let [skipped, shown, total] = (range
        .map(|[first, last, total]| [first - 1.0, last - first + 1.0, total]))
    .or_else(|| words.numbers(phrases::SHOWN_OF_TOTAL).map(|[shown, total, _]| [offset, shown, total]))
    .or_else(|| words.numbers(phrases::TOTAL_THEN_SHOWN).map(|[total, shown, _]| [offset, shown, total]))
    .filter(|it| {
        it[0] + it[1] < it[2] && !words.has("0 remaining, last #, of # _ that? match|matching|matched")
    })?
    .map(|count| Some(count as u64));
    let units = [("lines", "lines"), ("characters", "characters chars")];
    let unit = units.iter().find(|it| words.any_of(it.1)).map_or("items", |it| it.0);
    Some(Part { unit, total, returned: shown, skipped, ..Part::default() })
}

/// The paging argument that a notice names, with the value after it.
fn named_argument(facts: &Facts<'_>, line: &str) -> Option<Onward> {
    let is_paging = |word: &&str| match Key::of(word) {
        key if key.is(PAGES) => line.contains('=') && facts.argument_names().iter().any(|it| it == word),
        key => {
            (key.is(CURSOR_ARGUMENTS) || key.is("offset startindex startline")) && !key.is("after continue")
        }
    };
    let mut words = line.split(|it| " =:\"'`,])<".contains(it)).filter(|word| !word.is_empty());
    let field = words.find(is_paging)?;
    let value = words.find(|word| !matches!(*word, "of" | "to" | "is"))?.trim_end_matches('.');
    value.contains(|it: char| it.is_ascii_digit() || it.is_uppercase()).then(|| (field.into(), value.into()))
}

pub const CUT_MARKER: Rule = Rule {
    name: "cut-marker",
    explanation: "Another layer has cut the result and left a marker: in brackets on a line of its own, as a tag near \
        the end, at the end of a field, or as the last item of a list.",
    examples: r#"
        + partial bash {"command":"cat kiln.log"} => lit⏎warm⏎[... 212 lines omitted ...]⏎cool⏎cold
        + partial list_files => a.txt⏎b.t<output clipped><note>Ask for less.</note>
        + partial list_pots => [{"id":1},{"_cut":"<<90 rows offloaded>>"}]
        - ok read_file {"path":"cut.py"} => def cut():⏎    return "[... 212 lines omitted ...]"
    "#,
    detector: OnSuccess(cut_marker),
};

fn cut_marker(facts: &Facts<'_>) -> Option<Signal> {
    let is_marker = |text: &&str| text.len() < 120 && own_words(facts, text).has(phrases::CUT_MARKERS);
    let text = Some(facts.text).filter(|text| text.len() <= LARGEST_CUT)?;
    let marker = if facts.json.is_ok() {
        let has_sign = ["]\"", ">\"", "..."].iter().any(|it| tail(text, 200).contains(it));
        let last = facts.page().filter(|_| has_sign)?.list.and_then(|list| list.items().last());
        let fields = facts.object.of_kind(Json::String).map(|it| tail(it.value.raw(), 80));
        let ends = fields.filter(|end| end.ends_with("]\"")).filter_map(|end| Some(&end[end.rfind('[')?..]));
        let last = last.filter(|it| it.entries().nth(1).is_none()).map(Node::raw);
        ends.chain(last).find(is_marker)?
    } else {
        // Reports such as "(3 tests skipped)" stand in round brackets.
        let is_bracketed = |line: &&str| is_set_off(line) && !line.starts_with('(');
        let tags = tail(text, WINDOW).split('<').skip(1).filter_map(|it| Some(it.split_once('>')?.0));
        let tags = tags.filter(|tag| tag.starts_with("response ") || tag.starts_with("output "));
        text.lines().map(str::trim_end).filter(is_bracketed).chain(tags).find(is_marker)?
    };
    let next = "ask for less at a time, or say that this is a part.";
    Some(Signal::incomplete(marker, "A part was cut out before the result came here.", next))
}
