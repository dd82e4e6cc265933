//! Sorts a failure into a status, by its code and its words.

use super::wait;
use super::words::{Words, head};
use crate::Status;

/// How much of an error's text is read.
pub(super) const LONGEST_ERROR: usize = 1200;

/// The service was never reached, so nothing happened.
const UNREACHED: &str = "connection|connect refused, econnrefused|enotfound|ehostunreach|enetunreach|getaddrinfo|gaierror, \
    eai again, could|can not connect|resolve to|host|hostname, failed|unable to connect|establish, not connected, \
    name or service not known, name not resolved, name resolution, no such host, no route to host, \
    network|host is? unreachable, connect error, connection attempts failed";

/// Exceptions and complaints that show a bug in the code that ran, whatever words they quote.
const DEFECTS: &str = "key|index|name|attribute|reference|import|recursion|assertion|local error, module|class not found, no class def found, \
    no module named, can not find module|package|symbol|name, can not import name, has no attribute, \
    can not read property|properties, is not defined|subscriptable|callable|iterable, is not a function, \
    null|nil pointer|reference, no method error, no such method|element error|exception, key not found exception, \
    index out of range|bounds, undefined reference|method|symbol, panicked at, segmentation fault, command not found, \
    ^ error? :? spawn _? enoent, executable does not exist";

/// A part of the call that does not fit its target, which is there: a column, the text to replace, an element.
const MISFITS: &str = "no such column|function, unknown column, column|function|operator * does not exist, \
    column _? _? not found, string|text to replace, old string|text|str * not|no, search content|string|text|block not found, \
    find the? exact match|text, match for edit, not found in the? current? page? snapshot, stale element|ref|reference";

/// The first row with a phrase in the text decides. Rows that name a cause go before those that name a
/// symptom, and a refusal of the arguments goes early because it may quote any word.
const CAUSES: &[(Status, &str)] = &[
    (Status::Error, DEFECTS),
    (Status::InvalidInput, MISFITS),
    (Status::Unavailable, UNREACHED),
    (
        Status::BadOutput,
        "output validation error, invalid tools call result, expecting value : line, \
         validation error|errors for * output, structured content does not, \
         reply|response|result|output _? too large|big|long",
    ),
    (
        Status::InvalidInput,
        "validation error|errors|failed|exception, invalid argument|arguments|params|parameter|parameters, \
         syntax error, invalid syntax, required property|argument|parameter|field, field required, bad user input, \
         unexpected keyword, unknown|unrecognized|unrecognised|invalid|illegal option|flag|argument|arguments, \
         unknown tool, ^ usage :, parser|parse|binder error|exception : _? syntax|referenced",
    ),
    (
        Status::RateLimited,
        "rate limit|limits|limited|limiting, ratelimit|ratelimited|throttled|throttling|throttle, \
         too many requests|calls|attempts, quota * exceeded|exhausted|reached|used, exceeded|insufficient * quota, \
         resource exhausted, slow down, over query|daily limit, call|request frequency, reached|exceeded your * limit, daily|hourly|monthly limit * exceeded|reached, \
         calls|requests per second|minute|hour|day, request|usage|daily|api|throughput limit? exceeded|reached",
    ),
    (
        Status::Timeout,
        "timed out, timeout|timedout|etimedout, time out, deadline exceeded, took too long, \
         exceeded * execution time, time limit",
    ),
    (Status::NotFound, "not found|exist or * permission|access|authorized, is no * or * permission|access"),
    (
        Status::Unauthorized,
        "unauthorized|unauthorised|unauthenticated|forbidden|eacces|eperm|erofs|noauth|noperm|wrongpass|denied, \
         not authorized|authorised|authenticated|authed|permitted|writable|writeable, not logged|signed in, \
         authentication|authorization|auth|login|permission|permissions error|failed|failure|required|exception, \
         no|insufficient|missing|lacks|lack|have|requires _? permission|permissions|privilege|privileges|scope|scopes|access, \
         invalid|bad|expired|missing|incorrect|revoked|wrong|no _? _? credentials|credential|password|auth|apikey|authentication|grant, \
         invalid|bad|expired|missing|incorrect|revoked|wrong|no * api|access|auth|bearer key|token, \
         api|access key|token * invalid|missing|expired|required|revoked|not, authentication|authorization needed, invalid|expired|bad token $, bad key $, \
         token|session|credentials has|is|have|are? expired|revoked, please|must _? log|sign in, \
         please|must _? login|authenticate|reauthenticate, readonly, read only, account inactive|suspended|disabled, \
         command|access|path|operation|page|directory * not allowed, outside * allowed|workspace|root|sandbox, \
         set|configure|provide * token|credentials|apikey, set|configure|provide * api key, security violation, refused|refusing to, payment required, is blocked, captcha",
    ),
    (
        Status::Unavailable,
        "unavailable|unreachable|overloaded|maintenance|econnreset|epipe|ebusy|deadlock|offline, bad gateway, \
         connection _? reset|closed|aborted|lost|terminated|error|failed|failure|issue, connecting to, ^ no _? connection, broken pipe, \
         socket hang up, network error, fetch failed, is locked|busy|down, not running|ready|responding, \
         service|server|backend|daemon * not available, too many connections|clients, server disconnected|closed, \
         another * process|operation * running|progress, could not * lock, heavy|high load|demand, at capacity, try again later, temporarily|temporary",
    ),
    (
        Status::NotFound,
        "not found|exist|exists, notfound|enoent|nonexistent|e404, no such, could|can not be? find|found|locate|located, \
         unable|failed to find|locate, not resolve to, did not match any, no * found|matched, no results|matches, no longer exists, \
         no _ _? named|called|matching|matches, no _ _? with id|name|key|that|this, unknown revision|ref|table|database|user|id, \
         resource missing, no rule to make, not a git repository, ^ no _ @, has been deleted",
    ),
    (
        Status::BadOutput,
        "json decode error, unicode decode error, not valid json, unexpected end of json, codec can not decode, \
         invalid|malformed|unexpected _? response|result, parse|decode the? _? response",
    ),
    (
        Status::InvalidInput,
        "invalid|malformed|unsupported|unrecognized|illegal|einval|eisdir|enotdir|eexist|wrongtype|unprocessable, \
         bad request|input|value|argument, is|are required, missing, must|should be|have|not|contain|match|start|provide|specify, \
         not a|an? valid|supported|allowed, not a|an directory|file|number|integer, is a directory, file exists, already, duplicate, \
         constraint, violates, out of range|bounds, too long|large|big|short|small|many|old, expected * got|received|found, \
         expecting, can not be|specify|parse|convert|use|query, only * allowed|supported, undefined field|column|variable, \
         unknown field|column|type|operator|property, no field|column, division|divide by zero, value error, wrong type|number|kind, \
         parse|parsing|parser|conversion error|exception, not enough, insufficient, exceeds, mismatch, not match, \
         null or undefined, ambiguous, conflict|declined, please provide|specify, no _ _? provided|specified|given",
    ),
];

/// The places where a number is an HTTP status.
const STATUS_PLACES: &str = "http|https|status|statuscode|code|error|returned|responded|response :? code|status|with? :? #, \
    http 1.0|1.1|2 #, ^ #, api #, get|post|put|patch|delete @? # :, \
    # client|server error, # bad|unauthorized|forbidden|not|too|internal|service|gateway|conflict|unprocessable";

/// Why something failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// A failure status; [`Status::Error`] if the words name no cause.
    pub status: Status,
    pub retry_after_s: Option<f64>,
    /// Whether the service was never reached, so that a write cannot have happened.
    pub unreached: bool,
    /// The HTTP status that the text relays.
    pub http_status: Option<u16>,
}

/// Sorts an error by its type's name, which may be empty, and its message.
///
/// ```
/// use toolsight_core::{Status, classify::sort_error};
///
/// let cause = sort_error("RateLimitError", "Please try again in 1m30s.");
/// assert_eq!((cause.status, cause.retry_after_s), (Status::RateLimited, Some(90.0)));
/// assert_eq!(sort_error("FileNotFoundError", "'notes.txt'").status, Status::NotFound);
/// ```
pub fn sort_error(type_name: &str, message: &str) -> Cause {
    Cause::of(&Words::of(&format!("{}: {}", head(type_name, 200), head(message, LONGEST_ERROR))), None)
}

impl Cause {
    /// `http_status` is the one on the wire or in a field, which outranks any in the words.
    pub(super) fn of(words: &Words, http_status: Option<u16>) -> Self {
        let http_status = http_status.or_else(|| relayed_status(words));
        let by_words = CAUSES.iter().find(|(_, phrases)| words.has(phrases)).map(|&(status, _)| status);
        let status = match (http_status, by_words) {
            // Many APIs send a spent quota as a 400, a 403 or a 503, and a bad key as a 400.
            (Some(400 | 403 | 503), Some(Status::RateLimited)) => Status::RateLimited,
            (Some(400), Some(status @ (Status::Unauthorized | Status::NotFound))) => status,
            // A declined card, and a cursor that has gone stale.
            (Some(402 | 410), Some(Status::InvalidInput)) if !words.any_of("credits balance") => {
                Status::InvalidInput
            }
            (Some(500), Some(status)) if status.is_transient() => status,
            (Some(code), _) => status_of_http(code),
            (None, status) => status.unwrap_or(Status::Error),
        };
        let unreached = http_status.is_none() && status == Status::Unavailable && words.has(UNREACHED);
        Self {
            status,
            retry_after_s: wait::in_words(words).filter(|_| status.is_transient()),
            unreached,
            http_status,
        }
    }
}

pub(super) fn is_defect(words: &Words) -> bool {
    words.has(DEFECTS)
}

pub(super) fn is_misfit(words: &Words) -> bool {
    words.has(MISFITS)
}

fn relayed_status(words: &Words) -> Option<u16> {
    let is_assigned = |code: &u16| matches!(code, 400..=431 | 451 | 500..=511 | 520..=530);
    words.matches(STATUS_PLACES).map(|[code, ..]| code as u16).find(is_assigned)
}

pub(super) fn status_of_http(code: u16) -> Status {
    match code {
        401 | 402 | 403 | 407 | 451 | 511 => Status::Unauthorized,
        404 | 410 => Status::NotFound,
        408 | 504 | 522 | 524 => Status::Timeout,
        420 | 429 => Status::RateLimited,
        423 | 425 | 502 | 503 | 520..=530 => Status::Unavailable,
        400..=499 => Status::InvalidInput,
        _ => Status::Error,
    }
}
