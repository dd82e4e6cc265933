//! The standard variables. No message here quotes an endpoint or a header, which may hold a credential.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::TraceContext;
use super::otlp::{Encoding, KeyValue, Value, attribute};
use super::sampler::Sampler;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT_MS: u32 = 10_000;
/// Shorter than the SDKs' five seconds, since hosts often kill their servers without notice.
const DEFAULT_DELAY_MS: u32 = 1_000;
const DEFAULT_CONTENT_LENGTH: u32 = 8_192;
const LONGEST_CONTENT: u32 = 131_072;

pub(super) struct Settings {
    pub endpoint: Url,
    pub encoding: Encoding,
    pub headers: HeaderMap,
    pub timeout: Option<Duration>,
    /// The paths of PEM files.
    pub authority: Option<String>,
    pub identity: Vec<String>,
    /// How long a span may wait for others to be sent with.
    pub delay: Duration,
    pub resource: Vec<KeyValue>,
    pub sampler: Sampler,
    /// How many characters of arguments and of results are recorded, if any.
    pub content_length: Option<usize>,
    /// The span that started this process.
    pub parent: Option<TraceContext>,
    /// About the values that were ignored.
    pub warnings: Vec<String>,
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Variables<'a> {
    lookup: Lookup<'a>,
    warnings: Vec<String>,
}

impl Settings {
    /// `None` if no export is asked for. An error is a mistake that leaves nowhere to send spans.
    pub fn read(lookup: Lookup<'_>) -> Result<Option<Self>, String> {
        let mut variables = Variables { lookup, warnings: Vec::new() };
        if !variables.ask_for_export()? {
            return Ok(None);
        }
        let timeout = variables.number(&variables.of_exporter("TIMEOUT"), DEFAULT_TIMEOUT_MS);
        let delay = variables.number("OTEL_BSP_SCHEDULE_DELAY", DEFAULT_DELAY_MS);
        let file = |option| variables.text(&variables.of_exporter(option));
        let state = variables.text("TRACESTATE");
        Ok(Some(Self {
            encoding: variables.encoding()?,
            endpoint: variables.endpoint()?,
            timeout: (timeout > 0).then(|| Duration::from_millis(timeout.into())),
            authority: file("CERTIFICATE"),
            identity: ["CLIENT_KEY", "CLIENT_CERTIFICATE"].into_iter().filter_map(file).collect(),
            delay: Duration::from_millis(delay.into()),
            parent: variables.text("TRACEPARENT").and_then(|it| TraceContext::parse(&it, state.as_deref())),
            headers: variables.headers(),
            resource: variables.resource(),
            sampler: variables.sampler(),
            content_length: variables.content_length(),
            warnings: variables.warnings,
        }))
    }
}

impl Variables<'_> {
    /// An empty variable counts as unset.
    fn text(&self, name: &str) -> Option<String> {
        (self.lookup)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn word(&self, name: &str) -> Option<String> {
        self.text(name).map(|value| value.to_ascii_lowercase())
    }

    fn number(&mut self, name: &str, default: u32) -> u32 {
        self.text(name).map_or(Ok(default), |value| value.parse()).unwrap_or_else(|_| {
            self.warnings.push(format!("{name} is ignored: give a whole number, such as {default}"));
            default
        })
    }

    /// Reads `key=value,…`, with percent-encoding.
    fn pairs(&mut self, name: &str) -> Vec<(String, String)> {
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let text = self.text(name).unwrap_or_default();
        let mut pairs = Vec::new();
        for (number, item) in (1..).zip(text.split(',')).filter(|(_, item)| !item.trim().is_empty()) {
            match item.split_once('=').filter(|(key, _)| !key.trim().is_empty()) {
                Some((key, value)) => pairs.push((decode(key), decode(value))),
                None => self.warnings.push(format!("item {number} of {name} is ignored: write key=value")),
            }
        }
        pairs
    }

    /// The variable that decides an option: the one for traces if it is set, or else the general one.
    fn of_exporter(&self, option: &str) -> String {
        let for_traces = format!("OTEL_EXPORTER_OTLP_TRACES_{option}");
        if self.text(&for_traces).is_some() { for_traces } else { format!("OTEL_EXPORTER_OTLP_{option}") }
    }

    fn ask_for_export(&self) -> Result<bool, String> {
        if self.word("OTEL_SDK_DISABLED").as_deref() == Some("true") {
            return Ok(false);
        }
        match self.word("OTEL_TRACES_EXPORTER").as_deref() {
            None => Ok(self.text(&self.of_exporter("ENDPOINT")).is_some()),
            Some("none") => Ok(false),
            Some(names) if names.split(',').any(|name| name.trim() == "otlp") => Ok(true),
            Some(_) => Err("set OTEL_TRACES_EXPORTER to otlp or none".to_owned()),
        }
    }

    fn encoding(&self) -> Result<Encoding, String> {
        let name = self.of_exporter("PROTOCOL");
        match self.word(&name).as_deref() {
            None | Some("http/protobuf") => Ok(Encoding::Protobuf),
            Some("http/json") => Ok(Encoding::Json),
            Some("grpc") => {
                Err("gRPC is not supported; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, \
                and use the collector's HTTP port, usually 4318"
                    .to_owned())
            }
            Some(_) => Err(format!("set {name} to http/protobuf or http/json")),
        }
    }

    fn endpoint(&self) -> Result<Url, String> {
        let name = self.of_exporter("ENDPOINT");
        let url = Url::parse(self.text(&name).as_deref().unwrap_or(DEFAULT_ENDPOINT)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| format!("write {name} as a URL that starts with http:// or https://"))?;
        if !name.contains("TRACES") {
            url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        }
        Ok(url)
    }

    fn headers(&mut self) -> HeaderMap {
        let name = self.of_exporter("HEADERS");
        let mut headers = HeaderMap::new();
        for (key, value) in self.pairs(&name) {
            match (HeaderName::try_from(key), HeaderValue::try_from(value)) {
                (Ok(key), Ok(value)) => _ = headers.insert(key, value),
                _ => self.warnings.push(format!("an item of {name} is ignored: it is no valid HTTP header")),
            }
        }
        headers
    }

    fn resource(&mut self) -> Vec<KeyValue> {
        let ours = [
            ("service.name", "toolsight"),
            ("telemetry.sdk.name", "toolsight"),
            ("telemetry.sdk.language", "rust"),
            ("telemetry.sdk.version", env!("CARGO_PKG_VERSION")),
        ];
        let mut resource = BTreeMap::from(ours.map(|(key, value)| (key.to_owned(), value.to_owned())));
        resource.extend(self.pairs("OTEL_RESOURCE_ATTRIBUTES"));
        resource.extend(self.text("OTEL_SERVICE_NAME").map(|name| ("service.name".to_owned(), name)));
        resource.into_iter().map(|(key, value)| attribute(key, Value::StringValue(value))).collect()
    }

    fn sampler(&mut self) -> Sampler {
        let Some(name) = self.word("OTEL_TRACES_SAMPLER") else { return Sampler::DEFAULT };
        Sampler::parse(&name, self.text("OTEL_TRACES_SAMPLER_ARG").as_deref()).unwrap_or_else(|warning| {
            self.warnings.push(warning.to_owned());
            Sampler::parse(&name, None).unwrap_or(Sampler::DEFAULT)
        })
    }

    fn content_length(&mut self) -> Option<usize> {
        let mode = self.word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")?;
        matches!(&*mode, "true" | "span_only" | "span_and_event").then(|| {
            let general = self.number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", DEFAULT_CONTENT_LENGTH);
            self.number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", general).min(LONGEST_CONTENT) as usize
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is `NAME=value`, without the name's `OTEL_`.
    fn read(words: &str) -> Result<Option<Settings>, String> {
        let pairs: BTreeMap<_, _> = words.split(' ').filter_map(|word| word.split_once('=')).collect();
        Settings::read(&|name| pairs.get(name.strip_prefix("OTEL_")?).map(ToString::to_string))
    }

    #[test]
    fn spans_go_only_where_they_are_asked_for() {
        for (words, expected) in [
            ("", None),
            ("SERVICE_NAME=crm EXPORTER_OTLP_ENDPOINT=", None),
            ("EXPORTER_OTLP_METRICS_ENDPOINT=http://a EXPORTER_OTLP_PROTOCOL=grpc", None),
            ("EXPORTER_OTLP_ENDPOINT=http://a SDK_DISABLED=TRUE", None),
            ("EXPORTER_OTLP_ENDPOINT=http://a TRACES_EXPORTER=none", None),
            ("TRACES_EXPORTER=console,otlp", Some("http://localhost:4318/v1/traces")),
            ("EXPORTER_OTLP_ENDPOINT=https://a/b/", Some("https://a/b/v1/traces")),
            ("EXPORTER_OTLP_ENDPOINT=http://a EXPORTER_OTLP_TRACES_ENDPOINT=http://b", Some("http://b/")),
        ] {
            let endpoint = read(words).unwrap().map(|settings| settings.endpoint.to_string());
            assert_eq!(endpoint.as_deref(), expected, "{words}");
        }
    }

    #[test]
    fn a_mistake_names_its_variable_and_not_its_value() {
        let mistake = read("EXPORTER_OTLP_ENDPOINT=hunter2:4318").err().unwrap();
        assert!(mistake.contains("OTEL_EXPORTER_OTLP_ENDPOINT") && !mistake.contains("hunter2"));
        let words = "TRACES_EXPORTER=otlp EXPORTER_OTLP_HEADERS=a=b=,hunter2,c=hunter2%0A \
            EXPORTER_OTLP_TIMEOUT=5s TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=2";
        let Settings { headers, warnings, timeout, .. } = read(words).unwrap().unwrap();
        assert_eq!((headers.len(), headers["a"].as_bytes()), (1, &b"b="[..]));
        assert_eq!(timeout, Some(Duration::from_secs(10)));
        assert_eq!(warnings.len(), 4);
        assert!(warnings.iter().all(|it| it.contains("OTEL_") && !it.contains("hunter2")));
    }
}
