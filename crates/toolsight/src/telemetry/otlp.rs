//! An OTLP `ExportTraceServiceRequest`, described once and written in either encoding.

use std::borrow::Cow;

use toolsight_core::json::{self, quote};

use super::TraceContext;

const STATUS_CODE_ERROR: u64 = 2;

pub(super) type Attribute = (Cow<'static, str>, Value);

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    Flag(bool),
    Count(u64),
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Internal = 1,
    Server = 2,
    Client = 3,
}

/// A span that has ended. Its times are nanoseconds since 1970.
#[derive(Debug)]
pub(super) struct Finished {
    pub context: TraceContext,
    pub parent_id: Option<u64>,
    pub name: String,
    pub kind: Kind,
    pub start: u64,
    pub end: u64,
    pub attributes: Vec<Attribute>,
    /// Why the call failed, if it did.
    pub failure: Option<&'static str>,
}

impl Finished {
    /// About how many bytes of memory the span holds.
    pub fn size(&self) -> usize {
        let texts = self.attributes.iter().map(|(_, value)| match value {
            Value::Text(text) => text.capacity(),
            _ => 0,
        });
        let state = self.context.state.as_deref().map_or(0, str::len);
        let slots = self.attributes.capacity() * size_of::<Attribute>();
        size_of::<Self>() + self.name.len() + state + slots + texts.sum::<usize>()
    }

    fn fields(&self) -> Vec<Field<'_>> {
        let TraceContext { trace_id, span_id, state, .. } = &self.context;
        let mut fields = vec![
            (1, "traceId", Wire::Id(trace_id.to_be_bytes().into())),
            (2, "spanId", Wire::Id(span_id.to_be_bytes().into())),
            (5, "name", Wire::Text(&self.name)),
            (6, "kind", Wire::Enum(self.kind as u64)),
            (7, "startTimeUnixNano", Wire::Fixed(self.start)),
            (8, "endTimeUnixNano", Wire::Fixed(self.end)),
            (9, "attributes", key_values(&self.attributes)),
        ];
        fields.extend(state.as_deref().map(|state| (3, "traceState", Wire::Text(state))));
        fields.extend(self.parent_id.map(|id| (4, "parentSpanId", Wire::Id(id.to_be_bytes().into()))));
        fields.extend(self.failure.map(|message| {
            let status =
                vec![(2, "message", Wire::Text(message)), (3, "code", Wire::Enum(STATUS_CODE_ERROR))];
            (15, "status", Wire::Message(status))
        }));
        fields
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    pub fn request(self, resource: &[Attribute], spans: &[Finished]) -> Vec<u8> {
        let scope =
            vec![(1, "name", Wire::Text("toolsight")), (2, "version", Wire::Text(env!("CARGO_PKG_VERSION")))];
        let scope_spans = vec![
            (1, "scope", Wire::Message(scope)),
            (2, "spans", Wire::Repeated(spans.iter().map(Finished::fields).collect())),
        ];
        let resource_spans = vec![
            (1, "resource", Wire::Message(vec![(1, "attributes", key_values(resource))])),
            (2, "scopeSpans", Wire::Repeated(vec![scope_spans])),
        ];
        let request = [(1, "resourceSpans", Wire::Repeated(vec![resource_spans]))];
        match self {
            Self::Protobuf => to_protobuf(&request),
            Self::Json => to_json(&request).into_bytes(),
        }
    }
}

/// A field's number in protobuf, its name in JSON, and its value.
type Field<'a> = (u64, &'static str, Wire<'a>);

enum Wire<'a> {
    Text(&'a str),
    Id(Vec<u8>),
    Bool(bool),
    Enum(u64),
    Int(u64),
    Fixed(u64),
    Message(Vec<Field<'a>>),
    Repeated(Vec<Vec<Field<'a>>>),
}

fn key_values(attributes: &[Attribute]) -> Wire<'_> {
    let messages = attributes.iter().map(|(key, value)| {
        let value = match value {
            Value::Text(text) => (1, "stringValue", Wire::Text(text)),
            Value::Flag(flag) => (2, "boolValue", Wire::Bool(*flag)),
            Value::Count(count) => (3, "intValue", Wire::Int(*count)),
        };
        vec![(1, "key", Wire::Text(key)), (2, "value", Wire::Message(vec![value]))]
    });
    Wire::Repeated(messages.collect())
}

/// OTLP's JSON has ids in hex, enums as numbers, and 64-bit numbers as strings.
fn to_json(fields: &[Field<'_>]) -> String {
    let members = fields.iter().map(|(_, name, value)| {
        let value = match value {
            Wire::Text(text) => quote(text),
            Wire::Id(bytes) => quote(&bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
            Wire::Bool(flag) => flag.to_string(),
            Wire::Enum(number) => number.to_string(),
            Wire::Int(number) | Wire::Fixed(number) => quote(&number.to_string()),
            Wire::Message(fields) => to_json(fields),
            Wire::Repeated(messages) => json::array(messages.iter().map(|fields| to_json(fields))),
        };
        format!(r#""{name}":{value}"#)
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

fn to_protobuf(fields: &[Field<'_>]) -> Vec<u8> {
    let mut out = Protobuf(Vec::new());
    for &(field, _, ref value) in fields {
        match value {
            Wire::Text(text) => out.bytes(field, text.as_bytes()),
            Wire::Id(bytes) => out.bytes(field, bytes),
            Wire::Bool(flag) => out.number(field, u64::from(*flag)),
            Wire::Enum(number) | Wire::Int(number) => out.number(field, *number),
            Wire::Fixed(number) => out.fixed(field, *number),
            Wire::Message(fields) => out.bytes(field, &to_protobuf(fields)),
            Wire::Repeated(messages) => messages.iter().for_each(|it| out.bytes(field, &to_protobuf(it))),
        }
    }
    out.0
}

/// Each field opens with its number, and its wire type in the last three bits.
struct Protobuf(Vec<u8>);

impl Protobuf {
    fn number(&mut self, field: u64, number: u64) {
        self.varint(field << 3);
        self.varint(number);
    }

    fn fixed(&mut self, field: u64, number: u64) {
        self.varint(field << 3 | 1);
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }
}
