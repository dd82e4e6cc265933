//! The time that a call's own arguments give its tool, as in `timeout_ms: 300000`.

use std::time::Duration;

use toolsight_core::Call;
use toolsight_core::json::Node;

/// Lets the tool report its own timeout, with whatever output it has by then.
const MARGIN: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// A number without a unit is taken for seconds up to this, and for milliseconds above it.
const MOST_BARE_SECONDS: f64 = 3_600.0;

/// How the names of such arguments end, in lower case, without separators and without a unit.
const NAMES: [&str; 6] = ["timeout", "wait", "waittime", "timelimit", "maxtime", "yieldtime"];

/// Each spelling, with its length in seconds. One that ends another comes after it.
const UNITS: [(&str, f64); 14] = [
    ("milliseconds", 1e-3),
    ("millis", 1e-3),
    ("msec", 1e-3),
    ("ms", 1e-3),
    ("seconds", 1.0),
    ("secs", 1.0),
    ("sec", 1.0),
    ("minutes", 60.0),
    ("mins", 60.0),
    ("min", 60.0),
    ("hours", 3_600.0),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3_600.0),
];

/// The deadline that lets the tool use all of that time. A default in its schema counts for an absent argument.
pub(super) fn deadline_asked_by(call: &Call) -> Option<Duration> {
    let arguments = call.arguments.node();
    let properties = call.tool.input_schema.as_ref().and_then(|schema| schema.node().get("properties"));
    let given = arguments.entries().filter_map(|(name, value)| {
        seconds(unit_in_name(&name)?, value, properties.and_then(|all| all.get(&name)))
    });
    let defaults = properties.into_iter().flat_map(Node::entries).filter_map(|(name, property)| {
        let unit = unit_in_name(&name).filter(|_| arguments.get(&name).is_none())?;
        seconds(unit, property.get("default")?, Some(property))
    });
    let longest = given.chain(defaults).reduce(f64::max)?;
    Some(Duration::try_from_secs_f64(longest.min(LONGEST.as_secs_f64())).ok()? + MARGIN)
}

/// `None` unless this is the name of a timeout, and then the unit that it states, if any.
fn unit_in_name(name: &str) -> Option<Option<f64>> {
    let name: String =
        name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect();
    let is_timeout = |stem: &str| {
        let stem = stem.strip_suffix("in").unwrap_or(stem);
        NAMES.iter().any(|known| stem.ends_with(known))
    };
    let unit = UNITS.iter().find(|(spelling, _)| name.strip_suffix(spelling).is_some_and(is_timeout));
    (unit.is_some() || is_timeout(&name)).then(|| unit.map(|&(_, seconds)| seconds))
}

/// The unit is the value's own, as in `"2m"`, or else the name's, or else the first that the description names.
fn seconds(named_unit: Option<f64>, value: Node<'_>, property: Option<Node<'_>>) -> Option<f64> {
    let unit_of =
        |word: &str| Some(UNITS.iter().find(|(spelling, _)| word.eq_ignore_ascii_case(spelling))?.1);
    let text = value.to_text();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let number: f64 = digits.trim().parse().ok()?;
    let described = || {
        let description = property?.get_str("description")?;
        description.split(|it: char| !it.is_alphabetic()).filter(|word| word.len() > 1).find_map(unit_of)
    };
    let unit = unit_of(&text[digits.len()..]).or(named_unit).or_else(described);
    Some(number * unit.unwrap_or(if number <= MOST_BARE_SECONDS { 1.0 } else { 1e-3 }))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use toolsight_core::Tool;

    use super::*;

    fn asked(arguments: Value, properties: Value) -> Option<u64> {
        let definition = json!({"name": "t", "inputSchema": {"properties": properties}}).to_string();
        let tool = Tool::from_mcp(Node::parse(&definition).unwrap()).unwrap();
        deadline_asked_by(&Call::new(tool, arguments)).map(|deadline| (deadline - MARGIN).as_secs())
    }

    #[test]
    fn the_usual_names_and_units_are_read() {
        for arguments in [
            json!({"timeout": 120}),
            json!({"timeout": 120_000}),
            json!({"timeout": "2m"}),
            json!({"timeout": "120"}),
            json!({"timeout_ms": 120_000}),
            json!({"timeoutInSeconds": 120.0}),
            json!({"max_wait_minutes": 2}),
            json!({"connect-timeout": 3, "read_timeout_s": 120}),
        ] {
            assert_eq!(asked(arguments.clone(), json!({})), Some(120), "{arguments}");
        }
    }

    #[test]
    fn the_schema_gives_the_unit_and_the_default() {
        let property = json!({"timeout": {"description": "The tool's limit in ms, up to 10 minutes", "default": 90_000}});
        assert_eq!(asked(json!({"timeout": 3_000}), property.clone()), Some(3));
        assert_eq!(asked(json!({}), property), Some(90));
    }

    #[test]
    fn other_arguments_ask_for_nothing_and_no_call_gets_over_a_day() {
        for arguments in [
            json!({"wait": true}),
            json!({"timeout": -1}),
            json!({"timeout": "never"}),
            json!({"items": 900}),
        ] {
            assert_eq!(asked(arguments.clone(), json!({})), None, "{arguments}");
        }
        assert_eq!(asked(json!({"timeout_s": 1e300}), json!({})), Some(LONGEST.as_secs()));
    }
}
