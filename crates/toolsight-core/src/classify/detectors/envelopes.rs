//! Errors in the outer object of a JSON result.
//!
//! Only the envelope speaks for the call. The same keys in a record, a row or a file are data.

use keys::{ERROR, MESSAGE, SUCCESS_FLAGS};

use super::prelude::*;

pub const ERROR_FLAG: Rule = Rule {
    name: "error-flag",
    explanation: "The envelope says that the call failed: `ok` or `success` is false, `isError` is true, or \
        `status` is an error word. So does a write that gives a reason beside `moved: false` or \
        `refused: true`. A record's own status is data, and so is a checker's verdict.",
    examples: r#"
        + not_found post_message => {"ok":false,"error":"channel_not_found"}
        + error save => {"result":"{'status': 'error', 'message': 'disk is on fire'}"}
        + rate_limited GET /geocode => [200] {"results":[],"status":"OVER_QUERY_LIMIT"}
        + unauthorized list_pots => {"status":"login_required","login_url":"https://example.com/login"}
        + error move_pot => {"moved":false,"reason":"No shelf is wide enough."}
        + invalid_input place_order => {"refused":true,"reason":"The amount exceeds the limit"}
        - ok block_user => {"blocked":true,"reason":"Too many failed logins"}
        - ok get_build {"id":7} => {"id":7,"status":"failed","error":"tests timed out"}
        - ok get_job_status {"job":"a"} => {"status":"failed","message":"out of memory"}
        - ok update_job {"status":"failed"} => {"status":"failed"}
        - ok is_valid => {"ok":false}
    "#,
    detector: OnSuccess(error_flag),
};

fn error_flag(facts: &Facts<'_>) -> Option<Signal> {
    let mut members = facts.object.members.iter();
    facts.failure_by(members.find(|it| is_failure_flag(facts, it) || is_failure_status(facts, it))?)
}

fn is_failure_flag(facts: &Facts<'_>, Member { key, value, .. }: &Member<'_>) -> bool {
    let object = &facts.object;
    // An upsert has not `created` what it has updated, and a write that is repeated finds its work done.
    let is_bad = |why: Node<'_>| facts.log_odds(&why.to_text()).failure >= LIKELY && !says(why, "already");
    let is_explained = || facts.role == Write && object.set(MESSAGE).is_some_and(is_bad);
    let is_described =
        || object.has(MESSAGE) || (object.members.len() == 1 && object.failure_code("error").is_some());
    match value.raw().trim_matches(['"', '\'']) {
        "true" | "True" if key.is("refused rejected denied blocked") => is_explained() && !decides(facts),
        "true" | "True" => key.is(keys::FAILURE_FLAGS),
        "false" | "False" if facts.is_own_deed(*key) && !key.is("sent saved") => is_explained(),
        "false" | "False" if key.is("status response sent saved") => {
            object.has(MESSAGE) && object.flag(SUCCESS_FLAGS).is_none()
        }
        "false" | "False" => key.is(SUCCESS_FLAGS),
        "0" => key.is("ok success") && object.has(MESSAGE) && (object.has("errmsg") || facts.is_bare()),
        code => key.is("error") && code.parse::<i32>().is_ok() && is_described() && facts.is_bare(),
    }
}

/// Whether turning something down is the tool's job.
fn decides(facts: &Facts<'_>) -> bool {
    facts.is_named("reject decline deny review block blocked")
}

fn is_failure_status(facts: &Facts<'_>, &Member { key, value, .. }: &Member<'_>) -> bool {
    let object = &facts.object;
    let is_declined = || says(value, "^ rejected|declined|refused|blocked $") && object.has("reason message");
    let is_absent = || key.is("status") && says(value, "^ _ not found $");
    let is_bad = || {
        says(value, phrases::FAILED_STATUS)
            || is_absent()
            || (facts.role == Write && is_declined() && !decides(facts))
    };
    // A status that the call set comes back as it was sent, unless an error of the tool's own explains it.
    let is_stored = || object.set(ERROR).map_or(facts.arguments.echo(value), |it| is_sent(facts, it));
    if !key.is(keys::STATUS) || !is_bad() || is_stored() {
        return false;
    }
    // With an `error` as well there are two signs, and the other fields only say what was tried.
    let most_context = object
        .set(ERROR)
        .map_or(if object.has(MESSAGE) || object.has("data content") { 2 } else { 0 }, |_| 8);
    // A program that prints the status of its own run speaks like a write.
    let is_own_run =
        facts.role == Write || (facts.is(&[Shell, Unknown]) && !facts.only_reads && says(value, "^ error $"));
    match key.as_str() {
        // These may be "error" for many reasons, and need a second sign.
        "response" => object.has(MESSAGE) || object.has(ERROR),
        "type" | "kind" => object.has(ERROR) || (facts.is_bare() && object.has("message")),
        _ => is_own_run || facts.payload().count() <= most_context,
    }
}

pub const ERROR_FIELD: Rule = Rule {
    name: "error-field",
    explanation: "The envelope has an `error` or `errors` with something in it, as in JSON-RPC, GraphQL, \
        JSON:API and most hand-made tools. With data beside the errors, the result is `partial`.",
    examples: r#"
        + unauthorized get_rates => {"error":{"code":401,"message":"Who are you?"}}
        + ok save => {"status":"ok","errors":["row 3 has no date"]}
        + rate_limited POST /graphql => [200] {"data":{"shop":null},"errors":[{"message":"Throttled"}]}
        + partial POST /graphql => [200] {"data":{"a":{"n":1},"b":null},"errors":[{"message":"No b"}]}
        - ok get_rates => {"error":null,"errors":[],"eur":1.1}
        - ok validate_config => {"valid":false,"errors":["port must be a number"]}
        - ok fit_curve => {"slope":2.5,"error":0.03}
        - ok get_import {"id":4} => {"rows":90,"errors":["row 3 has no date"]}
        - ok GET /locales/de.json => [200] {"error":"Fehler"}
    "#,
    detector: OnSuccess(error_field),
};

fn error_field(facts: &Facts<'_>) -> Option<Signal> {
    let object = &facts.object;
    let error = object.all(ERROR).find(|it| is_error(it.value) && !is_sent(facts, it.value))?;
    let failure = facts.failure_by(error).filter(|_| !is_data(facts, error.value))?;
    let has_data =
        facts.payload().any(|it| is_container(it.value) && !it.key.as_str().starts_with("available"));
    let claims_success = object.flag(SUCCESS_FLAGS) == Some(true) || object.says("status", "^ ok|success $");
    let is_beside_data = has_data && (error.value.kind() == Json::Array || object.has("data"));
    Some(if is_beside_data && object.flag(SUCCESS_FLAGS) != Some(false) {
        Signal::new(Kind::ItemsFailed, &error.quote())
            .with_message("The result holds errors beside its data, so a part failed or is missing.")
            .with_next("use the data, read the errors, and tell the user what is missing.")
    } else if claims_success || (!facts.listing().is_empty() && facts.payload().count() > 3) {
        Signal::weak(Kind::Failure, &error.quote(), "The result has an error field that is filled in.")
    } else {
        failure
    })
}

/// Whether the call itself gave an error, for the tool to store.
fn is_sent(facts: &Facts<'_>, error: Node<'_>) -> bool {
    facts.arguments.get(ERROR) == Some(&error.to_text())
}

/// Whether an error is a column, a setting such as `"error": "ignore"`, or a catalogue from names to texts.
fn is_data(facts: &Facts<'_>, error: Node<'_>) -> bool {
    let is_described = facts.only_reads && !facts.is_bare() && !facts.listing().is_empty();
    match error.kind() {
        Json::Array => facts.role == Query && facts.arguments.mentions("error"),
        Json::Object => is_described && describe(&Object::of(error), 1).is_empty(),
        _ => is_described && says(error, "^ _ $") && cause_in(error.raw()) == Error,
    }
}
