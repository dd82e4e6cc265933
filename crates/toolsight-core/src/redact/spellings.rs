//! The ways in which a credential comes back: escaped, percent-encoded or in base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

/// Shorter stretches of base64 turn up by chance.
const SHORTEST_BASE64: usize = 8;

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
