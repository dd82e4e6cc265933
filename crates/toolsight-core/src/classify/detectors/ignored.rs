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
    explanation: "A write returns its record with another value than was sent, or without items that were sent, or a \
        list holds records that break the filter that others in it meet. This is only a warning, which names both values. \
        Values that were only tidied get none: letter case, a date's format, a rounded number, an id that became an object.",
    examples: r#"
        + ok update_issue {"id":4,"state_reason":"not_planned"} => {"id":4,"stateReason":"completed"}
        + ok create_issue {"labels":["bug","kiln"]} => {"issue":{"id":4,"labels":[{"name":"Bug"}]}}
        + ok update_pot {"id":4,"fields":{"owner":"ada"}} => {"id":4,"owner":null}
        + ok update_pot {"id":4,"owner":"grace"} => {"id":4,"owner":{"login":"alice"}}
        - ok update_pot {"id":4,"owner":"grace"} => {"id":4,"owner":{"name":"G. Hopper","email":"grace@example.com"}}
        + ok list_orders {"status":"paid"} => [{"id":1,"status":"paid"},{"id":2,"status":"refunded"}]
        - ok update_pot {"id":4,"glaze":"Sea Green","due":"2030-01-31"} => {"id":4,"glaze":"sea_green","due":"31/01/2030"}
        - ok update_pot {"id":4,"owner":7,"price":"19.9"} => {"id":4,"owner":{"id":7},"price":1990}
        - ok add_to_cart {"sku":"a","quantity":1} => {"id":4,"sku":"a","quantity":3}
        - ok list_orders {"status":"unfinished"} => [{"id":1,"status":"new"},{"id":2,"status":"paid"}]
    "#,
    detector: OnSuccess(ignored_argument),
};

fn ignored_argument(facts: &Facts<'_>) -> Option<Signal> {
    facts.json.ok().filter(|_| facts.text.len() <= LARGEST && facts.command().is_none())?;
    if facts.only_reads {
        return broken_filter(facts);
    }
    let record = record(&facts.object, 2).filter(|_| matches!(facts.role, Role::Write | Role::Unknown))?;
    // These name what is to go, or a change to what is there, or make no change at all.
    let is_relative = facts
        .tool_words()
        .any_of("delete remove unassign revoke increment decrement adjust move copy convert")
        || facts.arguments.method() == Some("DELETE")
        || facts.arguments.get("dryrun preview") == Some("true");
    let request = facts.http().map(|http| http.request_body.as_deref().unwrap_or_default());
    let sent = request.unwrap_or(facts.evidence.call.arguments.as_str());
    let (_, arguments) = (!is_relative).then(|| Object::parse(sent).ok())??;
    let in_body =
        |body: &Member<'_>| compare(facts, &Object::parse(&body.value.to_text()).ok()?.1, &record, DEEPEST);
    // A tool of unknown kind may be a read, whose arguments are no fields.
    let direct = (facts.role == Role::Write).then(|| compare(facts, &arguments, &record, DEEPEST)).flatten();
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

fn compare<'a>(facts: &Facts<'_>, sent: &Object<'a>, record: &Object<'a>, depth: usize) -> Option<Signal> {
    sent.members.iter().filter(|it| !is_vacant(it.value)).find_map(|sent| {
        let stored = record.members.iter().find(|it| it.key == sent.key)?;
        let name = crate::plain_name(&sent.name.to_text());
        let warning = match (sent.value.kind(), stored.value.kind()) {
            (Json::Object, Json::Object) => {
                return compare(
                    facts,
                    &Object::of(sent.value),
                    &Object::of(stored.value),
                    depth.checked_sub(1)?,
                );
            }
            _ if sent.key.is(keys::NOT_STORED) || says(sent.name, SECRETS) => return None,
            (Json::Array, Json::Array) => {
                let (text, count) = (letters(stored.value.raw()), stored.value.items().count());
                let names = |list: Node<'a>| {
                    list.items().take(100).map(|it| Object::of(it).get("name id").unwrap_or(it))
                };
                let lost =
                    names(sent.value).find(|&it| !is_container(it) && !text.contains(&letters(it.raw())));
                let lost = lost.filter(|_| count < sent.value.items().count())?;
                let kept = Vec::from_iter(names(stored.value).take(3).map(shown)).join(", ");
                format!(
                    "{name} was sent with {}, but the result has [{kept}{}].",
                    shown(lost),
                    if count > 3 { ", …" } else { "" }
                )
            }
            (Json::String, Json::Object) => {
                let label = Object::of(stored.value).get("login username name")?;
                let is_there = letters(stored.value.raw()).contains(&letters(sent.value.raw()));
                if is_there || is_tidied(facts, sent.value, label) {
                    return None;
                }
                format!("{name} was sent as {}, but the result has {}.", shown(sent.value), shown(label))
            }
            (Json::Array | Json::Object, _) | (_, Json::Array | Json::Object) => return None,
            _ if is_tidied(facts, sent.value, stored.value) || holds_elsewhere(record, sent.value) => {
                return None;
            }
            _ => format!(
                "{name} was sent as {}, but the result has {}.",
                shown(sent.value),
                shown(stored.value)
            ),
        };
        Some(Signal::weak(Kind::Mismatch, &stored.quote(), warning))
    })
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
        return [1.0, 100.0, 1000.0, 0.01, 0.001].iter().any(is_near)
            || facts.tool_words().any_of("add append");
    }
    let day = |value: Node<'_>| head(&value.to_text(), 10).parse::<jiff::civil::Date>().ok();
    if let Some((one, other)) = day(sent).zip(day(stored)) {
        // Time zones move a date by a day at most.
        return one.duration_until(other).as_hours().abs() <= 24;
    }
    // Ids, dates, numbers and flags have too many forms, and a name may be answered by an id.
    let is_words = |value: Node<'_>| {
        value.kind() == Json::String
            && value.raw().len() <= LONGEST_VALUE
            && !value.raw().contains(|it: char| it.is_ascii_digit() || "*@/".contains(it))
    };
    // A short value may be an abbreviation.
    let is_comparable = is_words(sent) && is_words(stored) && one.len().min(other.len()) > 3;
    !is_comparable || is_same_word(&one, &other) || other == "success"
}

fn is_same_word(one: &str, other: &str) -> bool {
    one.contains(other)
        || other.contains(one)
        || phrases::SAME_OUTCOMES.iter().any(|row| row.holds(one) && row.holds(other))
}

/// Whether a record has the text under another key, as a run has "success" for its conclusion and not its status.
fn holds_elsewhere(record: &Object<'_>, value: Node<'_>) -> bool {
    value.kind() == Json::String
        && record.members.iter().any(|it| it.value.raw().eq_ignore_ascii_case(value.raw()))
}

/// A filter counts only where some record meets it exactly, which shows that both use the same words.
fn broken_filter(facts: &Facts<'_>) -> Option<Signal> {
    facts.arguments.iter().filter(|it| it.key.is(keys::FILTERS)).find_map(|filter| {
        let is_alone = facts.arguments.iter().filter(|it| it.key == filter.key).count() == 1;
        let records =
            facts.page().filter(|it| is_alone && !it.in_record)?.list?.items().take(200).map(Object::of);
        let wanted = letters(&filter.value);
        let value = |record: &Object<'_>| record.get(filter.key.as_str())?.as_str().map(|it| letters(&it));
        records.clone().find(|record| value(record).as_ref() == Some(&wanted))?;
        let is_kept = |record: &Object<'_>| {
            value(record).is_none_or(|it| is_same_word(&it, &wanted))
                || record.members.iter().any(|it| letters(head(it.value.raw(), 80)) == wanted)
        };
        let member = *records.into_iter().find(|record| !is_kept(record))?.all(filter.key.as_str()).next()?;
        let (name, asked) = (crate::plain_name(&filter.name), quoted(&filter.value));
        let warning =
            format!("The call asked for {name} {asked}, but the list also has {}.", shown(member.value));
        Some(Signal::weak(Kind::Mismatch, &member.quote(), warning))
    })
}

fn letters(text: &str) -> String {
    text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn shown(value: Node<'_>) -> String {
    let is_plain = matches!(value.kind(), Json::Null | Json::Bool | Json::Number);
    if is_plain { head(value.raw(), 40).to_owned() } else { quoted(&value.to_text()) }
}
