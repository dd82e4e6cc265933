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

/// The words of a command line that a person wrote. On Windows, a backslash escapes nothing.
pub fn shell_words(line: &str) -> Option<Vec<String>> {
    shlex::split(&if cfg!(windows) { line.replace('\\', r"\\") } else { line.to_owned() })
}

/// A program's path as one word, for a POSIX shell and for PowerShell, which hosts use on Windows.
pub fn shell_word(program: &str) -> String {
    let path = program.replace(std::path::MAIN_SEPARATOR, "/");
    let Some(first_odd) = path.find(|it| !is_plain(it)) else { return path };
    // PowerShell runs no word that starts with a quote, so the plain start stays outside.
    let (plain, rest) = path.split_at(if cfg!(windows) { first_odd } else { 0 });
    format!("{plain}'{}'", rest.replace('\'', r#"'"'"'"#))
}
