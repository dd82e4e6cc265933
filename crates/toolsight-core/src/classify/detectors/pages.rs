//! Web pages and XML that stand where the data should be.

use markup::{WINDOW, element, is_html, tags};

use super::prelude::*;

/// A page with more visible text than this is an article, even one about an error.
const LONGEST_NOTICE: usize = 500;
const SIGN_IN: &str = "a sign-in page";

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
    let title = || facts.listing().around.get("title").filter(|_| facts.text.len() <= LONGEST_NOTICE * 2);
    let page = match facts.json {
        _ if facts.role == Content => return None,
        Ok(json) if facts.role == Page && facts.text.len() < WINDOW => {
            embedded_page(json, 2).or_else(title)?.as_str()?
        }
        _ => facts.prose()?.into(),
    };
    let (title, is_brief) = if is_html(&page) {
        title_in_html(&page)?
    } else {
        (facts.role == Page).then(|| title_in_text(&page))??
    };
    let Some((status, what)) = kind_of(title) else { return unrendered(facts, &page) };
    let requested = facts.address().unwrap_or_default();
    let is_topic =
        |code: &str| !is_brief || (requested.contains(code) && (!is_html(&page) || requested.contains('?')));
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

/// The title of an error page, and whether the page is brief.
fn title_in_html(page: &str) -> Option<(&str, bool)> {
    let title = ["title", "h1"].iter().filter_map(|it| element(page, it)).find(|it| kind_of(it).is_some())?;
    let has_more = || tail(page, page.len().saturating_sub(WINDOW)).contains("</p>");
    Some((title, markup::visible_text(page).len() <= LONGEST_NOTICE && !has_more()))
}

/// The same for any page that was turned into text. Links are no text.
fn title_in_text(page: &str) -> Option<(&str, bool)> {
    let mut opening = lines(head(page, 1500)).take(12).filter(|line| !line.starts_with("!["));
    let length: usize =
        head(page, 8000).split("](").map(|it| it.split_once(')').map_or(it, |it| it.1).len()).sum();
    let mut fields = opening.clone().filter_map(|line| line.split_once(": "));
    match fields.find(|it| Words::of(it.0).has("^ page? title $")) {
        // A browser that reports statuses and shows none got a 200, so a code in the title is the page's topic.
        Some((_, title)) if title.starts_with(char::is_numeric) => None,
        Some((_, title)) => Some((title, page.len() <= LONGEST_NOTICE * 3)),
        None => Some((opening.next()?, length <= LONGEST_NOTICE)),
    }
}

/// The status and the name of the page that has this title.
fn kind_of(title: &str) -> Option<(Status, &'static str)> {
    // Sites add their name to a title, on either side.
    head(title, 120).replace(" - ", "|").split(['|', '·', '–', '—']).find_map(|part| match Words::of(part) {
        words if words.has(phrases::SIGN_IN_PAGE) => Some((Unauthorized, SIGN_IN)),
        words if words.has(phrases::CHALLENGE_PAGE) => {
            Some((Unauthorized, "a page that blocks automated visitors"))
        }
        words => words.has(phrases::ERROR_PAGE).then(|| (cause_in(part), "an error page")),
    })
}

/// A browser can wait for a page's scripts, but a fetcher never runs them.
fn unrendered(facts: &Facts<'_>, page: &str) -> Option<Signal> {
    let last = lines(page).next_back().filter(|_| page.len() < 200 && !is_browser(facts.evidence.call))?;
    let message = "The page had not been rendered, so its content is missing.";
    opens(last, phrases::UNRENDERED_PAGE).then(|| Signal::new(Kind::Unusable, last).with_message(message))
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
    let text = facts.prose().filter(|text| text.starts_with('<') && !is_html(text) && !facts.is_content())?;
    let outline = Words::of(&Vec::from_iter(tags(text).take(4)).join(" : "));
    // A reply's own status is in an attribute or among its first elements.
    let has_failed = || {
        Words::of(head(text, 200))
            .has("response|rsp|reply|result * stat|status|ack error|fail|failed|failure")
    };
    if outline.has(phrases::XML_FAULTS) || has_failed() {
        return Some(Signal::failure(facts.markup_failure(None)));
    }
    let at = head(text, WINDOW)
        .find("<Error>")
        .filter(|_| !facts.only_reads && outline.has("^ _? _? result :"))?;
    Some(Signal::items_failed(&text[at..]))
}
