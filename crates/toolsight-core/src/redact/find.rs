//! Picks the secrets out of headers, URLs, command lines and a call's arguments.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::credentials::{is_distinct, is_setting, looks_plain, names_credential, names_password};
use crate::json::{Kind, Node};

/// Says whether a setting of this name and value is a secret.
pub type IsSecret = fn(name: &str, value: &str) -> bool;

/// Arguments are searched this many levels deep.
const DEEPEST: usize = 16;

/// A longer string is a document, and no command line or URL.
const LONGEST_LINE: usize = 16 << 10;

/// The secrets in a header's value: what follows its scheme, and for Basic also the password.
pub(super) fn in_header(value: &str) -> Vec<String> {
    let value = value.trim();
    let (scheme, token) =
        value.split_once(' ').filter(|(it, _)| it.chars().all(char::is_alphabetic)).unwrap_or(("", value));
    let decoded = STANDARD.decode(token).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
    let login = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
    [token.trim()].into_iter().chain(login.as_deref().map(secret_of_login)).map(str::to_owned).collect()
}

/// The secrets in a URL: its login, and the query parameters that are named like credentials.
pub(super) fn in_url(url: &str) -> Vec<String> {
    let (address, query) =
        url.split('#').next().map(|it| it.split_once('?').unwrap_or((it, ""))).unwrap_or_default();
    let host = address.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let login = host.and_then(|host| host.rsplit_once('@')).map(|(login, _)| login);
    // A name alone, as in `ssh://deploy@host`, is no key.
    let login = login.filter(|login| login.contains(':') || !looks_plain(login));
    let parameters =
        query.split('&').filter_map(|pair| pair.split_once('=')).filter(|(name, _)| names_credential(name));
    let parameters = parameters.map(|(_, value)| value).filter(|value| !is_setting(value));
    let values = login.map(secret_of_login).into_iter().chain(parameters);
    values.map(|value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned()).collect()
}

/// The password of `user:password`, or the user if that is all, as with many API keys.
fn secret_of_login(login: &str) -> &str {
    login.split_once(':').map_or(login, |(user, password)| if password.is_empty() { user } else { password })
}

/// The secrets in a variable's or an option's value: all of it, or parts of the URL, JSON, header or
/// connection string that it is.
pub fn in_setting(name: &str, value: &str, is_secret: IsSecret) -> Vec<String> {
    let mut found = Vec::new();
    if value.len() <= LONGEST_LINE && is_secret(name, value) {
        found.push(value.to_owned());
        found.extend(in_header(value));
        found.extend(
            value.split(['/', '?', '&', '=', ';']).filter(|part| is_secret("", part)).map(str::to_owned),
        );
        // A log is read line by line, and a private key has many.
        found.extend(value.lines().filter(|line| line.len() >= 16).map(str::to_owned));
    }
    match Node::parse(value).ok().filter(|node| node.kind() == Kind::Object) {
        Some(object) => found.extend(Passwords::in_arguments(object).values),
        None => found.extend(in_text(value, is_secret)),
    }
    found
}

/// The secrets in the words of a command line.
pub fn in_words(words: &[impl AsRef<str>], is_secret: IsSecret) -> Vec<String> {
    let mut option = "";
    let in_word = words.iter().map(AsRef::as_ref).flat_map(|word| {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) if is_name(name) => (name, value),
            _ if word.starts_with('-') => ("", ""),
            _ => (option, word),
        };
        option = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        in_setting(name, value, is_secret)
    });
    in_word.collect()
}

/// The secrets in a line of shell, a header or a connection string: in URLs, and after `--name`, `NAME=` or `Name:`.
fn in_text(text: &str, is_secret: IsSecret) -> Vec<String> {
    let (mut found, mut label) = (Vec::new(), "");
    for word in text.split([' ', '\t', '\n', ';', '"', '\'']).filter(|word| !word.is_empty()) {
        let (name, value) = word.split_once('=').filter(|(name, _)| is_name(name)).unwrap_or((label, word));
        if value.contains("://") {
            found.extend(in_url(value).into_iter().filter(|it| !it.starts_with(['$', '<', '{'])));
        } else if !name.is_empty() && !value.starts_with(['-', '$']) && is_secret(name, value) {
            found.push(value.to_owned());
        }
        let introduces = word.starts_with('-') || word.ends_with([':', '=']);
        label = match word {
            "Bearer" | "Basic" => "authorization",
            _ if introduces && is_name(word.trim_end_matches([':', '='])) => word,
            _ => "",
        };
    }
    found.retain(|value| !matches!(&**value, "Bearer" | "Basic"));
    found
}

/// The passwords after the short options of well-known programs, which mean something else to others.
fn in_short_options(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for command in text.split(['\n', ';', '|', '&']) {
        let words = Vec::from_iter(command.split_whitespace().map(|word| word.trim_matches(['"', '\''])));
        let runs =
            |programs: &[&str]| words.iter().any(|word| programs.iter().any(|it| word.starts_with(it)));
        let after = |options: &[&str]| {
            Vec::from_iter(words.windows(2).filter(|it| options.contains(&it[0])).map(|it| it[1]))
        };
        if runs(&["curl"]) {
            found.extend(after(&["-u", "--user"]).into_iter().filter_map(|it| Some(it.split_once(':')?.1)));
        } else if runs(&["sshpass"]) {
            found.extend(after(&["-p"]).first());
        } else if runs(&["docker", "podman"]) {
            found.extend(after(&["-p"]).into_iter().filter(|_| words.contains(&"login")));
        } else if runs(&["mysql", "mariadb"]) {
            // With its option too, since a short password is only found as a whole word.
            let attached = words.iter().filter(|word| word.starts_with("-p") && !word.contains('$'));
            found.extend(attached.flat_map(|word| [*word, word[2..].trim_start_matches(['"', '\''])]));
        }
    }
    found.into_iter().filter(|password| !password.starts_with('$')).map(str::to_owned).collect()
}

/// The passwords in statements such as `CREATE USER … PASSWORD 'x'`, also where a string doubles their quotes.
fn in_sql(text: &str) -> Vec<String> {
    let lower = text.to_ascii_lowercase();
    let keywords = [" password '", " identified by '"].into_iter().flat_map(|it| lower.match_indices(it));
    let quoted = keywords
        .filter_map(|(at, keyword)| text[at + keyword.len()..].trim_start_matches('\'').split_once('\''));
    quoted.map(|(password, _)| password.to_owned()).filter(|password| !password.contains('\n')).collect()
}

fn is_name(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

/// What is like a password in a call's arguments.
#[derive(Debug, Default)]
pub(super) struct Passwords {
    pub keys: Vec<String>,
    pub values: Vec<String>,
}

impl Passwords {
    pub fn in_arguments(arguments: Node<'_>) -> Self {
        let mut found = Self::default();
        found.search(arguments, DEEPEST);
        found
    }

    fn search(&mut self, node: Node<'_>, depth: usize) {
        match node.kind() {
            Kind::Object if depth > 0 => {
                self.values.extend(form_password(node));
                for (key, value) in node.entries() {
                    if is_password(&key, value) {
                        // A short number elsewhere in the result is more likely an amount than an echo of a PIN.
                        let is_short_number = |text: &str| text.len() < 6 && text.parse::<u32>().is_ok();
                        self.values.extend(value.as_str().filter(|it| !is_short_number(it)).map(Into::into));
                        self.keys.push(key.into_owned());
                    }
                    self.search(value, depth - 1);
                }
            }
            Kind::Array if depth > 0 => {
                // It may be a command's words.
                let mut option = None;
                for item in node.items() {
                    let word = item.as_str();
                    let is_secret =
                        |word: &&str| option.as_deref().is_some_and(|it| is_typed_password(it, word));
                    self.values.extend(word.as_deref().filter(is_secret).map(str::to_owned));
                    option = word.filter(|word| word.starts_with('-') && is_name(word));
                    self.search(item, depth - 1);
                }
            }
            Kind::String
                if node.raw().len() <= LONGEST_LINE && node.raw().contains(['=', ':', '-', '\'']) =>
            {
                let text = node.to_text();
                self.values.extend(in_text(&text, is_typed_password).into_iter().chain(in_sql(&text)));
                self.values.extend(in_short_options(&text));
            }
            _ => {}
        }
    }
}

fn is_password(key: &str, value: Node<'_>) -> bool {
    let is_secret = |text: &str| {
        // A token may be a coin or a word, `pat` a pattern, and `pwd` a folder.
        let is_other = (key.to_lowercase().ends_with("token") && is_setting(text))
            || (key == "pat" && !is_distinct(text))
            || (key.eq_ignore_ascii_case("pwd") && text.starts_with('/'));
        !text.is_empty() && !is_other
    };
    names_password(key) && !value.is_null() && value.as_bool().is_none() && is_secret(&value.to_text())
}

/// In free text, such as code, `password=password` names a variable. So a value must be more than words, unless
/// an option or an environment variable introduces it.
fn is_typed_password(name: &str, value: &str) -> bool {
    let is_shell = name.starts_with("--") || !(name.contains(char::is_lowercase) || name.ends_with(':'));
    let is_code = value.starts_with(['-', '$', '<', '/']) || value.contains(['(', '[', '{']);
    names_password(name) && !is_code && (is_shell || !looks_plain(value))
}

/// What is typed into a form's field, as in `{"name": "Password", "value": "…"}`.
fn form_password(field: Node<'_>) -> Option<String> {
    let [value, text, labels @ ..] =
        field.fields(["value", "text", "name", "key", "label", "element", "selector"]);
    let value = value.or(text)?.as_str()?;
    let mut labels = labels.into_iter().flatten().filter_map(Node::as_str);
    labels
        .any(|label| label.to_lowercase().contains("password") || names_password(&label))
        .then(|| value.into())
}
