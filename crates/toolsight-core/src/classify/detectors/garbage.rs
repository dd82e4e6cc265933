//! Results that cannot be read.

use super::prelude::*;

const SAMPLE: usize = 1024;

fn unusable(quote: &str, message: &str) -> Signal {
    Signal::new(Kind::Unusable, quote).with_message(message)
}

fn declares_json(facts: &Facts<'_>) -> bool {
    let media_type = facts.http().and_then(|http| http.header("content-type")?.split(';').next());
    media_type.is_some_and(|it| it.ends_with("/json") || it.ends_with("+json"))
}

pub const BINARY: Rule = Rule {
    name: "binary",
    explanation: "The text is mostly control codes and undecodable bytes. A download with a binary media \
        type is `ok`, with only its start shown. A few undecodable characters get a warning.",
    examples: r#"
        + bad_output read_file {"path":"a.png"} => �PNG␍⏎␚⏎␀␀␀␍IHDR␀␀␁�
        + ok read_file {"path":"menu.txt"} => Today: caf� au lait and a bun
        - ok bash {"command":"find . -print0"} => ./a␀./b␀./c␀
    "#,
    detector: OnSuccess(binary),
};

fn binary(facts: &Facts<'_>) -> Option<Signal> {
    let sample = head(facts.prose()?, SAMPLE);
    let undecoded = sample.matches(char::REPLACEMENT_CHARACTER).count();
    // NUL alone parts file names, and ESC colours logs.
    let controls = sample.bytes().filter(|byte| matches!(byte, 1..=7 | 14..=26 | 28..=31)).count();
    let nuls = (undecoded + controls > 0).then(|| sample.matches('\0').count())?;
    let (odd, length) = (undecoded + controls + nuls, sample.chars().count());
    if odd * 5 < length || odd < 4 || (controls + nuls == 0 && undecoded * 2 < length) {
        let warning = "Some characters were lost in decoding, and are shown as \u{fffd}.";
        let is_unnoted = undecoded > 0 && facts.evidence.body.notes.is_empty();
        return is_unnoted.then(|| Signal::weak(Kind::Unusable, "\u{fffd}", warning));
    }
    let excerpt = head(sample, 64).replace(char::is_control, "\u{fffd}");
    let media_type = facts.http().and_then(|http| http.header("content-type")).unwrap_or("text/");
    let mut signal = match ["text/", "json", "xml"].iter().any(|textual| media_type.contains(textual)) {
        true => Signal::new(Kind::Unusable, &excerpt).with_next("use a tool that can read this format."),
        false => Signal::new(Kind::Answer, &excerpt),
    };
    signal.verdict.excerpt = Some(excerpt);
    Some(signal.with_message("The data is binary, not text."))
}

pub const WRONG_FORMAT: Rule = Rule {
    name: "wrong-format",
    explanation: "A web page came where JSON was asked for, as when a single-page app answers for every \
        path.",
    examples: r#"
        + bad_output GET /api/stock => [200] <!doctype html><title>Kiln</title><div id=app></div>
        - ok GET /about => [200] <!doctype html><title>Kiln</title><p>We fire pots.</p>
    "#,
    detector: OnSuccess(wrong_format),
};

fn wrong_format(facts: &Facts<'_>) -> Option<Signal> {
    let http = facts.http().filter(|_| markup::is_html(facts.text))?;
    let accept = http.request_headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("accept"));
    let wants_json = accept.is_some_and(|(_, types)| types.contains("json") && !types.contains("html"));
    let path = url_path(&http.url);
    let is_app_shell = || path.starts_with("/api/") && markup::visible_text(facts.text).len() < 100;
    (wants_json || declares_json(facts) || path.ends_with(".json") || is_app_shell())
        .then(|| unusable(facts.text, "A web page came back where data was expected."))
}

pub const BROKEN_JSON: Rule = Rule {
    name: "broken-json",
    explanation: "The result starts like a JSON record or a list of records, and either breaks off or is \
        invalid although declared as JSON.",
    examples: r#"
        + bad_output list_orders => {"orders":[{"id":1},{"i
        - ok list_orders => {"id":1}⏎{"id":2}
        - ok read_file {"path":"draft.json"} => {"orders":[
    "#,
    detector: OnSuccess(broken_json),
};

fn broken_json(facts: &Facts<'_>) -> Option<Signal> {
    let error = facts.json.err().filter(|_| !facts.is(&[Content, Shell]))?;
    facts.text.strip_prefix(['{', '[']).filter(|rest| rest.trim_start().starts_with(['"', '{']))?;
    let quote = tail(head(facts.text, error.offset + 20), 80);
    if error.offset == facts.text.len() {
        return Some(unusable(quote, "The result is JSON that breaks off before its end."));
    }
    let is_sequence = error.expected == "the end of the text";
    (!is_sequence && declares_json(facts))
        .then(|| unusable(quote, "The result is declared as JSON, but is not valid."))
}

pub const PLACEHOLDERS: Rule = Rule {
    name: "placeholders",
    explanation: "A read returns only what a program makes of missing data: `[object Object]`, `undefined` \
        in every field, a text block with no text, or an empty list whose total and position are both \
        negative. An image or a sound with no data counts too.",
    examples: r#"
        + bad_output list_orders => [object Object],[object Object]
        + bad_output get_weather => Heat: undefined°C⏎Wind: NaN km/h
        + bad_output list_orders => {"total":-1,"offset":-1,"orders":[]}
        + bad_output screenshot => [result] {"content":[{"type":"image","mimeType":"image/png","data":""}]}
        - ok get_pot {"id":4} => Name: jug⏎Glaze: undefined
        - ok list_orders => {"total":-1,"offset":0,"orders":[1]}
    "#,
    detector: OnSuccess(placeholders),
};

fn placeholders(facts: &Facts<'_>) -> Option<Signal> {
    let (text, object) = (facts.text, &facts.object);
    let is_negative = |names: &[&str]| object.integer(names).is_some_and(|number| number < 0);
    let values = || lines(text).filter_map(|line| Some(line.split_once(": ")?.1));
    let is_placeholder = match (facts.evidence.response, &object.members[..]) {
        (Response::Mcp(result), _) if text.is_empty() && result.len() < SAMPLE => {
            let block = Node::parse(result).ok().and_then(|it| only_item(it.get("content")?));
            block.and_then(|it| it.get("data")).is_some_and(is_vacant)
        }
        _ if facts.is(&[Content, Shell]) => false,
        _ if text.starts_with("[object Object]") || text == "[object Promise]" => true,
        _ if text.len() > SAMPLE || !facts.only_reads => false,
        _ if facts.json.is_err() => {
            values().all(|it| opens(it, "^ undefined, ^ na n")) && values().count() > 1
        }
        (_, [only]) => only.key.is("type") && only.value.spells("text"),
        _ => is_negative(&["total"]) && is_negative(keys::OFFSETS) && facts.listing().is_empty(),
    };
    is_placeholder.then(|| unusable(text, "The tool returned a placeholder in place of its data."))
}
