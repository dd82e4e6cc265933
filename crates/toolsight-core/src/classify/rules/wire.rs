//! What the protocol itself says.

use super::{Finding, Rule, error_body, nothing, pages, relayed};
use crate::Status::*;
use crate::classify::arguments::url_path;
use crate::classify::cause::{Cause, LONGEST_ERROR, status_of_http};
use crate::classify::example::{flagged, http, rpc_error, tool};
use crate::classify::failure::Origin;
use crate::classify::object::Object;
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::head;
use crate::json::{Dialect, Node};
use crate::{Basis, Effect, Response, Verdict, quoted};

pub(super) const FLAGGED: Rule = Rule {
    name: "flagged",
    explanation: "An MCP result with `isError` is sorted into a status by its codes and words. Of a stack trace, \
        only the telling line is read and shown. A bug, or a missing thing that the call did not name, is an `error`. \
        A shell tool that flags `grep` for finding nothing gets `not_found`, \
        since a flag is never cleared. With this rule off, the status is `error`.",
    matches: &[
        flagged(r#"get_invoice {"id":"timeout-7"}"#, "Invoice timeout-7 does not exist", NotFound),
        flagged("send_mail", "Upstream answered with status 429. Retry in 20 seconds.", RateLimited),
        flagged(r#"bash {"command":"grep kiln a.txt"}"#, "Command failed with exit code 1", NotFound),
        flagged("build", "The linker gave up", Error),
        flagged(r#"get_invoice {"id":7}"#, "ENOENT: no such file or directory, open '/etc/shop.json'", Error),
        flagged(
            r#"browser_click {"ref":"e7"}"#,
            "Ref e7 not found in the current page snapshot",
            InvalidInput,
        ),
    ],
    spares: &[tool("send_mail", "Queued as message 429", Ok)],
    check: |subject| {
        let is_mcp = matches!(subject.evidence.response, Response::Mcp(_));
        is_mcp.then(|| relayed::flagged_answer(subject).unwrap_or_else(|| sorted(subject, None)).into())
    },
};

pub(super) const RPC_ERROR: Rule = Rule {
    name: "rpc-error",
    explanation: "A JSON-RPC error is sorted by its code. SDKs send every exception as an internal error, so \
        those are sorted by their words.",
    matches: &[
        rpc_error("add_row", r#"{"code":-32602,"message":"Nope"}"#, InvalidInput),
        rpc_error("add_row", r#"{"code":-32603,"message":"connect ECONNREFUSED ::1:5432"}"#, Unavailable),
    ],
    spares: &[tool("get_error_codes", r#"[{"code":-32602,"message":"Invalid params"}]"#, Ok)],
    check: |subject| {
        let Response::RpcError(error) = subject.evidence.response else { return None };
        let code = Node::parse_as(error, Dialect::NonFinite)
            .ok()
            .and_then(|error| Object::of(error).integer("code"));
        let mut verdict = sorted(subject, None);
        if code.is_some_and(is_refused_request) && matches!(verdict.status, Error | NotFound | InvalidInput) {
            verdict =
                Verdict { status: InvalidInput, basis: Basis::Protocol, ..verdict }.with_effect(Effect::None);
        }
        verdict.code = code.map(|code| code.to_string());
        Some(verdict.into())
    },
};

pub(super) const HTTP_STATUS: Rule = Rule {
    name: "http-status",
    explanation: "An HTTP status from 400 up is sorted by its code. A spent quota sent as 400, 403 or 503 is \
        `rate_limited`. The wait comes from `Retry-After` or a reset header. A write that got a 5xx may have happened.",
    matches: &[
        http("GET /users/7", 404, "", NotFound),
        http("GET /users", 403, "{}", RateLimited).beside("X-RateLimit-Remaining: 0"),
        http("POST /orders", 503, "Back soon", Unavailable).beside("Retry-After: 30"),
    ],
    spares: &[http("GET /users/7", 200, r#"{"id":7}"#, Ok).beside("X-RateLimit-Remaining: 0")],
    check: |subject| {
        let http = subject.http()?;
        let mut verdict = sorted(subject, Some(http.status));
        let is_spent = ["x-ratelimit-remaining", "ratelimit-remaining"]
            .iter()
            .any(|name| http.header(name) == Some("0"));
        if http.status == 403 && (is_spent || http.header("retry-after").is_some()) {
            verdict.status = RateLimited;
        }
        verdict.basis =
            if verdict.status == status_of_http(http.status) { Basis::Protocol } else { Basis::Inferred };
        Some(verdict.into())
    },
};

pub(super) const HTTP_OUTCOME: Rule = Rule {
    name: "http-outcome",
    explanation: "Statuses below 400 that are not a finished answer: 202 (accepted, or for a read not ready), 304 (unchanged) \
        and redirects. A redirect to a sign-in address is `unauthorized`. After a write, 302 and 303 are a success \
        whose warning names the address, unless that is the request's own with `https` or a closing slash.",
    matches: &[
        http("POST /exports", 202, r#"{"id":"e1"}"#, Ok),
        http("GET /account", 302, "", Unauthorized).beside("Location: /login?next=/account"),
        http("POST /orders", 302, "", Error).beside("Location: /orders/"),
        http("POST /orders", 302, "", Ok).beside("Location: /orders/7"),
        http("GET /old", 301, "", Error).beside("Location: /new"),
    ],
    spares: &[http("POST /exports", 201, r#"{"id":"e1"}"#, Ok).beside("Location: /exports/e1")],
    check: unfinished_http,
};

pub(super) const ERROR_HEADER: Rule = Rule {
    name: "error-header",
    explanation: "A 200 carries its failure in a header: gRPC's status, a Lambda function's error, or Atlassian's note \
        that the credentials were refused and the request ran as nobody.",
    matches: &[
        http("GET /issues", 200, "[]", Unauthorized).beside("X-Seraph-LoginReason: AUTHENTICATED_FAILED"),
        http("POST /Kiln/Fire", 200, "", Unavailable).beside("grpc-status: 14"),
    ],
    spares: &[http("GET /issues", 200, "[1]", Ok).beside("X-Seraph-LoginReason: OK")],
    check: error_header,
};

fn error_header(subject: &Subject<'_>) -> Option<Finding> {
    let http = subject.http()?;
    let status = match (http.header("grpc-status"), http.header("x-seraph-loginreason")) {
        (Some("3" | "6" | "9" | "11"), _) => InvalidInput,
        (Some("4"), _) => Timeout,
        (Some("5"), _) => NotFound,
        (Some("7" | "16"), _) => Unauthorized,
        (Some("8"), _) => RateLimited,
        (Some("14"), _) => Unavailable,
        (Some(code), _) if code != "0" => Error,
        (_, Some(reason)) if reason.ends_with("FAILED") || reason.ends_with("DENIED") => Unauthorized,
        _ => http.header("x-amz-function-error").map(|_| Error)?,
    };
    Some(Verdict::new(status, Basis::Protocol, "").into())
}

/// JSON-RPC's codes for a request that was never run.
pub(super) fn is_refused_request(code: i64) -> bool {
    matches!(code, -32700 | -32602..=-32600)
}

fn sorted(subject: &Subject<'_>, http_status: Option<u16>) -> Verdict {
    let mut verdict = match Trace::find(subject.text).filter(|_| subject.json.is_err()) {
        Some(trace) => trace_failure(subject, trace, http_status),
        None if !subject.object.members.is_empty() => error_body::failure(subject, http_status),
        None if subject.text.starts_with('<') => pages::markup_failure(subject, http_status),
        None => subject.failure_with_code(subject.text, http_status),
    };
    if verdict.status == Error {
        verdict.basis = Basis::Protocol;
    }
    verdict
}

pub(super) fn trace_failure(subject: &Subject<'_>, trace: Trace<'_>, http_status: Option<u16>) -> Verdict {
    let telling = head(trace.telling, LONGEST_ERROR);
    let cause = Cause::of(&subject.arguments.mask(telling), http_status);
    let verdict = subject.failure_of(telling, cause, Origin::Crash);
    Verdict { excerpt: verdict.evidence.clone(), ..verdict }
}

fn unfinished_http(subject: &Subject<'_>) -> Option<Finding> {
    let http = subject.http()?;
    let said = |status, message: &str| Verdict::new(status, Basis::Protocol, "").with_message(message);
    let verdict = match (http.status, http.header("location")) {
        (202, _) if subject.only_reads && nothing::is_nothing(subject) => {
            said(Unavailable, "The answer is still being prepared.")
        }
        (202, _) if !subject.object.has("error errors") => {
            said(Ok, "The request was accepted, but is not finished yet.")
        }
        (304, _) => said(Ok, "Nothing has changed since the version that you have."),
        (300..=399, Some(location)) if pages::is_sign_in_address(location) => Verdict {
            basis: Basis::Inferred,
            ..said(Unauthorized, "The service redirected to a sign-in page.")
        },
        (302, Some(location)) if !subject.only_reads && is_respelt(&http.url, location) => {
            let message =
                format!("The service redirected to {}, and probably did nothing.", quoted(location));
            let next = "check whether it took effect. If not, use that address if you trust it.";
            Verdict {
                basis: Basis::Inferred,
                ..said(Error, &message).with_next(next).with_effect(Effect::Unknown)
            }
        }
        // After a write, these point to its result.
        (302 | 303, location) if !subject.only_reads => {
            return Some(Finding::Doubt(format!("The outcome is shown at {}.", quoted(location?))));
        }
        (300..=399, Some(location)) => {
            said(Error, &format!("The answer is elsewhere, at {}.", quoted(location)))
                .with_next("request that address if you trust it.")
                .with_effect(Effect::None)
        }
        _ => return None,
    };
    Some(verdict.into())
}

/// Whether a redirect only asks for the same address with TLS or a closing slash, as a web server's front does.
fn is_respelt(url: &str, location: &str) -> bool {
    let with_tls =
        url.strip_prefix("http:").is_some_and(|rest| location.strip_prefix("https:") == Some(rest));
    let without_slash = location.strip_suffix('/').filter(|_| !url.ends_with('/'));
    with_tls
        || without_slash.is_some_and(|bare| bare == url || (bare.starts_with('/') && bare == url_path(url)))
}
