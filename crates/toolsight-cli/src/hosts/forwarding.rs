//! Codex gives a server only the variables that its entry lists in `env_vars`, so ours must be among them.

use super::document::{Edit, Member, literals};
use super::host::Host;
use super::server::Server;

pub const KEY: &str = "env_vars";

/// They decide which history, run and config toolsight uses.
pub const OWN_VARIABLES: [&str; 4] = ["TOOLSIGHT_STORE", "TOOLSIGHT_RUN", "XDG_DATA_HOME", "XDG_CONFIG_HOME"];

/// They decide how a remote server is reached.
pub const NETWORK_VARIABLES: [&str; 10] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// Those of our variables that the host would not give to this entry's command.
pub fn withheld(server: &Server<'_>) -> Vec<String> {
    let listed = server.entry.get(KEY).map_or(&[][..], |list| list.items());
    let is_given = |name: &str| {
        listed.iter().any(|item| item.get("name").unwrap_or(item).text() == Some(name))
            || server.variables().iter().any(|(set, _)| *set == name)
    };
    OWN_VARIABLES
        .into_iter()
        .filter(|name| server.host == Host::Codex && !is_given(name))
        .map(Into::into)
        .collect()
}

/// Lists the withheld variables, and returns their names. A list that we make has space after its bracket.
pub fn add(server: &Server<'_>, after: &Member, edit: &mut Edit<'_>) -> Vec<String> {
    let names = withheld(server);
    match server.entry.get(KEY) {
        _ if names.is_empty() => {}
        None => edit.insert_after(after, KEY, &format!("[ {} ]", literals(&names))),
        Some(list) if list.is_list() => edit.prepend(list, &literals(&names)),
        Some(_) => return Vec::new(),
    }
    names
}

/// Undoes [`add`].
pub fn remove(server: &Server<'_>, names: &[String], edit: &mut Edit<'_>) {
    let Some(list) = server.entry.get(KEY).filter(|_| !names.is_empty()) else { return };
    let place = |name: &String| list.items().iter().position(|item| item.text() == Some(name));
    let places: Vec<_> = names.iter().filter_map(place).collect();
    if places.len() == list.items().len() && edit.document.literal(list).starts_with("[ ") {
        edit.remove_keys(server.entry, &[KEY]);
    } else {
        edit.remove(list, &places);
    }
}
