//! The ways in which a credential comes back: escaped, percent-encoded or in base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::redact::credentials::names_credential;

/// Shorter stretches of base64 turn up by chance.
const SHORTEST_BASE64: usize = 8;

/// In a query, a shorter word or number is a setting, as in `auth=none` or `key=title`.
const SHORTEST_PLAIN_KEY: usize = 8;

/// A pattern for `secret` in every spelling.
pub(super) fn pattern(secret: &str) -> String {
    let mut forms = vec![secret.to_owned()];
    // Base64 takes three bytes at a time, so a secret inside longer text, as in `user:password`, has three
    // spellings. The characters at each end also depend on its neighbours.
    for shift in 0..3 {
        let bytes = [&[0; 2][..shift], secret.as_bytes()].concat();
        let own = (shift * 8).div_ceil(6)..bytes.len() * 8 / 6;
        let encoded =
            [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|engine| engine.encode(&bytes)[own.clone()].to_owned());
        forms.extend(encoded.into_iter().filter(|form| form.len() >= SHORTEST_BASE64));
    }
    forms.dedup();
    forms
        .iter()
        .map(|form| form.chars().map(character_pattern).collect::<String>())
        .collect::<Vec<_>>()
        .join("|")
}

/// Encoders differ on which characters they escape, so each may or may not be.
fn character_pattern(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.to_string();
    }
    let plain = regex::escape(character.encode_utf8(&mut [0; 4]));
    let percent: String = character.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let unicode: String =
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let other = match character {
        '"' => r#"|\\+"|&quot;"#,
        '\'' => r"|\\+'|&#39;|&#x27;",
        '/' => r"|\\+/",
        '\\' => r"|\\+",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        ' ' => r"|\+",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        _ => "",
    };
    format!("(?:(?i-u:{percent}|{unicode}){other}|{plain})")
}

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
    let login = host.and_then(|host| host.rsplit_once('@')).map(|(login, _)| secret_of_login(login));
    let parameters =
        query.split('&').filter_map(|pair| pair.split_once('=')).filter(|(name, _)| names_credential(name));
    let values =
        login.into_iter().chain(parameters.map(|(_, value)| value).filter(|value| !is_setting(value)));
    values.map(|value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned()).collect()
}

fn is_setting(value: &str) -> bool {
    let is_all = |kind: fn(&u8) -> bool| value.as_bytes().iter().all(kind);
    value.len() < SHORTEST_PLAIN_KEY && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit))
}

/// The password of `user:password`, or the user if that is all, as with many API keys.
fn secret_of_login(login: &str) -> &str {
    login.split_once(':').map_or(login, |(user, password)| if password.is_empty() { user } else { password })
}
