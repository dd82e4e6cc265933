//! CEL's `matches`. The library's own would compile its pattern each time that it is evaluated.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cel::common::types::{CelBool, CelString};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr};
use regex::Regex;

use super::syntax::{operands, string_literal};
use crate::text::not_a_pattern;

const MATCHES: &str = "matches";
/// Computed patterns may come from a caller, so only so many are kept.
const MOST_COMPUTED: usize = 32;

struct Patterns {
    /// Those that an owner wrote out as the argument of `matches`.
    written: BTreeMap<String, Arc<Regex>>,
    /// The latest of the others.
    computed: VecDeque<Arc<Regex>>,
}

fn patterns() -> MutexGuard<'static, Patterns> {
    static PATTERNS: Mutex<Patterns> =
        Mutex::new(Patterns { written: BTreeMap::new(), computed: VecDeque::new() });
    PATTERNS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn extension(environment: &mut Env) -> Result<(), DeclarationError> {
    cel::add_overload!(environment, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")?;
    cel::add_member_overload!(environment, fn matches: (CelString, CelString) -> Result<CelBool>)
}

/// Compiles the pattern, if this is a use of `matches` that writes one out.
pub(super) fn prepare(expression: &IdedExpr) -> Result<(), String> {
    let source = operands(expression, MATCHES).and_then(|[_, pattern]| string_literal(pattern));
    if let Some(source) = source.filter(|source| !patterns().written.contains_key(*source)) {
        let pattern =
            Regex::new(source).map_err(|error| format!("in `{MATCHES}`, {}", not_a_pattern(&error)))?;
        patterns().written.insert(source.to_owned(), pattern.into());
    }
    Ok(())
}

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let pattern = compiled(pattern.inner()).map_err(|why| ExecutionError::function_error(MATCHES, why))?;
    Ok(pattern.is_match(text.inner()).into())
}

fn compiled(source: &str) -> Result<Arc<Regex>, String> {
    let known = |Patterns { written, computed }: &Patterns| {
        written.get(source).or_else(|| computed.iter().find(|it| it.as_str() == source)).cloned()
    };
    if let Some(pattern) = known(&patterns()) {
        return Ok(pattern);
    }
    let pattern = Arc::new(Regex::new(source).map_err(|error| not_a_pattern(&error))?);
    let computed = &mut patterns().computed;
    computed.push_front(pattern.clone());
    computed.truncate(MOST_COMPUTED);
    Ok(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_pattern_is_compiled_once_and_computed_ones_do_not_pile_up() {
        crate::policy::syntax::compile("text.matches('^written$')", &["text"]).unwrap();
        let [written, computed] = ["^written$", "^computed$"].map(|source| compiled(source).unwrap());
        assert!(Arc::ptr_eq(&computed, &compiled("^computed$").unwrap()));
        (0..MOST_COMPUTED).for_each(|number| drop(compiled(&number.to_string())));
        assert!(Arc::ptr_eq(&written, &compiled("^written$").unwrap()));
        assert_eq!(Arc::strong_count(&computed), 1);
    }
}
