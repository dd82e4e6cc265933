//! Remote entries, which become `wrap --url`. Their own keys stay in place under names that hosts ignore.

use toolsight_core::json::quote;

use super::document::{Edit, Member, Value, literals};
use super::host::Host;
use super::server::Server;

const RENAMED_PREFIX: &str = "toolsight_";
const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];
const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];
/// Codex names the variables that hold its headers.
const TOKEN_VARIABLE: &str = "bearer_token_env_var";
const HEADER_VARIABLES: &str = "env_http_headers";
/// Signs that the host logs in by itself, which it cannot do through us.
const LOGIN_KEYS: [&str; 7] =
    ["oauth", "auth", "authProviderType", "headersHelper", "http_headers_helper", "oauth_resource", "scopes"];

#[derive(Debug)]
pub struct Remote<'d> {
    entry: &'d Value,
    url: &'d Member,
    headers: Vec<String>,
    /// The variables that Codex must pass on to us.
    variables: Vec<String>,
}

fn url_member<'d>(server: &Server<'d>) -> Option<&'d Member> {
    let mut members = URL_KEYS.iter().filter_map(|key| server.entry.member(key));
    members.find(|member| member.value.text().is_some_and(|url| !url.is_empty()))
}

pub fn is_remote(server: &Server<'_>) -> bool {
    let says_stdio = server.entry.get("type").and_then(Value::text) == Some("stdio");
    url_member(server).is_some() && !says_stdio
}

impl<'d> Remote<'d> {
    /// `None` if the entry has no URL, and the reason if it cannot be wrapped.
    pub fn of(server: &Server<'d>) -> Option<Result<Self, &'static str>> {
        let (entry, url) = (server.entry, url_member(server)?);
        let has_any = |keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());
        if server.host == Host::Gemini {
            return Some(Err("Gemini CLI rejects the keys that uninstall needs; use `wrap --url` by hand"));
        }
        if has_any(&LOGIN_KEYS) {
            return Some(Err("the host logs in to it, and that login would be lost"));
        }
        if has_any(&["command", "args", "env_vars"]) {
            return Some(Err("it mixes the settings of a local and a remote server"));
        }
        if !url.value.text()?.to_ascii_lowercase().starts_with(['h', '$']) {
            return Some(Err("its URL is not HTTP"));
        }
        // Each of these lines spells the table's key again, and we know the place of only one.
        let is_dotted = |key: &str| {
            let headers = entry.get(key).map_or(&[][..], Value::members);
            headers.iter().skip(1).any(|header| header.start < header.key_span.start)
        };
        if HEADER_KEYS.into_iter().chain([HEADER_VARIABLES]).any(is_dotted) {
            return Some(Err("its headers are dotted keys; write them as one table"));
        }
        let pairs = |key: &str| {
            let entries = entry.get(key).map(Value::entries).unwrap_or_default();
            entries.into_iter().filter_map(|(name, value)| Some((name, value.text()?)))
        };
        let token = entry.get(TOKEN_VARIABLE).and_then(Value::text);
        let headers =
            (HEADER_KEYS.into_iter().flat_map(pairs).map(|(name, value)| format!("{name}: {value}")))
                .chain(pairs(HEADER_VARIABLES).map(|(name, variable)| format!("{name}: ${{{variable}}}")))
                .chain(token.map(|variable| format!("Authorization: Bearer ${{{variable}}}")));
        let variables = pairs(HEADER_VARIABLES).map(|(_, variable)| variable).chain(token).map(str::to_owned);
        Some(Ok(Self { entry, url, headers: headers.collect(), variables: variables.collect() }))
    }

    pub fn replace(&self, program: &str, mut words: Vec<String>, edit: &mut Edit<'_>) {
        let others = ["type", "transport", TOKEN_VARIABLE, HEADER_VARIABLES];
        let remote_keys = [&URL_KEYS[..], &HEADER_KEYS, &others].concat();
        for member in self.entry.members().iter().filter(|member| remote_keys.contains(&&*member.key)) {
            edit.insert(name_start(member, edit), RENAMED_PREFIX);
        }
        words.extend(["--url", self.url.value.text().unwrap_or_default()].map(str::to_owned));
        words.extend(self.headers.iter().flat_map(|header| ["--header".to_owned(), header.clone()]));
        edit.insert_after(self.url, "command", &quote(program));
        edit.insert_after(self.url, "args", &format!("[{}]", literals(&words)));
        if !self.variables.is_empty() {
            edit.insert_after(self.url, "env_vars", &format!("[{}]", literals(&self.variables)));
        }
    }

    /// The options without the headers, and without the parts of the URL that may hold a key.
    pub fn summary(&self) -> String {
        let url = self.url.value.text().unwrap_or_default();
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
        let host = authority.and_then(|it| it.rsplit('@').next()).unwrap_or_default();
        format!("--url {host}/…{}", " --header …".repeat(self.headers.len()))
    }
}

/// Undoes [`Remote::replace`], if that is what made this entry.
pub fn restore(server: &Server<'_>, edit: &mut Edit<'_>) -> bool {
    if !URL_KEYS.iter().any(|key| server.entry.get(&format!("{RENAMED_PREFIX}{key}")).is_some()) {
        return false;
    }
    for member in server.entry.members() {
        let start = name_start(member, edit);
        if edit.document.text[start..].starts_with(RENAMED_PREFIX) {
            edit.replace(start..start + RENAMED_PREFIX.len(), "");
        }
    }
    edit.remove_keys(server.entry, &["command", "args", "env_vars"]);
    true
}

fn name_start(member: &Member, edit: &Edit<'_>) -> usize {
    let start = member.key_span.start;
    start + usize::from(edit.document.text[start..].starts_with(['"', '\'']))
}
