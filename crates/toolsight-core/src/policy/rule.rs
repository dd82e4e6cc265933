//! A `[[rules]]` table.

use schemars::JsonSchema;
use serde::Deserialize;

use super::shape::value_of;
use super::{Example, Requirement};
use crate::model::Sentence;
use crate::{Basis, Call, Effect, Status, Tool, Verdict, plain_name};

/// Decides whether a call may be made. It needs at least one of `require`, `max_calls` and `hide`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Rule {
    /// Names the rule in observations. The default is its place, such as `rules[0]`.
    pub name: Option<String>,
    /// The tools that the rule is for.
    pub tool: ToolNames,
    /// Tools that the rule is not for, though `tool` matches them.
    pub except: Option<ToolNames>,
    /// Leaves out the tools that are known to be read-only.
    #[serde(default)]
    pub only_writes: bool,
    /// Must be true, or the call is denied.
    pub require: Option<Requirement>,
    /// How many calls these tools may get, all together, in one run.
    pub max_calls: Option<u64>,
    /// Takes these tools off the list, and denies calls to them.
    #[serde(default)]
    pub hide: bool,
    /// Puts a call that the rule would deny to a person, who may allow it.
    #[serde(default)]
    pub ask: bool,
    /// Tells the model why it was denied.
    pub message: Option<Sentence>,
    /// Tells the model what to do instead.
    pub next: Option<Sentence>,
    /// Calls that the rule must allow, for `toolsight test`.
    #[serde(default)]
    pub allow: Vec<Example>,
    /// Calls that the rule must deny, for `toolsight test`.
    #[serde(default)]
    pub deny: Vec<Example>,
}

impl<'de> Deserialize<'de> for Rule {
    /// Checks the table inside its own visitor, so that a mistake is reported at this rule's line.
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Table;
        impl<'de> serde::de::Visitor<'de> for Table {
            type Value = Rule;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("a table")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, table: A) -> Result<Rule, A::Error> {
                let rule = Rule::deserialize(serde::de::value::MapAccessDeserializer::new(table))?;
                rule.mistake().map_or(Ok(rule), |mistake| Err(serde::de::Error::custom(mistake)))
            }
        }
        input.deserialize_map(Table)
    }
}

/// A tool's name or a list of names. `*` stands for any text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a tool's name in quotes, or a list of names")]
pub enum ToolNames {
    One(String),
    Several(Vec<String>),
}

impl ToolNames {
    pub fn patterns(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    /// Whether a name fits, in any case.
    pub fn has(&self, name: &str) -> bool {
        self.include(name, matches_pattern)
    }

    fn has_stray_marks(&self) -> bool {
        self.patterns().iter().any(|name| name.contains(',') || name.trim() != name)
    }

    fn include(&self, name: &str, matches: fn(&str, &str) -> bool) -> bool {
        self.patterns().iter().any(|pattern| matches(pattern, name))
    }
}

/// Whether `name` fits in any case, since a server may take it in any.
pub(super) fn matches_pattern(pattern: &str, name: &str) -> bool {
    let may_differ = |text: &str| text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
    match may_differ(pattern) || may_differ(name) {
        true => matches_exactly(&pattern.to_lowercase(), &name.to_lowercase()),
        false => matches_exactly(pattern, name),
    }
}

fn matches_exactly(pattern: &str, name: &str) -> bool {
    let Some((start, end)) = pattern.rsplit_once('*') else { return pattern == name };
    let mut pieces = start.split('*');
    let rest = name.strip_suffix(end).and_then(|name| name.strip_prefix(pieces.next()?));
    rest.is_some_and(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some())
}

impl Rule {
    fn mistake(&self) -> Option<&'static str> {
        if self.require.is_none() && self.max_calls.is_none() && !self.hide {
            Some(match self.ask {
                true => "`ask` needs a condition; to ask about every call, add `require = \"false\"`",
                false => "this rule decides nothing; add `require`, `max_calls` or `hide = true`",
            })
        } else if self.hide && (self.require.is_some() || self.max_calls.is_some() || self.only_writes) {
            Some("`hide` goes by name alone; move `require`, `max_calls` or `only_writes` to another rule")
        } else if self.hide && self.ask {
            Some("a hidden tool cannot be approved; to ask about every call, write `require = \"false\"`")
        } else if self.tool.patterns().iter().all(String::is_empty) {
            Some("`tool` names no tool; give a name, or \"*\" for all")
        } else if [&self.tool].into_iter().chain(&self.except).any(ToolNames::has_stray_marks) {
            Some(
                r#"a name has a comma, or a space at one end, and so matches no tool; write a list as ["a", "b"]"#,
            )
        } else {
            None
        }
    }

    /// The rule's name, given its place in the config.
    pub fn label(&self, place: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("rules[{place}]"))
    }

    /// Whether the rule is for a tool of this name, if that tool writes.
    pub fn names(&self, tool: &str) -> bool {
        self.tool.include(tool, matches_pattern)
            && !self.except.as_ref().is_some_and(|except| except.include(tool, matches_exactly))
    }

    pub fn is_for(&self, tool: &Tool) -> bool {
        self.names(&tool.name) && !(self.only_writes && tool.is_read_only())
    }

    /// Whether the rule's answer depends on earlier calls.
    pub fn reads_history(&self) -> bool {
        self.max_calls.is_some() || self.searches_history()
    }

    /// Whether `require` uses `history`.
    pub fn searches_history(&self) -> bool {
        self.require.as_ref().is_some_and(|require| require.entry.is_some())
    }

    /// Whether an earlier call of this tool could change the rule's answer.
    pub fn may_depend_on(&self, tool: &Tool) -> bool {
        let searches = |require: &Requirement| {
            let (name, server) =
                (require.names.respell(&tool.name), tool.server.as_deref().unwrap_or_default());
            let entry = value_of(&serde_json::json!({"tool": name, "server": server}).to_string());
            require.sees_absent_results || require.depends_on(&entry)
        };
        (self.max_calls.is_some() && self.names(&tool.name))
            || self.require.as_ref().is_some_and(|require| require.entry.is_some() && searches(require))
    }

    /// The names of tools and servers that the rule writes out, and the parts of its patterns.
    pub fn written_names(&self) -> impl Iterator<Item = &str> {
        let patterns = [&self.tool].into_iter().chain(&self.except).flat_map(ToolNames::patterns);
        let names = self.require.iter().flat_map(|require| require.names.all());
        patterns.flat_map(|pattern| pattern.split('*')).chain(names.map(String::as_str))
    }

    /// Whether the text of `require` holds this word.
    pub fn mentions(&self, word: &str) -> bool {
        self.require.as_ref().is_some_and(|require| require.source.contains(word))
    }

    /// Whether `require` reads the argument that this path leads into. An empty path means any argument.
    pub(crate) fn reads_argument(&self, path: &[String]) -> bool {
        self.require.as_ref().is_some_and(|Requirement { arguments, .. }| match path.first() {
            Some(name) => arguments.field(name).or(arguments.item()).is_some(),
            None => !arguments.is_unread(),
        })
    }

    /// Whether the rule reads an argument in which these calls differ.
    pub fn tells_apart(&self, one: &Call, other: &Call) -> bool {
        self.require.as_ref().is_some_and(|Requirement { arguments, .. }| {
            arguments.project(one.arguments.node()) != arguments.project(other.arguments.node())
        })
    }

    /// The denial of a call. `reason` is used if the owner gave no message.
    pub(super) fn denial(&self, place: usize, call: &Call, reason: &str) -> Verdict {
        let [message, next] = [&self.message, &self.next].map(|it| Some(it.as_ref()?.fill(&call.arguments)));
        let tool = plain_name(&call.tool.name);
        // The owner's message often says what to do first, which a next step of ours must not contradict.
        let if_possible = "meet this condition if you can, or tell the user that this is not allowed.";
        Verdict {
            next: next
                .or_else(|| self.require.as_ref().and(message.as_ref()).map(|_| if_possible.to_owned())),
            message: message.or_else(|| Some(format!("{tool} was not called: {reason}."))),
            ..Verdict::new(Status::Denied, Basis::Contract, self.label(place)).with_effect(Effect::None)
        }
    }
}
