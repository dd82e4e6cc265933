//! Which names of headers, options and variables point to a credential.

/// Whether the value is better not printed or written down. A wrong guess only leaves one word out, so
/// this takes in `--keymap` too.
pub fn may_name_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = ["key", "token", "secret", "pass", "auth", "credential", "bearer", "header"];
    words.iter().any(|word| name.contains(word)) || names_credential(&name)
}

/// Whether the value is surely enough a credential to be hidden wherever it turns up. A wrong guess would
/// garble results, so this leaves out `sort_key`.
pub(crate) fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    let ends = [
        "auth",
        "authorization",
        "token",
        "secret",
        "password",
        "passwd",
        "cookie",
        "credential",
        "signature",
    ];
    let kinds_of_key =
        ["api", "app", "access", "auth", "secret", "private", "subscription", "license", "service"];
    let is_key = |kind: &str| kind.is_empty() || kinds_of_key.iter().any(|known| kind.ends_with(known));
    ends.iter().any(|end| name.ends_with(end))
        || name.strip_suffix("key").is_some_and(is_key)
        || name == "sig"
}
