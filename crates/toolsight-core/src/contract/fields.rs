//! Gives the data the shape that the owner asked for: chosen fields, a label, units.

use std::borrow::Cow;

use super::result::broken;
use crate::config::ToolConfig;
use crate::json::{DataPath, Dialect, Kind, Node, quote};
use crate::model::data;
use crate::{Body, Call, Data, Status, Verdict};

/// The members that explain a failure, which stay beside the chosen fields.
const EXPLANATIONS: [&str; 7] = ["error", "errors", "message", "code", "detail", "reason", "status"];

/// Lists within lists are followed this deep, and then shown as `null`.
const DEEPEST: usize = 32;

/// Records are looked for this many objects down, as in `data.shop.orders.edges`.
const DEEPEST_ENVELOPE: usize = 5;

/// The members to keep, in order. With none, all of a value is kept.
#[derive(Debug, Default)]
pub(super) struct Selection(pub Vec<(String, Selection)>);

impl Selection {
    /// The contract's fields, below its items if it names them, and the parts that it reads itself.
    pub fn of(own: &ToolConfig) -> Option<Self> {
        Self::of_fields(own).map(|fields| fields.with_parts(own))
    }

    pub fn of_fields(own: &ToolConfig) -> Option<Self> {
        let items = own.items.as_ref().map_or(&[][..], |path| &path.0);
        let mut selection = Self::default();
        for field in own.fields.as_ref()? {
            selection.add(items.iter().chain(&field.0));
        }
        Some(selection)
    }

    fn with_parts(mut self, own: &ToolConfig) -> Self {
        for DataPath(keys) in [&own.total, &own.cursor, &own.status_field].into_iter().flatten() {
            self.add(keys.iter());
        }
        self
    }

    fn member(&self, key: &str) -> Option<&Self> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, inner)| inner)
    }

    /// How many of the members an object has.
    fn count_in(&self, object: Node<'_>) -> usize {
        object.entries().filter(|(key, _)| self.member(key).is_some()).count()
    }

    fn add<'a>(&mut self, keys: impl Iterator<Item = &'a String>) {
        keys.fold(self, |Self(members), key| {
            let place = members.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
                members.push((key.clone(), Self::default()));
                members.len() - 1
            });
            &mut members[place].1
        });
    }
}

/// What to keep of an object that only wraps the records, where the contract does not say where they are.
struct Envelope<'a> {
    fields: Selection,
    /// The parts that the contract reads itself.
    parts: Selection,
    cursor: Option<&'a str>,
}

struct Writer {
    text: String,
    /// Whether an absent field is written as `null`, or left out.
    fills: bool,
    found_any: bool,
}

impl Writer {
    fn write(&mut self, value: Node<'_>, selection: &Selection, depth: usize) {
        match value.kind() {
            _ if selection.0.is_empty() => self.text.push_str(value.raw()),
            Kind::Array | Kind::Object if depth > DEEPEST => self.text.push_str("null"),
            Kind::Object => self.write_object(value, selection, depth),
            Kind::Array => {
                self.text.push('[');
                for (index, item) in value.items().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { ", " });
                    self.write(item, selection, depth + 1);
                }
                self.text.push(']');
            }
            _ => match held_text(value).as_deref().and_then(data::parse) {
                Some(held) => self.write(held, selection, depth + 1),
                None => self.text.push_str(value.raw()),
            },
        }
    }

    fn write_object(&mut self, object: Node<'_>, Selection(members): &Selection, depth: usize) {
        let mut values = vec![None; members.len()];
        for (key, value) in object.entries() {
            if let Some(place) = members.iter().position(|(name, _)| *name == key) {
                values[place] = Some(value);
                self.found_any = true;
            }
        }
        self.text.push('{');
        let mut separator = "";
        for ((name, inner), value) in members.iter().zip(values) {
            if value.is_some() || self.fills {
                self.text.extend([std::mem::replace(&mut separator, ", "), &quote(name), ": "]);
            }
            match value {
                Some(value) => self.write(value, inner, depth + 1),
                None if self.fills => self.text.push_str("null"),
                None => {}
            }
        }
        self.text.push('}');
    }

    /// Writes the members that hold records or the cursor, under their own keys. If `object` has none, or
    /// is a record itself, this writes nothing and returns false.
    fn write_envelope(
        &mut self,
        object: Node<'_>,
        envelope: &Envelope<'_>,
        parts: Option<&Selection>,
        depth: usize,
    ) -> bool {
        let Envelope { fields, cursor, .. } = envelope;
        // An envelope may share a name such as `status` with its records, but it has no id.
        let own = fields.count_in(object);
        if own >= fields.0.len() || (own > 0 && object.get("id").is_some()) || depth == DEEPEST_ENVELOPE {
            return false;
        }
        let (start, mut separator, mut has_records) = (self.text.len(), "", false);
        self.text.push('{');
        for (key, value) in object.entries() {
            let before = self.text.len();
            self.text.extend([separator, &quote(&key), ": "]);
            let part = parts.and_then(|parts| parts.member(&key));
            if matches!(value.kind(), Kind::String | Kind::Number)
                && cursor.is_some_and(|it| it == value.to_text())
            {
                self.text.push_str(value.raw());
                has_records |= own == 0;
                separator = ", ";
                continue;
            }
            let held = held_text(value);
            let inner = held.as_deref().and_then(data::parse).unwrap_or(value);
            let is_found = match inner.kind() {
                Kind::Array if inner.items().any(|item| fields.count_in(item) > own) => {
                    self.write(inner, fields, 0);
                    true
                }
                Kind::Object if own > 0 => false,
                Kind::Object if self.write_envelope(inner, envelope, part, depth + 1) => true,
                Kind::Object if fields.count_in(inner) > 0 => {
                    self.write(inner, fields, 0);
                    true
                }
                _ => false,
            };
            has_records |= is_found;
            match part {
                _ if is_found => separator = ", ",
                Some(part) => {
                    self.write(value, part, 0);
                    separator = ", ";
                }
                None => self.text.truncate(before),
            }
        }
        self.text.push('}');
        if !has_records {
            self.text.truncate(start);
        }
        self.found_any |= has_records;
        has_records
    }

    /// Writes the records that `text` holds, one or several in a row; `None` if it holds anything else.
    fn records(
        mut self,
        mut text: &str,
        selection: &Selection,
        envelope: Option<&Envelope<'_>>,
    ) -> Option<Self> {
        while !text.is_empty() {
            let parse = |dialect| Node::parse_prefix(text, dialect);
            let (record, rest) = parse(Dialect::NonFinite).or_else(|_| parse(Dialect::Python)).ok()?;
            let held = held_text(record);
            let record = held.as_deref().and_then(data::parse).unwrap_or(record);
            if !matches!(record.kind(), Kind::Array | Kind::Object) {
                return None;
            }
            if !envelope.is_some_and(|it| self.write_envelope(record, it, Some(&it.parts), 0)) {
                self.write(record, selection, 0);
            }
            self.text.push_str(if rest.is_empty() { "" } else { "\n" });
            text = rest;
        }
        Some(self).filter(|writer| !writer.text.is_empty())
    }
}

/// The content of a string that may hold a list or an object, as the `body` of a gateway's answer does.
fn held_text(value: Node<'_>) -> Option<Cow<'_, str>> {
    value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']))
}

pub(super) fn reshape(own: &ToolConfig, call: &Call, body: &mut Body, verdict: &mut Verdict) {
    let has_data = matches!(verdict.status, Status::Ok | Status::Partial);
    if let Some(label) = own.label.as_ref().filter(|_| has_data) {
        add_label(label, body);
    }
    if let Some(selection) = Selection::of(own).filter(|_| !Data::new(body).is_blank()) {
        select(selection, own, call, body, verdict);
    }
    if has_data {
        body.notes.extend(own.units.iter().map(|(field, unit)| format!("{field} is in {unit}.")));
    }
}

fn add_label(label: &str, body: &mut Body) {
    let data = Data::new(body);
    let value = match Node::parse(&body.main) {
        _ if data.is_blank() || data.node().is_some_and(|node| node.kind() == Kind::Object) => return,
        Ok(node) => node.raw().to_owned(),
        Err(_) => quote(body.main.trim_end_matches(['\r', '\n'])),
    };
    body.main = format!("{{{}: {value}}}", quote(label));
}

fn select(mut selection: Selection, own: &ToolConfig, call: &Call, body: &mut Body, verdict: &mut Verdict) {
    let fills = matches!(verdict.status, Status::Ok | Status::Partial);
    if !fills {
        EXPLANATIONS.map(str::to_owned).iter().for_each(|key| selection.add([key].into_iter()));
    }
    let structured = body.extras.iter().position(|section| section.name == "structured");
    let structured = structured.map(|place| body.extras.remove(place).text);
    let envelope = Selection::of_fields(own).filter(|_| fills && own.items.is_none()).map(|fields| {
        Envelope { fields, parts: Selection::default().with_parts(own), cursor: verdict.cursor.as_deref() }
    });
    let read = |text: &String| {
        Writer { text: String::new(), fills, found_any: false }.records(text, &selection, envelope.as_ref())
    };
    let chosen = match read(&body.main) {
        Some(main) if main.found_any => Some(main),
        main => structured.as_ref().and_then(read).or(main),
    };
    match chosen {
        Some(Writer { text, found_any, .. }) => {
            if fills && !found_any {
                verdict.warnings.push("The result has none of the expected fields.".to_owned());
            }
            body.main = text;
        }
        // The text of a failure is its explanation.
        None if !fills && verdict.status != Status::BadOutput => return,
        None => {
            let clause = "it is not JSON records, so its fields cannot be picked and it is not shown";
            *verdict = broken(call, "contract-fields", "", clause);
            body.main.clear();
        }
    }
    // These were taken from the whole data.
    verdict.excerpt = None;
    if verdict.status != Status::BadOutput {
        verdict.details = None;
    }
}
