//! Arguments that a result shows to have had no effect.

use super::prelude::*;

const LARGEST: usize = 256 << 10;
/// Servers reformat longer text in too many ways.
const LONGEST_VALUE: usize = 80;
const DEEPEST: usize = 4;
/// Servers do not send these back, and a warning must not repeat them.
const SECRETS: &str =
    "password|passphrase|passwd|secret|token|key|apikey|credential|credentials|pin|authorization";

pub const IGNORED_ARGUMENT: Rule = Rule {
    name: "ignored-argument",
    explanation: "A write returns its record with another value than was sent, or without items that were sent. \
        This is only a warning, which names both values. Values that were only tidied get none: letter case, a \
        date's format, a rounded number, an id that became an object.",
    examples: r#"
        + ok update_issue {"id":4,"state_reason":"not_planned"} => {"id":4,"stateReason":"completed"}
        + ok create_issue {"labels":["bug","kiln"]} => {"issue":{"id":4,"labels":[{"name":"Bug"}]}}
        + ok update_pot {"id":4,"fields":{"owner":"ada"}} => {"id":4,"owner":null}
        + ok update_pot {"id":4,"owner":"grace"} => {"id":4,"owner":{"login":"alice"}}
        - ok update_pot {"id":4,"owner":"grace"} => {"id":4,"owner":{"name":"G. Hopper","email":"grace@example.com"}}
        - ok update_pot {"id":4,"glaze":"Sea Green","due":"2030-01-31"} => {"id":4,"glaze":"sea_green","due":"31/01/2030"}
        - ok update_pot {"id":4,"owner":7,"price":"19.9"} => {"id":4,"owner":{"id":7},"price":1990}
        - ok add_to_cart {"sku":"a","quantity":1} => {"id":4,"sku":"a","quantity":3}
    "#,
    detector: OnSuccess(ignored_argument),
};

fn ignored_argument(facts: &Facts<'_>) -> Option<Signal> {
    let may_write = facts.is(&[Write, Unknown]) && !facts.only_reads && facts.command().is_none();
    let record = (may_write && facts.text.len() <= LARGEST).then(|| record(&facts.object, 2))??;
    // These name what is to go, or a change to what is there, or make no change at all.
    let is_relative = facts
        .is_named("delete remove unassign revoke increment decrement adjust move copy convert")
        || facts.arguments.method() == Some("DELETE")
        || facts.arguments.get("dryrun preview") == Some("true");
    let request = facts.http().map(|http| http.request_body.as_deref().unwrap_or_default());
    let sent = request.unwrap_or(facts.evidence.call.arguments.as_str());
    let (_, arguments) = (!is_relative).then(|| Object::parse(sent).ok())??;
    let in_body =
        |body: &Member<'_>| compare(facts, &Object::parse(&body.value.to_text()).ok()?.1, &record, DEEPEST);
    // A tool of unknown kind may be a read, whose arguments are no fields.
    let direct = (facts.role == Write).then(|| compare(facts, &arguments, &record, DEEPEST)).flatten();
    direct.or_else(|| arguments.all(keys::BODIES).find_map(in_body))
}

/// The stored thing in a write's result: the result itself, or the one object in it.
fn record<'a>(object: &Object<'a>, depth: usize) -> Option<Object<'a>> {
    if object.is_record() || object.set("key number").is_some() {
        return Some(object.clone());
    }
    let mut inner = object.of_kind(Json::Object).filter(|it| !it.key.is(keys::PAGING_BLOCKS));
    let only =
        inner.next().filter(|it| inner.next().is_none() && !says(it.name, "old|previous|before|original"))?;
    record(&Object::of(only.value), depth.checked_sub(1)?)
}

fn compare(facts: &Facts<'_>, sent: &Object<'_>, record: &Object<'_>, depth: usize) -> Option<Signal> {
    sent.members.iter().filter(|it| !is_vacant(it.value)).find_map(|&Member { key, name, value: sent }| {
        let member = record.members.iter().find(|it| it.key == key)?;
        let (stored, is_there) =
            (member.value, |it: Node<'_>| letters(member.value.raw()).contains(&letters(it.raw())));
        let (sent, kept) = match (sent.kind(), stored.kind()) {
            (Json::Object, Json::Object) => {
                return compare(facts, &Object::of(sent), &Object::of(stored), depth.checked_sub(1)?);
            }
            _ if key.is(keys::NOT_STORED) || says(name, SECRETS) => return None,
            (Json::Array, Json::Array) if stored.items().count() < sent.items().count() => {
                let lost =
                    sent.items().take(100).map(label).find(|&it| !is_container(it) && !is_there(it))?;
                let kept = Vec::from_iter(stored.items().take(3).map(label).map(shown)).join(", ");
                let more = stored.items().nth(3).map_or("", |_| ", …");
                (format!("with {}", shown(lost)), format!("[{kept}{more}]"))
            }
            (Json::Array | Json::Object, _) | (_, Json::Array) => return None,
            // The text may stand inside an object, or under another key, as a run's "success" is its conclusion.
            (Json::String, Json::Object) if is_there(sent) => return None,
            (Json::String, _) if record.members.iter().any(|it| it.value.raw() == sent.raw()) => return None,
            _ if is_tidied(facts, sent, label(stored)) => return None,
            _ => (format!("as {}", shown(sent)), shown(label(stored))),
        };
        let warning = format!("{} was sent {sent}, but the result has {kept}.", plain_name(&name.to_text()));
        Some(Signal::weak(Kind::Mismatch, &member.quote(), warning))
    })
}

/// What an object is called; any other value is itself.
fn label(value: Node<'_>) -> Node<'_> {
    Object::of(value).get("login username name").unwrap_or(value)
}

/// Whether a stored value may be the sent one in another form.
fn is_tidied(facts: &Facts<'_>, sent: Node<'_>, stored: Node<'_>) -> bool {
    let (one, other) = (letters(&sent.to_text()), letters(&stored.to_text()));
    if phrases::RESOLVED_VALUES.holds(&one) || !is_set(sent) && !is_set(stored) {
        return true;
    } else if is_vacant(stored) || (sent.kind() == Json::Bool && stored.kind() == Json::Bool) {
        return one == other;
    } else if let (Ok(one), Ok(other)) = (sent.to_text().parse::<f64>(), stored.to_text().parse::<f64>()) {
        // It may be rounded, in other units, or added to what was there.
        let is_near = |scale: &f64| {
            (one * scale - other).abs() <= other.abs() / 100.0 + if one.fract() == 0.0 { 0.0 } else { 0.5 }
        };
        return [1.0, 100.0, 1000.0, 0.01, 0.001].iter().any(is_near) || facts.is_named("add append");
    }
    let day = |value: Node<'_>| head(&value.to_text(), 10).parse::<jiff::civil::Date>().ok();
    if let Some((one, other)) = day(sent).zip(day(stored)) {
        // Time zones move a date by a day at most.
        return one.duration_until(other).as_hours().abs() <= 24;
    }
    // Ids, dates, numbers and flags have too many forms, and a name may be answered by an id.
    let is_plain = |text: &str| {
        text.len() <= LONGEST_VALUE && !text.contains(|it: char| it.is_ascii_digit() || "*@/".contains(it))
    };
    let is_words = |value: Node<'_>| value.as_str().is_some_and(|it| is_plain(&it));
    // A short value may be an abbreviation.
    let is_comparable = is_words(sent) && is_words(stored) && one.len().min(other.len()) > 3;
    let is_same_outcome = phrases::SAME_OUTCOMES.iter().any(|row| row.holds(&one) && row.holds(&other));
    !is_comparable || one.contains(&other) || other.contains(&one) || is_same_outcome || other == "success"
}

fn shown(value: Node<'_>) -> String {
    let is_plain = matches!(value.kind(), Json::Null | Json::Bool | Json::Number);
    if is_plain { head(value.raw(), 40).to_owned() } else { quoted(&value.to_text()) }
}
