//! The validator's errors, reduced to the few that a reader can act on.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Error};
use jsonschema::paths::LocationSegment;
use serde_json::Value;

use super::outline::{self, literal};
use crate::{plain_name, quoted};

/// One way in which a value breaks its schema.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    /// Leads to the value at fault, or to where the missing or extra one is.
    pub path: Vec<String>,
    /// The value at fault; for a missing or extra one, `null`.
    pub found: Value,
    pub kind: ProblemKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ProblemKind {
    /// With an outline of what belongs there.
    Missing(Option<String>),
    /// With the declared name that it most likely misspells.
    Extra(Option<String>),
    /// It has none of these types, and is none of these values.
    Value {
        types: Vec<&'static str>,
        options: Vec<Value>,
    },
    Pattern(String),
    /// Completes "it must …".
    Limit(String),
}

/// Turns errors into problems.
pub(super) struct ErrorReader<'a> {
    pub schema: &'a Value,
    /// Whether a problem does not count.
    pub excuses: &'a dyn Fn(&Problem) -> bool,
    /// Whether a value may break its schema by being that schema's own default.
    pub takes_defaults: bool,
}

impl ErrorReader<'_> {
    pub fn problems(&self, error: &ValidationError<'_>) -> Vec<Problem> {
        let path = path_of(error);
        let keywords =
            error.schema_path().as_str().rsplit_once('/').and_then(|(at, _)| self.schema.pointer(at));
        let default = keywords.and_then(|keywords| keywords.get("default")).filter(|_| self.takes_defaults);
        // A wrong type stays a problem, so that it is repaired.
        if !matches!(error.kind(), Error::Type { .. }) && default.is_some_and(|it| *it == **error.instance())
        {
            return Vec::new();
        }
        let properties = keywords.and_then(|keywords| keywords.get("properties")?.as_object());
        let member = |name: &str, kind| Problem {
            path: [&path[..], &[name.to_owned()]].concat(),
            found: Value::Null,
            kind,
        };
        let mut problems = match error.kind() {
            Error::AnyOf { context } | Error::OneOfNotValid { context } => {
                return self.nearest(&path, context);
            }
            // Generators write `oneOf` for unions whose members overlap.
            Error::OneOfMultipleValid { .. } => Vec::new(),
            Error::Required { property } => {
                let name = property.as_str().unwrap_or_default();
                let expected = properties.and_then(|all| outline::of(all.get(name)?, self.schema, 1));
                vec![member(name, ProblemKind::Missing(expected))]
            }
            Error::AdditionalProperties { unexpected } | Error::UnevaluatedProperties { unexpected } => {
                let declared = || properties.into_iter().flatten().map(|(name, _)| name.as_str());
                let meant = |name| crate::text::suggest::closest(name, declared()).map(str::to_owned);
                unexpected
                    .iter()
                    .take(super::MOST_PROBLEMS)
                    .map(|name| member(name, ProblemKind::Extra(meant(name))))
                    .collect()
            }
            Error::FalseSchema if error.schema_path().as_str().ends_with("/additionalProperties") => {
                vec![Problem { path, found: Value::Null, kind: ProblemKind::Extra(None) }]
            }
            kind => vec![Problem { path, found: error.instance().clone().into_owned(), kind: kind_of(kind) }],
        };
        problems.retain(|problem| !(self.excuses)(problem));
        problems
    }

    /// The problems of the alternative that the value comes nearest to.
    fn nearest(&self, path: &[String], branches: &[Vec<ValidationError<'_>>]) -> Vec<Problem> {
        let read = |errors: &Vec<_>| errors.iter().flat_map(|error| self.problems(error)).collect::<Vec<_>>();
        let is_other_kind = |it: &Problem| it.path == path && matches!(it.kind, ProblemKind::Value { .. });
        let (far, near): (Vec<_>, Vec<_>) =
            branches.iter().map(read).partition(|problems| problems.iter().any(is_other_kind));
        let nearest = near.into_iter().min_by_key(|problems| problems.iter().map(distance).sum::<usize>());
        nearest
            .unwrap_or_else(|| merged(far.into_iter().flatten().filter(is_other_kind)).into_iter().collect())
    }
}

pub(super) fn path_of(error: &ValidationError<'_>) -> Vec<String> {
    let name = |segment| match segment {
        LocationSegment::Property(name) => name.into_owned(),
        LocationSegment::Index(index) => index.to_string(),
    };
    error.instance_path().segments().map(name).collect()
}

/// A wrong constant is most likely the tag of another alternative.
fn distance(problem: &Problem) -> usize {
    match &problem.kind {
        ProblemKind::Extra(_) => 0,
        ProblemKind::Value { options, .. } if options.len() == 1 => 10,
        _ => 1,
    }
}

/// One problem that allows whatever any of these does.
fn merged(problems: impl Iterator<Item = Problem>) -> Option<Problem> {
    problems.reduce(|mut all, next| {
        if let (
            ProblemKind::Value { types, options },
            ProblemKind::Value { types: more_types, options: more_options },
        ) = (&mut all.kind, next.kind)
        {
            types.extend(more_types);
            types.dedup();
            options.extend(more_options);
        }
        all
    })
}

fn kind_of(error: &Error) -> ProblemKind {
    let of_types = |types| ProblemKind::Value { types, options: Vec::new() };
    let of_options = |options| ProblemKind::Value { types: Vec::new(), options };
    ProblemKind::Limit(match error {
        Error::Type { kind: TypeKind::Single(kind) } => return of_types(vec![kind.as_str()]),
        Error::Type { kind: TypeKind::Multiple(kinds) } => {
            return of_types(kinds.iter().map(|kind| kind.as_str()).collect());
        }
        Error::Enum { options } => return of_options(options.as_array().cloned().unwrap_or_default()),
        Error::Constant { expected_value } => return of_options(vec![(**expected_value).clone()]),
        Error::Pattern { pattern } => return ProblemKind::Pattern(pattern.clone()),
        Error::Minimum { limit } => format!("be at least {limit}"),
        Error::Maximum { limit } => format!("be at most {limit}"),
        Error::ExclusiveMinimum { limit } => format!("be above {limit}"),
        Error::ExclusiveMaximum { limit } => format!("be below {limit}"),
        Error::MultipleOf { multiple_of } => format!("be a multiple of {multiple_of}"),
        Error::MinLength { limit: 1 } | Error::MinItems { limit: 1 } => "not be empty".to_owned(),
        Error::MinLength { limit } => format!("have at least {limit} characters"),
        Error::MaxLength { limit } => format!("have at most {limit} characters"),
        Error::MinItems { limit } => format!("have at least {limit} items"),
        Error::MaxItems { limit } => format!("have at most {limit} items"),
        Error::UniqueItems => "not repeat an item".to_owned(),
        other => format!("meet the schema's {} condition", quoted(other.keyword())),
    })
}

impl Problem {
    /// Whether it is a key that the schema does not list.
    pub fn is_extra(&self) -> bool {
        matches!(self.kind, ProblemKind::Extra(_))
    }

    /// The path as a reader would write it, such as `items[2].id`. `whole` names the root.
    pub fn place(&self, whole: &str) -> String {
        let step = |name: &String| match name.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{name}"),
        };
        match self.path.iter().map(step).collect::<String>() {
            place if place.is_empty() => whole.to_owned(),
            place => plain_name(place.trim_start_matches('.')),
        }
    }

    /// Completes "it must …".
    pub fn demand(&self) -> String {
        match &self.kind {
            ProblemKind::Missing(_) => "be given".to_owned(),
            ProblemKind::Extra(_) => "be left out".to_owned(),
            ProblemKind::Pattern(pattern) => format!("match the pattern {}", quoted(pattern)),
            ProblemKind::Limit(limit) => limit.clone(),
            ProblemKind::Value { types, options } => {
                let mut choices = outline::listed(options);
                choices.extend(types.iter().map(|kind| with_article(kind)));
                let last = choices.pop().unwrap_or_default();
                if choices.is_empty() {
                    format!("be {last}")
                } else {
                    format!("be {} or {last}", choices.join(", "))
                }
            }
        }
    }

    /// What is wrong, with no full stop.
    pub fn clause(&self, whole: &str) -> String {
        let place = self.place(whole);
        match &self.kind {
            ProblemKind::Missing(Some(expected)) => format!("{place} ({expected}) is missing"),
            ProblemKind::Missing(None) => format!("{place} is missing"),
            ProblemKind::Extra(_) if self.path.is_empty() => {
                format!("{place} has keys that are not in the schema")
            }
            ProblemKind::Extra(_) => format!("{place} is not in the schema"),
            ProblemKind::Limit(_) if self.found.is_array() || self.found.is_object() => {
                format!("{place} must {}", self.demand())
            }
            ProblemKind::Value { .. } if self.path.is_empty() => {
                format!("{place} must {}, not {}", self.demand(), literal(&self.found))
            }
            _ => format!("{place} must {}, but is {}", self.demand(), literal(&self.found)),
        }
    }
}

fn with_article(kind: &str) -> String {
    match kind {
        "null" => kind.to_owned(),
        "integer" | "array" | "object" => format!("an {kind}"),
        _ => format!("a {kind}"),
    }
}
