//! Lets the validator read a [`Node`] in place, so that a result of any size is checked without a tree.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use jsonschema::JsonType;
use jsonschema::json::{self, Json, JsonNumber, NodeIdentity};
use serde_json::{Number, Value};

use crate::json::{Kind, Node, quote};

/// Containers at this depth look empty, which bounds the validator's recursion.
pub(super) const DEEPEST: usize = 32;

/// The validator copies the value at fault into each error. Larger containers are copied as empty ones.
const LARGEST_COPY: usize = 4 << 10;

/// A check may read this much, and its value so many times over. Opening a container counts as some bytes too.
const SPARE_BYTES: usize = 4 << 20;
const MOST_PASSES: usize = 64;
const OPENING_BYTES: usize = 64;

/// What one check may still read. Gathering the errors of a recursive union takes time exponential in its depth.
#[derive(Debug)]
pub(super) struct WorkLimit(Cell<usize>);

impl WorkLimit {
    pub fn for_value(value: Node<'_>) -> Self {
        Self(Cell::new(value.raw().len().saturating_mul(MOST_PASSES).saturating_add(SPARE_BYTES)))
    }

    /// From then on containers look empty, so what the check finds means nothing.
    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

/// How a whole number must be written to count as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Any,
    /// `30.0` is reported, so that it can be sent as `30`: many servers' parsers take only that.
    Plain,
}

#[derive(Debug)]
pub(super) struct InPlace;

#[derive(Clone, Copy, Debug)]
pub(super) struct Instance<'a> {
    node: Node<'a>,
    depth: usize,
    hides_nulls: bool,
    spelling: Spelling,
    pub work: &'a WorkLimit,
}

impl<'a> Instance<'a> {
    pub fn of(node: Node<'a>, work: &'a WorkLimit) -> Self {
        Self { node, depth: 0, hides_nulls: false, spelling: Spelling::Any, work }
    }

    /// The same value, as if its objects had no `null` members.
    pub fn without_nulls(self) -> Self {
        Self { hides_nulls: true, ..self }
    }

    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    fn child(self, node: Node<'a>) -> Self {
        Self { node, depth: self.depth + 1, ..self }
    }

    fn when(self, kind: Kind) -> Option<Self> {
        (self.node.kind() == kind).then_some(self)
    }

    fn most_children(self) -> usize {
        self.work.0.update(|left| left.saturating_sub(self.node.raw().len() + OPENING_BYTES));
        if self.depth < DEEPEST && !self.work.is_spent() { usize::MAX } else { 0 }
    }
}

impl Json for InPlace {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    // A lookup rescans the object, so one pass over its members is always the cheaper way.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        let quoted = quote(string);
        let node = Node::parse(&quoted).expect("a quoted string is JSON");
        visit(Instance::of(node, &WorkLimit::for_value(node)))
    }
}

impl<'a> json::Node<'a, InPlace> for Instance<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Digits<'a>;

    fn as_object(&self) -> Option<Self> {
        self.when(Kind::Object)
    }

    fn as_array(&self) -> Option<Self> {
        self.when(Kind::Array)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| self.node.to_text())
    }

    fn as_number(&self) -> Option<Digits<'a>> {
        (self.json_type() == JsonType::Number).then_some(Digits(self.node.raw(), self.spelling))
    }

    fn as_boolean(&self) -> Option<bool> {
        self.node.as_bool()
    }

    fn is_null(&self) -> bool {
        self.node.is_null()
    }

    fn json_type(&self) -> JsonType {
        match self.node.kind() {
            Kind::Null => JsonType::Null,
            Kind::Bool => JsonType::Boolean,
            Kind::Number => JsonType::Number,
            Kind::Other if self.node.raw().parse::<f64>().is_ok() => JsonType::Number,
            Kind::String | Kind::Other => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        let most = if self.node.raw().len() <= LARGEST_COPY { usize::MAX } else { 0 };
        let value = |child: Self| child.to_value().into_owned();
        Cow::Owned(match self.json_type() {
            JsonType::Null => Value::Null,
            JsonType::Boolean => self.as_boolean().into(),
            JsonType::Number | JsonType::Integer => {
                Digits(self.node.raw(), self.spelling).to_number().into_owned().into()
            }
            JsonType::String => self.node.to_text().into(),
            JsonType::Array => json::Array::elements(self).take(most).map(value).collect(),
            JsonType::Object => {
                json::Object::members(self).take(most).map(|(key, child)| (key, value(child))).collect()
            }
        })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(self.node.raw().as_ptr() as usize))
    }
}

impl<'a> json::Object<'a, InPlace> for Instance<'a> {
    type Node = Self;
    type MemberName = Cow<'a, str>;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.members().count()
    }

    fn get(&self, key: &String) -> Option<Self> {
        self.members().find(|(name, _)| name == key).map(|(_, child)| child)
    }

    fn members(&self) -> Members<'a> {
        Children { parent: *self, rest: self.node.entries().take(self.most_children()) }
    }
}

impl<'a> json::Array<'a, InPlace> for Instance<'a> {
    type Node = Self;
    type ElementsIter = Elements<'a>;

    fn len(&self) -> usize {
        self.elements().count()
    }

    fn elements(&self) -> Elements<'a> {
        Children { parent: *self, rest: self.node.items().take(self.most_children()) }
    }

    fn is_unique(&self) -> bool {
        let mut seen = HashSet::new();
        self.node.items().all(|item| seen.insert(item.raw()))
    }
}

pub(super) struct Children<'a, I> {
    parent: Instance<'a>,
    rest: std::iter::Take<I>,
}

type Members<'a> = Children<'a, crate::json::Entries<'a>>;
type Elements<'a> = Children<'a, crate::json::Items<'a>>;

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Instance<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, node) = self.rest.find(|(_, node)| !(self.parent.hides_nulls && node.is_null()))?;
        Some((key, self.parent.child(node)))
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Instance<'a>;

    fn next(&mut self) -> Option<Instance<'a>> {
        self.rest.next().map(|node| self.parent.child(node))
    }
}

pub(super) struct Digits<'a>(&'a str, Spelling);

impl JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        self.to_number().as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.into()
    }

    fn is_integer(&self) -> bool {
        self.0.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
            || (self.1 == Spelling::Any && self.as_f64().is_some_and(|number| number.fract() == 0.0))
    }

    /// Draft 4 asks this, and would refuse `30.0`.
    fn is_written_as_integer(&self) -> bool {
        self.is_integer()
    }

    /// `NaN` and infinities, which a `Number` cannot hold, become the nearest finite number.
    fn to_number(&self) -> Cow<'_, Number> {
        let nearest = || Number::from_f64(self.0.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX));
        Cow::Owned(self.0.parse().ok().or_else(nearest).unwrap_or_else(|| 0.into()))
    }
}
