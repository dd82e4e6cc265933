//! HTTP responses that a tool passes on inside its own success.

use std::borrow::Cow;

use super::prelude::*;

const STATUS_LINES: &str = "^ http 1.0|1.1|2|3 #, ^ http|response? status code? :? #, ^ response code :? #, ^ http error? :? #, ^ warning : * returned error #";
/// A code that stands alone or with its reason phrase, as opposed to one in a sentence.
const BARE_STATUS: &str = "# $, # :? ok|not|bad|unauthorized|payment|forbidden|method|request|conflict|gone|unprocessable|too|internal|service|gateway";
/// A body is copied out of its string, so larger ones are left as they are.
const LARGEST_BODY: usize = 8 << 20;

pub const RELAYED_STATUS: Rule = Rule {
    name: "relayed-status",
    explanation: "A status line near the top of what a fetcher, a browser or `curl -i` returns is the status \
        of the request, as is one in an HTTP client's `response` object or a scraper's `metadata`. After \
        redirects the last one counts. A browser tool that was given no URL only shows the page, and gets a \
        warning.",
    examples: r#"
        + rate_limited $ curl -i example.com => [exit 0] HTTP/2 429␍⏎retry-after: 5␍⏎␍⏎slow down
        + not_found send_request {"url":"/pots/4"} => {"request":{},"response":{"status":404}}
        + unavailable fetch {"url":"https://example.com"} => URL: https://example.com⏎Status: 503⏎⏎Back soon
        + ok browser_snapshot => - Page Title: Oops⏎- HTTP status: 404 Not Found
        + unauthorized scrape {"url":"https://example.com"} => {"data":{"markdown":"","metadata":{"statusCode":403}}}
        - ok read_file {"path":"reply.txt"} => HTTP/1.1 404 Not Found⏎
        - ok get_monitor {"id":3} => Monitor 3⏎Status: 503
    "#,
    detector: OnSuccess(relayed_status),
};

fn relayed_status(facts: &Facts<'_>) -> Option<Signal> {
    // A pull request or a recorded request that is looked up has a status of its own.
    let clients = if facts.role == Lookup { "browser http curl" } else { "browser http curl request" };
    let makes_request = || facts.relays_request() || facts.is_named(clients);
    if facts.http().is_some() || facts.is_content() || !(facts.text.starts_with("HTTP/") || makes_request()) {
        return None;
    }
    let Some(text) = facts.prose().map(|text| head(text, 3000)) else {
        facts.arguments.get("url uri endpoint path").filter(|_| !facts.object.is_record())?;
        let (code, block) = status_in_fields(&facts.object, 3)?;
        let verdict = facts.failure_with_code(block.get("body data error").map_or("", Node::raw), Some(code));
        return Some(Signal::of(Kind::Failure, &format!("status {code}"), verdict));
    };
    let (line, code) = status_line(text)?;
    let mut verdict = (400..600).contains(&code).then(|| facts.failure_with_code(line, Some(code)))?;
    if verdict.status.is_transient() {
        let header = |name: &str| headers(text).find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1);
        let wait = wait::in_headers(header, verdict.status == RateLimited, facts.evidence.now);
        verdict.retry_after_s = wait.or(verdict.retry_after_s);
    }
    Some(facts.page_failure(verdict))
}

/// A failure status in the object that describes the response.
fn status_in_fields<'a>(object: &Object<'a>, depth: usize) -> Option<(u16, Object<'a>)> {
    object.all("response metadata meta data result").filter(|_| depth > 0).find_map(|member| {
        let inner = Object::of(member.value);
        let code = inner
            .failure_code("status statuscode httpstatus pagestatuscode")
            .filter(|_| !member.key.is("data result"));
        code.map(|code| (code, inner.clone())).or_else(|| status_in_fields(&inner, depth - 1))
    })
}

/// The status line near the top of a text, with its code. After redirects, the last counts.
fn status_line(text: &str) -> Option<(&str, u16)> {
    let code = |line| Some((line, Words::of(line).numbers(STATUS_LINES)?[0] as u16));
    let last = lines(text).rfind(|line| text.starts_with("HTTP/") && line.starts_with("HTTP/"));
    let bare =
        lines(text).take(12).map(|line| head(line, 80)).filter(|line| Words::of(line).has(BARE_STATUS));
    last.into_iter().chain(bare).find_map(code)
}

fn headers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    lines(text).filter_map(|line| line.split_once(':')).map(|(name, value)| (name, value.trim()))
}

pub const RELAYED_BODY: Rule = Rule {
    name: "relayed-body",
    explanation: "A tool that makes requests returns a successful status with its headers and body. Those \
        are judged as if the request had been made directly.",
    examples: r#"
        + unauthorized request {"method":"GET","url":"/pots"} => {"status":200,"headers":{},"body":"{\"ok\":false,\"error\":\"invalid_auth\"}"}
        + partial $ curl -i example.com/pots => [exit 0] HTTP/2 200␍⏎x-total-count: 9␍⏎␍⏎[1,2]
        - ok request {"method":"GET","url":"/jobs/7"} => {"status":200,"headers":{},"body":{"id":7,"status":"failed"}}
    "#,
    detector: Nested(relayed_body),
};

fn relayed_body<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let (status, headers, text) = match facts.prose() {
        _ if !facts.relays_request() || facts.text.len() > LARGEST_BODY => return None,
        Some(text) => in_text(text)?,
        None => in_fields(&facts.object).or_else(|| in_fields(&Object::of(facts.object.get("response")?)))?,
    };
    let method = facts.arguments.method().unwrap_or(if facts.only_reads { "GET" } else { "POST" }).to_owned();
    let url = facts.address().unwrap_or_default().to_owned();
    let response = Some(HttpResponse { method, url, status, headers, ..HttpResponse::default() });
    // A body that is prose has been converted or left out by the tool, so only data is judged.
    let is_data = (200..300).contains(&status) && text.trim_start().starts_with(['{', '[', '<']);
    is_data.then_some(Inner { text, response, admits: |kind| kind != Kind::Silent })
}

/// A status, headers and a body.
type Parts<'a> = (u16, Vec<(String, String)>, Cow<'a, str>);

fn in_fields<'a>(object: &Object<'a>) -> Option<Parts<'a>> {
    let status = object.integer("status statuscode")?.try_into().ok()?;
    let headers = object.get("headers").into_iter().flat_map(Node::entries).take(100);
    let headers = headers.map(|(name, value)| (name.into(), value.to_text().into())).collect();
    Some((status, headers, object.set("body data json text content")?.to_text()))
}

fn in_text(text: &str) -> Option<Parts<'_>> {
    let gap = ["\r\n\r\n", "\n\n"].iter().filter_map(|gap| head(text, 8000).find(gap)).min()?;
    let headers = headers(&text[..gap]).map(|(name, value)| (name.into(), value.into())).collect();
    Some((status_line(&text[..gap])?.1, headers, text[gap..].into()))
}
