//! The options of a connection, from where `psql` takes them: the URL, the environment and the password file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use crate::store::Result;
use crate::{diagnostics, os};

/// The variables that stand in for options that the URL lacks.
const VARIABLES: [(&str, &str); 18] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

/// Where servers keep their sockets, on Linux distributions and elsewhere.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub type Options = BTreeMap<String, String>;

/// The options by name. None is empty.
pub fn read(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Options> {
    let mut options = of_url(url)?;
    for (name, source) in VARIABLES {
        if !options.contains_key(name) {
            options.extend(variable(source).filter(|it| !it.is_empty()).map(|it| (name.to_owned(), it)));
        }
    }
    if !options.contains_key("user") {
        options.extend(whoami::username().ok().map(|user| ("user".to_owned(), user)));
    }
    let file = options.remove("passfile").map(PathBuf::from).or_else(usual_password_file);
    if let Some(file) = file.filter(|file| !options.contains_key("password") && file.is_file()) {
        if cfg!(unix) && !os::is_ours_alone(&file) {
            diagnostics::say(format!(
                "{} is not used, since it is not yours alone; run chmod 600 on it",
                file.display()
            ));
        } else if let Ok(text) = std::fs::read_to_string(&file) {
            options.extend(password_in(&text, &options).map(|it| ("password".to_owned(), it)));
        }
    }
    if !options.contains_key("host") && !options.contains_key("hostaddr") {
        let folder = SOCKET_FOLDERS.into_iter().find(|folder| cfg!(unix) && PathBuf::from(folder).is_dir());
        options.insert("host".to_owned(), folder.unwrap_or("localhost").to_owned());
    }
    Ok(options)
}

/// The client library's own parser fills in a port, after which `PGPORT` could not apply.
fn of_url(url: &str) -> Result<Options> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    if base.matches('@').count() > 1 || query.contains('@') {
        return Err("in a user name or password, write @ as %40 and ? as %3F".into());
    }
    let base = base.split_once("://").map_or(base, |(_, rest)| rest);
    let (login, place) = base.split_once('@').unwrap_or(("", base));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (servers, dbname) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers
        .split(',')
        .map(|server| server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (host, port) = (hosts.join(","), ports.join(","));
    let parts =
        [("user", user), ("password", password), ("host", &host), ("port", &port), ("dbname", dbname)];
    let query = query.split('&').map(|option| option.split_once('=').unwrap_or((option, "")));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let given = parts.into_iter().chain(query).filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(name, value)| (decode(name), decode(value))).collect())
}

fn usual_password_file() -> Option<PathBuf> {
    match cfg!(windows) {
        true => Some(os::settings_folder()?.join("postgresql/pgpass.conf")),
        false => Some(std::env::home_dir()?.join(".pgpass")),
    }
}

/// The client library sends one password to every host, so the file must give them all the same.
fn password_in(file: &str, options: &Options) -> Option<String> {
    let option = |name: &str| options.get(name).map(String::as_str);
    let user = option("user")?;
    let lines: Vec<_> = file.trim_start_matches('\u{feff}').lines().map(fields).collect();
    let hosts = option("host").or(option("hostaddr")).unwrap_or("localhost").split(',');
    let ports = option("port").unwrap_or_default().split(',').cycle();
    let mut passwords = hosts.zip(ports).map(|(host, port)| {
        let host = if SOCKET_FOLDERS.contains(&host) { "localhost" } else { host };
        let wanted =
            [host, if port.is_empty() { "5432" } else { port }, option("dbname").unwrap_or(user), user];
        let matches =
            |line: &&Vec<String>| line.iter().zip(wanted).all(|(it, wanted)| it == "*" || it == wanted);
        lines.iter().filter(|line| line.len() > 4).find(matches).map(|line| &line[4])
    });
    let first = passwords.next()?;
    first.filter(|_| passwords.all(|other| other == first)).cloned()
}

/// A line is `host:port:database:user:password`, and a backslash escapes the character after it.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
