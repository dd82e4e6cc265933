//! What a call asked for, whether as a tool's arguments or as a URL's query.

use std::borrow::Cow;

use super::prelude::*;
use crate::classify::data::keys::{ADDRESSES, NAMING, SEARCHED};

const MOST_VALUES: usize = 48;
const MOST_ITEMS: usize = 16;
const DEEPEST: usize = 3;
/// Only the start of a long value is kept: enough to read a query's verb or a command's programs.
const LONGEST_VALUE: usize = 4000;
/// Each echo that is masked moves the rest of the text.
const LONGEST_MASKED: usize = 4000;

#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub key: Key,
    pub name: Cow<'a, str>,
    pub value: Cow<'a, str>,
    is_text: bool,
}

impl Argument<'_> {
    /// Whether this says which thing is meant.
    fn is_naming(&self) -> bool {
        self.key.is(NAMING) || self.key.ends_with("id key name number identifier")
    }
}

/// The scalar values in a call, each under the name nearest to it.
#[derive(Clone, Debug, Default)]
pub struct Arguments<'a> {
    values: Vec<Argument<'a>>,
    /// Whether the call gives an address to a tool that can send any request.
    pub sends_request: bool,
    /// The command that the call runs. It has no programs if there is none.
    pub script: Script,
    pub sql: Option<Sql>,
}

impl<'a> Arguments<'a> {
    pub fn of_call(call: &'a Call) -> Self {
        let mut arguments = Self { script: Script::of_call(call), ..Self::default() };
        arguments.collect("".into(), call.arguments.node(), DEEPEST);
        let name = &call.tool.name;
        let is_client = || {
            ["equest", "http", "curl"].iter().any(|word| name.contains(word)) && !name.contains("_request_")
        };
        arguments.sends_request =
            arguments.get(ADDRESSES).is_some_and(|address| address.starts_with(['/', 'h']))
                && (arguments.method().is_some() || is_client());
        arguments
    }

    pub fn of(call: &'a Call, response: &'a Response) -> Self {
        let mut arguments = Self::of_call(call);
        if let Response::Command(output) = response {
            arguments.script = Script::of_argv(&output.argv);
        } else if let Response::Http(http) = response {
            arguments.values.retain(|argument| !argument.key.is("method url"));
            arguments.add_request(http);
        }
        arguments
    }

    fn add_request(&mut self, http: &'a HttpResponse) {
        for (name, value) in url_query(&http.url) {
            self.push(name.into(), value.into(), false);
        }
        if let Some(id) = id_in_path(&http.url) {
            self.push("id".into(), id.into(), true);
        }
        if let Some(body) = http.request_body.as_deref().and_then(|body| Node::parse(body).ok()) {
            self.collect("".into(), body, DEEPEST);
        }
    }

    fn collect(&mut self, name: Cow<'a, str>, node: Node<'a>, depth: usize) {
        if !is_container(node) && !node.is_null() {
            self.push(name, node.to_text(), node.kind() == Json::String);
        } else if depth > 0 {
            node.entries().take(MOST_VALUES).for_each(|it| self.collect(it.0, it.1, depth - 1));
            node.items().take(MOST_ITEMS).for_each(|it| self.collect(name.clone(), it, depth - 1));
        }
    }

    fn push(&mut self, name: Cow<'a, str>, value: Cow<'a, str>, is_text: bool) {
        let key = Key::of(&name);
        if self.sql.is_none() && key.is("sql query statement cypher") {
            self.sql = Some(Sql::parse(&value)).filter(|sql| key.is("sql") || sql.is_statement());
        }
        let value =
            if value.len() > LONGEST_VALUE { head(&value, LONGEST_VALUE).to_owned().into() } else { value };
        if self.values.len() < MOST_VALUES && !value.is_empty() {
            self.values.push(Argument { key, name, value, is_text });
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Argument<'a>> {
        self.values.iter()
    }

    pub fn get(&self, names: impl WordList) -> Option<&str> {
        self.iter().find(|argument| argument.key.is(names)).map(|argument| &*argument.value)
    }

    pub fn has(&self, names: impl WordList) -> bool {
        self.get(names).is_some()
    }

    /// The HTTP method that the call names.
    pub fn method(&self) -> Option<&'static str> {
        let method = self.get("method httpmethod")?;
        "GET HEAD OPTIONS POST PUT PATCH DELETE".split(' ').find(|it| it.eq_ignore_ascii_case(method))
    }

    pub fn count(&self, names: impl WordList) -> Option<u64> {
        self.get(names)?.parse().ok()
    }

    /// Whether a value in the result is one that the call sent.
    pub fn echo(&self, value: Node<'_>) -> bool {
        !is_container(value) && self.iter().any(|argument| argument.value == value.to_text())
    }

    /// Whether a name is a word of some argument, such as a table in a query or a file in a command line.
    pub fn mentions(&self, name: &str) -> bool {
        let last = name.rsplit(['/', '\\']).next().unwrap_or(name).to_lowercase();
        self.iter().any(|argument| whole_word(&argument.value.to_lowercase(), &last, 0).is_some())
    }

    /// The thing that was asked for by name, such as `id 4821`. Of several the last is the most exact.
    pub fn named(&self) -> Option<String> {
        self.values.iter().rfind(|argument| argument.is_naming()).map(describe)
    }

    /// What was searched for, such as `query "kiln"`.
    pub fn searched(&self) -> Option<String> {
        self.iter().find(|it| it.key.is(SEARCHED)).map(describe).or_else(|| self.named())
    }

    /// The words of a text's start, with `@` for each argument that it echoes. A search for "timeout" or a file
    /// named `error.log` then cannot pass for the tool's own words.
    pub fn mask(&self, text: &str) -> Words {
        Words::of(&self.without_echoes(text))
    }

    /// A text's start, with [`ECHO`] for each argument that it echoes.
    pub fn without_echoes(&self, text: &str) -> String {
        let mut values: Vec<&str> =
            self.iter().filter(|it| it.is_text || it.is_naming()).map(|it| it.value.trim()).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let mut text = head(text, LONGEST_MASKED).replace(ECHO, " ");
        for value in values.into_iter().filter(|value| value.contains(char::is_alphanumeric)) {
            let mut from = 0;
            while let Some(start) = whole_word(&text, value, from) {
                text.replace_range(start..start + value.len(), ECHO.encode_utf8(&mut [0]));
                from = start + 1;
            }
        }
        text
    }
}

fn describe(argument: &Argument<'_>) -> String {
    format!("{} {}", plain_name(&argument.name), spoken(&argument.value))
}

/// A value for a sentence: a number as it is, and anything else quoted, such as `007`.
pub fn spoken(value: &str) -> String {
    let is_number = value.parse::<u64>().is_ok_and(|number| number.to_string() == value);
    if is_number { value.to_owned() } else { quoted(value) }
}
