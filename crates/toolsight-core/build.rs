//! Turns each data file of the classifier into a module of constants, so that nothing is parsed at start-up.
//! `src/classify/data/mod.rs` describes the format.

use std::path::Path;
use std::{env, fs, io};

const FOLDER: &str = "src/classify/data";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut files = fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "txt"));
    files.sort();
    let (mut code, mut examples) = (String::new(), Vec::new());
    for file in files {
        let text = fs::read_to_string(&file)?;
        let mut lines =
            text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("//")).peekable();
        code += &format!("pub mod {} {{\n", file.file_stem().unwrap_or_default().to_string_lossy());
        while let Some(line) = lines.next() {
            let (kind, name) =
                heading(line).unwrap_or_else(|| panic!("{}: no section holds {line:?}", file.display()));
            let rows = std::iter::from_fn(|| lines.next_if(|line| heading(line).is_none()));
            let (item, items): (_, Vec<_>) = match kind {
                "words" => {
                    ("&str", rows.flat_map(str::split_whitespace).map(|it| format!("{it:?}")).collect())
                }
                "table" => ("&[&str]", rows.map(|row| format!("&{:?}", cells(row, '¦'))).collect()),
                _ => {
                    let rows =
                        rows.map(|row| row.split_once(" => ").unwrap_or_else(|| panic!("no example: {row}")));
                    let rows: Vec<_> = rows.collect();
                    examples.extend(rows.iter().map(|row| format!("{row:?}")));
                    ("super::Phrase", rows.iter().flat_map(|row| cells(row.0, ',')).map(phrase).collect())
                }
            };
            code += &format!("pub const {name}: &[{item}] = &[{}];\n", items.join(", "));
        }
        code += "}\n";
    }
    code += &format!("#[cfg(test)] const EXAMPLES: &[(&str, &str)] = &[{}];\n", examples.join(", "));
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("data.rs"), code)
}

fn heading(line: &str) -> Option<(&str, &str)> {
    let (kind, name) = line.strip_prefix('[')?.strip_suffix(']')?.split_once(' ')?;
    matches!(kind, "words" | "phrases" | "table").then_some((kind, name))
}

fn cells(row: &str, separator: char) -> Vec<&str> {
    row.split(separator).map(str::trim).collect()
}

/// A pattern, with a filter for each term that must be one of some words.
fn phrase(pattern: &str) -> String {
    let is_needed = |term: &&str| !term.ends_with('?') && !term.starts_with(['^', '$', '*', '_', '#', '~']);
    let bits =
        |term: &str| Vec::from_iter(term.split('|').map(|word| format!("super::bit({word:?})"))).join(" | ");
    let needs = Vec::from_iter(pattern.split(' ').filter(is_needed).map(bits)).join(", ");
    format!("super::Phrase {{ pattern: {pattern:?}, needs: &[{needs}] }}")
}
