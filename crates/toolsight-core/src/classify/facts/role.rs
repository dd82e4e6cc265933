//! What kind of tool was called. The same text is a failure from one kind and data from another.

use super::prelude::*;
use crate::classify::data::verbs::*;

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
    /// Nothing tells what it does.
    Unknown,
}

/// What a call is, and whether it evidently changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallKind {
    /// What the tool does in this call.
    pub role: Role,
    /// True if the tool says so, or if its verb, method, query or program leaves little doubt. This
    /// chooses wording. It is no licence to repeat a call: only [`Tool::is_repeatable`] is.
    pub only_reads: bool,
}

impl CallKind {
    /// The kind of a call, judged before its result.
    pub fn of(call: &Call) -> Self {
        Self::new(&call.tool, None, &Arguments::of_call(call))
    }

    pub(in crate::classify) fn new(
        tool: &Tool,
        response: Option<&Response>,
        arguments: &Arguments<'_>,
    ) -> Self {
        let (role, only_reads) = match response {
            Some(Response::Http(http)) => of_request(http, arguments),
            Some(Response::Command(_)) => (arguments.script.role(), arguments.script.only_reads()),
            _ => of_tool(tool, arguments),
        };
        Self { role, only_reads: tool.read_only.unwrap_or(only_reads) }
    }
}

fn of_tool(tool: &Tool, arguments: &Arguments<'_>) -> (Role, bool) {
    // A request tool's schema may say which method it uses when it is given none.
    let default = || tool.input_schema.as_ref()?.node().at(&["properties", "method", "default"]);
    let method = || arguments.method().or_else(|| says(default()?, "^ get $").then_some("GET"));
    if let Some(method) = arguments.sends_request.then(method).flatten() {
        let (method, url) =
            (method.to_owned(), arguments.get(keys::ADDRESSES).unwrap_or_default().to_owned());
        let (_, only_reads) = of_request(&HttpResponse { method, url, ..HttpResponse::default() }, arguments);
        return (if only_reads { Page } else { Write }, only_reads);
    }
    let name = Words::of(&tool.name);
    let runs = name.has(RUNNING) || (arguments.script.last().is_some() && name.any_of("run execute command"));
    match query_only_reads(arguments) {
        _ if runs => (Shell, arguments.script.only_reads()),
        Some(only_reads) if !name.any_of("search") => (Query, only_reads),
        _ => by_verb(tool, &name, arguments),
    }
}

fn of_request(http: &HttpResponse, arguments: &Arguments<'_>) -> (Role, bool) {
    let path = url_path(&http.url);
    let last = Words::of(path.rsplit('/').next().unwrap_or_default());
    let media_type = http.header("content-type").unwrap_or_default();
    let is_file = last.has("log|logs|raw|download $, _ txt|md|csv|py|js|rs|yaml|yml|diff|patch $")
        || media_type.contains(".raw")
        || path.split('/').any(|folder| FILE_FOLDERS.holds(folder))
        || http.header("content-disposition").is_some();
    let is_safe = matches!(&*http.method, "GET" | "HEAD" | "OPTIONS");
    let names_query =
        || last.any_of("search msearch query queries count list find filter lookup") && !last.any_of(WRITING);
    let asks = http.method == "POST" && query_only_reads(arguments).unwrap_or_else(names_query);
    let role = match () {
        () if (is_safe && last.any_of(PROBLEMS)) || last.has("^ validate|verify|lint|check $") => Check,
        () if is_safe && is_file => Content,
        () if is_safe && id_in_path(&http.url).is_some() => Lookup,
        () if is_safe || asks => Search,
        () if last.any_of("graphql") && arguments.get("query").is_none() => Unknown,
        () => Write,
    };
    (role, is_safe || asks)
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
    matches!(of_tool(&call.tool, &arguments).0, Shell | Check)
        || arguments.script.last().is_some()
        || Words::of(&call.tool.name).has("build|rebuild|compile|pytest, ^ make $")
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
    let has_url = arguments.has("url uri link");
    let is_plural = name.any_of("all many") || (last != verb && last.ends_with('s'));
    let role = match () {
        () if (also_writes || WRITING.holds(verb)) && !tool.is_read_only() => Write,
        () if CHECKING.holds(verb) || name.any_of(PROBLEMS) => Check,
        () if SEARCHING.holds(verb) && verb != "browse" => Search,
        () if name.any_of("navigate scrape crawl browse") || (has_url && !name.any_of("file")) => Page,
        () if !READING.holds(verb) => Unknown,
        () if !"calculate compute".holds(verb) && returns_content(tool, name, arguments) => Content,
        () if is_plural && !"details status address stats settings progress".holds(last) => Search,
        () => Lookup,
    };
    (role, only_reads && role != Write && (role != Page || method.is_none()))
}

fn returns_content(tool: &Tool, name: &Words, arguments: &Arguments<'_>) -> bool {
    // Stored values go by key or path. What goes by id is a record.
    let is_record = name.has("^ get $") && arguments.has("id");
    let is_given_file = name.any_of("read view load") && arguments.has("path file filename filepath");
    let summary = head(&tool.description, 100);
    let is_described_so = || {
        (summary.contains("ontent") || summary.contains("ext ")) && Words::of(summary).has(CONTENT_SUMMARIES)
    };
    !(is_record || name.has(ABOUT_CONTENT))
        && (name.any_of(CONTENT) || name.has(STORES) || is_given_file || is_described_so())
}

/// Whether a call's SQL, Cypher or GraphQL only reads; `None` if it has none.
fn query_only_reads(arguments: &Arguments<'_>) -> Option<bool> {
    let is_graphql =
        |it: &&str| it.trim_start().starts_with('{') || (it.contains('{') && opens(it, "^ query|mutation"));
    let graphql = || Some(!Words::of(arguments.get("query").filter(is_graphql)?).any_of("mutation"));
    arguments.sql.as_ref().map(Sql::only_reads).or_else(graphql)
}
