//! Checks arguments and results against JSON Schemas that other people wrote.

mod dialect;
mod instance;
pub(crate) mod outline;
mod problem;

use std::cell::LazyCell;
use std::collections::HashSet;

use instance::{DEEPEST, InPlace, Instance};
use jsonschema::error::ValidationErrorKind as Error;
use jsonschema::{ValidationError, Validator};
pub(crate) use problem::{Problem, Wrong};
use problem::{Reader, path_of};
use serde_json::Value;

use crate::json::Node;
use crate::redact::holds_marker;

/// How many problems one check reports.
const MOST_PROBLEMS: usize = 256;

/// A compiled schema.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    validator: Validator<InPlace>,
}

impl Schema {
    pub(crate) fn compile(mut source: Value) -> Result<Self, String> {
        Ok(Self { validator: dialect::compile(&mut source)?, source })
    }

    /// Compiles a tool's input schema so that undeclared arguments are reported, unless it invites them.
    pub(crate) fn compile_for_arguments(mut source: Value) -> Result<Self, String> {
        let open = ["additionalProperties", "unevaluatedProperties", "$ref", "allOf", "anyOf", "oneOf", "if"];
        let lists_all = source["properties"].as_object().is_some_and(|properties| !properties.is_empty())
            && open.iter().all(|keyword| source.get(keyword).is_none());
        if lists_all {
            source["additionalProperties"] = false.into();
        }
        Self::compile(source)
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// What is wrong with arguments, leaving out what servers commonly accept.
    pub(crate) fn argument_problems(&self, arguments: Node<'_>) -> Vec<Problem> {
        let instance = Instance::of(arguments);
        if self.validator.is_valid(instance) {
            return Vec::new();
        }
        let required = LazyCell::new(|| {
            let mut paths = HashSet::new();
            self.validator.iter_errors(instance.without_nulls()).for_each(|it| add_missing(&it, &mut paths));
            paths
        });
        let excuses = |problem: &Problem| {
            // Models send `null` for an option that they do not use, and servers read it as absent.
            let is_unused_option = problem.found.is_null()
                && matches!(problem.wrong, Wrong::Value { .. })
                && problem.path.last().is_some_and(|name| name.parse::<usize>().is_err())
                && !required.contains(&problem.path);
            is_unused_option || is_doubtful(problem)
        };
        let reader = Reader { schema: &self.source, excuses: &excuses };
        let errors = self.validator.iter_errors(instance);
        errors.flat_map(|error| reader.problems(&error)).take(MOST_PROBLEMS).collect()
    }

    /// The first thing that is wrong with a result.
    pub(crate) fn result_problem(&self, result: Node<'_>) -> Option<Problem> {
        let error = self.validator.validate(Instance::of(result)).err()?;
        let excuses =
            |problem: &Problem| is_doubtful(problem) || problem.found.as_str().is_some_and(holds_marker);
        let reader = Reader { schema: &self.source, excuses: &excuses };
        let first = |error: &ValidationError<'_>| reader.problems(error).into_iter().next();
        // Gathering every error takes memory, so it is done only to look past an excused one.
        first(&error).or_else(|| self.validator.iter_errors(Instance::of(result)).find_map(|it| first(&it)))
    }
}

/// Whether the fault may be ours: the value lies below what we read, or the server's patterns know
/// Unicode, as Python's do and JSON Schema's do not.
fn is_doubtful(problem: &Problem) -> bool {
    match (&problem.wrong, &problem.found) {
        _ if problem.path.len() >= DEEPEST => true,
        (Wrong::Pattern(pattern), Value::String(text)) if !text.is_ascii() => {
            regex::Regex::new(pattern).ok().is_none_or(|pattern| pattern.is_match(text))
        }
        _ => false,
    }
}

fn add_missing(error: &ValidationError<'_>, paths: &mut HashSet<Vec<String>>) {
    match error.kind() {
        Error::Required { property: Value::String(name) } => {
            paths.insert([path_of(error), vec![name.clone()]].concat());
        }
        Error::AnyOf { context } | Error::OneOfNotValid { context } => {
            context.iter().flatten().for_each(|error| add_missing(error, paths));
        }
        _ => {}
    }
}
