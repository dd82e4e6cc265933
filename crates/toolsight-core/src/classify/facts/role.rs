//! What kind of tool was called. The same text is a failure from one kind and data from another.

use super::arguments::Arguments;
use crate::classify::data::keys::ADDRESSES;
use crate::classify::data::verbs::*;
use crate::classify::parse::{Sql, id_in_path, url_path};
use crate::classify::text::{WordList, Words, head};
use crate::{Call, HttpResponse, Response, Tool};

/// What a tool does, as far as its name, description and arguments tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Returns stored text as it is, such as a file, a log or a key's value. That may say anything.
    Content,
    /// Returns what a URL serves.
    Page,
    /// Runs a command or code.
    Shell,
    /// Runs a database query. Its rows may say anything.
    Query,
    /// Returns one thing by its name or id.
    Lookup,
    /// Searches or lists.
    Search,
    /// Reports on something else's problems, so errors are its answer.
    Check,
    /// Changes something.
    Write,
    Unknown,
}

/// What a call is, and whether it evidently changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallKind {
    pub role: Role,
    /// True if the tool says so, or if its verb, method, query or program leaves little doubt. This
    /// chooses wording. It is no licence to repeat a call: only [`Tool::is_repeatable`] is.
    pub only_reads: bool,
}

impl CallKind {
    pub fn of(call: &Call) -> Self {
        Self::of_tool(&call.tool, &Arguments::of_call(call))
    }

    pub(in crate::classify) fn of_exchange(
        call: &Call,
        response: &Response,
        arguments: &Arguments<'_>,
    ) -> Self {
        let reading = match response {
            Response::Http(http) => Self::of_request(http, arguments),
            Response::Command(_) => arguments.script.reading(),
            _ => return Self::of_tool(&call.tool, arguments),
        };
        Self { only_reads: call.tool.read_only.unwrap_or(reading.only_reads), ..reading }
    }

    fn of_tool(tool: &Tool, arguments: &Arguments<'_>) -> Self {
        if let Some(method) =
            arguments.sends_request.then(|| arguments.method().or_else(|| default_method(tool))).flatten()
        {
            let url = arguments.get(ADDRESSES).unwrap_or_default().to_owned();
            let request = HttpResponse { method: method.to_owned(), url, ..HttpResponse::default() };
            let only_reads = Self::of_request(&request, arguments).only_reads;
            let role = if only_reads { Role::Page } else { Role::Write };
            return Self { role, only_reads: tool.read_only.unwrap_or(only_reads) };
        }
        let name = Words::of(&tool.name);
        let runs = name.any_of(RUNNING)
            || name.has("run|execute|start * command|process|script|code|python|javascript, python|code|script execute|interpreter")
            || (arguments.script.last().is_some() && name.any_of("run execute command"));
        let (role, only_reads) = match query_only_reads(arguments) {
            _ if runs => (Role::Shell, arguments.script.reading().only_reads),
            Some(only_reads) if !name.any_of("search") => (Role::Query, only_reads),
            _ => by_verb(tool, &name, arguments),
        };
        Self { role, only_reads: tool.read_only.unwrap_or(only_reads) }
    }

    fn of_request(http: &HttpResponse, arguments: &Arguments<'_>) -> Self {
        let path = url_path(&http.url);
        let last = Words::of(path.rsplit('/').next().unwrap_or_default());
        let media_type = http.header("content-type").unwrap_or_default();
        let is_file = last.has("log|logs|raw|download $, _ txt|md|csv|py|js|rs|yaml|yml|diff|patch $")
            || media_type.contains(".raw")
            || path.split('/').any(|folder| FILE_FOLDERS.holds(folder))
            || http.header("content-disposition").is_some();
        let is_safe = matches!(&*http.method, "GET" | "HEAD" | "OPTIONS");
        let asks = http.method == "POST"
            && query_only_reads(arguments).unwrap_or_else(|| {
                last.any_of("search msearch query queries count list find filter lookup")
                    && !last.any_of(WRITING)
            });
        let role = match () {
            () if (is_safe && last.any_of(PROBLEMS)) || last.has("^ validate|verify|lint|check $") => {
                Role::Check
            }
            () if is_safe && is_file => Role::Content,
            () if is_safe && id_in_path(&http.url).is_some() => Role::Lookup,
            () if is_safe || asks => Role::Search,
            () if last.any_of("graphql") && arguments.get("query").is_none() => Role::Unknown,
            () => Role::Write,
        };
        Self { role, only_reads: is_safe || asks }
    }
}

impl Role {
    /// A tool's role before any call, judged from its definition.
    pub fn of(tool: &Tool) -> Self {
        let properties = tool.input_schema.as_ref().and_then(|schema| schema.node().get("properties"));
        let names = properties.into_iter().flat_map(|properties| properties.entries());
        let sample = names.map(|(name, _)| {
            let value = if name == "sql" { "select 1 from t" } else { "x" };
            (name.into_owned(), value.into())
        });
        CallKind::of(&Call::new(tool.clone(), serde_json::Value::Object(sample.collect()))).role
    }
}

/// Whether a call runs a command, a build, tests or other code, which is made again as it was after each edit.
pub(crate) fn runs_code(call: &Call) -> bool {
    let arguments = Arguments::of_call(call);
    matches!(CallKind::of_tool(&call.tool, &arguments).role, Role::Shell | Role::Check)
        || arguments.script.last().is_some()
        || Words::of(&call.tool.name).has("build|rebuild|compile|pytest, ^ make $")
}

/// GET, if that is the method that the schema says a request tool uses when it is given none.
fn default_method(tool: &Tool) -> Option<&'static str> {
    let default = tool.input_schema.as_ref()?.node().at(&["properties", "method", "default"])?;
    default.to_text().eq_ignore_ascii_case("GET").then_some("GET")
}

pub fn is_writing_verb(word: &str) -> bool {
    WRITING.holds(word)
}

fn by_verb(tool: &Tool, name: &Words, arguments: &Arguments<'_>) -> (Role, bool) {
    let is_verb = |word: &&str| [READING, SEARCHING, CHECKING, WRITING].iter().any(|list| list.holds(word));

    let described;
    let last = name.iter().next_back().unwrap_or_default();
    let verb = match name.iter().find(is_verb) {
        // Tools that are made from an API's description have its method in their names.
        Some("post") if "query search".holds(last) => last,
        Some(noun) if ALSO_NOUNS.holds(noun) && "get list search find show".holds(last) => last,
        Some(verb) => verb,
        None if name.has("^ all _, network requests $") => "list",
        None if name.any_of("console clipboard") => "read",
        None => {
            described = Words::of(head(&tool.description, 100));
            let first = described.iter().next().unwrap_or_default();
            let stems = [Some(first), first.strip_suffix('s'), first.strip_suffix("es")];
            // A description that opens with "Returns" says nothing about what the tool does first.
            stems.into_iter().flatten().find(|stem| is_verb(stem) && *stem != "return").unwrap_or_default()
        }
    };
    // `get_or_create` and `search_and_replace` do both things, and in `log_event` the word is a verb.
    let opens_with_log = name.iter().next() == Some("log") && name.iter().nth(1).is_some();
    let also_writes = (name.any_of("and or") && name.any_of(WRITING))
        || (last != verb && "create add update delete remove clear reset".holds(last))
        || (opens_with_log && !name.iter().skip(1).any(|word| is_verb(&word) || CONTENT.holds(word)));
    let is_doubtful = opens_with_log || "download load".holds(verb);
    let method = arguments.get("method").filter(|method| !method.eq_ignore_ascii_case("get"));
    let only_reads = !is_doubtful
        && [READING, SEARCHING, &["validate", "lint", "diagnose"]].iter().any(|list| list.holds(verb));
    let has_url = arguments.get("url uri link").is_some();
    let role = if (also_writes || WRITING.holds(verb)) && !tool.is_read_only() {
        Role::Write
    } else if CHECKING.holds(verb) || name.any_of(PROBLEMS) {
        Role::Check
    } else if SEARCHING.holds(verb) && verb != "browse" {
        Role::Search
    } else if name.any_of("navigate scrape crawl browse") || (has_url && !name.any_of("file")) {
        return (Role::Page, only_reads && method.is_none());
    } else if !READING.holds(verb) {
        Role::Unknown
    } else if returns_content(tool, name, arguments) {
        Role::Content
    } else if (name.any_of("all many") || (last != verb && last.ends_with('s')))
        && !"details status address stats settings progress".holds(last)
    {
        Role::Search
    } else {
        Role::Lookup
    };
    (role, only_reads && role != Role::Write)
}

fn returns_content(tool: &Tool, name: &Words, arguments: &Arguments<'_>) -> bool {
    let is_bare = name.iter().nth(1).is_none();
    // Stored values go by key or path. What goes by id is a record.
    if name.any_of(ABOUT_CONTENT)
        || (name.any_of("from") && name.has("from content|text|string"))
        || (is_bare && name.any_of("get") && arguments.get("id").is_some())
    {
        return false;
    }
    let is_store = || {
        name.any_of("kv cache redis env json git object resource key")
            && name.has("kv|cache|redis|env|json get $, git show, read|get object|resource|key $")
    };
    let summary = head(&tool.description, 100);
    name.any_of(CONTENT)
        || (is_bare && name.any_of("get read view head hgetall"))
        || is_store()
        || (name.any_of("read view load") && arguments.get("path file filename filepath").is_some())
        || ((summary.contains("ontent") || summary.contains("ext "))
            && Words::of(summary)
                .has("contents|text of * file|document|note|object, raw content|contents|text"))
}

/// Whether a call's SQL, Cypher or GraphQL only reads; `None` if it has none.
fn query_only_reads(arguments: &Arguments<'_>) -> Option<bool> {
    let graphql = || {
        let query = arguments.get("query").filter(|query| query.contains('{'))?;
        let words = Words::of(query);
        (query.trim_start().starts_with('{') || words.has("^ query|mutation"))
            .then(|| !words.any_of("mutation"))
    };
    arguments.sql.as_ref().map(Sql::only_reads).or_else(graphql)
}
