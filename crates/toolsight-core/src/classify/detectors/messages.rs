//! Envelopes with no error flag or field, where a code or a message is the only sign.

use keys::{CODE, MESSAGE};
use phrases::NEGATIVE;

use super::prelude::*;

pub const ERROR_CODE: Rule = Rule {
    name: "error-code",
    explanation: "The envelope has a failure code and no data: an HTTP status from 400 up (RFC 9457 problems \
        too), or another number or symbol whose message agrees that it is a failure. A message in another \
        language agrees unless it speaks of success.",
    examples: r#"
        + unavailable get_plan => {"type":"about:blank","title":"Gone fishing","status":503}
        + unauthorized GET /user => [200] {"errcode":40001,"errmsg":"invalid credential"}
        + error POST /hook => [200] {"code":4031,"data":{},"msg":"Подпись не совпадает"}
        - ok get_probe {"id":4} => {"id":4,"status":404,"title":"Not Found"}
        - ok get_ledger_account => {"code":400,"name":"Sales","description":"Pots"}
        - ok GET /user => [200] {"code":0,"msg":"ok","data":{"name":"Ada"}}
        - ok POST /hook => [200] {"code":1000,"data":{},"msg":"操作成功"}
    "#,
    detector: OnSuccess(error_code),
};

fn error_code(facts: &Facts<'_>) -> Option<Signal> {
    let object = &facts.object;
    // A symbol such as `PGRST301` needs the trimmings of an error to tell it from a coupon's code.
    let symbol = || {
        object
            .all("code errorcode")
            .find(|it| it.value.kind() == Json::String && object.has("details hint requestid errorcode"))
    };
    let code = object.all(CODE).find(|it| it.value.to_integer::<i64>().is_some()).or_else(symbol)?;
    let number = code.value.to_integer::<i64>();
    if matches!(number, Some(0 | 200..=208 | 300..=308))
        || object.is_record()
        || facts.role == Role::Check
        || facts.arguments.holds(&code.value.to_text())
        || !facts.speaks_for_call()
    {
        return None;
    }
    let is_failure = if matches!(number, Some(400..600)) {
        let is_response = object.has("headers body statustext responsestatus") || facts.role == Role::Page;
        let is_explained = object.has(MESSAGE)
            || object.has("statuscode errortype")
            || (object.members.len() == 1 && code.key.is("status"));
        let is_refusal = || {
            object.get("message").is_some_and(|it| facts.says_failure(&it.to_text()))
                || (object.has("title") && object.has("detail"))
        };
        is_response
            || if facts.is_bare() {
                is_explained && !is_entry(object)
            } else {
                is_refusal() && !facts.is_about_something_else() && !facts.is_looked_up()
            }
    } else {
        // Some APIs say "done" with 1, 1000 or 20000, so the message must agree that it is a failure.
        let message = object.all(MESSAGE).find(|member| is_set(member.value))?;
        let text = message.value.to_text();
        let is_numbered_error = number.is_some() && object.has("errcode errorcode errno");
        let is_explained = !message.key.is("description note text title")
            && !object.has("name")
            && is_bad_news(facts, number, head(&text, 300));
        let says_so =
            || facts.says_failure(&text) && !Words::of(head(&text, 20)).has("^ deleted|created|saved");
        if facts.is_bare() {
            is_numbered_error || is_explained || says_so()
        } else {
            facts.role == Role::Write && says_so()
        }
    };
    is_failure.then(|| Signal::of(Kind::Failure, &code.quote(), facts.envelope_failure(None)))
}

/// Whether the message beside a code that is not zero agrees with it.
fn is_bad_news(facts: &Facts<'_>, code: Option<i64>, text: &str) -> bool {
    let has = |marks: &[&str]| marks.iter().any(|mark| text.to_lowercase().contains(mark));
    if text.chars().any(|it| it.is_alphabetic() && !it.is_ascii()) {
        let may_mean_done = code.is_none_or(|code| code == 1 || (code > 0 && code % 100 == 0));
        return has(phrases::FAILURE_MARKS) || !(may_mean_done || has(phrases::SUCCESS_MARKS));
    }
    let words = facts.arguments.mask(text.split(',').next().unwrap_or_default());
    (words.has(NEGATIVE) || (sort_error("", text).status != Error && !words.has("^ _? ~ed $")))
        && !words.has("^ no * found, success|successful|successfully")
}

/// Whether this is an entry in some catalogue, such as of accounts or rooms: a `code`, and words that name no trouble.
fn is_entry(object: &Object<'_>) -> bool {
    let is_calm = |text: &str| {
        let words = Words::of(head(text, 300));
        text.is_ascii()
            && !words.has(NEGATIVE)
            && !words.any_of("oops sorry problem exception gone")
            && sort_error("", text).status == Error
    };
    let is_field = |it: &Member<'_>| {
        it.key.is("code") || (it.key.is("name title description note") && is_calm(it.value.raw()))
    };
    object.has("name title") && object.members.iter().all(is_field)
}

pub const LONE_MESSAGE: Rule = Rule {
    name: "lone-message",
    explanation: "An object with nothing but a message, or a list with nothing but one error, is judged like \
        the same words in plain text. From a read, which should have returned data, a negative message about \
        the service is a failure too.",
    examples: r#"
        + not_found get_user {"id":9} => {"detail":"Not found."}
        + unavailable query {"sql":"select * from pots"} => [{"error":"connection refused"}]
        + unavailable list_files => ["Error: the share is not reachable: connection refused"]
        + error get_forecast => {"message":"Your plan does not include this endpoint."}
        - ok validate_glaze => {"valid":false,"reason":"Invalid colour"}
        - ok update_plan => {"message":"Rate limit raised to 50 calls per minute"}
        - ok get_alert {"id":9} => {"id":9,"message":"Error: disk full"}
    "#,
    detector: OnSuccess(lone_message),
};

fn lone_message(facts: &Facts<'_>) -> Option<Signal> {
    let (json, object) = (facts.json.ok().filter(|_| facts.text.len() < 1500)?, &facts.object);
    if json.kind() == Json::Array {
        return lone_item(facts, json);
    }
    // FastAPI lists what it refused.
    if matches!(object.members[..], [it] if it.key.is("detail") && it.value.items().any(|it| it.get("loc").is_some()))
    {
        let verdict = Verdict { status: InvalidInput, ..facts.envelope_failure(None) };
        return facts.speaks_for_call().then(|| Signal::failure(verdict.with_effect(Effect::None)));
    }
    let is_message = |it: &&Member<'_>| {
        it.value.kind() == Json::String
            && (it.key.is("result") || it.key.is(MESSAGE))
            && !it.key.is("title description text")
    };
    let first = object.members.iter().find(is_message).filter(|_| !object.is_record())?;
    // A zero status and an error's own number leave the message as the only word on what happened.
    let is_lone = facts.payload().all(|it| it.key.as_str().ends_with("code") && object.has("status"))
        || (facts.role == Role::Write && facts.is_labelled_error(&first.value.to_text()));
    let is_definition =
        object.get("code name").is_some_and(|it| facts.arguments.get("code") == Some(&it.to_text()));
    let is_answer = object.has(keys::VERDICT) || object.flag(keys::SUCCESS_FLAGS) == Some(true);
    if !is_lone
        || is_definition
        || is_answer
        || (object.has("timestamp time") && facts.only_reads)
        || !facts.speaks_for_call()
    {
        return None;
    }
    let cause = || Cause::of(&facts.arguments.mask(&describe(object, 2)), None).status;
    let names_quota = facts.only_reads && object.members.len() <= 2 && cause() == RateLimited;
    let names_error = |it: &Member<'_>| {
        says(it.value, "error|exception|denied $, not found $, ^ invalid|unauthorized|forbidden")
            && !says(it.value, "no")
    };
    // A checker's, a job's or a translator's words are its answer, whatever they say.
    let is_reporter = facts.role == Role::Check || facts.watches() || facts.composes();
    let wants_data =
        matches!(facts.role, Role::Lookup | Role::Search) && !is_reporter && !object.has("status name code");
    let says_so = |it: &Member<'_>| {
        let text = it.value.to_text();
        let is_negative = || {
            let words = facts.arguments.mask(head(&text, 120));
            words.has(NEGATIVE)
                && (cause() != Error || words.any_of(phrases::SERVICE_WORDS))
                && !words.has("^ no")
        };
        (!(is_reporter && it.key.is("result")) && facts.says_failure(&text))
            || (wants_data
                && it.key.is("message messages msg detail")
                && is_negative()
                && !facts.says_nothing_found(&text))
    };
    (names_quota
        || object.all("code errorcode type").any(names_error)
        || object.members.iter().filter(is_message).any(says_so))
    .then(|| Signal::of(Kind::Failure, &first.quote(), facts.envelope_failure(None)))
}

fn lone_item(facts: &Facts<'_>, list: Node<'_>) -> Option<Signal> {
    let only = only_item(list)
        .filter(|_| facts.role != Role::Check && !facts.is_content() && !facts.is_printed_rows())?;
    let labelled = || only.as_str().filter(|text| facts.is_labelled_error(text)).map(Into::into);
    let text = facts.sole_error(list).or_else(labelled)?;
    // A row has only the columns that the query names.
    let is_query = facts.role == Role::Query || facts.tool_words().any_of("query sql");
    let is_row = only.kind() == Json::String
        || facts.arguments.iter().any(|it| it.value.to_ascii_lowercase().contains("error"));
    (!(is_query && is_row)).then(|| Signal::failure(facts.failure(&text)))
}
