//! A page's `console` blocks run in order, in one folder. A block that starts with a comment such as
//! `# toolsight.toml` is saved there first. In the output, `…` stands for anything, and ids and times for any others.
#![cfg(unix)]

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Page, pages};
use crate::support::Sandbox;

static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?<id>\b[0-9a-z]{22}\b)|(?<time>\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d+\.\d ms\b)|(?<any>…\n?)|(?<gap> +)",
    )
    .unwrap()
});

/// A shell at which a reader types one page's commands.
struct Reader {
    sandbox: Sandbox,
    exports: String,
    last_code: i32,
    /// The real id for each that the page shows.
    ids: HashMap<String, String>,
}

impl Reader {
    fn follow(page: &Page) -> Result<usize, String> {
        let mut reader =
            Self { sandbox: Sandbox::new(), exports: String::new(), last_code: 0, ids: HashMap::new() };
        let mut count = 0;
        for (language, block) in page.blocks() {
            let comment = block.lines().next().and_then(|line| line.strip_prefix("# "));
            if let Some(name) = comment.filter(|name| name.ends_with(&format!(".{language}"))) {
                reader.sandbox.write(name, block);
            }
            for step in format!("\n{block}").split("\n$ ").skip(1).filter(|_| language == "console") {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let output = reader.run(command);
                if !reader.matches(shown.trim_end(), output.trim_end()) {
                    return Err(format!(
                        "{}\n$ {command}\n{shown}\nbut it prints:\n{output}",
                        page.path.display()
                    ));
                }
                count += 1;
            }
        }
        Ok(count)
    }

    fn run(&mut self, command: &str) -> String {
        let command =
            self.ids.iter().fold(command.to_owned(), |text, (shown, real)| text.replace(shown, real));
        let script = format!("exec 2>&1; {}(exit {}); {command}", self.exports, self.last_code);
        let done = self.sandbox.shell(&script).output().unwrap();
        if command.starts_with("export ") {
            self.exports += &format!("{command}; ");
        }
        self.last_code = done.status.code().unwrap();
        String::from_utf8(done.stdout).unwrap()
    }

    fn matches(&mut self, shown: &str, output: &str) -> bool {
        let (mut pattern, mut ids, mut done) = (String::new(), Vec::new(), 0);
        for part in VARYING.captures_iter(shown) {
            let span = part.get_match();
            pattern += &regex::escape(&shown[done..span.start()]);
            pattern += match ["id", "time", "any"].map(|name| part.name(name).is_some()) {
                [true, ..] => "([0-9a-z]{22})",
                [_, true, _] => r"[\d:.TZ-]+(?: m?s)?",
                [.., true] => ".*",
                _ => " +",
            };
            ids.extend(part.name("id").map(|id| id.as_str().to_owned()));
            done = span.end();
        }
        let pattern = Regex::new(&format!("(?s)^{pattern}{}$", regex::escape(&shown[done..]))).unwrap();
        let Some(found) = pattern.captures(output) else { return false };
        self.ids.extend(ids.into_iter().zip(found.iter().skip(1).flatten().map(|id| id.as_str().to_owned())));
        true
    }
}

#[test]
fn every_console_example_prints_what_it_shows() {
    let outcomes: Vec<_> = pages().iter().map(Reader::follow).collect();
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(outcomes.into_iter().flatten().sum::<usize>() >= 20);
}
