//! Tokens that announce themselves. Guessing by entropy would also eat ids and hashes.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Match;

use super::MASKED;
use crate::text::lazy_regex::LazyRegex;

/// They have no `\b`, so that they also match in raw JSON, after an escape such as `\n`.
const FORMS: [&str; 13] = [
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"(?:ghp_|gho_|ghu_|ghs_|ghr_)[0-9A-Za-z]{36,}",
    r"github_pat_\w{22,}",
    r"glpat-[\w-]{20,}",
    r"xox[abeprs]-[0-9A-Za-z-]{10,}",
    r"(?:[sr]k_live|[sr]k_test|whsec)_[0-9A-Za-z]{16,}",
    r"sk-[\w-]{32,}",
    r"(?:npm_|hf_)[0-9A-Za-z]{34,}",
    r"AIza[\w-]{35}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\-]*?-----END [A-Z ]*PRIVATE KEY-----",
    r"Bearer [\w.~+/-]{16,}=*",
    r#"://[\w.%+-]*:[^\s/@"]+@"#,
];

static FINDER: LazyLock<LazyRegex> = LazyLock::new(|| LazyRegex::new(&FORMS.join("|")));

pub(super) fn may_be_in(text: &[u8]) -> bool {
    FINDER.is_match(text)
}

/// `None` if there is nothing to mask. Line ends stay, so that line numbers hold for the masked text.
pub(super) fn mask(text: &[u8]) -> Option<Vec<u8>> {
    let (mut clean, mut copied) = (Vec::new(), 0);
    for secret in FINDER.whole().find_iter(text).filter_map(|found| secret_part(text, found)) {
        clean.extend(text[copied..secret.start].iter().chain(MASKED.as_bytes()));
        copied = secret.end;
        clean.extend(text[secret].iter().filter(|&&byte| byte == b'\n'));
    }
    (copied > 0).then(|| [&clean, &text[copied..]].concat())
}

/// `None` for the end of a longer word, and for a placeholder in an example.
fn secret_part(text: &[u8], found: Match<'_>) -> Option<Range<usize>> {
    let Range { start, end } = found.range();
    match found.as_bytes() {
        [b':', b'/', b'/', login @ .., b'@'] => {
            let password = login.splitn(2, |&byte| byte == b':').last()?;
            let is_placeholder =
                b"$<{[*".contains(&password[0]) || password.eq_ignore_ascii_case(b"password");
            (!is_placeholder).then_some(end - 1 - password.len()..end - 1)
        }
        bytes if let Some(token) = bytes.strip_prefix(b"Bearer ") => {
            token.iter().any(u8::is_ascii_digit).then_some(end - token.len()..end)
        }
        [b'-', ..] => Some(start..end),
        // A slug such as `sk-learn-…` has only short words in lower case.
        [b's', b'k', b'-', rest @ ..]
            if !rest.iter().any(u8::is_ascii_uppercase)
                && rest.split(|&byte| byte == b'-').all(|word| word.len() < 20) =>
        {
            None
        }
        _ => match text[..start] {
            [.., b'\\', b'n' | b'r' | b't'] => Some(start..end),
            [.., before] if before.is_ascii_alphanumeric() => None,
            _ => Some(start..end),
        },
    }
}
