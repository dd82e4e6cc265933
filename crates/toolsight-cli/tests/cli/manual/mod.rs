//! The manual and the help are true: their examples run or parse, and their links lead somewhere.

mod console;
mod examples;
mod links;
mod reference;

use std::path::{Path, PathBuf};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    /// The language and the content of each fenced block.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")))
    }

    /// The text outside the blocks.
    fn prose(&self) -> String {
        self.text.split("\n```").step_by(2).collect()
    }
}

/// Every Markdown file at the top, under `docs` and at the top of a crate.
fn pages() -> Vec<Page> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let entries =
        |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let inner = ["docs", "crates"].into_iter().flat_map(|name| entries(root.join(name)));
    let folders = [root.to_owned(), root.join("docs")].into_iter().chain(inner);
    let paths = folders.flat_map(entries).filter(|path| path.extension().is_some_and(|it| it == "md"));
    let read =
        |path: PathBuf| Page { text: std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n"), path };
    let pages: Vec<_> = paths.map(read).collect();
    assert!(pages.iter().any(|page| page.path.ends_with("docs/getting-started.md")));
    pages
}
