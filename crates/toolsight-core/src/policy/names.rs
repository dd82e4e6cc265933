//! The names of tools and servers that an expression writes out.

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use super::syntax::{as_filter, children, children_mut, descendants, is_variable, operands, string_literal};

pub(super) const HISTORY: &str = "history";

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    /// Those that `o.tool` is compared with.
    pub earlier_tools: Vec<String>,
    /// Those that `o.server` is compared with.
    pub earlier_servers: Vec<String>,
    /// Those that `tool` is compared with.
    tools: Vec<String>,
    /// Those that `server` is compared with.
    servers: Vec<String>,
    /// What is looked for inside a tool's name, as by `startsWith`.
    parts: Vec<String>,
    /// Whether `o.tool` is compared with `tool`.
    compares_tools: bool,
}

impl Names {
    pub fn of(expression: &IdedExpr) -> Self {
        let (mut names, all) = (Self::default(), descendants(expression));
        let is_tool = |it: &IdedExpr| is_variable(it, "tool");
        for part in &all {
            names.tools.extend(compared_with(part, &is_tool));
            names.servers.extend(compared_with(part, &|it| is_variable(it, "server")));
            names.parts.extend(sought_in(part, &is_tool));
            let Some(entry) = entry_variable(part) else { continue };
            let is_earlier_tool = |it: &IdedExpr| is_field(it, entry, "tool");
            for inner in descendants(part) {
                names.earlier_tools.extend(compared_with(inner, &is_earlier_tool));
                names.earlier_servers.extend(compared_with(inner, &|it| is_field(it, entry, "server")));
                names.parts.extend(sought_in(inner, &is_earlier_tool));
                let sides = children(inner);
                names.compares_tools |=
                    sides.iter().any(|it| is_tool(it)) && sides.iter().any(|it| is_earlier_tool(it));
            }
        }
        for [name, list] in all.iter().filter_map(|part| operands(part, operators::IN)) {
            let name = string_literal(name).map(str::to_owned);
            names.earlier_tools.extend(name.clone().filter(|_| lists_field(list, "tool")));
            names.earlier_servers.extend(name.filter(|_| lists_field(list, "server")));
        }
        names
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        [&self.earlier_tools, &self.earlier_servers, &self.tools, &self.servers, &self.parts]
            .into_iter()
            .flatten()
    }

    /// A tool's name in the case in which the expression writes it, since a server may take it in any.
    pub fn respell(&self, tool: &str) -> String {
        let written = || self.earlier_tools.iter().chain(&self.tools);
        let same = written().find(|it| *it == tool).or_else(|| written().find(|it| is_same_name(it, tool)));
        if let Some(same) = same {
            return same.clone();
        }
        let lower = tool.to_ascii_lowercase();
        let mut name = if self.compares_tools { lower.clone() } else { tool.to_owned() };
        for part in &self.parts {
            for (start, _) in lower.match_indices(&part.to_ascii_lowercase()) {
                name.replace_range(start..start + part.len(), part);
            }
        }
        name
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// The variable of a loop over `history`, or over what a filter has left of it.
fn entry_variable(expression: &IdedExpr) -> Option<&str> {
    let Expr::Comprehension(looping) = &expression.expr else { return None };
    let list = &looping.iter_range;
    let is_history = is_variable(list, HISTORY) || as_filter(list).and(entry_variable(list)).is_some();
    is_history.then_some(&looping.iter_var)
}

fn is_field(expression: &IdedExpr, entry: &str, field: &str) -> bool {
    match (&expression.expr, operands(expression, operators::INDEX)) {
        (Expr::Select(select), _) => select.field == field && is_variable(&select.operand, entry),
        (_, Some([subject, key])) => string_literal(key) == Some(field) && is_variable(subject, entry),
        _ => false,
    }
}

/// Whether this is like `history.map(o, o.tool)`.
fn lists_field(list: &IdedExpr, field: &str) -> bool {
    let Some(entry) = entry_variable(list) else { return false };
    descendants(list).into_iter().any(|part| match &part.expr {
        Expr::List(added) => added.elements.iter().any(|it| is_field(it, entry, field)),
        _ => false,
    })
}

/// The names in `subject == "a"`, `"a" != subject` or `subject in ["a", "b"]`.
fn compared_with(expression: &IdedExpr, is_subject: &dyn Fn(&IdedExpr) -> bool) -> Vec<String> {
    let comparisons = [operators::EQUALS, operators::NOT_EQUALS, operators::IN];
    let other = match comparisons.iter().find_map(|operator| operands(expression, operator)) {
        Some([one, other]) if is_subject(one) => other,
        Some([other, one]) if is_subject(one) => other,
        _ => return Vec::new(),
    };
    let names = if matches!(other.expr, Expr::List(_)) { children(other) } else { vec![other] };
    names.into_iter().filter_map(string_literal).map(str::to_owned).collect()
}

/// The text in `subject.startsWith("a")` and the like.
fn sought_in(expression: &IdedExpr, is_subject: &dyn Fn(&IdedExpr) -> bool) -> Option<String> {
    let [subject, part] =
        ["startsWith", "endsWith", "contains"].iter().find_map(|it| operands(expression, it))?;
    string_literal(part).filter(|_| is_subject(subject)).map(str::to_owned)
}

/// Makes each pattern that is written out for a tool's name match in any case.
pub(super) fn ignore_case_in_patterns(expression: &mut IdedExpr, entries: &mut Vec<String>) {
    let outer = entries.len();
    entries.extend(entry_variable(expression).map(str::to_owned));
    let is_tool = |it| is_variable(it, "tool") || entries.iter().any(|entry| is_field(it, entry, "tool"));
    let pattern = operands(expression, "matches").filter(|[subject, _]| is_tool(subject));
    let pattern = pattern.and_then(|[_, pattern]| Some(format!("(?i){}", string_literal(pattern)?)));
    let mut parts = children_mut(expression);
    match pattern {
        Some(pattern) => parts[1].expr = Expr::Literal(LiteralValue::String(pattern.into())),
        None => parts.into_iter().for_each(|part| ignore_case_in_patterns(part, entries)),
    }
    entries.truncate(outer);
}
