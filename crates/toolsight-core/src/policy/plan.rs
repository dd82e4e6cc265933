//! Turns each search of `history` in a rule into a query that an [`Index`](super::index::Index) can answer.
//!
//! `history.exists(o, o.tool == "a" && o.data.id == arguments.id)` has a term about the entry alone, which
//! is decided once when the entry is recorded, and a term that equates a part of the entry with a part of
//! the call, which becomes the key under which it is filed.

use std::cmp::Ordering;

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use super::data::FIELDS;
use super::shape::Shape;
use super::steps;
use super::syntax::{self, Macro, as_macro, call, descendants, free_variables, integer, operands, split};
use crate::Status;
use crate::text::suggest::unknown_name;

pub(super) const HISTORY: &str = "history";

/// The function that stands in for a search. Given a query's number, it counts the entries that match.
pub(super) const COUNT: &str = "@count";

/// A rule's expression, with its searches taken out.
#[derive(Debug)]
pub(super) struct Plan {
    pub expression: IdedExpr,
    pub queries: Vec<Query>,
    pub arguments: Shape,
    /// What to keep of every entry, if `history` is also used in a way that no query covers.
    pub every_entry: Option<Shape>,
}

/// Counts the entries for which all terms hold.
#[derive(Debug)]
pub(super) struct Query {
    pub variable: String,
    /// Whether one match is enough, so that the count stops at 1.
    pub stops_at_first: bool,
    /// Terms about the entry alone.
    pub own: Vec<Term>,
    /// Terms that depend on the call being checked.
    pub open: Vec<Term>,
    /// What the open terms read, which is all that is remembered.
    pub kept: Shape,
    pub key: Key,
    pub bound: Option<Bound>,
}

#[derive(Debug)]
pub(super) struct Term {
    pub expression: IdedExpr,
    pub reads: Shape,
}

/// The two sides of a query's equalities.
#[derive(Debug, Default)]
pub(super) struct Key {
    /// For each part of the key, the list of values under which an entry is filed.
    pub of_entry: Vec<IdedExpr>,
    pub of_call: Vec<IdedExpr>,
    /// Whether a part is a list that the entry holds. Only one may be, or the keys would multiply.
    pub has_list: bool,
}

/// The only term beside the key compares `value` with the call, so the entry that is furthest in this
/// direction matches whenever any does.
#[derive(Debug)]
pub(super) struct Bound {
    pub value: IdedExpr,
    pub direction: Ordering,
}

impl Plan {
    pub fn compile(source: &str) -> Result<Self, String> {
        let mut expression = syntax::compile(source, &["arguments", HISTORY, "tool"])?;
        let arguments = Shape::read_by([&expression], "arguments");
        let parts = descendants(&expression);
        parts.iter().try_for_each(|part| check_entry_use(part))?;
        let is_named = |field: &&str| {
            parts.iter().any(|part| match &part.expr {
                Expr::Select(select) => select.field == *field,
                _ => syntax::string_literal(part) == Some(field),
            })
        };
        // Results can be large, so they are kept only for a rule that speaks of them.
        let named = Shape::of_fields(FIELDS.into_iter().filter(|field| *field != "data" || is_named(field)));
        let mut queries = Vec::new();
        rewrite(&mut expression, &mut queries);
        let open = queries.iter().flat_map(|query| &query.open).map(|term| &term.expression);
        let is_used = open.chain([&expression]).any(|part| free_variables(part).contains(HISTORY));
        queries.iter_mut().flat_map(Query::expressions).chain([&mut expression]).for_each(steps::count_in);
        Ok(Self { expression, queries, arguments, every_entry: is_used.then_some(named) })
    }

    pub fn reads_history(&self) -> bool {
        self.every_entry.is_some() || !self.queries.is_empty()
    }

    /// Whether a check may have to look at more entries as the run grows.
    pub fn may_scan(&self) -> bool {
        let scans = |it: &Query| it.key.of_call.is_empty() && it.bound.is_none() && !it.kept.is_unread();
        self.every_entry.is_some() || self.queries.iter().any(scans)
    }
}

/// A misspelt field or status would quietly make a rule deny every call, or none.
fn check_entry_use(expression: &IdedExpr) -> Result<(), String> {
    let Expr::Comprehension(looping) = &expression.expr else { return Ok(()) };
    if !syntax::is_variable(&looping.iter_range, HISTORY) {
        return Ok(());
    }
    let reads = Shape::read_by([&looping.loop_step], &looping.iter_var);
    if let Some(field) = reads.field_names().find(|field| !FIELDS.contains(field)) {
        return Err(unknown_name("field of a history entry", field, &FIELDS));
    }
    let statuses = Status::ALL.map(Status::as_str);
    for part in descendants(&looping.loop_step) {
        let sides = [operators::EQUALS, operators::NOT_EQUALS].iter().find_map(|it| operands(part, it));
        let Some([IdedExpr { expr: Expr::Select(select), .. }, value]) = sides else { continue };
        let known: &[&str] = match &*select.field {
            _ if !syntax::is_variable(&select.operand, &looping.iter_var) => continue,
            "status" => &statuses,
            "effect" => &["none", "applied", "unknown"],
            _ => continue,
        };
        if let Some(word) = syntax::string_literal(value).filter(|word| !known.contains(word)) {
            return Err(unknown_name(&select.field, word, known));
        }
    }
    Ok(())
}

fn rewrite(expression: &mut IdedExpr, queries: &mut Vec<Query>) {
    match as_queries(expression, queries) {
        Some(replacement) => *expression = replacement,
        None => syntax::children_mut(expression).into_iter().for_each(|child| rewrite(child, queries)),
    }
}

fn as_queries(expression: &IdedExpr, queries: &mut Vec<Query>) -> Option<IdedExpr> {
    let mut count = |variable: &str, terms, stops_at_first| {
        let query = Query::new(variable, terms, stops_at_first, queries);
        queries.push(query);
        call(COUNT, vec![integer(queries.len() - 1)])
    };
    let is_one = |count| call(operators::EQUALS, vec![count, integer(1)]);
    if let Some([list]) = operands(expression, "size") {
        let variable = as_macro(list).map_or("", |(_, looping, _)| &looping.iter_var);
        return Some(count(variable, filters(list, variable)?, false));
    }
    let (kind, looping, predicate) = as_macro(expression).filter(|(kind, ..)| *kind != Macro::Filter)?;
    let filters = filters(&looping.iter_range, &looping.iter_var)?;
    let with_filters =
        |test: &IdedExpr| [filters.clone(), split(test, false, operators::LOGICAL_AND)].concat();
    if kind == Macro::ExistsOne {
        return Some(is_one(count(&looping.iter_var, with_filters(predicate), false)));
    }
    // All entries pass if none fails, and each alternative of a test is a search of its own.
    let alternatives = split(predicate, kind == Macro::All, operators::LOGICAL_OR);
    let searches = alternatives.iter().map(|test| is_one(count(&looping.iter_var, with_filters(test), true)));
    let any = searches.reduce(|left, right| call(operators::LOGICAL_OR, vec![left, right]))?;
    Some(if kind == Macro::All { call(operators::LOGICAL_NOT, vec![any]) } else { any })
}

/// The terms that narrow `history` to this list; `None` if the list is something else.
fn filters(list: &IdedExpr, variable: &str) -> Option<Vec<IdedExpr>> {
    match as_macro(list) {
        Some((Macro::Filter, looping, predicate)) if looping.iter_var == variable => Some(
            [filters(&looping.iter_range, variable)?, split(predicate, false, operators::LOGICAL_AND)]
                .concat(),
        ),
        _ => syntax::is_variable(list, HISTORY).then(Vec::new),
    }
}

impl Query {
    fn new(variable: &str, terms: Vec<IdedExpr>, stops_at_first: bool, queries: &mut Vec<Self>) -> Self {
        let sides = Sides { variable };
        let (own, open): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| sides.is_of_entry(term));
        let mut key = Key::default();
        let others: Vec<_> = open.iter().filter(|term| sides.add_to_key(term, &mut key).is_none()).collect();
        let bound = match others[..] {
            [only] if stops_at_first && !key.has_list => sides.bound(only),
            _ => None,
        };
        let kept = Shape::read_by(&open, variable);
        let mut term = |mut expression: IdedExpr| {
            let reads = Shape::read_by([&expression], variable);
            rewrite(&mut expression, queries);
            Term { expression, reads }
        };
        let [own, open] = [own, open].map(|terms| terms.into_iter().map(&mut term).collect());
        Self { variable: variable.to_owned(), stops_at_first, own, open, kept, key, bound }
    }

    /// Everything that is evaluated for this query.
    fn expressions(&mut self) -> impl Iterator<Item = &mut IdedExpr> {
        let terms = self.own.iter_mut().chain(&mut self.open).map(|term| &mut term.expression);
        let key = self.key.of_entry.iter_mut().chain(&mut self.key.of_call);
        terms.chain(key).chain(self.bound.as_mut().map(|bound| &mut bound.value))
    }
}

/// Tells what speaks of an entry from what speaks of the call.
struct Sides<'a> {
    variable: &'a str,
}

impl Sides<'_> {
    fn is_of_entry(&self, expression: &IdedExpr) -> bool {
        free_variables(expression).iter().all(|name| *name == self.variable)
    }

    fn is_of_call(&self, expression: &IdedExpr) -> bool {
        free_variables(expression).iter().all(|name| ![self.variable, HISTORY].contains(name))
    }

    /// The entry's operand, the call's, and whether they were written the other way round.
    fn sorted<'e>(&self, term: &'e IdedExpr, operator: &str) -> Option<(&'e IdedExpr, &'e IdedExpr, bool)> {
        let [left, right] = operands(term, operator)?;
        let orders = [(left, right, false), (right, left, true)];
        orders.into_iter().find(|(entry, call, _)| self.is_of_entry(entry) && self.is_of_call(call))
    }

    fn add_to_key(&self, term: &IdedExpr, key: &mut Key) -> Option<()> {
        let (values, probe) = match self.sorted(term, operators::EQUALS) {
            Some((value, probe, _)) => (list_of(value), probe.clone()),
            None if key.has_list => return None,
            None => self.membership(term).inspect(|_| key.has_list = true)?,
        };
        key.of_entry.push(values);
        key.of_call.push(probe);
        Some(())
    }

    /// For `arguments.id in o.data.ids` and `o.data.items.exists(i, i.id == arguments.id)`, the list of
    /// ids and the one that is sought.
    fn membership(&self, term: &IdedExpr) -> Option<(IdedExpr, IdedExpr)> {
        if let Some((list, probe, true)) = self.sorted(term, operators::IN) {
            return Some((list.clone(), probe.clone()));
        }
        let (Macro::Exists, looping, predicate) = as_macro(term)? else { return None };
        let item = Sides { variable: &looping.iter_var };
        let tests = split(predicate, false, operators::LOGICAL_AND);
        let (value, probe, _) = tests.iter().find_map(|test| item.sorted(test, operators::EQUALS))?;
        let mut mapping = looping.clone();
        let gathered = syntax::node(Expr::Ident(looping.accu_var.clone()));
        mapping.accu_init = syntax::node(Expr::List(Default::default()));
        // With any other condition, CEL copies the list for each item that it appends.
        mapping.loop_cond = syntax::node(Expr::Literal(LiteralValue::Boolean(true.into())));
        mapping.loop_step = call(operators::ADD, vec![gathered, list_of(value)]);
        let values = syntax::node(Expr::Comprehension(mapping.into()));
        (self.is_of_entry(&values) && self.is_of_call(probe)).then(|| (values, probe.clone()))
    }

    fn bound(&self, term: &IdedExpr) -> Option<Bound> {
        let (term, negated) = operands(term, operators::LOGICAL_NOT).map_or((term, false), |[it]| (it, true));
        let comparisons = [
            (operators::LESS, Ordering::Less),
            (operators::LESS_EQUALS, Ordering::Less),
            (operators::GREATER, Ordering::Greater),
            (operators::GREATER_EQUALS, Ordering::Greater),
        ];
        comparisons.into_iter().find_map(|(operator, direction)| {
            let (value, _, swapped) = self.sorted(term, operator)?;
            let direction = if swapped == negated { direction } else { direction.reverse() };
            Some(Bound { value: value.clone(), direction })
        })
    }
}

fn list_of(item: &IdedExpr) -> IdedExpr {
    syntax::node(Expr::List(cel::common::ast::ListExpr::new(vec![item.clone()])))
}
