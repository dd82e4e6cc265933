//! Real values that one tool has listed, for use as another's arguments.

use serde_json::Value;
use toolsight_core::json::{Kind, Node};

use super::made_up::{self, Variant};
use super::parameter::{Arguments, Parameter};
use super::sample::Sample;
use super::words::stems;

const DEEPEST: usize = 5;
/// How many items of a list are read, and so how many good calls a tool gets from listings.
const MOST_ITEMS: usize = 3;
const MOST_VALUES: usize = 5_000;
const LONGEST_VALUE: usize = 200;

#[derive(Debug, Default)]
pub(super) struct Listings(Vec<Listed>);

#[derive(Debug)]
struct Listed {
    /// The words of the value's key. An item of a plain list has none.
    key: Vec<String>,
    /// The words that say what it belongs to: those of the key above it, or else of the tool's name.
    owner: Vec<String>,
    value: Value,
}

impl Listings {
    pub fn learn(&mut self, sample: &Sample) {
        if let Some(data) = sample.data().filter(|_| sample.is_healthy()) {
            self.collect(data, &[], &stems(&sample.call.tool.name), DEEPEST);
        }
    }

    fn collect(&mut self, node: Node<'_>, key: &[String], owner: &[String], depth: usize) {
        match node.kind() {
            _ if depth == 0 || self.0.len() >= MOST_VALUES => {}
            Kind::Array | Kind::Object => {
                let is_wrapper = matches!(&*key.concat(), "" | "item" | "result" | "data" | "record" | "row");
                let owner = if is_wrapper { owner } else { key };
                node.items().take(MOST_ITEMS).for_each(|item| self.collect(item, &[], owner, depth - 1));
                node.entries().for_each(|(key, value)| self.collect(value, &stems(&key), owner, depth - 1));
            }
            Kind::String | Kind::Number
                if node.raw().len() <= LONGEST_VALUE && !node.raw().contains("://") =>
            {
                let value = node.as_i64().map_or_else(|| node.to_text().into(), Value::from);
                self.0.push(Listed { key: key.to_vec(), owner: owner.to_vec(), value });
            }
            _ => {}
        }
    }

    /// Calls in which every required id, path and name is a listed one.
    pub fn arguments(&self, tool: &str, parameters: &[Parameter]) -> Vec<Arguments> {
        let naming = || parameters.iter().filter(|it| it.is_required && it.sense.names_a_thing());
        let call = |index| {
            naming().try_fold(made_up::arguments(parameters, Variant::First).ok()?, |arguments, parameter| {
                Some(parameter.set(arguments, Some(self.values(tool, parameter).nth(index)?)))
            })
        };
        (0..MOST_ITEMS).map_while(call).collect()
    }

    fn values(&self, tool: &str, parameter: &Parameter) -> impl Iterator<Item = Value> {
        let (name, tool) = (stems(parameter.name()), stems(tool));
        let fits = move |listed: &&Listed| {
            let Some((last, others)) = name.split_last() else { return false };
            let is_generic = others.is_empty() && matches!(&**last, "id" | "name" | "key" | "title" | "path");
            // `id` takes its subject from the tool's name, less its verb, and `order_id` from its own.
            let subject = if is_generic { tool.get(1..).unwrap_or_default() } else { &name[..1] };
            let is_owned = subject.iter().any(|word| listed.owner.contains(word));
            let is_own_key = listed.key.is_empty()
                || listed.key == [&**last]
                || (others.is_empty() && listed.key == ["name"] && !is_generic);
            (listed.key == name && !is_generic) || (is_owned && is_own_key)
        };
        self.0.iter().filter(fits).filter_map(|listed| {
            let value = match (parameter.kind(), &listed.value) {
                ("string", Value::Number(number)) => number.to_string().into(),
                ("string", value) | (_, value @ Value::Number(_)) => value.clone(),
                _ => return None,
            };
            Some(if parameter.is_list { vec![value].into() } else { value })
        })
    }
}
