//! Checks arguments and results against JSON Schemas that other people wrote.

mod dialect;
mod fan_out;
mod instance;
pub(crate) mod outline;
mod problem;

use std::cell::{LazyCell, RefCell};
use std::collections::{HashMap, HashSet};

pub(crate) use instance::Spelling;
use instance::{DEEPEST, InPlace, Instance, WorkLimit};
use jsonschema::error::ValidationErrorKind as Error;
use jsonschema::{ValidationError, Validator};
use problem::{ErrorReader, path_of};
pub(crate) use problem::{Problem, ProblemKind};
use regex::Regex;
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
    pub(crate) fn compile(source: Value) -> Result<Self, String> {
        Self::compile_with(source, None)
    }

    fn compile_with(mut source: Value, optional_if: Option<&str>) -> Result<Self, String> {
        let validator = dialect::compile(&mut source, optional_if)?;
        Ok(Self { validator, source })
    }

    pub(crate) fn compile_for_results(source: Value) -> Result<Self, String> {
        Self::compile_with(source, Some("writeOnly"))
    }

    /// Compiles a tool's input schema so that undeclared arguments are reported, unless it invites them.
    pub(crate) fn compile_for_arguments(mut source: Value) -> Result<Self, String> {
        let open = ["additionalProperties", "unevaluatedProperties", "$ref", "allOf", "anyOf", "oneOf", "if"];
        let lists_all = source["properties"].as_object().is_some_and(|properties| !properties.is_empty())
            && open.iter().all(|keyword| source.get(keyword).is_none());
        if lists_all {
            source["additionalProperties"] = false.into();
        }
        Self::compile_with(source, Some("readOnly"))
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// What is wrong with arguments, leaving out what servers commonly accept.
    pub(crate) fn argument_problems(&self, arguments: Node<'_>, spelling: Spelling) -> Vec<Problem> {
        let (work, blind_spots) = (WorkLimit::for_value(arguments), BlindSpots::default());
        let instance = Instance::of(arguments, &work).with_spelling(spelling);
        if self.validator.is_valid(instance) {
            return Vec::new();
        }
        // Models send `null` for an option that they do not use, and servers read it as absent.
        let is_unused_option = self.unused_options(instance);
        let excuses = |problem: &Problem| is_unused_option(problem) || blind_spots.apply_to(problem);
        let reader = ErrorReader { schema: &self.source, excuses: &excuses, takes_defaults: true };
        let errors = self.validator.iter_errors(instance);
        let problems = errors.take_while(|_| !work.is_spent()).flat_map(|error| reader.problems(&error));
        Some(problems.take(MOST_PROBLEMS).collect()).filter(|_| !work.is_spent()).unwrap_or_default()
    }

    /// The first thing that is wrong with a result.
    pub(crate) fn result_problem(&self, result: Node<'_>) -> Option<Problem> {
        self.first_problem(Instance::of(result, &WorkLimit::for_value(result)), &|_| false)
    }

    /// The same, apart from what takes nothing from a reader: a key too many, or `null` for an optional one.
    pub(crate) fn serious_result_problem(&self, result: Node<'_>) -> Option<Problem> {
        let work = WorkLimit::for_value(result);
        let instance = Instance::of(result, &work);
        let is_unused_option = self.unused_options(instance);
        self.first_problem(instance, &|problem| problem.is_extra() || is_unused_option(problem))
    }

    /// Tells whether a problem is only a `null` for a property that may be left out.
    fn unused_options(&self, instance: Instance<'_>) -> impl Fn(&Problem) -> bool {
        let required = LazyCell::new(move || {
            let mut paths = HashSet::new();
            self.validator.iter_errors(instance.without_nulls()).for_each(|it| add_missing(&it, &mut paths));
            paths
        });
        move |problem| {
            problem.found.is_null()
                && matches!(problem.kind, ProblemKind::Value { .. })
                && problem.path.last().is_some_and(|name| name.parse::<usize>().is_err())
                && !required.contains(&problem.path)
        }
    }

    fn first_problem(
        &self,
        instance: Instance<'_>,
        is_harmless: &dyn Fn(&Problem) -> bool,
    ) -> Option<Problem> {
        let (work, blind_spots) = (instance.work, BlindSpots::default());
        let error = self.validator.validate(instance).err().filter(|_| !work.is_spent())?;
        let excuses = |problem: &Problem| {
            is_harmless(problem)
                || blind_spots.apply_to(problem)
                || problem.found.as_str().is_some_and(holds_marker)
        };
        let reader = ErrorReader { schema: &self.source, excuses: &excuses, takes_defaults: false };
        let first = |error: &ValidationError<'_>| reader.problems(error).into_iter().next();
        // Gathering every error takes memory, so it is done only to look past an excused one.
        let problem =
            first(&error).or_else(|| self.validator.iter_errors(instance).find_map(|it| first(&it)));
        problem.filter(|_| !work.is_spent())
    }
}

/// Keeps the patterns that one check has compiled, since every item of a list may need the same.
#[derive(Default)]
struct BlindSpots(RefCell<HashMap<String, Option<Regex>>>);

impl BlindSpots {
    /// Whether the fault may be ours: the value lies below what we read, or the server's patterns know
    /// Unicode, as Python's do and JSON Schema's do not.
    fn apply_to(&self, problem: &Problem) -> bool {
        match (&problem.kind, &problem.found) {
            _ if problem.path.len() >= DEEPEST => true,
            (ProblemKind::Pattern(pattern), Value::String(text)) if !text.is_ascii() => {
                let mut compiled = self.0.borrow_mut();
                let compiled = compiled.entry(pattern.clone()).or_insert_with(|| Regex::new(pattern).ok());
                compiled.as_ref().is_none_or(|pattern| pattern.is_match(text))
            }
            _ => false,
        }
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
