//! Web pages and XML that stand where the data should be.

use markup::{WINDOW, element, is_html, tags};

use super::prelude::*;
use crate::classify::text::Phrase;

/// A page with more visible text than this is an article, even one about an error.
const LONGEST_NOTICE: usize = 500;
const SIGN_IN: &str = "a sign-in page";
const TITLES: [(&[Phrase], Status, &str); 8] = [
    (phrases::SIGN_IN_PAGE, Unauthorized, SIGN_IN),
    (phrases::CHALLENGE_PAGE, Unauthorized, "a page that blocks automated visitors"),
    (phrases::FORBIDDEN_PAGE, Unauthorized, "an error page"),
    (phrases::MISSING_PAGE, NotFound, "a \"not found\" page"),
    (phrases::LIMIT_PAGE, RateLimited, "an error page"),
    (phrases::TIMEOUT_PAGE, Timeout, "an error page"),
    (phrases::OUTAGE_PAGE, Unavailable, "an error page"),
    (phrases::CRASH_PAGE, Error, "an error page"),
];

pub const ERROR_PAGE: Rule = Rule {
    name: "error-page",
    explanation: "A sign-in, challenge, \"not found\" or outage page came with a success. Its whole title \
        must say so, it must hold little text, and it must not be the page that was asked for. A fetched \
        page that says no more than that it is loading, or that it needs JavaScript, is `bad_output`.",
    examples: r#"
        + unauthorized GET /orders => [200] <html><title>Sign in | Kiln</title><form><input type=password></form></html>
        + not_found fetch {"url":"https://example.com/a"} => # Page not found⏎⏎Try the home page.
        + bad_output fetch {"url":"https://example.com/a"} => # Kiln⏎⏎Loading...
        - ok GET /login => [200] <html><title>Sign in</title><form></form></html>
        - ok GET /blog/7 => [200] <html><title>Why you see 404 Not Found</title><p>Links rot.</p></html>
    "#,
    detector: OnSuccess(error_page),
};

fn error_page(facts: &Facts<'_>) -> Option<Signal> {
    let page = match facts.json {
        _ if facts.role == Role::Content => return None,
        Ok(json) if facts.role == Role::Page && facts.text.len() < WINDOW => {
            let title =
                || facts.listing().around.get("title").filter(|_| facts.text.len() <= LONGEST_NOTICE * 2);
            embedded_page(json, 2).or_else(title)?.as_str()?
        }
        _ => facts.prose()?.into(),
    };
    let (title, is_brief) = match is_html(&page) {
        true => {
            let title = [element(&page, "title"), element(&page, "h1")]
                .into_iter()
                .flatten()
                .find(|it| kind_of(it).is_some())?;
            let has_more = || tail(&page, page.len().saturating_sub(WINDOW)).contains("</p>");
            (title, markup::visible_text(&page).len() <= LONGEST_NOTICE && !has_more())
        }
        false if facts.role == Role::Page => title_in_text(&page)?,
        false => return None,
    };
    let Some(&(_, status, what)) = kind_of(title) else { return unrendered(facts, &page) };
    let given = || facts.arguments.iter().map(|it| &*it.value).find(|value| value.contains("://"));
    let requested = facts.http().map(|http| &*http.url).or_else(given).unwrap_or_default();
    let is_topic = |code: &str| {
        !is_brief
            || (url_path(requested).contains(code) && !is_html(&page))
            || facts.arguments.get("q query search") == Some(code)
    };
    let code = title.split(|it: char| !it.is_ascii_digit()).find(|number| number.len() == 3);
    if code.is_some_and(is_topic) || (what == SIGN_IN && markup::is_sign_in_address(requested)) {
        return None;
    } else if !(is_brief || (is_html(&page) && status == Unauthorized)) {
        return Some(Signal::weak(Kind::Failure, title, format!("The title suggests that this is {what}.")));
    }
    let verdict =
        inferred(status).with_message(format!("{} returned {what} instead of the content.", facts.tool()));
    Some(facts.page_failure(Verdict { evidence: Some(title.to_owned()), ..verdict }))
}

/// A page that a fetcher returns in a field.
fn embedded_page(node: Node<'_>, depth: usize) -> Option<Node<'_>> {
    node.entries().find_map(|(_, value)| match value.kind() {
        Json::String => is_html(&value.raw()[1..]).then_some(value),
        _ => embedded_page(value, depth.checked_sub(1)?),
    })
}

/// The title of a page that was turned into text, and whether the page is brief. Links are no text.
fn title_in_text(page: &str) -> Option<(&str, bool)> {
    let mut opening = lines(head(page, 1500)).take(12).filter(|line| !line.starts_with("!["));
    let length = head(page, 8000)
        .split("](")
        .map(|part| part.split_once(')').map_or(part, |it| it.1).len())
        .sum::<usize>();
    match opening
        .clone()
        .find_map(|line| line.split_once(": ").filter(|it| Words::of(it.0).has("^ page? title $")))
    {
        // A browser that reports statuses and shows none got a 200, so a code in the title is the page's topic.
        Some((_, title)) => {
            (!title.starts_with(char::is_numeric)).then_some((title, page.len() <= LONGEST_NOTICE * 3))
        }
        None => Some((opening.next()?, length <= LONGEST_NOTICE)),
    }
}

fn kind_of(title: &str) -> Option<&'static (&'static [Phrase], Status, &'static str)> {
    // Sites add their name to a title, on either side.
    let title = head(title, 120).replace(" - ", "|");
    title
        .split(['|', '·', '–', '—'])
        .map(Words::of)
        .find_map(|part| TITLES.iter().find(|row| part.has(row.0)))
}

/// A browser can wait for a page's scripts, but a fetcher never runs them.
fn unrendered(facts: &Facts<'_>, page: &str) -> Option<Signal> {
    let last = lines(page).next_back().filter(|_| page.len() < 200 && !facts.is_browser())?;
    let message = "The page had not been rendered, so its content is missing.";
    Words::of(last)
        .has(phrases::UNRENDERED_PAGE)
        .then(|| Signal::new(Kind::Unusable, last).with_message(message))
}

pub const XML_FAULT: Rule = Rule {
    name: "xml-fault",
    explanation: "XML whose root is an error, or a SOAP body with a fault. Errors among a result's other \
        entries make it `partial`.",
    examples: r#"
        + invalid_input POST /soap => [200] <s:Envelope><s:Body><s:Fault><faultcode>s:Client</faultcode></s:Fault></s:Body></s:Envelope>
        + unauthorized PUT /copy => [200] <?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>
        + partial POST /purge => [200] <PurgeResult><Purged>a</Purged><Error><Code>Locked</Code></Error></PurgeResult>
        - ok GET /reports/7 => [200] <testsuite><testcase><error>boom</error></testcase></testsuite>
    "#,
    detector: OnSuccess(xml_fault),
};

fn xml_fault(facts: &Facts<'_>) -> Option<Signal> {
    let text = facts.prose().filter(|text| text.starts_with('<') && !facts.is_content())?;
    let start = head(text, 600);
    let is_refused = match Vec::from_iter(tags(text).take(3))[..] {
        ["Envelope", ..] => tags(text).skip_while(|tag| *tag != "Body").nth(1) == Some("Fault"),
        ["Error" | "Errors" | "ErrorResponse" | "ExceptionReport" | "problem", ..]
        | ["methodResponse", "fault", ..] => true,
        ["error", ..] => text.starts_with("<?xml") || facts.http().is_some(),
        [root, "Errors", "Error"] if root.ends_with("Response") => true,
        // A reply's own status is in an attribute or among its first elements.
        [root, ref others @ ..] if Words::of(root).has("response|rsp|reply|result $") => {
            let attributes = start.split('<').find(|tag| tag.starts_with(root)).unwrap_or_default();
            Words::of(attributes).has("stat|status error|fail|failed")
                || element(start, "Ack").is_some_and(|it| Words::of(it).has("^ error|fail|failed|failure $"))
                || matches!(others, ["error" | "Error"])
        }
        _ => false,
    };
    let is_partial = || !facts.only_reads && tags(text).next().is_some_and(|root| root.ends_with("Result"));
    let entry = || {
        head(text, WINDOW)
            .find("<Error>")
            .filter(|_| is_partial())
            .map(|at| Signal::items_failed(&text[at..]))
    };
    is_refused.then(|| Signal::failure(facts.markup_failure(None))).or_else(entry)
}
