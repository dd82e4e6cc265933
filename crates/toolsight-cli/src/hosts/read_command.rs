//! How an agent's shell must spell `toolsight read`.

use toolsight::store::{History, Location};

use super::{own_path, shell_word};

/// Makes our mention of `toolsight read` a command that works as printed. `has_our_path` says whether the shell
/// that will run it has our `PATH`.
pub fn with_working_command(text: &str, store: Option<&History>, has_our_path: bool) -> String {
    let Some((before, after)) = text.split_once("`toolsight read ").filter(|it| !it.0.contains("\n<data"))
    else {
        return text.to_owned();
    };
    let is_found =
        |own: &String| has_our_path && toolsight::os::find_program("toolsight").is_some_and(|it| it == *own);
    let program = own_path().ok().filter(|own| !is_found(own));
    let program = program.map_or_else(|| "toolsight".to_owned(), |own| shell_word(&own));
    // A URL may hold a password, and a shell that has the hook's environment finds it there.
    let option = match store.map(History::location) {
        Some(place @ Location::File(path)) if Location::usual().ok().as_ref() != Some(place) => {
            format!("--store {} ", shell_word(&path.to_string_lossy()))
        }
        _ => String::new(),
    };
    format!("{before}`{program} read {option}{after}")
}
