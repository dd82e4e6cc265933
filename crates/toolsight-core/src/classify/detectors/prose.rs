//! Errors in plain text. Only the opening of a short text speaks for the call.

use super::prelude::*;

pub const STACK_TRACE: Rule = Rule {
    name: "stack-trace",
    explanation: "The result is a stack trace and little else. The trace is stored, and the model gets its \
        telling line.",
    examples: r#"
        + timeout list_orders => Traceback (most recent call last):⏎  File "shop.py", line 9, in orders⏎    db.ask()⏎TimeoutError: no reply
        + error list_orders => TypeError: rows.map is not a function⏎    at orders (/srv/shop.js:9:14)
        - ok get_logs => Traceback (most recent call last):⏎  File "shop.py", line 9⏎KeyError: 'id'
    "#,
    detector: OnSuccess(stack_trace),
};

fn stack_trace(facts: &Facts<'_>) -> Option<Signal> {
    let trace = Trace::find(facts.prose().filter(|_| !facts.is_content())?)?;
    let trace = Some(trace).filter(|it| it.is_whole && facts.role != Check && !facts.reports_faults(true))?;
    Some(Signal::failure(facts.trace_failure(trace, None)))
}

pub const ERROR_TEXT: Rule = Rule {
    name: "error-text",
    explanation: "A short text opens with an error label: \"Error:\", \"Database error:\", \"Failed to …\". \
        From a tool that returns content, it must also speak of the tool's own work, or name an argument and \
        a cause. A long text gets a warning, and so does one that a tool may have composed, such as a \
        translation or a summary.",
    examples: r#"
        + not_found read_query {"query":"select * from pots"} => Database error: no such table: pots
        + invalid_input book_kiln => ❌ Failed to book: not enough free slots
        + unauthorized read_file {"path":"a.txt"} => Error: a.txt: permission denied
        + unavailable $ ./fire.sh => [exit 0] Error: connection refused⏎
        + error shell {"command":"ls -R"} => Policy violation: -R is off limits
        + error bake {"target":"pots"} => Bake failed with exit code 2:⏎no rule for pots
        + error deploy => Deployment 7⏎Status: FAILED
        + error fire_pots => Fire pots failed: the door is open
        + not_found tail_log => Error tailing the log: 404 Not Found
        - ok close_alert => Alert "Kiln connection failed" closed
        + unavailable get {"id":4} => Error: connection refused
        + unavailable list_pots => Pots on shelf 4:⏎Error fetching pots: connection refused
        + ok read_file {"path":"error.log"} => Error: cannot open error.log
        + unauthorized get_page_content {"page_id":"4"} => Error: 401 Unauthorized
        + unavailable translate => Could not translate: the service is overloaded
        + ok summarize => Unable to agree on a glaze, the potters went home.
        + ok get_commit_message {"sha":"a1"} => Error: cope with a cold kiln
        - ok read_file {"path":"app.log"} => Error: connection refused⏎
        - ok read_file {"path":"kiln"} => Error: kiln overheated⏎
        - ok shout {"text":"error: too hot"} => ERROR: TOO HOT
        - ok console_messages => Error: the icon did not load
        - ok get_crash => TypeError: pot is null⏎    at fire (/srv/kiln.js:9:14)
        - ok $ for f in *.log; do cat $f; done => [exit 0] Error: too hot⏎
        - ok $ find . -name '*.log' | xargs fold => [exit 0] Error: too hot⏎
        - ok $ python3 -c 'print(open("a.log").read())' => [exit 0] Error: too hot⏎
        - ok fit_curve => Standard error: 0.03
        - ok get_issue {"id":7} => Cannot save a draft⏎State: open⏎Author: ada
        - ok search_docs {"query":"retries"} => Error handling: how to retry a failed call
    "#,
    detector: OnSuccess(error_text),
};

/// Longer texts are documents and logs, whatever they open with.
const LONGEST_TEXT: usize = 3000;
const MOST_ERROR_LINES: usize = 40;

fn error_text(facts: &Facts<'_>) -> Option<Signal> {
    let text = facts.prose()?;
    if !facts.is_labelled_error(text) {
        let is_short_write = facts.role == Write && text.len() < 600 && !facts.arguments.has("status state");
        let states_failure =
            is_short_write && lines(text).take(3).any(|it| opens(it, "^ status : failed|error $"));
        return states_failure.then(|| Signal::failure(facts.failure(text)));
    }
    if facts.says_nothing_found(text) && !facts.opening().has("^ error ~ing") {
        return None;
    }
    let is_long = text.len() > LONGEST_TEXT || lines(text).count() > MOST_ERROR_LINES;
    // The page was fetched, so an error with no cause may be its text.
    let may_be_page = facts.role == Page && !facts.preamble.is_empty() && !text.starts_with("<error>");
    match (facts.speaker(true), facts.failure(text)) {
        (Speaker::Data, _) => None,
        _ if is_long => (!facts.only_reads).then(|| doubt(text)),
        (Speaker::Own, verdict) if !may_be_page || verdict.status != Error => Some(Signal::failure(verdict)),
        _ => Some(doubt(text)),
    }
}

fn doubt(text: &str) -> Signal {
    Signal::weak(Kind::Failure, text, "The result reads like an error message, but may be the answer itself.")
}

pub const REFUSAL_TEXT: Rule = Rule {
    name: "refusal-text",
    explanation: "A short text opens with a refusal that has no label, in any wording and in many languages. A \
        small model judges the first line, without its quotations and the arguments that it \
        echoes. Where the model is not sure, there is only a warning. A read may return data that is \
        worded like a refusal, so from a read the text must also name a cause or a parameter, and from a tool that \
        returns content an argument. From a command that exits with 0, or a tool that composes text, it is a warning.",
    examples: r#"
        + not_found get_document_text {"filename":"plan.docx"} => Document plan.docx does not exist
        + rate_limited send_sms => Rate limit exceeded. Try again in 2 minutes.
        + invalid_input add_row => Invalid row index. The table has 3 rows.
        + not_found get_pot {"id":4} => No pot with id 4
        + unauthorized list_pots => Please set the KILN_TOKEN environment variable.
        + ok fire => No kiln is lit. Light one first.
        + invalid_input glaze => glaze_id is required for stoneware
        + invalid_input list_pots => The shelf is too large to list. Please narrow the request.
        + bad_output list_pots => Unexpected response from the API
        + invalid_input book_kiln {"kiln":"4"} => Kiln 4 is already booked
        + error send_note => Note not sent: the inbox is full
        + error glaze_pot => Vous n'avez pas le droit de modifier ce pot.
        + not_found get_pot {"id":"p4"} => Der Topf p4 wurde nicht gefunden.
        + ok $ git tag => [exit 0] not-found⏎
        + ok get_build {"id":7} => Build failed with exit code 2
        + ok decrypt => Access denied
        + invalid_input get_pot => Provide either an id or a name.
        - ok shutdown => The kiln has been shut down. It must be lit again by hand.
        - ok get {"key":"motd"} => Service unavailable
        - ok inspect_kiln => 未发现任何问题。
        - ok book_kiln => You are no longer on the waiting list, and the slot is yours.
        - ok deny_request {"id":4} => Request denied.
        - ok get_policy => Gift cards cannot be refunded.
        - ok create_issue => Created issue 12: Page not found
        - ok cancel_order => The order will not ship.
        - empty search_pots => No pots found. Please try another word.
        - ok file_exists {"path":"a.txt"} => a.txt does not exist
    "#,
    detector: OnSuccess(refusal_text),
};

const LONGEST_REFUSAL: usize = 1200;

fn refusal_text(facts: &Facts<'_>) -> Option<Signal> {
    let text = facts.prose().filter(|text| text.len() <= LONGEST_REFUSAL && !text.starts_with('<'))?;
    let line = Some(first_line(text)).filter(|line| !is_item(line))?;
    let odds = Some(facts.log_odds(line)).filter(|odds| odds.failure >= LIKELY)?;
    let is_sure = facts.is_refusal(line, odds);
    let is_empty =
        || facts.says_nothing_found(text) && (facts.role == Search || (facts.only_reads && !is_sure));
    if facts.is_labelled_error(line) || is_empty() {
        return None;
    }
    match facts.speaker(false) {
        Speaker::Own if is_sure => {
            let verdict = facts.failure(line);
            let is_absent = verdict.status == Error && facts.is_absent(line, odds);
            Some(Signal::failure(if is_absent { Verdict { status: NotFound, ..verdict } } else { verdict }))
        }
        // The first of several lines is more often data.
        Speaker::Own if lines(text).nth(2).is_none() => Some(doubt(line)),
        Speaker::Own | Speaker::Unclear => (odds.failure >= SURE_IF_SUPPORTED).then(|| doubt(line)),
        Speaker::Data => None,
    }
}

pub const DONE_WITH_CAVEAT: Rule = Rule {
    name: "done-with-caveat",
    explanation: "A write opens with a problem that it can work around, and closes by saying that what it is \
        named for was done. That is a success with a warning, so that it is not made again. After any less \
        plain report of work, the failure stands and its effect is `unknown`.",
    examples: r#"
        + ok create_pot => Could not find glaze "teal". Created pot 12 without it.
        + ok send_invoice => Rate limited, waited 2s. Invoice sent.
        - not_found create_pot {"glaze":"teal"} => Could not find glaze "teal". No pot was created.
        - error send_invoice => Unable to send. Saved as a draft.
    "#,
    detector: OnSuccess(done_with_caveat),
};

fn done_with_caveat(facts: &Facts<'_>) -> Option<Signal> {
    let text = facts.prose().filter(|text| facts.role == Write && text.len() <= 600)?;
    let (problem, last) = (clauses(text).next()?, facts.arguments.mask(clauses(text).skip(1).last()?));
    let (words, name) = (facts.arguments.mask(problem), facts.tool_words());
    let names_verb = name.iter().any(|it| verbs::WRITING.holds(it) && words.any_of(it));
    let names_thing = name.iter().chain(["one"]).any(|it| last.any_of(it));
    let warning =
        "The result names a problem, but says that the work was done. Read it, and do not repeat the call.";
    let is_done = words.has(phrases::ASIDES) && !names_verb && last.has(phrases::WHOLE_WORK) && names_thing;
    is_done.then(|| Signal { is_strong: true, ..Signal::weak(Kind::Answer, text, warning) })
}
