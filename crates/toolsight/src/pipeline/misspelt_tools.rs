//! A contract or a rule for a misspelt tool never applies, and nothing else would say so.

use std::collections::BTreeSet;
use std::sync::Mutex;

use toolsight_core::config::Config;
use toolsight_core::plain_name;
use toolsight_core::text::suggest::near_miss;

use super::{Run, lock};
use crate::diagnostics;

impl Run {
    /// Takes a server's whole list, and warns of the config's names that nearly match one on it. Any other
    /// name may be another server's.
    pub fn warn_of_misspelt_tools(&self, listed: &[impl AsRef<str>]) {
        // Each session of a listener is a run of its own.
        static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let listed: Vec<_> = listed.iter().map(AsRef::as_ref).collect();
        for warning in warnings(&self.options().config, &listed) {
            if lock(&GIVEN).insert(warning.clone()) {
                diagnostics::say(warning);
            }
        }
    }
}

fn warnings(config: &Config, listed: &[&str]) -> Vec<String> {
    // Whoever names both spellings in one place means two tools.
    let check = |place: &str, name: &str, siblings: &[&str]| {
        if name.contains('*') || listed.contains(&name) || config.declared_names().any(|it| it == name) {
            return None;
        }
        let meant = near_miss(name, listed.iter().copied().filter(|tool| !siblings.contains(tool)))?;
        let (name, meant) = (plain_name(name), plain_name(meant));
        Some(format!("{place} names {name}, which this server does not list; did you mean {meant}?"))
    };
    let contracts: Vec<_> = config.tools.keys().map(String::as_str).collect();
    let mut warnings: Vec<_> =
        contracts.iter().filter_map(|name| check("a [tools] table", name, &contracts)).collect();
    for (place, rule) in config.rules.iter().enumerate() {
        let lists = [&rule.tool].into_iter().chain(&rule.except);
        let names: Vec<_> = lists.flat_map(|list| list.patterns()).map(String::as_str).collect();
        let place = format!("the rule {}", rule.label(place));
        warnings.extend(names.iter().filter_map(|name| check(&place, name, &names)));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_misses_are_reported() {
        let config = "[tools.getContact]\n[tools.search]\n[tools.create_issue]\n[tools.list_order]\n\
            [tools.list_orders]\n[tools.issue_refunds]\ncommand = ['true']\n\
            [[rules]]\ntool = ['isue_refund', 'get_*']\nexcept = 'get_contcat'\nmax_calls = 1";
        let listed = ["get_contact", "search_contacts", "update_issue", "list_orders", "issue_refund"];
        assert_eq!(
            warnings(&Config::parse(config).unwrap(), &listed),
            [
                "a [tools] table names getContact, which this server does not list; did you mean get_contact?",
                "the rule rules[0] names isue_refund, which this server does not list; did you mean issue_refund?",
                "the rule rules[0] names get_contcat, which this server does not list; did you mean get_contact?",
            ]
        );
    }
}
