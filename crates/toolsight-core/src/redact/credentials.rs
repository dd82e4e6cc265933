//! Tells a credential from a setting, by its name and by its look.
//!
//! How sure a test must be depends on what a wrong guess costs: one word of a log, a word of the history, or
//! a word of the data that the model reads.

/// A shorter word or number is a setting, as in `auth=none` or `key=title`.
const SHORTEST_PLAIN_KEY: usize = 8;

/// So many letters and digits in a row are no words. A UUID has at most twelve.
const SHORTEST_RANDOM_RUN: usize = 16;

/// Whether the value is better not printed or written down. A wrong guess only leaves one word out, so
/// this takes in `--keymap` too.
pub fn may_name_credential(name: &str) -> bool {
    let lower = name.to_lowercase();
    let words = ["key", "token", "secret", "pass", "auth", "credential", "bearer", "header"];
    words.iter().any(|word| lower.contains(word)) || names_credential(name)
}

/// Whether the name says "password" or the like. That leaves out `sort_key` and `page_token`.
pub(super) fn names_password(name: &str) -> bool {
    const ENDS: [&str; 10] = [
        "authorization",
        "cookie",
        "cookies",
        "credential",
        "credentials",
        "passcode",
        "passphrase",
        "passwd",
        "password",
        "secret",
    ];
    const LAST_WORDS: [&str; 11] =
        ["auth", "bearer", "cvc", "cvv", "jwt", "otp", "pass", "pat", "pin", "pw", "pwd"];
    const KINDS_OF_KEY: [&str; 11] = [
        "access",
        "api",
        "app",
        "auth",
        "encryption",
        "license",
        "master",
        "private",
        "secret",
        "service",
        "subscription",
    ];
    const NOT_SECRET_TOKENS: [&str; 12] = [
        "after",
        "continuation",
        "continue",
        "cursor",
        "idempotency",
        "next",
        "page",
        "pagination",
        "paging",
        "progress",
        "resume",
        "sync",
    ];
    let joined = name.replace(|it: char| !it.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let joined = joined.trim_end_matches("confirmation").trim_end_matches("confirm");
    let ends_in = |text: &str, ends: &[&str]| ends.iter().any(|end| text.ends_with(end));
    ends_in(joined, &ENDS)
        || LAST_WORDS.contains(&&*last_word(name))
        || joined.strip_suffix("key").is_some_and(|kind| ends_in(kind, &KINDS_OF_KEY))
        || joined.strip_suffix("token").is_some_and(|kind| !ends_in(kind, &NOT_SECRET_TOKENS))
}

/// The same for a header or a query, where `key` and a signature are credentials too.
pub(super) fn names_credential(name: &str) -> bool {
    names_password(name)
        || name.eq_ignore_ascii_case("key")
        || matches!(&*last_word(name), "sig" | "signature")
}

/// Whether a value that a server is sent must be kept out of the data that the model reads. `names` are those
/// of its header or parameter, and of the variable that it came from.
pub fn is_credential(names: &[&str], value: &str) -> bool {
    let is_named = |test: fn(&str) -> bool| names.iter().any(|name| test(name));
    let has_scheme = ["Bearer ", "Basic "].iter().any(|scheme| value.starts_with(scheme));
    !is_switch(value)
        && (has_scheme
            || is_named(names_credential)
            || (is_named(|name| last_word(name) == "key") && !looks_plain(value))
            || (looks_random(value) && !is_named(names_id)))
}

/// Whether a random-looking value under this name only says which thing is meant.
pub fn names_id(name: &str) -> bool {
    matches!(&*last_word(name), "commit" | "id" | "ref" | "revision" | "sha" | "version")
}

/// Whether a password is one that a service's image ships with. To hide it would hide the user, the database and the
/// program of that name in every result.
pub fn is_stock_password(value: &str) -> bool {
    ["admin", "guest", "mongo", "mysql", "neo4j", "postgres", "redis", "root", "test"].contains(&value)
}

/// Whether a variable or an option is sure enough to hold a secret that its value is masked in the history.
pub fn is_surely_secret(name: &str, value: &str) -> bool {
    names_password(name) || (looks_random(value) && may_name_credential(name))
}

/// Whether a value would not turn up in data by chance.
pub(super) fn is_distinct(value: &str) -> bool {
    value.len() >= SHORTEST_PLAIN_KEY && !looks_plain(value)
}

/// Whether a variable or an option may hold a secret, so that its value is left out of a log.
pub fn is_possibly_secret(name: &str, value: &str) -> bool {
    !is_switch(value) && (may_name_credential(name) || (looks_random(value) && !value.contains(' ')))
}

/// Whether a value is made of words and numbers, as `production` and `eu-west-1` are.
pub fn looks_plain(value: &str) -> bool {
    let is_word = |run: &str| run.len() <= 4 || run.chars().all(char::is_alphabetic) || is_number(run);
    runs(value).all(is_word) && !looks_random(value)
}

fn looks_random(value: &str) -> bool {
    let has = |run: &str, kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
    runs(value)
        .filter(|run| run.len() >= SHORTEST_RANDOM_RUN && has(run, u8::is_ascii_alphabetic))
        .any(|run| has(run, u8::is_ascii_digit) || run.len() >= 2 * SHORTEST_RANDOM_RUN)
}

/// Whether a value is one short word or number.
pub(super) fn is_setting(value: &str) -> bool {
    value.len() < SHORTEST_PLAIN_KEY && (value.chars().all(char::is_alphabetic) || is_number(value))
}

fn is_switch(value: &str) -> bool {
    ["true", "false", "none", "null", "auto", "disabled", "enabled", "required"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(value))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn runs(value: &str) -> impl Iterator<Item = &str> {
    value.split(|it: char| !it.is_alphanumeric())
}

/// The last word of a name in snake, kebab or camel case, in lower case.
fn last_word(name: &str) -> String {
    // The shell's working directories are no passwords.
    let name = if matches!(name, "PWD" | "OLDPWD") { "" } else { name };
    let last = runs(name).filter(|run| !run.is_empty()).last().unwrap_or_default();
    let is_camel = last.contains(char::is_lowercase);
    last[last.rfind(char::is_uppercase).filter(|_| is_camel).unwrap_or(0)..].to_lowercase()
}
