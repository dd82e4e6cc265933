//! What a shell makes of a host's `command`.

use std::path::Path;

/// Tells `npx -y server` from `/Applications/My App/server`.
pub fn is_command_line(command: &str) -> bool {
    let Some((first, _)) = command.trim().split_once(char::is_whitespace) else { return false };
    let starts_a_path = first.contains(['/', '\\', '$']) && !first.contains(['"', '\'', '=']);
    let first = first.to_ascii_lowercase();
    let is_whole = Path::new(command.split_whitespace().next().unwrap_or_default()).is_file()
        || [".exe", ".cmd", ".bat"].iter().any(|ending| first.ends_with(ending));
    let has_argument =
        command.split_whitespace().skip(1).any(|word| word.len() > 1 && word.starts_with(['-', '/', '$']));
    !Path::new(command).is_file() && (!starts_a_path || is_whole || has_argument)
}

/// Whether a character means nothing to a shell.
pub fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "_-./:+@".contains(character)
}

/// A program's path as one word of shell.
pub fn shell_word(program: &str) -> String {
    let path = program.replace(std::path::MAIN_SEPARATOR, "/");
    if path.chars().all(is_plain) { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
