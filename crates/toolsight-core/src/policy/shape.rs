//! Which parts of a value an expression reads. Only those are converted and remembered.

use std::collections::{BTreeMap, HashMap};

use cel::common::ast::{Expr, operators};
use cel::{IdedExpr, Value};

use super::syntax::{as_filter, children, operands, string_literal};
use crate::json::{Kind, Node, array, quote};

/// Deeper containers reach an expression as their text.
const DEEPEST: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    whole: bool,
    fields: BTreeMap<String, Shape>,
    each: Option<Box<Shape>>,
}

/// The way to a part: a field, or with `None` each item.
type Path<'e> = Vec<Option<&'e str>>;

/// The variables in scope, innermost last, with the part that each stands for if it is one of ours.
type Scope<'e> = Vec<(&'e str, Option<Path<'e>>)>;

impl Shape {
    /// What an expression reads of `variable`.
    pub fn read_by(expression: &IdedExpr, variable: &str) -> Self {
        let mut shape = Self::default();
        shape.visit(expression, &mut vec![(variable, Some(Vec::new()))]);
        shape
    }

    /// All of these fields.
    pub fn of_fields<'e>(fields: impl IntoIterator<Item = &'e str>) -> Self {
        let mut shape = Self::default();
        fields.into_iter().for_each(|field| shape.part(&[Some(field)]).whole = true);
        shape
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }

    pub fn is_unread(&self) -> bool {
        !self.whole && self.fields.is_empty() && self.each.is_none()
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        if self.whole { Some(self) } else { self.fields.get(name) }
    }

    /// What is read of each item of a list.
    pub fn item(&self) -> Option<&Self> {
        if self.whole { Some(self) } else { self.each.as_deref() }
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    fn part(&mut self, path: &[Option<&str>]) -> &mut Self {
        path.iter().fold(self, |shape, step| match step {
            Some(field) => shape.fields.entry((*field).to_owned()).or_default(),
            None => shape.each.get_or_insert_default(),
        })
    }

    fn visit<'e>(&mut self, expression: &'e IdedExpr, scope: &mut Scope<'e>) {
        if let Some(path) = path_to(expression, scope) {
            let is_presence_test = matches!(&expression.expr, Expr::Select(select) if select.test);
            self.part(&path).whole |= !is_presence_test;
        } else if let Expr::Comprehension(looping) = &expression.expr {
            let item = self.visit_list(&looping.iter_range, scope);
            scope.push((&looping.iter_var, item));
            children(expression).into_iter().skip(1).for_each(|child| self.visit(child, scope));
            scope.pop();
        } else if let Some([list]) = operands(expression, "size") {
            self.visit_list(list, scope);
        } else {
            children(expression).into_iter().for_each(|child| self.visit(child, scope));
        }
    }

    /// Visits a list that is looped over or counted, and returns the path of its items if they are ours.
    fn visit_list<'e>(&mut self, list: &'e IdedExpr, scope: &mut Scope<'e>) -> Option<Path<'e>> {
        if let Some((looping, test)) = as_filter(list) {
            let item = self.visit_list(&looping.iter_range, scope);
            scope.push((&looping.iter_var, item));
            self.visit(test, scope);
            return scope.pop()?.1;
        }
        let item = path_to(list, scope).map(|path| [path, vec![None]].concat());
        match &item {
            Some(path) => _ = self.part(path),
            None => self.visit(list, scope),
        }
        item
    }

    /// The text of `value` without the parts that are not read.
    pub fn project(&self, value: Node<'_>) -> String {
        match (value.kind(), &self.each) {
            _ if self.whole => value.raw().to_owned(),
            (Kind::Array, Some(each)) => array(value.items().map(|item| each.project(item))),
            (Kind::Array, None) => "[]".to_owned(),
            (Kind::Object, None) => {
                let members = value.entries().filter_map(|(key, value)| {
                    Some(format!(
                        "{}:{}",
                        quote(self.fields.get_key_value(&*key)?.0),
                        self.fields[&*key].project(value)
                    ))
                });
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
            _ => value.raw().to_owned(),
        }
    }

    /// A field that is read and given twice. Parsers differ on which counts, and some ignore case.
    pub fn ambiguous_field(&self, value: Node<'_>) -> Option<&str> {
        let in_fields = self.fields.iter().find_map(|(name, inner)| {
            let mut given = value.entries().filter(|(key, _)| key.eq_ignore_ascii_case(name));
            let (_, first) = given.next()?;
            given.next().map(|_| name.as_str()).or_else(|| inner.ambiguous_field(first))
        });
        in_fields.or_else(|| {
            self.each.as_ref().and_then(|each| value.items().find_map(|it| each.ambiguous_field(it)))
        })
    }
}

fn path_to<'e>(expression: &'e IdedExpr, scope: &Scope<'e>) -> Option<Path<'e>> {
    let (parent, field) = match &expression.expr {
        Expr::Ident(name) => return scope.iter().rfind(|(variable, _)| variable == name)?.1.clone(),
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        _ => {
            let [parent, key] = operands(expression, operators::INDEX)?;
            (parent, string_literal(key)?)
        }
    };
    Some([path_to(parent, scope)?, vec![Some(field)]].concat())
}

/// Projected text as a CEL value.
pub(super) fn value_of(text: &str) -> Value {
    crate::model::data::parse(text).map_or(Value::Null, |node| converted(node, DEEPEST))
}

fn converted(node: Node<'_>, depth: usize) -> Value {
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => node.as_bool().into(),
        Kind::Number if node.raw().contains(['.', 'e', 'E']) => node.as_f64().into(),
        // A longer integer stays text, since as a float it would equal its neighbours.
        Kind::Number => node
            .as_i64()
            .map(Value::Int)
            .or(node.as_u64().map(Value::UInt))
            .unwrap_or_else(|| node.raw().into()),
        Kind::Array if depth > 0 => {
            node.items().map(|it| converted(it, depth - 1)).collect::<Vec<_>>().into()
        }
        Kind::Object if depth > 0 => {
            let members = node.entries().map(|(key, value)| (key.into_owned(), converted(value, depth - 1)));
            members.collect::<HashMap<_, _>>().into()
        }
        _ => node.to_text().into_owned().into(),
    }
}
