//! Finds the name that was probably meant.

/// Longer texts are not mistyped names, and comparing them takes quadratic time.
const LONGEST_NAME: usize = 64;

/// The known name that `given` most likely misspells, if any is close.
///
/// ```
/// use toolsight_core::text::suggest::closest;
///
/// assert_eq!(closest("userId", ["user_id", "name"]), Some("user_id"));
/// assert_eq!(closest("colour", ["user_id", "name"]), None);
/// ```
pub fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = letters(Some(given).filter(|given| given.len() <= LONGEST_NAME)?);
    let near = known.into_iter().filter(|name| name.len() <= LONGEST_NAME).filter_map(|name| {
        let other = letters(name);
        let distance = strsim::osa_distance(&given, &other);
        let [short, long] = if given.len() < other.len() { [&given, &other] } else { [&other, &given] };
        let is_part = short.len() >= 2 && (long.starts_with(&**short) || long.ends_with(&**short));
        (distance <= long.len() / 3 || is_part).then_some((distance, name))
    });
    near.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// Like [`closest`], for a name that may well be right: only case, separators and one slip may differ.
///
/// ```
/// use toolsight_core::text::suggest::near_miss;
///
/// assert_eq!(near_miss("getContcat", ["get_contact"]), Some("get_contact"));
/// assert_eq!(near_miss("create_issue", ["update_issue", "create_issue_comment"]), None);
/// ```
pub fn near_miss<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(given, known).filter(|name| strsim::osa_distance(&letters(given), &letters(name)) <= 1)
}

fn letters(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Says that `given` is none of `known`, with the likely one or else all of them.
pub(crate) fn unknown_name(what: &str, given: &str, known: &[&str]) -> String {
    match closest(given, known.iter().copied()) {
        Some(meant) => format!("unknown {what} `{given}`; did you mean `{meant}`?"),
        None => format!("unknown {what} `{given}`; use one of {}", known.join(", ")),
    }
}
