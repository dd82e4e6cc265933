//! What one query remembers of a run: the entries that could match, filed by key, with equal ones merged.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use cel::{Context, ExecutionError, IdedExpr, Value};

use super::data::Record;
use super::plan::Query;
use super::shape::value_of;
use super::steps;
use super::syntax::{context, truth};

#[derive(Debug, Default)]
pub(super) struct Index {
    entries: BTreeMap<Place, Entry>,
    /// A number for each identity. A result of many rows is filed under as many keys, and must not be compared for each.
    identities: HashMap<Arc<str>, usize>,
}

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// `None` if the entry's key cannot be evaluated, which makes it a candidate for every call. Keys
    /// may collide, since a candidate is still tested in full.
    key: Option<u64>,
    has_fault: bool,
    /// Equal for entries of which only one need be kept.
    identity: usize,
}

#[derive(Debug)]
struct Entry {
    kept: Arc<str>,
    count: i64,
    /// Why one of the entry's own terms could not be evaluated.
    fault: Option<Box<ExecutionError>>,
}

/// Whether an entry matches. As in CEL's `&&`, a term that is false outweighs one that failed.
pub(super) type Match = Result<bool, ExecutionError>;

pub(super) fn all(terms: impl Iterator<Item = Match>) -> Match {
    let mut outcome = Ok(true);
    for term in terms {
        match term {
            Ok(false) => return Ok(false),
            term => outcome = outcome.and(term),
        }
    }
    outcome
}

/// A scope in which the query's variable is this entry.
pub(super) fn scope<'p, 'v>(query: &Query, entry: &str, outer: &'p Context<'p, 'v>) -> Context<'p, 'v> {
    let mut scope = outer.new_inner_scope();
    scope.add_variable_from_value(&query.variable, value_of(entry));
    scope
}

impl Index {
    /// Files a finished call.
    pub fn add(&mut self, query: &Query, record: &Record<'_>) {
        let functions = context();
        let project = |shape| record.project(shape).expect("a finished call has all its fields");
        let own =
            query.own.iter().map(|it| truth(&it.expression, &scope(query, &project(&it.reads), &functions)));
        let fault = match all(own) {
            Ok(false) => return,
            outcome => outcome.err().map(Box::new),
        };
        let kept: Arc<str> = project(&query.kept).into();
        let entry = scope(query, &kept, &functions);
        let parts = query.key.of_entry.iter().map(|part| members(part, &entry)).collect::<Option<Vec<_>>>();
        let bound = query.bound.as_ref().and_then(|bound| {
            let reach = |scope: &Context<'_, '_>| exact_number(&scope.resolve(&bound.value).ok()?);
            let own_reach = reach(&entry)?;
            let functions = &functions;
            let outdoes = move |other: &str| {
                reach(&scope(query, other, functions))
                    .is_some_and(|it| own_reach.total_cmp(&it) == bound.direction)
            };
            Some((Arc::from(format!("{:?}", parts.as_ref()?)), outdoes))
        });
        let identity = bound.as_ref().map_or(&kept, |(identity, _)| identity);
        let unused = self.identities.len();
        let identity = *self.identities.entry(identity.clone()).or_insert(unused);
        for key in parts.as_deref().map_or(vec![None], |parts| keys(parts).into_iter().map(Some).collect()) {
            let place = Place { key, has_fault: fault.is_some(), identity };
            let filed = self.entries.entry(place).or_insert_with(|| Entry {
                kept: kept.clone(),
                count: 0,
                fault: fault.clone(),
            });
            filed.count += 1;
            if bound.as_ref().is_some_and(|(_, outdoes)| filed.count > 1 && outdoes(&filed.kept)) {
                filed.kept = kept.clone();
            }
        }
    }

    /// The entries that could match the call in `call`, each with whether it does and how often it occurred.
    pub fn search<'a>(
        &'a self,
        query: &'a Query,
        call: &'a Context<'_, '_>,
    ) -> impl Iterator<Item = (Match, i64)> + 'a {
        let probe = query.key.of_call.iter().map(|part| Some(vec![call.resolve(part).ok()?]));
        let key = probe.collect::<Option<Vec<_>>>().map(|parts| keys(&parts)[0]);
        let from = |key| self.entries.range(Place { key, ..Place::default() }..);
        // With no key of its own, the call has to be tried against every entry.
        let keyed = from(key.or(Some(0))).take_while(move |(place, _)| key.is_none() || place.key == key);
        let unkeyed = from(None).take_while(|(place, _)| place.key.is_none());
        keyed.chain(unkeyed).map(move |(_, entry)| {
            if let Err(error) = steps::take_for(&entry.kept, call) {
                return (Err(error), entry.count);
            }
            let scope = scope(query, &entry.kept, call);
            let open = query.open.iter().map(|term| truth(&term.expression, &scope));
            (all(open.chain(entry.fault.as_deref().cloned().map(Err))), entry.count)
        })
    }
}

/// What `in` would search: a list's items or a map's keys.
fn members(part: &IdedExpr, entry: &Context<'_, '_>) -> Option<Vec<Value>> {
    match entry.resolve(part).ok()? {
        Value::List(items) => Some(Arc::unwrap_or_clone(items)),
        Value::Map(map) => Some(map.map.keys().map(Value::from).collect()),
        _ => None,
    }
}

/// A number that a float holds exactly, so that floats order it as CEL does.
fn exact_number(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(number) if number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Some(number as f64),
        Value::Float(number) if !number.is_nan() => Some(number),
        _ => None,
    }
}

/// One key for each way to pick a value for every part.
fn keys(parts: &[Vec<Value>]) -> Vec<u64> {
    let mut keys = parts.iter().fold(vec![0], |keys, values| {
        keys.iter().flat_map(|key| values.iter().map(move |value| hashed((key, digest(value))))).collect()
    });
    // An entry with an empty list is filed too, for a call that is tried against every entry.
    keys.extend(keys.is_empty().then_some(0));
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// Values that CEL calls equal, such as `1` and `1.0`, have the same digest.
fn digest(value: &Value) -> u64 {
    let of_number = |number: f64| hashed((number + 0.0).to_bits());
    match value {
        Value::Int(number) => of_number(*number as f64),
        Value::UInt(number) => of_number(*number as f64),
        Value::Float(number) => of_number(*number),
        Value::String(text) => hashed(text),
        Value::Bool(truth) => hashed(truth),
        Value::List(items) => hashed(items.iter().map(digest).collect::<Vec<_>>()),
        Value::Map(map) => map.map.values().map(digest).fold(0, u64::wrapping_add),
        _ => 0,
    }
}

fn hashed(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
