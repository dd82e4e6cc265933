//! Reads that found nothing.

use super::prelude::*;

pub const NO_RECORD: Rule = Rule {
    name: "no-record",
    explanation: "A look-up by id or name returns `{}`, `null` or nothing, or says that it found none. So \
        does a write that finds no match for its target.",
    examples: r#"
        + not_found get_contact {"id":4821} => {}
        + not_found GET /contacts/4821 => [200] {"data":null}
        + not_found get_user {"email":"ada@example.com"} => No user found with email ada@example.com
        - ok read_file {"path":"settings.json"} => {}
        - empty get_comments {"post_id":7} => []
    "#,
    detector: OnSuccess(no_record),
};

fn no_record(facts: &Facts<'_>) -> Option<Signal> {
    if facts.role == Write {
        let text = facts.prose().filter(|text| text.len() < 600)?;
        let lacks_target = facts.opening().has("^ no match|matching * found, ^ no * : @ not found");
        return lacks_target.then(|| Signal::new(Kind::Absent, text));
    }
    let is_keyed = facts.role == Content && facts.arguments.has("key") && !facts.text.is_empty();
    // A thing with no tags is still there.
    let is_collection = |it: &Member<'_>| it.key.ends_with("s") && !it.key.is("results details address");
    let is_gap = |it: &Member<'_>| it.value.is_null() || (is_container(it.value) && !is_collection(it));
    let names_many = "^ no * ~s|data|information|history found|returned|available|in|on|for";
    let is_absent = match facts.json {
        _ if !(facts.role == Lookup || is_keyed) => false,
        _ if !is_keyed && facts.object.flag("found") == Some(false) => true,
        _ if !facts.is_nothing() || facts.http().is_some_and(|http| http.status == 204) => false,
        _ if facts.is_blank() => true,
        Ok(_) => !facts.text.contains('[') && facts.object.members.iter().any(is_gap),
        Err(_) => opens(facts.text, "^ there? is? no") && !opens(facts.text, names_many),
    };
    let message =
        format!("{} returned no record for {}.", is_absent.then(|| facts.tool())?, facts.arguments.named()?);
    Some(Signal::new(Kind::Absent, facts.text).with_message(message))
}

pub const EMPTY: Rule = Rule {
    name: "empty",
    explanation: "The result is blank, an empty list, an envelope around empty lists, a heading with nothing \
        under it, or a sentence such as \"No matches found\". Zero, false, a state such as \"pending\" and \
        media are answers.",
    examples: r#"
        + empty search_pots {"query":"teal"} => {"ok":true,"total":0,"pots":[]}
        + empty search_pots {"query":"teal"} => No pots found.
        + empty search_code {"query":"teal"} => {"total_count":0,"incomplete_results":false}
        + empty list_webhooks => No webhooks configured.
        - ok count_pots => 0
        - ok get_balance => {"balance":0,"holds":[]}
        - ok get_pot {"id":4} => {"id":4,"tags":[]}
    "#,
    detector: OnSuccess(empty),
};

fn empty(facts: &Facts<'_>) -> Option<Signal> {
    let signal = facts.is_nothing().then(|| Signal::new(Kind::Empty, facts.text))?;
    Some(match (facts.role, facts.arguments.searched()) {
        // These writes have done their work even if they list nothing.
        (Write, _) if facts.is_named("clear checkout switch") => return None,
        (Write, _) => signal
            .with_message(format!("{} reported success, but listed nothing that it changed.", facts.tool()))
            .with_next("check the current state before you say that it is done."),
        (Search | Query, Some(searched)) => signal
            .with_message(format!("{} found nothing for {searched}.", facts.tool()))
            .with_next("try a broader or differently spelled search, or tell the user that nothing matched."),
        (Content, _) if facts.command().is_none() => signal.with_next("say that there is nothing in it."),
        _ => signal,
    })
}
