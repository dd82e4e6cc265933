//! A rule's `require`: a CEL expression, and what it needs to know of earlier calls.

use cel::common::ast::{Expr, operators};
use cel::{Context, IdedExpr, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::{FIELDS, RESULT_FIELDS};
use super::names::{HISTORY, Names};
use super::shape::Shape;
use super::steps::{self, Steps};
use super::syntax::{self, children, context, descendants, is_variable, operands, string_literal};
use crate::text::suggest::unknown_name;
use crate::{Status, Tool};

/// Stands for `history` in a loop that is tried on one entry.
const ENTRIES: &str = "@entries";

/// A CEL expression over `arguments`, `tool`, `server`, `now` and `history`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Requirement {
    pub(super) source: String,
    pub(super) expression: IdedExpr,
    /// What it reads of the call's arguments.
    pub(super) arguments: Shape,
    /// What it reads of an entry of `history`; `None` if it does not use `history`.
    pub(super) entry: Option<Shape>,
    /// Whether it can tell that an entry lacks a result, and would take a call in flight for one that has none.
    pub(super) sees_absent_results: bool,
    /// Its loops over `history`; `None` if it also uses `history` in another way.
    pub(super) loops: Option<Vec<IdedExpr>>,
    pub(super) names: Names,
}

impl TryFrom<String> for Requirement {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let mut expression = syntax::compile(&source, &["arguments", HISTORY, "now", "server", "tool"])?;
        let parts = descendants(&expression);
        parts.iter().try_for_each(|part| check_entry_use(part))?;
        let (arguments, entry) = (Shape::read_by(&expression, "arguments"), entry_shape(&expression));
        let sees_absent_results = parts.into_iter().any(tests_for_a_result);
        let (loops, names) = (loops_over_history(&expression), Names::of(&expression));
        steps::count_in(&mut expression);
        Ok(Self { source, expression, arguments, entry, sees_absent_results, loops, names })
    }
}

impl Requirement {
    /// Whether this entry could change the answer for any call.
    pub(super) fn depends_on(&self, entry: &Value) -> bool {
        self.loops.as_ref().is_none_or(|loops| loops.iter().any(|looping| self.notices(looping, entry, None)))
    }

    /// Whether this entry could change what one of the loops gives, for a call of `tool` or else of any.
    ///
    /// The loop is run on the entry alone, with the call's variables unset. CEL's `false && error` is
    /// false, so a loop that ends as it would on an empty list has dismissed the entry whatever the call is.
    pub(super) fn notices(&self, looping: &IdedExpr, entry: &Value, tool: Option<&Tool>) -> bool {
        let run = |entries: Vec<Value>| {
            let mut context = context(&Steps::new(0));
            context.add_variable_from_value(ENTRIES, entries);
            tool.into_iter().for_each(|tool| self.name_tool(tool, &mut context));
            context.resolve(looping).ok()
        };
        run(vec![entry.clone()]).is_none_or(|it| Some(it) != run(Vec::new()))
    }

    /// Sets `tool` and `server`.
    pub(super) fn name_tool(&self, tool: &Tool, context: &mut Context<'_, '_>) {
        context.add_variable_from_value("tool", self.names.respell(&tool.name));
        context.add_variable_from_value("server", tool.server.as_deref().unwrap_or_default());
    }
}

fn entry_shape(expression: &IdedExpr) -> Option<Shape> {
    let history = Shape::read_by(expression, HISTORY);
    let names_data = |part: &&IdedExpr| match &part.expr {
        Expr::Select(select) => select.field == "data",
        _ => string_literal(part) == Some("data"),
    };
    match history.item() {
        Some(entry) if !entry.is_whole() => Some(entry.clone()),
        _ if history.is_unread() => None,
        // Results can be large, so they are kept only for a rule that speaks of them.
        _ if descendants(expression).iter().any(names_data) => Some(Shape::of_fields(FIELDS)),
        _ => Some(Shape::of_fields(FIELDS.into_iter().filter(|field| *field != "data"))),
    }
}

fn loops_over_history(expression: &IdedExpr) -> Option<Vec<IdedExpr>> {
    let (mut loops, mut uses) = (Vec::new(), 0);
    for part in descendants(expression) {
        uses += usize::from(is_variable(part, HISTORY));
        let Expr::Comprehension(looping) = &part.expr else { continue };
        // Outside its own loop, such a variable would be read as the type and not as unset.
        if syntax::is_type(&looping.iter_var) {
            return None;
        }
        if is_variable(&looping.iter_range, HISTORY) {
            let mut looping = looping.clone();
            looping.iter_range = syntax::node(Expr::Ident(ENTRIES.to_owned()));
            loops.push(syntax::node(Expr::Comprehension(looping)));
        }
    }
    loops.iter_mut().for_each(steps::count_in);
    (loops.len() == uses).then_some(loops)
}

/// Whether this is like `has(o.data)`, `"data" in o` or `o.?data`.
fn tests_for_a_result(part: &IdedExpr) -> bool {
    let (subject, field) = match (&part.expr, &children(part)[..]) {
        (Expr::Select(select), &[subject]) if select.test => (subject, Some(&*select.field)),
        (Expr::Call(call), &[key, subject]) if call.func_name == operators::IN => {
            (subject, string_literal(key))
        }
        (Expr::Call(call), &[subject, key]) if call.func_name.contains('?') => (subject, string_literal(key)),
        _ => return false,
    };
    let may_be_entry = !matches!(subject.expr, Expr::Select(_)) && !is_variable(subject, "arguments");
    may_be_entry && field.is_some_and(|field| RESULT_FIELDS.contains(&field))
}

/// A misspelt field or status would quietly make a rule deny every call, or none.
fn check_entry_use(expression: &IdedExpr) -> Result<(), String> {
    let Expr::Comprehension(looping) = &expression.expr else { return Ok(()) };
    if !is_variable(&looping.iter_range, HISTORY) {
        return Ok(());
    }
    let reads = Shape::read_by(&looping.loop_step, &looping.iter_var);
    if let Some(field) = reads.field_names().find(|field| !FIELDS.contains(field)) {
        return Err(unknown_name("field of a history entry", field, &FIELDS));
    }
    let statuses = Status::ALL.map(Status::as_str);
    for part in descendants(&looping.loop_step) {
        let sides = [operators::EQUALS, operators::NOT_EQUALS].iter().find_map(|it| operands(part, it));
        let Some([IdedExpr { expr: Expr::Select(select), .. }, value]) = sides else { continue };
        let known: &[&str] = match &*select.field {
            _ if !is_variable(&select.operand, &looping.iter_var) => continue,
            "status" => &statuses,
            "effect" => &["none", "applied", "unknown"],
            _ => continue,
        };
        if let Some(word) = string_literal(value).filter(|word| !known.contains(word)) {
            return Err(unknown_name(&select.field, word, known));
        }
    }
    Ok(())
}
