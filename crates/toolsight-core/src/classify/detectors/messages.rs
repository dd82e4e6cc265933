//! Envelopes with no error flag or field, where a code or a message is the only sign.

use keys::{CODE, MESSAGE};

use super::prelude::*;

pub const ERROR_CODE: Rule = Rule {
    name: "error-code",
    explanation: "The envelope has a failure code and no data: an HTTP status from 400 up (RFC 9457 problems \
        too), or another number or symbol whose message the prose model takes for a failure.",
    examples: r#"
        + unavailable get_plan => {"type":"about:blank","title":"Gone fishing","status":503}
        + unauthorized GET /user => [200] {"errcode":40001,"errmsg":"invalid credential"}
        + error POST /hook => [200] {"code":4031,"data":{},"msg":"Подпись не совпадает"}
        - ok get_probe {"id":4} => {"id":4,"status":404,"title":"Not Found"}
        - ok GET /user => [200] {"code":0,"msg":"ok","data":{"name":"Ada"}}
        - ok POST /hook => [200] {"code":1000,"data":{},"msg":"操作成功"}
    "#,
    detector: OnSuccess(error_code),
};

fn error_code(facts: &Facts<'_>) -> Option<Signal> {
    let object = Some(&facts.object).filter(|it| !it.is_record())?;
    // A symbol such as `PGRST301` needs the trimmings of an error to tell it from a coupon's code.
    let symbol = || object.all("code errorcode").find(|_| object.has("details hint requestid errorcode"));
    let code = object.all(CODE).find(|it| it.value.to_integer::<i64>().is_some()).or_else(symbol)?;
    let message = object.set(MESSAGE).map(Node::to_text).unwrap_or_default();
    // The model is less sure of itself in other languages.
    let least = if message.is_ascii() { SURE_IF_SUPPORTED } else { LIKELY };
    // An entry in a catalogue, such as of accounts or rooms, has a code and a description too.
    let agrees =
        || !object.has("name description text") && facts.log_odds(first_line(&message)).failure >= least;
    let is_failure = match code.value.to_integer::<i64>() {
        Some(0 | 200..=208 | 300..=308) => false,
        _ if !is_set(code.value) || facts.arguments.echo(code.value) => false,
        Some(400..600) if object.has("headers body statustext responsestatus") || facts.role == Page => true,
        Some(400..600) if facts.is_bare() => !code.key.is("code") || object.has("message msg") || agrees(),
        Some(400..600) => facts.says_failure(&message) || (object.has("title") && object.has("detail")),
        Some(_) if facts.is_bare() && code.key.is("errcode errorcode errno") => true,
        // Some APIs say "done" with 1, 1000 or 20000, so the message must agree that it is a failure.
        _ if facts.is_bare() => !message.is_empty() && agrees(),
        _ => facts.role == Write && facts.says_failure(&message),
    };
    is_failure.then(|| facts.failure_by(code))?
}

pub const LONE_MESSAGE: Rule = Rule {
    name: "lone-message",
    explanation: "An object with nothing but a message is judged like \
        the same words in plain text. From a read, which should have returned data, it need name no cause.",
    examples: r#"
        + not_found get_user {"id":9} => {"detail":"Not found."}
        + error get_forecast => {"message":"Your plan does not include this endpoint."}
        - ok validate_glaze => {"valid":false,"reason":"Invalid colour"}
        - ok update_plan => {"message":"Rate limit raised to 50 calls per minute"}
        - ok get_alert {"id":9} => {"id":9,"message":"Error: disk full"}
    "#,
    detector: OnSuccess(lone_message),
};

fn lone_message(facts: &Facts<'_>) -> Option<Signal> {
    let object = Some(&facts.object).filter(|_| facts.text.len() < 1500)?;
    // FastAPI lists what it refused.
    if object.get("detail").is_some_and(|list| list.items().any(|it| it.get("loc").is_some())) {
        return facts.is_envelope().then(|| Signal::failure(facts.envelope_failure(Some(422))));
    }
    // A checker's, a job's or a translator's words are its answer, whatever they say.
    let is_reporter = facts.role == Check || facts.watches() || facts.composes();
    let is_message = |it: &&Member<'_>| {
        (it.key.is(MESSAGE) && !it.key.is("title description text")) || (it.key.is("result") && !is_reporter)
    };
    let message = object.of_kind(Json::String).find(is_message).filter(|_| !object.is_record())?;
    let text = message.value.to_text();
    // A zero status and an error's own number leave the message as the only word on what happened.
    let is_lone = facts.payload().all(|it| it.key.as_str().ends_with("code") && object.has("status"))
        || (facts.role == Write && facts.is_labelled_error(&text));
    let is_answer = object.flag(keys::SUCCESS_FLAGS) == Some(true)
        || facts.arguments.has("code")
        || (object.has("timestamp time") && facts.only_reads);
    let wants_data =
        facts.is(&[Lookup, Search]) && !is_reporter && !facts.is_inner && !object.has("status name code");
    let is_refusal = || facts.log_odds(first_line(&text)).failure >= SURE || cause_in(&text) == RateLimited;
    let says_so = || {
        facts.says_failure(&text)
            || object.all("code errorcode type").any(|it| says(it.value, phrases::FAILED_STATUS))
            || (wants_data && is_refusal() && !facts.says_nothing_found(&text))
    };
    (is_lone && !is_answer && says_so()).then(|| facts.failure_by(message))?
}
