//! Values for probes. They are inert, the same in every run, and name nothing real.

use std::net::{Ipv4Addr, TcpListener};

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use super::parameter::{Arguments, Parameter, Sense};
use super::words::mentions;

const WORD: &str = "toolsightprobe";
const NUMBER: u64 = 918_273_645;
/// A call with one of these in its arguments is a probe.
pub(super) const MARKS: [&str; 2] = [WORD, "91827364"];
/// A value with fewer free characters than this may well exist.
const SHORTEST_IMPOSSIBLE: usize = 8;
const LONGEST_VALUE: usize = 256;

/// Two values are made for each argument, to tell what in an answer is fixed and what is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    First = 0,
    Second = 1,
}

#[derive(Debug)]
pub(super) struct MadeUp {
    pub value: Value,
    /// False if the schema leaves so little room that the value may exist.
    pub is_impossible: bool,
}

/// The required arguments, made up; or the one for which nothing is safe to send.
pub(super) fn arguments(parameters: &[Parameter], variant: Variant) -> Result<Arguments, &Parameter> {
    let is_address = |value: &Value| value.as_str().is_some_and(|it| it.contains("://"));
    // Left out, an address would be its default, which is a real one.
    let is_needed = |it: &&Parameter| it.is_required || it.default.as_ref().is_some_and(is_address);
    parameters.iter().filter(is_needed).try_fold(Arguments::new(), |arguments, parameter| {
        let made_up = match parameter.is_required {
            true => value(parameter, variant, None).map(|it| it.value),
            false => closed_url().map(Value::from),
        };
        Ok(parameter.set(arguments, Some(made_up.ok_or(parameter)?)))
    })
}

/// A value that the schema allows, in the form of `like` if that is given.
pub(super) fn value(parameter: &Parameter, variant: Variant, like: Option<&Value>) -> Option<MadeUp> {
    let schema = &parameter.schema;
    let like = like.map(|like| like.get(0).unwrap_or(like)).and_then(Value::as_str);
    let possible = |value: Value| MadeUp { value, is_impossible: false };
    let one = match (parameter.sense, parameter.kind()) {
        (Sense::Host, _) => return None,
        (Sense::Url, _) => possible(closed_url()?.into()),
        _ if schema.get("const").is_some() => possible(schema["const"].clone()),
        _ if schema["enum"].get(0).is_some() => possible(schema["enum"][0].clone()),
        (Sense::Id, "integer" | "number") => number(schema, NUMBER + variant as u64),
        (_, "integer" | "number") => number(schema, 1),
        (_, "boolean") => possible(false.into()),
        (_, "array") => possible(json!([])),
        (_, "object") => possible(arguments(&parameter.members, variant).ok()?.into()),
        _ => text(parameter, variant, like),
    };
    Some(if parameter.is_list { MadeUp { value: json!([one.value]), ..one } } else { one })
}

/// A value of the wrong type, which no lenient reader can turn into the right one.
pub(super) fn mistyped(parameter: &Parameter) -> Value {
    if parameter.kind() == "object" { WORD.into() } else { json!({ WORD: true }) }
}

/// Whether the arguments hold a URL of ours, whose port is closed only for now.
pub(super) fn has_closed_url(arguments: &str) -> bool {
    arguments.contains("http://127.0.0.1:") && arguments.contains(&format!("/{WORD}\""))
}

fn closed_url() -> Option<String> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?.local_addr().ok()?;
    Some(format!("http://{address}/{WORD}"))
}

/// The allowed whole number that is nearest to `wanted`.
pub(super) fn number(schema: &Value, wanted: u64) -> MadeUp {
    let bound = |key: &str, step: f64| schema[key].as_f64().map(|bound| bound + step);
    let least = bound("minimum", 0.0).or(bound("exclusiveMinimum", 1.0)).unwrap_or(f64::MIN);
    let most = bound("maximum", 0.0).or(bound("exclusiveMaximum", -1.0)).unwrap_or(f64::MAX);
    let number = (wanted as f64).max(least.ceil()).min(most.floor()) as i64;
    MadeUp { value: number.into(), is_impossible: number >= NUMBER as i64 }
}

fn text(parameter: &Parameter, variant: Variant, like: Option<&str>) -> MadeUp {
    let (schema, name) = (&parameter.schema, parameter.name());
    let word = format!("{WORD}{}", ["zq7x", "wk4v"][variant as usize]);
    let number = NUMBER + variant as u64;
    if let Some(made_up) = schema["pattern"].as_str().and_then(|pattern| matching(pattern, variant)) {
        return made_up;
    }
    let format = schema["format"].as_str().unwrap_or_default();
    let is_uuid = |text: &str| text.len() == 36 && text.matches('-').count() == 4;
    let numbered = like.filter(|like| like.ends_with(|it: char| it.is_ascii_digit()));
    let text = match parameter.sense {
        _ if format == "uuid" || mentions(name, "uuid guid") || like.is_some_and(is_uuid) => {
            format!("00000000-0000-4000-8000-000{number}")
        }
        _ if format == "email" || mentions(name, "email emails") => format!("{word}@example.invalid"),
        _ if format == "date-time" => "2024-01-15T12:00:00Z".to_owned(),
        _ if format == "date" || mentions(name, "date") => "2024-01-15".to_owned(),
        Sense::Sql => format!("SELECT * FROM {word}"),
        Sense::Path => path_like(like.unwrap_or_default(), &word),
        Sense::Id if numbered.is_some() => {
            format!(
                "{}{number}",
                numbered.unwrap_or_default().trim_end_matches(|it: char| it.is_ascii_digit())
            )
        }
        _ => word,
    };
    let length = |key: &str| schema[key].as_u64().map(|length| (length as usize).min(LONGEST_VALUE));
    let padded = format!("{text:z<0$}", length("minLength").unwrap_or(0));
    let excess = padded.chars().count().saturating_sub(length("maxLength").unwrap_or(usize::MAX));
    let text: String = padded.chars().skip(excess).collect();
    MadeUp { is_impossible: text.len() >= SHORTEST_IMPOSSIBLE, value: text.into() }
}

/// A path beside a real one. Its folder is made up too, so that a tool which creates files cannot.
fn path_like(real: &str, word: &str) -> String {
    let (folder, file) = real.split_at(real.rfind(['/', '\\']).map_or(0, |end| end + 1));
    let ending = file.rfind('.').map_or("", |start| &file[start..]);
    format!("{folder}{word}/{word}{ending}")
}

/// A text that a pattern matches.
fn matching(pattern: &str, variant: Variant) -> Option<MadeUp> {
    let mut speller = Speller { text: String::new(), free: 0, variant };
    speller.spell(&regex_syntax::parse(pattern).ok()?)?;
    Some(MadeUp { is_impossible: speller.free >= SHORTEST_IMPOSSIBLE, value: speller.text.into() })
}

struct Speller {
    text: String,
    /// How many characters were ours to choose.
    free: usize,
    variant: Variant,
}

impl Speller {
    /// The parser has bounded the depth.
    fn spell(&mut self, part: &Hir) -> Option<()> {
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(std::str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Unicode(class)) => {
                let allows = |it: &char| class.iter().any(|range| (range.start()..=range.end()).contains(it));
                let liked: Vec<_> = "zqxZQX9876fF-_./@ ".chars().filter(allows).take(3).collect();
                self.text.push(*liked.get((self.free + self.variant as usize) % liked.len().max(1))?);
                self.free += usize::from(liked.len() > 1);
            }
            HirKind::Class(Class::Bytes(_)) => return None,
            HirKind::Repetition(repeated) => {
                let wanted = if self.free < SHORTEST_IMPOSSIBLE { 9 } else { 0 };
                let count = repeated.max.unwrap_or(wanted).min(wanted).max(repeated.min);
                (0..count.min(LONGEST_VALUE as u32 + 1)).try_for_each(|_| self.spell(&repeated.sub))?;
            }
            HirKind::Capture(group) => self.spell(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.spell(part))?,
            HirKind::Alternation(choices) => self.spell(choices.first()?)?,
        }
        (self.text.len() <= LONGEST_VALUE).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Variant, matching};

    #[test]
    fn a_pattern_is_met_and_a_short_one_is_not_trusted() {
        let spelt = |pattern| matching(pattern, Variant::First).map(|it| (it.value, it.is_impossible));
        assert_eq!(spelt(r"^ord_\d+$"), Some(("ord_987987987".into(), true)));
        assert_eq!(spelt("^[A-Z]{3}$"), Some(("ZQX".into(), false)));
        assert_eq!(spelt("(a{999}){999}"), None);
        assert_eq!(spelt("(?=x)"), None);
    }
}
