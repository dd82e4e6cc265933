//! The frames of stack traces, and whose code they are in.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{message, regex};
use crate::fit::text::{lines_after, lines_before};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    Own,
    /// In a runtime, a test framework or an installed package.
    Library,
}

static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        // JavaScript, the JVM, .NET and Rust.
        r"(\s\s|\t)at \S.*(:\d+\)?|\)|:line \d+)( \{)?$",
        r"^\s+[\w.<> ]+ \(\S+:\d+:\d+\)$",
        r#"File ".*", line \d+"#,
        r"^\S+:\d+: in \S+$",
        // Ruby, Go, PHP, gdb and the sanitizers, and Vitest.
        r"^\s*(from |# )?\S+:\d+:in ",
        r"\t\S+\.go:\d+( \+0x\w+)?$",
        r"^\s*#\d+ +(0x|\S+\(\d+\): )",
        r"^\s*❯ .*:\d+:\d+$",
    ])
});

static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"(site|dist)-packages|[/\\][Ll]ib[/\\]python|<frozen |node_modules|\bnode:|\(internal/|\(<anonymous>\)",
        r#"/rustc/|\.cargo/(registry|git)|\.rustup|/go(lang)?[-\d.]*/([\d.]+/\w+/)?src/|/pkg/mod/|/gems/|/vendor/|[ "(]/usr/(lib|include)"#,
        r"at (javax?|jdk|sun|kotlinx?|scala|junit|System|Microsoft|Xunit|NUnit)\.",
        r"at (\S+/)?org\.(junit|testng|opentest4j|assertj|gradle|apache|springframework)\.",
    ])
});

/// A numbered function in Rust's backtraces. The line after it has the place.
static SYMBOL: LazyLock<Regex> = LazyLock::new(|| regex(&[r"^\s+\d+: +(0x\w+ - )?(<|\S+::|_)"]));

/// The frame that `line`, a line of `text`, is or belongs to.
pub fn frame(text: &str, line: &str) -> Option<Frame> {
    let own = message(line);
    // Python gives the source under each frame, and Go the function above it.
    let above_source = || {
        let mut above = lines_before(text, line).take(3).map(message);
        let start = above.find(|above| !above.starts_with("    ")).filter(|_| own.starts_with("    "))?;
        located(&start).filter(|_| start.contains("File \"") || start.contains(": in "))
    };
    let below_function = || {
        let below = message(lines_after(text, line).next()?);
        located(&below).filter(|_| below.contains(".go:") && !own.ends_with(':'))
    };
    let symbol = || SYMBOL.is_match(own.as_bytes()).then_some(Frame::Library);
    located(&own).or_else(symbol).or_else(above_source).or_else(below_function)
}

fn located(message: &str) -> Option<Frame> {
    let line = message.trim_end().as_bytes();
    FRAME.is_match(line).then(|| if LIBRARY.is_match(line) { Frame::Library } else { Frame::Own })
}
