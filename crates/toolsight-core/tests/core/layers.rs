//! Holds the order of each crate's top-level modules: a module may use only those before it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// A crate, and all its modules from the lowest to the highest.
const LAYERS: [(&str, &str); 3] = [
    ("toolsight-core", "text json model tokens classify fit redact schema policy config contract review"),
    (
        "toolsight",
        "clock locking diagnostics os web source store telemetry pipeline ingest read_back router backends mcp \
         toolbox audit scan agent embed",
    ),
    (
        "toolsight-cli",
        "terminal output text_file form original launcher input config options hosts demo ui commands main",
    ),
];

#[test]
fn a_module_uses_only_those_before_it() {
    let mut faults = Vec::new();
    for (name, order) in LAYERS {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src");
        let rank = |module: &str| order.split_whitespace().position(|it| it == module);
        let homes = reexports(&fs::read_to_string(source.join("lib.rs")).unwrap());
        for file in rust_files(&source).iter().filter(|file| **file != source.join("lib.rs")) {
            let path = file.strip_prefix(&source).unwrap();
            let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
            let own = rank(module).unwrap_or_else(|| panic!("give {name}'s `{module}` a place in LAYERS"));
            for used in names_used(&fs::read_to_string(file).unwrap()) {
                let home = homes.get(&used).unwrap_or(&used);
                if rank(home) > Some(own) {
                    faults.push(format!("{name}/src/{} uses crate::{used}, of `{home}`", path.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "these uses go against the order of modules:\n{}", faults.join("\n"));
}

#[test]
fn uses_are_found_in_each_way_to_write_them() {
    let code = "use crate::{a::{b, c}, D,\n e::F};\n/// crate::doc\nfn f() { crate::g::h(other_crate::i) }";
    assert_eq!(names_used(code), ["a", "D", "e", "g"]);
    let homes = reexports("pub use a::{B, c};\npub use d::e::F;");
    assert_eq!(["B", "c", "F"].map(|name| &*homes[name]), ["a", "a", "d"]);
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned())),
    }
}

/// The module that each name of a crate's root comes from.
fn reexports(root: &str) -> BTreeMap<String, String> {
    let statement = Regex::new(r"(?m)^pub(?:\(crate\))? use (\w+)::([^;]*);").unwrap();
    let last_name = Regex::new(r"(\w+)\s*(?:[,}]|$)").unwrap();
    let mut homes = BTreeMap::new();
    for found in statement.captures_iter(root) {
        homes.extend(last_name.captures_iter(&found[2]).map(|name| (name[1].into(), found[1].into())));
    }
    homes
}

/// The first name of each path that starts with `crate::`, outside comments.
fn names_used(code: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [r"(?m)^\s*//.*$", r"(?-u:\b)crate::(\w+|\{[^;]*)", r"::(\w+|\{[^{}]*\})", r"\w+"]
            .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [comment, path, inner_path, name] = &*PATTERNS;
    let first_names = |paths: &str| -> Vec<String> {
        name.find_iter(&inner_path.replace_all(paths, "")).map(|it| it.as_str().into()).collect()
    };
    path.captures_iter(&comment.replace_all(code, "")).flat_map(|found| first_names(&found[1])).collect()
}
