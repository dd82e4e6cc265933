//! OTLP's messages, in either of its encodings.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
pub(super) use opentelemetry_proto::tonic::common::v1::KeyValue;
pub(super) use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope};
use opentelemetry_proto::tonic::resource::v1::Resource;
pub(super) use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
pub(super) use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans};
pub(super) use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use prost::Message;

pub(super) fn attribute(key: impl Into<String>, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

/// About how many bytes of memory a span holds.
pub(super) fn size_of_span(span: &Span) -> usize {
    size_of::<Span>() + span.attributes.capacity() * size_of::<KeyValue>() + span.encoded_len()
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

    /// The body of a request that exports these spans.
    pub fn request(self, resource: &[KeyValue], spans: Vec<Span>) -> Vec<u8> {
        let (name, version) = ("toolsight".into(), env!("CARGO_PKG_VERSION").into());
        let scope = InstrumentationScope { name, version, ..InstrumentationScope::default() };
        let resource_spans = vec![ResourceSpans {
            resource: Some(Resource { attributes: resource.to_vec(), ..Resource::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        }];
        let request = ExportTraceServiceRequest { resource_spans };
        match self {
            Self::Protobuf => request.encode_to_vec(),
            Self::Json => serde_json::to_vec(&request).expect("OTLP's messages always serialise"),
        }
    }
}
