//! Web pages and XML that stand where the data should be.

use super::{Finding, Rule};
use crate::Status::{self, *};
use crate::classify::arguments::url_path;
use crate::classify::browser::page_failure;
use crate::classify::example::{http, tool};
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head, lines, tail};
use crate::json::{Kind, Node};
use crate::{Effect, Verdict};

/// How much of a page is read. Error pages say what they are early.
const WINDOW: usize = 64 << 10;
/// A page with more visible text than this is an article, even one about an error.
const LONGEST_NOTICE: usize = 500;

/// Whole titles, so that "Fixing 404 Not Found" is none of them.
const TITLES: &[(&str, Status, &str)] = &[
    (
        "^ sign|log in|on $, ^ login|signin $, ^ sign|log in to, ^ please sign|log in, ^ login|authentication required $, \
         ^ session expired $, ^ single sign on $",
        Unauthorized,
        "a sign-in page",
    ),
    (
        "^ just a moment $, ^ attention required, ^ are you a? robot|human $, ^ verify|verifying * human $, ^ captcha $, \
         ^ checking your browser, ^ robot|security|bot check $, ^ pardon our interruption $, ^ request|access rejected|blocked $",
        Unauthorized,
        "a page that blocks automated visitors",
    ),
    (
        "^ error? #? :? access denied $, ^ error? #? :? forbidden|unauthorized $, ^ 401 authorization required $",
        Unauthorized,
        "an error page",
    ),
    (
        "^ oops|sorry|error? 404? :? page|file? not found #? $, ^ error? 404 error? $, ^ * page does not exist $, ^ * page * not be found $",
        NotFound,
        "a \"not found\" page",
    ),
    ("^ #? :? too many requests $", RateLimited, "an error page"),
    ("^ #? :? gateway time|timeout out? $", Timeout, "an error page"),
    (
        "^ #? :? service temporarily? unavailable $, ^ #? :? bad gateway $, ^ site? down|under|scheduled for? maintenance $",
        Unavailable,
        "an error page",
    ),
    (
        "^ #? :? internal server error $, ^ application|server error $, ^ something went wrong $",
        Error,
        "an error page",
    ),
];

pub(super) const ERROR_PAGE: Rule = Rule {
    name: "error-page",
    explanation: "A sign-in, challenge, \"not found\" or outage page came with a success. Its whole title must say so, \
        it must hold little text, and it must not be the page that was asked for.",
    matches: &[
        http(
            "GET /orders",
            200,
            "<html><title>Sign in | Kiln</title><form><input type=password></form></html>",
            Unauthorized,
        ),
        tool(r#"fetch {"url":"https://example.com/a"}"#, "# Page not found\n\nTry the home page.", NotFound),
    ],
    spares: &[
        http("GET /login", 200, "<html><title>Sign in</title><form></form></html>", Ok),
        http(
            "GET /blog/7",
            200,
            "<html><title>Why you see 404 Not Found</title><p>Links rot.</p></html>",
            Ok,
        ),
    ],
    check: error_page,
};

pub(super) const XML_FAULT: Rule = Rule {
    name: "xml-fault",
    explanation: "XML whose root is an error, or a SOAP body with a fault. Errors among a result's other entries make it `partial`.",
    matches: &[
        http(
            "POST /soap",
            200,
            "<s:Envelope><s:Body><s:Fault><faultcode>s:Client</faultcode></s:Fault></s:Body></s:Envelope>",
            InvalidInput,
        ),
        http(
            "PUT /copy",
            200,
            "<?xml version=\"1.0\"?><Error><Code>AccessDenied</Code></Error>",
            Unauthorized,
        ),
        http(
            "POST /purge",
            200,
            "<PurgeResult><Purged>a</Purged><Error><Code>Locked</Code></Error></PurgeResult>",
            Partial,
        ),
    ],
    spares: &[http(
        "GET /reports/7",
        200,
        "<testsuite><testcase><error>boom</error></testcase></testsuite>",
        Ok,
    )],
    check: xml_fault,
};

pub(super) fn is_html(text: &str) -> bool {
    let start = head(text, 15).to_ascii_lowercase();
    ["<!doctype html", "<html", "<head", "<body"].iter().any(|opening| start.starts_with(opening))
}

pub(super) fn is_sign_in_address(url: &str) -> bool {
    let address = url.split('?').next().unwrap_or(url).replace(['/', ':'], " ");
    Words::of(&address).has("login|signin|sso|authorize|saml|auth, sign|log in")
}

/// The names of the opening tags, without their namespaces.
fn tags(markup: &str) -> impl Iterator<Item = &str> {
    let names = markup.split('<').skip(1).filter_map(|tag| tag.split(['>', ' ', '\n', '\r', '/']).next());
    names.filter(|name| name.starts_with(char::is_alphabetic)).filter_map(|name| name.rsplit(':').next())
}

/// The text of the first element with this name.
pub(super) fn element<'a>(markup: &'a str, name: &str) -> Option<&'a str> {
    let mut elements = markup.split('<').filter_map(|tag| tag.split_once('>'));
    let is_named = |tag: &str| tag.split(' ').next().is_some_and(|tag| tag.eq_ignore_ascii_case(name));
    elements.find(|(tag, _)| is_named(tag)).map(|(_, text)| text.trim())
}

pub(super) fn visible_text(markup: &str) -> String {
    let pieces = head(markup, WINDOW).split('<').filter_map(|tag| tag.split_once('>'));
    let shown = pieces.filter(|(tag, _)| !tag.starts_with("script") && !tag.starts_with("style"));
    shown.flat_map(|(_, text)| text.split_whitespace()).collect::<Vec<_>>().join(" ")
}

/// The verdict on markup that is known to report a failure.
pub(super) fn markup_failure(subject: &Subject<'_>, http_status: Option<u16>) -> Verdict {
    let text = visible_text(subject.text);
    let mut verdict = subject.failure_with_code(&text, http_status);
    // SOAP sends every fault as a 500, and says in the fault whose it is.
    if matches!(verdict.status, Error | InvalidInput) && subject.text.contains("Fault") {
        verdict = subject.failure(&text);
        if verdict.status == Error && Words::of(&text).has("^ _? client|sender") {
            verdict = Verdict { status: InvalidInput, effect: Some(Effect::None), ..verdict };
        }
    }
    if is_html(subject.text) && subject.text.len() > 1000 {
        verdict.excerpt.clone_from(&verdict.evidence);
    }
    verdict
}

fn xml_fault(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose().filter(|text| text.starts_with('<') && !subject.is_content())?;
    let start = head(text, WINDOW);
    let root = tags(start).next()?;
    let is_fault = root == "Envelope" && tags(start).skip_while(|tag| *tag != "Body").nth(1) == Some("Fault");
    let is_refused = matches!(root, "Error" | "Errors" | "ErrorResponse" | "ExceptionReport" | "problem")
        || (root == "error" && (text.starts_with("<?xml") || subject.http().is_some()))
        || (root == "methodResponse" && tags(start).nth(1) == Some("fault"))
        || (root.ends_with("Response")
            && tags(start).nth(1) == Some("Errors")
            && tags(start).nth(2) == Some("Error"));
    if is_fault || is_refused || is_failed_reply(root, head(start, 600)) {
        return Some(markup_failure(subject, None).into());
    }
    (root.ends_with("Result") && !subject.only_reads && start.contains("<Error>"))
        .then(|| super::batch::some_failed(None).into())
}

/// A reply whose own status, in an attribute or among its first elements, is a failure.
fn is_failed_reply(root: &str, start: &str) -> bool {
    let name = Words::of(root);
    let is_failure = |status: &str| Words::of(status).has("^ error|fail|failed|failure $");
    let attributes = start.split('<').find(|tag| tag.starts_with(root)).unwrap_or_default();
    let in_attribute = || Words::of(attributes).has("stat|status error|fail|failed");
    let opens_with_error = || {
        tags(start).nth(1).is_some_and(|tag| tag.eq_ignore_ascii_case("error")) && tags(start).count() == 2
    };
    name.has("response|rsp|reply|result $")
        && (in_attribute() || element(start, "Ack").is_some_and(is_failure) || opens_with_error())
}

fn error_page(subject: &Subject<'_>) -> Option<Finding> {
    if subject.role == Role::Content {
        return None;
    }
    let Result::Ok(json) = subject.json else { return judge_page(subject, subject.text) };
    let page =
        (subject.role == Role::Page && subject.text.len() < WINDOW).then(|| embedded_page(json, 2))??;
    judge_page(subject, &page.as_str()?)
}

/// A page that a fetcher returns in a field.
fn embedded_page(node: Node<'_>, depth: usize) -> Option<Node<'_>> {
    node.entries().find_map(|(_, value)| match value.kind() {
        Kind::String => is_html(&value.raw()[1..]).then_some(value),
        _ => embedded_page(value, depth.checked_sub(1)?),
    })
}

fn judge_page(subject: &Subject<'_>, page: &str) -> Option<Finding> {
    let requested = requested_address(subject);
    let (title, is_brief) = if is_html(page) {
        let start = head(page, WINDOW);
        let titles = [element(start, "title"), element(start, "h1")];
        let title = titles.into_iter().flatten().find(|title| kind_of(title).is_some())?;
        (
            title,
            visible_text(page).len() <= LONGEST_NOTICE
                && !tail(page, page.len().saturating_sub(WINDOW)).contains("</p>"),
        )
    } else if subject.role == Role::Page {
        let mut opening = lines(head(page, 1500)).take(12);
        let labelled = opening.clone().find_map(|line| {
            line.split_once(": ").filter(|(label, _)| Words::of(label).has("^ page? title $"))
        });
        // A browser that reports statuses and shows none got a 200, so a code in the title is the page's topic.
        let title = labelled.map(|(_, title)| title).filter(|title| !title.starts_with(char::is_numeric));
        (
            if labelled.is_some() { title? } else { opening.next()? },
            page.len() <= LONGEST_NOTICE * if labelled.is_some() { 3 } else { 1 },
        )
    } else {
        return None;
    };
    let &(_, status, what) = kind_of(title)?;
    let title_code = title.split(|it: char| !it.is_ascii_digit()).find(|number| number.len() == 3);
    let is_topic = title_code.is_some_and(|code| {
        (url_path(&requested).contains(code) && !is_html(page))
            || subject.arguments.get("q query search") == Some(code)
    });
    if is_topic
        || (what == TITLES[0].2 && is_sign_in_address(&requested))
        || !is_brief && title_code.is_some()
    {
        return None;
    }
    if !(is_brief || (is_html(page) && status == Unauthorized)) {
        return Some(Finding::Doubt(format!("The title suggests that this is {what}.")));
    }
    let message = format!("{} returned {what} instead of the content.", subject.tool());
    Some(page_failure(
        subject,
        Verdict { evidence: Some(title.to_owned()), ..inferred(status).with_message(message) },
    ))
}

fn requested_address(subject: &Subject<'_>) -> String {
    let given = || subject.arguments.iter().map(|it| &*it.value).find(|value| value.contains("://"));
    subject.http().map(|http| &*http.url).or_else(given).unwrap_or_default().to_owned()
}

fn kind_of(title: &str) -> Option<&'static (&'static str, Status, &'static str)> {
    // Sites add their name to a title, on either side.
    let title = head(title, 120).replace(" - ", "|");
    title
        .split(['|', '·', '–', '—'])
        .map(Words::of)
        .find_map(|part| TITLES.iter().find(|(phrases, ..)| part.has(phrases)))
}
