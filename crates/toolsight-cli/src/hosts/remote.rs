//! Remote entries, which become `wrap --url`.
//!
//! Hosts refuse keys that they do not know, so each key of a remote entry turns, in its place, into one that a
//! local entry may have. The argument `--replaces=…` names the old keys, from which [`restore`] turns them back.

use toolsight_core::json::quote;

use super::document::{Edit, Member, Value, literals};
use super::forwarding::{self, NETWORK_VARIABLES, OWN_VARIABLES};
use super::host::Host;
use super::server::Server;
use super::shell::is_plain;

const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];
/// These become the entry's variables, which keeps their values out of the process list.
const HEADER_KEYS: [&str; 3] = ["headers", "http_headers", HEADER_VARIABLES];
const TYPE_KEYS: [&str; 2] = ["type", "transport"];
/// Codex names the variables that hold its headers.
const TOKEN_VARIABLE: &str = "bearer_token_env_var";
const HEADER_VARIABLES: &str = "env_http_headers";
/// Signs that the host logs in by itself, which it cannot do through us.
const LOGIN_KEYS: [&str; 7] =
    ["oauth", "auth", "authProviderType", "headersHelper", "http_headers_helper", "oauth_resource", "scopes"];
const REPLACES: &str = "--replaces=";
/// Version 0.1 kept the keys, with this before their names.
const RENAMED_PREFIX: &str = "toolsight_";

#[derive(Debug)]
pub struct Remote<'d> {
    server: Server<'d>,
    url: &'d Member,
    /// The members that change, each with its new key.
    swaps: Vec<(&'d Member, &'static str)>,
    /// Each header's name and value, as the host would take them.
    pub headers: Vec<(&'d str, &'d str)>,
    /// The name of each header whose value is in a variable, and that variable's.
    pub header_variables: Vec<(&'d str, &'d str)>,
    pub token_variable: Option<&'d Value>,
}

fn url_member<'d>(server: &Server<'d>) -> Option<&'d Member> {
    let mut members = URL_KEYS.iter().filter_map(|key| server.entry.member(key));
    members.find(|member| member.value.text().is_some_and(|url| !url.is_empty()))
}

pub fn is_remote(server: &Server<'_>) -> bool {
    let says_stdio = server.entry.get("type").and_then(Value::text) == Some("stdio");
    url_member(server).is_some() && !says_stdio
}

/// The key that takes the place of a remote entry's.
fn local_key(key: &str, host: Host) -> Option<&'static str> {
    match key {
        _ if URL_KEYS.contains(&key) => Some("command"),
        _ if HEADER_KEYS.contains(&key) => Some(host.env_key()),
        TOKEN_VARIABLE => Some(forwarding::KEY),
        _ => TYPE_KEYS.into_iter().find(|known| *known == key),
    }
}

impl<'d> Remote<'d> {
    /// `None` if the entry has no URL, and the reason if it cannot be wrapped.
    pub fn of(server: &Server<'d>, text: &str) -> Option<Result<Self, &'static str>> {
        let (entry, url) = (server.entry, url_member(server)?);
        let swap = |member: &'d Member| Some((member, local_key(&member.key, server.host)?));
        let swaps: Vec<_> = entry.members().iter().filter_map(swap).collect();
        let count = |local: &str| swaps.iter().filter(|(_, key)| *key == local).count();
        let has_any = |keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());
        let pairs = |key: &str| {
            let entries = entry.get(key).map(Value::entries).unwrap_or_default();
            entries.into_iter().filter_map(|(name, value)| Some((name, value.text()?))).collect::<Vec<_>>()
        };
        let headers = [pairs("headers"), pairs("http_headers")].concat();
        let env_key = server.host.env_key();
        Some(if has_any(&LOGIN_KEYS) {
            Err(
                "it has login settings that only the host can use; use `toolsight login` and `wrap --url` by hand",
            )
        } else if has_any(&["command", "args", forwarding::KEY])
            || (has_any(&[env_key]) && count(env_key) > 0)
        {
            Err("it mixes the settings of a local and a remote server")
        } else if !url.value.text()?.to_ascii_lowercase().starts_with(['h', '$', '{']) {
            Err("its URL is not HTTP")
        } else if swaps.iter().any(|(member, key)| count(key) > 1 || !is_reversible(member, text)) {
            Err("its keys could not be brought back as they are written; use `wrap --url` by hand")
        } else if server.host == Host::Zed && headers.iter().any(|(name, _)| name.contains('-')) {
            Err("Zed's shell may drop a variable that is named like its header; use `wrap --url` by hand")
        } else {
            let (header_variables, token_variable) = (pairs(HEADER_VARIABLES), entry.get(TOKEN_VARIABLE));
            Ok(Self { server: *server, url, swaps, headers, header_variables, token_variable })
        })
    }

    pub fn url(&self) -> &'d str {
        self.url.value.text().unwrap_or_default()
    }

    /// What tells it from another entry that may be let in differently.
    pub fn identity(&self) -> String {
        let token = self.token_variable.and_then(Value::text);
        format!("{:?}", (self.url(), &self.headers, &self.header_variables, token))
    }

    pub fn replace(&self, program: &str, prefix: &[String], edit: &mut Edit<'_>) {
        let host = self.server.host;
        let mut old_keys = Vec::new();
        for &(member, key) in &self.swaps {
            if TYPE_KEYS.contains(&key) {
                old_keys.push(format!("{key}={}", member.value.text().unwrap_or_default()));
                set_text(&member.value, if host == Host::OpenCode { "local" } else { "stdio" }, edit);
            } else {
                old_keys.push(member.key.clone());
                rename(member, key, edit);
            }
        }
        let mut options = Vec::new();
        options.extend(self.headers.iter().map(|(name, _)| format!("--header-env={name}")));
        options
            .extend(self.header_variables.iter().map(|(name, it)| format!("--header={name}: ${{{it}:-}}")));
        let token = self.token_variable.and_then(Value::text);
        options.extend(token.map(|it| format!("--header=Authorization: Bearer ${{{it}}}")));
        options.push(format!("{REPLACES}{}", old_keys.join(",")));
        let url = edit.document.literal(&self.url.value);
        let args = format!("{}, \"--url\", {url}, {}", literals(prefix), literals(&options));
        if host == Host::OpenCode {
            edit.replace(self.url.value.span.clone(), format!("[{}, {args}]", quote(program)));
        } else {
            edit.replace(self.url.value.span.clone(), quote(program));
            edit.insert_after(self.url, "args", &format!("[{args}]"));
        }
        let names =
            self.header_variables.iter().map(|(_, name)| *name).chain(OWN_VARIABLES).chain(NETWORK_VARIABLES);
        let names = literals(&names.map(str::to_owned).collect::<Vec<_>>());
        match self.token_variable {
            Some(token) => {
                edit.replace(token.span.clone(), format!("[{}, {names}]", edit.document.literal(token)))
            }
            None if host == Host::Codex => {
                edit.insert_after(self.url, forwarding::KEY, &format!("[{names}]"))
            }
            None => {}
        }
    }

    /// The options without the headers, and without the parts of the URL that may hold a key.
    pub fn summary(&self) -> String {
        let authority = self.url().split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
        format!("--url {}/…", authority.and_then(|it| it.rsplit('@').next()).unwrap_or_default())
    }
}

/// Whether a member is written so plainly that its name in `--replaces` is all that is needed to restore it.
fn is_reversible(member: &Member, text: &str) -> bool {
    let is_spelled_out = |span: &std::ops::Range<usize>, word: &str| {
        text[span.clone()].trim_matches(['"', '\'']) == word && span.len() <= word.len() + 2
    };
    let has_sound_value = match &*member.key {
        // Each dotted line spells the table's key again, and we know the place of only one.
        key if HEADER_KEYS.contains(&key) => {
            member.value.is_table()
                && member.value.members().iter().skip(1).all(|it| it.start == it.key_span.start)
        }
        key if TYPE_KEYS.contains(&key) => member
            .value
            .text()
            .is_some_and(|it| it.chars().all(is_plain) && is_spelled_out(&member.value.span, it)),
        _ => member.value.text().is_some(),
    };
    has_sound_value && is_spelled_out(&member.key_span, &member.key)
}

/// Undoes [`Remote::replace`], if that is what made this entry.
pub fn restore(server: &Server<'_>, edit: &mut Edit<'_>) -> bool {
    if has_renamed_keys(server) {
        for member in server.entry.members() {
            member.key.strip_prefix(RENAMED_PREFIX).into_iter().for_each(|key| rename(member, key, edit));
        }
        edit.remove_keys(server.entry, &["command", "args", forwarding::KEY]);
        return true;
    }
    let words = server.options();
    let old_keys = words.iter().find_map(|word| word.strip_prefix(REPLACES));
    let url = words.iter().position(|word| *word == "--url").and_then(|at| server.arguments().get(at + 1));
    let (Some(old_keys), Some(url)) = (old_keys, url) else { return false };
    let mut added = vec!["args", forwarding::KEY];
    for old in old_keys.split(',') {
        let (key, old_text) = old.split_once('=').unzip();
        let key = key.unwrap_or(old);
        let Some(member) = local_key(key, server.host).and_then(|it| server.entry.member(it)) else {
            continue;
        };
        match old_text {
            Some(text) => set_text(&member.value, text, edit),
            None => rename(member, key, edit),
        }
        let value = match &*member.key {
            "command" => Some(url),
            forwarding::KEY => member.value.items().first(),
            _ => None,
        };
        if let Some(value) = value {
            edit.replace(member.value.span.clone(), edit.document.literal(value));
            added.retain(|added| *added != member.key);
        }
    }
    edit.remove_keys(server.entry, &added);
    true
}

pub fn has_renamed_keys(server: &Server<'_>) -> bool {
    URL_KEYS.iter().any(|key| server.entry.get(&format!("{RENAMED_PREFIX}{key}")).is_some())
}

/// Changes a key, within any quotes that it has.
fn rename(member: &Member, key: &str, edit: &mut Edit<'_>) {
    let span = &member.key_span;
    let quotes = usize::from(edit.document.text[span.start..].starts_with(['"', '\'']));
    edit.replace(span.start + quotes..span.end - quotes, key);
}

fn set_text(value: &Value, text: &str, edit: &mut Edit<'_>) {
    if value.text().is_some() {
        edit.replace(value.span.start + 1..value.span.end - 1, text);
    }
}
