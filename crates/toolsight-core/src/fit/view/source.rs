//! The outline of source code: its definitions, in any language that opens them with a keyword or a signature.

use super::outline::{Entry, Outline};
use crate::fit::text::{head, indentation, lines};

/// Deeper definitions are local ones.
const DEEPEST_INDENTATION: usize = 8;

pub fn outline(text: &str) -> Outline<'_> {
    let definitions = lines(text).enumerate().filter_map(|(index, line)| {
        let line = without_number(head(line, 300)).trim_end();
        let level = indentation(line);
        let text = line.trim_end_matches(['{', ' ']).into();
        (level <= DEEPEST_INDENTATION && defines(line.trim_start(), level)).then_some(Entry {
            index,
            level,
            text,
        })
    });
    Outline::new("definitions", definitions)
}

/// Tools that read files often number the lines.
pub fn without_number(line: &str) -> &str {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.strip_prefix(['\t', '→']).filter(|_| rest.len() < digits.len()).unwrap_or(line)
}

fn defines(line: &str, level: usize) -> bool {
    let is_modifier = |word: &&str| {
        matches!(
            *word,
            "pub"
                | "pub(crate)"
                | "pub(super)"
                | "export"
                | "default"
                | "async"
                | "static"
                | "public"
                | "private"
                | "protected"
                | "internal"
                | "abstract"
                | "final"
                | "unsafe"
                | "override"
                | "open"
                | "data"
                | "sealed"
                | "extern"
                | "inline"
                | "virtual"
                | "local"
        )
    };
    let mut words = line.split(' ').skip_while(is_modifier);
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_named = second.starts_with(|it: char| it.is_alphabetic() || "_(<".contains(it));
    match first.split(['(', '<']).next().unwrap_or_default() {
        "fn" | "def" | "defp" | "defmodule" | "func" | "function" | "fun" | "sub" | "class" | "struct"
        | "enum" | "trait" | "impl" | "interface" | "protocol" | "object" | "mod" | "module"
        | "namespace" | "macro_rules!" | "CREATE" => is_named && !line.ends_with([';', ',', '.']),
        "type" | "const" | "let" | "var" => {
            is_named
                && level == 0
                && (first == "type" || line.starts_with("export") || line.ends_with(['{', '(', '[']))
        }
        "describe" | "it" | "test" => line.contains(['"', '\'', '`']) && line.ends_with(['{', 'o']),
        "if" | "else" | "for" | "foreach" | "while" | "switch" | "match" | "catch" | "try" | "do"
        | "return" | "await" | "defer" | "go" | "select" | "using" | "new" | "throw" => false,
        name if !name.starts_with(|it: char| it.is_alphabetic() || it == '_') => {
            // A section of an INI or TOML file.
            level == 0 && line.starts_with('[') && line.ends_with(']') && !line.contains(',')
        }
        // A key at the top of a YAML file.
        name if level == 0 && second.is_empty() && name.ends_with(':') => true,
        // A function or a method that has only its signature, as in C, Java and JavaScript.
        _ => line.split_once('(').is_some_and(|(name, rest)| {
            let opens_body = line.ends_with('{') || (line.ends_with(')') && name.trim().contains(' '));
            level <= 4
                && opens_body
                && !name.contains(['=', '.'])
                && !rest.contains(['"', '\''])
                && !rest.contains("=>")
        }),
    }
}
