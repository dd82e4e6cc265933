//! Errors in the outer object of a JSON result.
//!
//! Only the envelope speaks for the call. The same keys in a record, a row or a file are data.

use keys::{CODE, ERROR, MESSAGE, SUCCESS_FLAGS};

use super::prelude::*;

pub const ERROR_FLAG: Rule = Rule {
    name: "error-flag",
    explanation: "The envelope says that the call failed: `ok` or `success` is false, `isError` is true, or \
        `status` is an error word. A record's own status is data, and so is a checker's verdict.",
    examples: r#"
        + not_found post_message => {"ok":false,"error":"channel_not_found"}
        + error save => {"result":"{'status': 'error', 'message': 'disk is on fire'}"}
        + rate_limited GET /geocode => [200] {"results":[],"status":"OVER_QUERY_LIMIT"}
        + unauthorized list_pots => {"status":"login_required","login_url":"https://example.com/login"}
        - ok get_build {"id":7} => {"id":7,"status":"failed","error":"tests timed out"}
        - ok get_job_status {"job":"a"} => {"status":"failed","message":"out of memory"}
        - ok get_task {"task_id":"t1"} => {"task_id":"t1","status":"failed","error":"out of memory"}
        - ok update_job {"status":"failed"} => {"status":"failed"}
        - ok is_valid => {"ok":false}
        - ok read_file {"path":"reply.json"} => {"ok":false,"error":"invalid_auth"}
    "#,
    detector: OnSuccess(error_flag),
};

fn error_flag(facts: &Facts<'_>) -> Option<Signal> {
    let object = &facts.object;
    let member = match object.members.iter().find(|member| is_failure_flag(facts, member)) {
        Some(flag) => {
            let is_unexplained = || !object.has(ERROR) && !object.has(MESSAGE);
            let is_thing = object.is_record() || (facts.is_looked_up() && is_unexplained());
            let is_stored = is_thing && facts.role != Role::Write && !facts.is_bare();
            let is_verdict =
                facts.role == Role::Check && object.set("error").is_none_or(|it| it.kind() != Json::String);
            Some(flag).filter(|_| !is_stored && !is_verdict && !facts.has_own_life())?
        }
        None => object.all(keys::STATUS).find(|member| is_failure_status(facts, member))?,
    };
    facts.speaks_for_call().then(|| Signal::of(Kind::Failure, &member.quote(), facts.envelope_failure(None)))
}

fn is_failure_flag(facts: &Facts<'_>, Member { key, value, .. }: &Member<'_>) -> bool {
    let object = &facts.object;
    match value.raw().trim_matches(['"', '\'']) {
        "true" | "True" => key.is(keys::FAILURE_FLAGS),
        "false" | "False" if key.is("sent saved") => {
            facts.role == Role::Write && object.has("reason") && !object.is_record()
        }
        "false" | "False" if key.is("status response") => {
            object.has(MESSAGE) && object.flag(SUCCESS_FLAGS).is_none()
        }
        "false" | "False" => key.is(SUCCESS_FLAGS),
        "0" => key.is("ok success") && object.has(MESSAGE) && (object.has("errmsg") || facts.is_bare()),
        code => key.is("error") && code.parse::<i32>().is_ok() && object.has(MESSAGE) && facts.is_bare(),
    }
}

fn is_failure_status(facts: &Facts<'_>, member: &Member<'_>) -> bool {
    let (object, is_write) = (&facts.object, facts.role == Role::Write);
    if member.value.kind() != Json::String || member.value.raw().len() >= 60 {
        return false;
    }
    let words = Words::of(member.value.raw());
    let is_plain_error = words.has("^ error|err|exception $");
    // A `type` or a `response` may be "error" for many reasons, and needs a second sign.
    let is_telling = || match member.key.as_str() {
        "response" => object.has(MESSAGE) || object.has(ERROR),
        "type" | "kind" => object.has(ERROR) || facts.is_bare(),
        _ => true,
    };
    // A status that the call set comes back as it was sent, unless an error explains it.
    let is_echo = || facts.arguments.holds(&member.value.to_text()) && object.set(ERROR).is_none();
    let is_declined = || {
        is_write
            && words.has("^ rejected|declined $")
            && object.has("reason message")
            && !facts.tool_words().any_of("reject decline deny review")
    };
    if !(is_plain_error || words.has(phrases::FAILED_STATUS) || is_declined()) || !is_telling() || is_echo() {
        return false;
    }
    let fields = facts.payload().count();
    if !is_plain_error {
        // JSend puts the reasons for a "fail" in `data`.
        let is_refusal = || {
            fields == 1
                && (words.has("^ fail $")
                    || object.get("message").is_some_and(|it| facts.says_failure(&it.to_text())))
        };
        return !facts.is_about_something_else() && (is_write || fields == 0 || is_refusal());
    }
    // With an `error` as well there are two signs, and the other fields only say what was tried.
    let is_watched = facts.role == Role::Check && facts.watches();
    let most_context = object.set("error").map_or(if is_watched { 0 } else { 2 }, |_| 8);
    let is_explained = object.members.len() == 1
        || object.has(MESSAGE)
        || object.has(ERROR)
        || object.has("code data errortype errorcode content summary traceback");
    // A program that prints the status of its own run speaks like a write.
    let is_own_run = facts.role == Role::Shell && !facts.only_reads && is_explained;
    !object.is_record()
        && (is_write || is_own_run || (is_explained && fields <= most_context && !facts.has_own_life()))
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
        - ok query {"sql":"select error from jobs"} => [{"error":"permission denied"}]
        - ok fit_curve => {"slope":2.5,"error":0.03}
        - ok get_import {"id":4} => {"rows":90,"errors":["row 3 has no date"]}
        - ok GET /labels.json => [200] {"error":"Something went wrong","cancel":"Cancel"}
        - ok GET /locales/de.json => [200] {"error":"Fehler"}
    "#,
    detector: OnSuccess(error_field),
};

fn error_field(facts: &Facts<'_>) -> Option<Signal> {
    let object = &facts.object;
    // An error that the call itself gave, for the tool to store, comes back as it was sent.
    let is_echo = |it: &Member<'_>| {
        facts.arguments.iter().any(|sent| sent.key.is(ERROR) && sent.value == it.value.to_text())
    };
    // A key such as `fetch_error` counts where it is all that there is.
    let is_named =
        |it: &&Member<'_>| it.key.is(ERROR) || (it.key.is(keys::STEP_ERRORS) && facts.payload().count() == 1);
    let mut errors = object.members.iter().filter(is_named);
    let Some(error) = errors.find(|member| is_error(member.value) && !is_echo(member)) else {
        return error_further_down(facts);
    };
    if !facts.speaks_for_call() || is_data(facts, error) {
        return None;
    }
    let has_data =
        facts.payload().any(|it| is_container(it.value) && !it.key.as_str().starts_with("available"));
    // One plain word that names no cause is as likely a setting, such as `"error": "ignore"`.
    let is_word = |text: &str| text.chars().all(char::is_alphabetic) && Words::of(text).has("^ _ $");
    let is_setting = facts.only_reads
        && error.value.as_str().is_some_and(|it| is_word(&it) && sort_error("", &it).status == Error);
    let claims_success = object.flag(SUCCESS_FLAGS) == Some(true) || object.says("status", "^ ok|success $");
    let lists_nothing = facts.listing().is_empty() && !is_setting;
    let is_beside_data = error.value.kind() == Json::Array || object.has("data");
    Some(if has_data && is_beside_data && object.flag(SUCCESS_FLAGS) != Some(false) {
        Signal::new(Kind::ItemsFailed, &error.quote())
            .with_message("The result holds errors beside its data, so a part failed or is missing.")
            .with_next("use the data, read the errors, and tell the user what is missing.")
    } else if claims_success || (!lists_nothing && facts.payload().count() > if is_setting { 1 } else { 3 }) {
        Signal::weak(Kind::Failure, &error.quote(), "The result has an error field that is filled in.")
    } else {
        Signal::of(Kind::Failure, &error.quote(), facts.envelope_failure(None))
    })
}

/// Whether an error is a checker's answer, a row, a catalogue, or the history of something else.
fn is_data(facts: &Facts<'_>, error: &Member<'_>) -> bool {
    let (object, inner, fields) = (&facts.object, Object::of(error.value), facts.payload().count());
    let is_list = error.key.is("errors") && !object.has("data jsonrpc");
    let has_status = object.get("status state").is_some_and(|it| it.kind() == Json::String);
    // A map from names to texts is a catalogue of errors. One that reports an error has a message or a code.
    let is_map = error.value.kind() == Json::Object && !inner.has(MESSAGE) && !inner.has(CODE);
    let is_column = |sql| Words::of(sql).has("^ select * error|errors") && error.value.kind() == Json::Array;
    let by_role = match facts.role {
        Role::Check => is_list || fields > 0,
        Role::Lookup => {
            object.is_record()
                && (fields > 0 || facts.names_process())
                && !facts.arguments.mask(error.value.raw()).has("not found|exist")
        }
        Role::Search => object.is_record() && facts.http().is_none() && !inner.has(MESSAGE),
        Role::Query => !object.has("data") && facts.arguments.get("sql query").is_some_and(is_column),
        _ => false,
    };
    by_role
        || object.has(keys::VERDICT)
        || (object.is_record() && fields > 1)
        || (facts.only_reads && is_map && fields > 0 && !facts.listing().is_empty())
        || (has_status && facts.is_about_something_else())
        || facts.has_own_life()
}

/// Errors further down count if they stand in place of the data: alone, or beside an empty list.
fn error_further_down(facts: &Facts<'_>) -> Option<Signal> {
    // Only a short result can be all error.
    let may_be_error = facts.text.len() < 8000 && facts.text.starts_with('{') && facts.text.contains("rror");
    if !may_be_error || facts.is_content() {
        return None;
    }
    // GraphQL mutations report refusals as data.
    let mut mutations = facts.object.get("data").into_iter().flat_map(Node::entries);
    if let Some(errors) = mutations.find_map(|(_, it)| it.get("userErrors").filter(|&errors| is_set(errors)))
    {
        let verdict = Verdict { status: InvalidInput, ..facts.failure(errors.raw()) };
        return Some(Signal::failure(verdict.with_effect(Effect::None)));
    }
    let listing = Some(facts.listing())
        .filter(|it| !it.in_record && !matches!(facts.role, Role::Check | Role::Query))?;
    // What the tool has counted as a result is one.
    let is_counted =
        listing.around.count("total count returned totalcount rowcount").is_some_and(|it| it > 0);
    let in_list =
        listing.list.filter(|_| listing.is_results && !is_counted).and_then(|list| facts.sole_error(list));

    let beside = listing.around.all("error errors").find(|it| listing.is_empty() && is_error(it.value));
    Some(Signal::failure(facts.failure(in_list.as_deref().or(beside.map(|it| it.value.raw()))?)))
}
