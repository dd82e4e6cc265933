//! A declared HTTP request, filled with one call's arguments.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use serde_json::{Map, Value};
use toolsight_core::config::ToolConfig;
use toolsight_core::config::declared::{HttpConfig, KeyPath, Method, Mistake, Piece, Template};
use toolsight_core::json::{self, ObjectEdit};

use super::values::{Refusal, Values, as_it_is};
use super::variables::{Variables, add_written};
use crate::Secrets;

/// All but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What is sent.
#[derive(Clone)]
pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

/// A declaration whose server is settled. Only the path, the query, headers and the body are left to fill.
pub(super) struct Endpoint {
    method: Method,
    server: Url,
    path: Template,
    /// Each is one `name=value`.
    query: Vec<Template>,
    headers: BTreeMap<String, Template>,
    body: Option<Value>,
    form: Vec<Template>,
}

impl Endpoint {
    pub fn new(
        tool: &str,
        own: &ToolConfig,
        http: &HttpConfig,
        variables: &Variables,
        secrets: &Secrets,
    ) -> Result<Self, Mistake> {
        let at = KeyPath::of_tool(tool).key("http");
        let endpoint = Self::at(with_variables(&http.url, variables), own, http).ok_or_else(|| {
            let named = http.url.variables().next().map(|name| format!(", and what {name} holds"));
            let problem = "this is not an address such as https://api.example.com/path; check it";
            at.key("url").mistake(format!("{problem}{}", named.unwrap_or_default()))
        })?;
        secrets.add_url(endpoint.server.as_str());
        for pair in endpoint.query.iter().chain(&endpoint.form).filter_map(Template::as_text) {
            let (name, value) = pair.split_once('=').unwrap_or_default();
            add_written(name, &percent_decode_str(value).decode_utf8_lossy(), secrets);
        }
        for (name, value) in http.body.iter().filter_map(Value::as_object).flatten() {
            value
                .as_str()
                .filter(|text| !text.contains('{'))
                .inspect(|value| add_written(name, value, secrets));
        }
        for (name, value) in &http.headers {
            if let Some(variable) = value.variables().find(|it| variables.get(it).contains(char::is_control))
            {
                let problem =
                    format!("{variable} holds a line break or a control character; set it to one line");
                return Err(at.key("headers").key(name).mistake(problem));
            }
            value.as_text().inspect(|value| secrets.add_header(name, value));
        }
        Ok(endpoint)
    }

    /// The same endpoint on a server of our own, with no headers and no password.
    pub fn stand_in(own: &ToolConfig, http: &HttpConfig, address: SocketAddr) -> Option<Self> {
        let mut url = http.url.clone();
        if let Some(first @ Piece::Variable(_)) = url.0.first_mut() {
            *first = Piece::Text("http://stand-in".to_owned());
        }
        let (_, rest) = url.split_once('/')?.1.split_once('/')?;
        let after_host = |separator| Some((separator, rest.split_once(separator)?));
        let path = after_host('/').filter(|(_, (host, _))| host.split_once('?').is_none());
        let mut url = Template::parse(&format!("http://{address}"));
        if let Some((separator, (_, tail))) = path.or_else(|| after_host('?')) {
            url.push_text(&separator.to_string());
            url.0.extend(tail.0);
        }
        let endpoint = Self::at(with_variables(&url, &Variables::default()), own, http)?;
        Some(Self { headers: BTreeMap::new(), ..endpoint })
    }

    /// `url` has no variables left.
    fn at(mut url: Template, own: &ToolConfig, http: &HttpConfig) -> Option<Self> {
        let has_inputs = url.inputs().next().is_some();
        let Some(Piece::Text(start)) = url.0.first_mut() else { return None };
        let host_start = start.find("://")? + 3;
        let host_end = start[host_start..].find(['/', '?']).map(|length| host_start + length);
        let host_end = host_end.or((!has_inputs).then_some(start.len()))?;
        let server = Url::parse(start.drain(..host_end).as_str()).ok();
        let server = server.filter(|server| matches!(server.scheme(), "http" | "https"))?;

        let (path, mut rest) = url.split_once('?').unwrap_or((url, Template::default()));
        let mut query = Vec::new();
        while let Some((first, others)) = rest.split_once('&') {
            query.push(first);
            rest = others;
        }
        query.extend(Some(rest).filter(|last| !last.0.is_empty()));
        query.extend(http.query.iter().map(|(name, value)| pair(name, value)));
        let mut body = http.body.clone();
        let unplaced = own.unplaced_inputs().into_iter();
        if !http.method.takes_body() {
            query.extend(unplaced.map(|name| pair(name, &Template::of_input(name))));
        } else if unplaced.len() > 0 {
            body = Some(
                unplaced
                    .map(|name| (name.into(), format!("{{{name}}}").into()))
                    .collect::<Map<_, _>>()
                    .into(),
            );
        }
        let form = http.form.iter().map(|(name, value)| pair(name, value)).collect();
        Some(Self { method: http.method, server, path, query, headers: http.headers.clone(), body, form })
    }

    pub fn request(&self, values: Values<'_>) -> Result<Request, Refusal> {
        let mut url = self.server.clone();
        url.set_path(&self.fill_path(values)?);
        url.set_query(Some(&*fill_pairs(&self.query, values)?).filter(|query| !query.is_empty()));
        let mut headers = Vec::new();
        for (name, value) in &self.headers {
            let encode = |piece: &Piece, value: &str| match piece {
                _ if value.contains(char::is_control) => {
                    Err("must be one line, since it is sent in a header")
                }
                Piece::Input(_) if name.eq_ignore_ascii_case("cookie") => percent_encoded(piece, value),
                _ => Ok(value.to_owned()),
            };
            headers.extend(values.fill(value, &encode)?.map(|value| (name.clone(), value)));
        }
        let (body, media_type) = match &self.body {
            Some(body) => (fill_json(body, values)?, "application/json"),
            None if self.form.is_empty() => (None, ""),
            None => (Some(fill_pairs(&self.form, values)?), "application/x-www-form-urlencoded"),
        };
        if body.is_some() && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            headers.push(("Content-Type".to_owned(), media_type.to_owned()));
        }
        Ok(Request { method: self.method, url, headers, body })
    }

    /// An empty or a dotted segment would name another resource, and servers read `%2E` as a dot too.
    fn fill_path(&self, values: Values<'_>) -> Result<String, Refusal> {
        let (mut segments, mut rest) = (Vec::new(), Some(self.path.clone()));
        while let Some(template) = rest.take() {
            let (first, others) = template.split_once('/').unzip();
            let template = first.unwrap_or(template);
            let segment = values.fill(&template, &percent_encoded)?.unwrap_or_default();
            if template.inputs().next().is_some() && matches!(&*segment, "" | "." | "..") {
                return Err(Refusal::of(
                    &template,
                    r#"must not be empty, "." or "..", since it is part of a path"#,
                ));
            }
            segments.push(segment);
            rest = others;
        }
        Ok(segments.join("/"))
    }
}

/// The URL with its variables written out. One that is a password or in the query is encoded.
fn with_variables(url: &Template, variables: &Variables) -> Template {
    let holds = |pieces: &[Piece], mark| {
        pieces.iter().any(|it| matches!(it, Piece::Text(text) if text.contains(mark)))
    };
    let mut written = Template::default();
    for (place, piece) in url.0.iter().enumerate() {
        let Piece::Variable(name) = piece else {
            match piece {
                Piece::Text(text) => written.push_text(text),
                input => written.0.push(input.clone()),
            }
            continue;
        };
        let (value, after) = (variables.get(name), Template(url.0[place + 1..].to_vec()));
        let is_before_host = after.split_once('@').is_some_and(|(between, _)| !holds(&between.0, '/'));
        let slash_follows = matches!(after.0.first(), Some(Piece::Text(text)) if text.starts_with('/'));
        match place > 0 && (is_before_host || holds(&url.0[..place], '?')) {
            true => written.push_text(&encoded(value)),
            false => written.push_text(if slash_follows { value.trim_end_matches('/') } else { value }),
        }
    }
    written
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn percent_encoded(_: &Piece, value: &str) -> Result<String, &'static str> {
    Ok(encoded(value))
}

fn pair(name: &str, value: &Template) -> Template {
    let mut pair = Template(vec![Piece::Text(encoded(name) + "=")]);
    for piece in &value.0 {
        match piece {
            Piece::Text(text) => pair.push_text(&encoded(text)),
            other => pair.0.push(other.clone()),
        }
    }
    pair
}

fn fill_pairs(pairs: &[Template], values: Values<'_>) -> Result<String, Refusal> {
    let filled = pairs.iter().map(|pair| values.fill_each(pair, &percent_encoded));
    Ok(filled.collect::<Result<Vec<_>, _>>()?.concat().join("&"))
}

/// JSON text; `None` for a value whose input was not given, which is then left out.
fn fill_json(value: &Value, values: Values<'_>) -> Result<Option<String>, Refusal> {
    Ok(match value {
        Value::String(text) => {
            let template = Template::parse(text);
            match template.as_input() {
                Some(name) => values.given(name).map(|given| given.raw().to_owned()),
                None => values.fill(&template, &as_it_is)?.map(|text| json::quote(&text)),
            }
        }
        Value::Array(items) => {
            let items = items.iter().filter_map(|item| fill_json(item, values).transpose());
            Some(json::array(items.collect::<Result<Vec<_>, _>>()?))
        }
        Value::Object(table) => {
            let members = table.iter().map(|(key, value)| Ok((key.as_str(), fill_json(value, values)?)));
            Some(ObjectEdit::default().set_some(members.collect::<Result<Vec<_>, _>>()?).finish())
        }
        other => Some(other.to_string()),
    })
}
