//! What the protocol itself says.

use super::prelude::*;

pub const FLAGGED: Rule = Rule {
    name: "flagged",
    explanation: "An MCP result with `isError` is sorted into a status by its codes and words. Of a stack \
        trace, only the telling line is read and shown. A bug, or a missing thing that the call did not \
        name, is an `error`. With this detector off, the status is `error`.",
    examples: r#"
        + not_found get_invoice {"id":"timeout-7"} => [isError] Invoice timeout-7 does not exist
        + rate_limited send_mail => [isError] Upstream answered with status 429. Retry in 20 seconds.
        + error build => [isError] The linker gave up
        + error get_invoice {"id":7} => [isError] ENOENT: no such file or directory, open '/etc/shop.json'
        + error get_invoice {"id":7} => [isError] The system cannot find the path specified. (os error 3)
        + invalid_input browser_click {"ref":"e7"} => [isError] Ref e7 not found in the current page snapshot
        - ok send_mail => Queued as message 429
    "#,
    detector: OnFailure(flagged),
};

fn flagged(facts: &Facts<'_>) -> Option<Signal> {
    let is_mcp = matches!(facts.evidence.response, Response::Mcp(_));
    is_mcp.then(|| Signal::failure(facts.reported_failure(None)))
}

pub const RPC_ERROR: Rule = Rule {
    name: "rpc-error",
    explanation: "A JSON-RPC error is sorted by its code. SDKs send every exception as an internal error, so \
        those are sorted by their words.",
    examples: r#"
        + invalid_input add_row => [JSON-RPC error] {"code":-32602,"message":"Nope"}
        + unavailable add_row => [JSON-RPC error] {"code":-32603,"message":"connect ECONNREFUSED ::1:5432"}
        - ok get_error_codes => [{"code":-32602,"message":"Invalid params"}]
    "#,
    detector: OnFailure(rpc_error),
};

fn rpc_error(facts: &Facts<'_>) -> Option<Signal> {
    let Response::RpcError(error) = facts.evidence.response else { return None };
    let code = Object::parse(error).ok().and_then(|(_, error)| error.integer("code"));
    let mut verdict = Verdict { code: code.map(|code| code.to_string()), ..facts.reported_failure(None) };
    if code.is_some_and(is_refused_request) && matches!(verdict.status, Error | NotFound | InvalidInput) {
        verdict =
            Verdict { status: InvalidInput, basis: Basis::Protocol, ..verdict }.with_effect(Effect::None);
    }
    Some(Signal::failure(verdict))
}

pub const HTTP_STATUS: Rule = Rule {
    name: "http-status",
    explanation: "An HTTP status from 400 up is sorted by its code. A spent quota sent as 400, 403 or 503 is \
        `rate_limited`. The wait comes from `Retry-After` or a reset header. A write that got a 5xx may have \
        happened.",
    examples: r#"
        + not_found GET /users/7 => [404]
        + rate_limited GET /users => [403] {} ¦ X-RateLimit-Remaining: 0
        + unavailable POST /orders => [503] Back soon ¦ Retry-After: 30
        - ok GET /users/7 => [200] {"id":7} ¦ X-RateLimit-Remaining: 0
    "#,
    detector: OnFailure(http_status),
};

fn http_status(facts: &Facts<'_>) -> Option<Signal> {
    let http = facts.http()?;
    let mut verdict = facts.reported_failure(Some(http.status));
    let is_spent =
        ["x-ratelimit-remaining", "ratelimit-remaining"].iter().any(|it| http.header(it) == Some("0"));
    if http.status == 403 && (is_spent || http.header("retry-after").is_some()) {
        verdict.status = RateLimited;
    }
    verdict.basis =
        if verdict.status == status_of_http(http.status) { Basis::Protocol } else { Basis::Inferred };
    Some(Signal::of(Kind::Failure, &format!("HTTP {}", http.status), verdict))
}

pub const HTTP_OUTCOME: Rule = Rule {
    name: "http-outcome",
    explanation: "Statuses below 400 that are not a finished answer: 202 (accepted, or for a read not \
        ready), 304 (unchanged) and redirects. A redirect to a sign-in address is `unauthorized`. After a \
        write, 302 and 303 are a success whose warning names the address.",
    examples: r#"
        + ok POST /exports => [202] {"id":"e1"}
        + unauthorized GET /account => [302] ¦ Location: /login?next=/account
        + ok POST /orders => [302] ¦ Location: /orders/7
        + error GET /old => [301] ¦ Location: /new
        - ok POST /exports => [201] {"id":"e1"} ¦ Location: /exports/e1
    "#,
    detector: OnSuccess(http_outcome),
};

fn http_outcome(facts: &Facts<'_>) -> Option<Signal> {
    let http = facts.http().filter(|http| http.status == 202 || http.status >= 300)?;
    let quote = &format!("HTTP {}", http.status);
    let said = |status, message: &str| Verdict::new(status, Basis::Protocol, "").with_message(message);
    let verdict = match (http.status, http.header("location")) {
        (202, _) if facts.only_reads && facts.is_nothing() => {
            said(Unavailable, "The answer is still being prepared.")
        }
        (202, _) if facts.object.has("error errors") => return None,
        (202, _) => said(Status::Ok, "The request was accepted, but is not finished yet."),
        (304, _) => said(Status::Ok, "Nothing has changed since the version that you have."),
        (_, None) => return None,
        (_, Some(to)) if markup::is_sign_in_address(to) => {
            inferred(Unauthorized).with_message("The service redirected to a sign-in page.")
        }
        // After a write, these point to its result.
        (302 | 303, Some(to)) if !facts.only_reads => {
            let warning = format!("The service redirected to {}. Look there for the outcome.", quoted(to));
            return Some(Signal::weak(Kind::Answer, quote, warning));
        }
        (_, Some(to)) => said(Error, &format!("The answer is elsewhere, at {}.", quoted(to)))
            .with_next("request that address if you trust it.")
            .with_effect(Effect::None),
    };
    Some(Signal::of(if verdict.status.is_ok() { Kind::Answer } else { Kind::Failure }, quote, verdict))
}

pub const ERROR_HEADER: Rule = Rule {
    name: "error-header",
    explanation: "A 200 carries its failure in a header: gRPC's status, a Lambda function's error, or \
        Atlassian's note that the credentials were refused and the request ran as nobody.",
    examples: r#"
        + unauthorized GET /issues => [200] [] ¦ X-Seraph-LoginReason: AUTHENTICATED_FAILED
        + unavailable POST /Kiln/Fire => [200] ¦ grpc-status: 14
        - ok GET /issues => [200] [1] ¦ X-Seraph-LoginReason: OK
    "#,
    detector: OnSuccess(error_header),
};

fn error_header(facts: &Facts<'_>) -> Option<Signal> {
    facts.http()?.headers.iter().find_map(|(name, value)| {
        let is_match = |row: &&&[&str]| name.eq_ignore_ascii_case(row[0]) && Words::of(value).has(row[1]);
        let row = causes::ERROR_HEADERS.iter().find(is_match).filter(|row| row[2] != "ok")?;
        let verdict = Verdict::new(row[2].parse().ok()?, Basis::Protocol, "");
        Some(Signal::of(Kind::Failure, &format!("{name}: {value}"), verdict))
    })
}
