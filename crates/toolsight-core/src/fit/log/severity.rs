//! How bad a line sounds.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Routine,
    Warning,
    /// It speaks of trouble, but not in the form of an error.
    Suspect,
    Error,
    /// A crash, or the outcome of a run that failed.
    Fatal,
}

const EXIT: &str =
    r"(?i)\bexit(ed|ing)?( with)? (code|status|value):? \(?-?[1-9]|exited with [1-9]|non-zero (exit|code)";

static FATAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        // 3 failed; Found 12 errors; Failures: 2
        r"(^|[ (])[1-9]\d* ([a-z]+ )?(failed|failing|failures?|errors?|problems?|offenses?)([ ,.;)]|$)",
        r"(?i)\b(failures|errors|failed) ?[:=] *[1-9]\d*([ ,.)]|$)",
        r"^\S+ fail [1-9]\d*$",
        EXIT,
        r"(?i)\b(build|compilation|tests?|run|job|command) (failed|failure|stopped)\b",
        r"\*\*\* .*(Error|Stop)|##\[error\]|^::error",
        r"(?i)(^|[ \[])(fatal|panic)( error)?[:!\]]",
        r"(^|[ \[=|])(FATAL|CRITICAL|PANIC|EMERG)\b|panicked at",
        r"Segmentation fault|core dumped|\bSIG(SEGV|ABRT|KILL)\b|\bKilled$|[Oo]ut of memory|Sanitizer:|DATA RACE",
    ])
});

static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        // error: …; error TS2322: …; error[E0308]: …; ERR! …; [error] …
        r#"(?i)(^|[\s\[(|:>"'])(error|err|failure|exception)( [a-z]*\d+|\[[\w-]+\])? ?[:!\]]"#,
        r"(^|[\s\[(|:=])(ERROR|ERR|FAIL|FAILED|FAILURES?|SEVERE|UNREACHABLE)([^\w=.-]|$)",
        r#"(?i)^\s*(\d+:\d+\s+)?(error|failed|failure)(\s|:|$)|level"?[=:] ?"?error"#,
        r"\w(Error|Exception|Failure)(:|$| \[| in )|Traceback \(most|Caused by:|Exception in thread",
        // The marks of pytest, glog, apt and Kotlin, then those of failed tests.
        r"^E  |^[EF]\d{4} |^[Ee]: ",
        r"^\s*(not ok |✗|✕|✘|✖|×|❌|●|⨯|\d+\) \S|\[\w?-\] )|\.\.\. ?(\*\*\*)?Failed|\(Failed\)",
        r"(?i)^[\s>]*(expected|received|actual|got|want|left|right|but was|but got) *:",
        r"(?i)\bassert(ion)?\b.* failed|\bexpected\b.* (but|got|to (be|equal)) ",
        // Some compilers and linters give only the place: main.go:7:2: undefined: x
        r"^\s*[\w./\\@-]+\.\w+(:\d+:\d+:|\(\d+,\d+\):) +[^ ]",
        r"undefined reference|command not found|: not found$|No such file or directory|No space left",
        r"Permission denied|Connection refused",
    ])
});

static WARNING: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[r#"(?i)(^|[\s\[(|:="])(warn|warning|deprecated)([\s:\]\["]|$)"#, r"\wWarning: |^W\d{4} "])
});

/// Marks after which the words of an error are only mentioned: a quiet level, or a script's own text.
static QUIET: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"\b(DEBUG|TRACE)\b|level=(debug|trace|info)|(^|\W)(note|help|hint): ",
        r"\b(echo|printf) |^\s*(except|catch) ",
    ])
});

static PASS: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"^\s*(✓|✔|√|ok\s|PASS\b|Passed |--- (PASS|SKIP)|=== (RUN|PAUSE|CONT)|\[ +(OK|RUN) +\])",
        r"\.\.\. *(ok|ignored|skipped|Passed)\b|\b(PASSED|SKIPPED|XFAIL)\b",
    ])
});

static NO_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[r"(?i)\b(0|no) (failed|failures|errors|error\(s\))|\b(failed|failures|errors) ?[:=] *0\b"])
});

/// A place in a file with no column, as a test's own messages and some tracebacks give it.
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(&[r"^\s*[\w./\\@-]+\.[A-Za-z]+:\d+:( |$)"]));

pub fn severity(message: &str) -> Severity {
    let line = NO_FAILURES.replace_all(message.trim_end().as_bytes(), b"");
    let (warning, quiet) = (WARNING.find(&line), QUIET.find(&line));
    // The first mark decides: `warning: ignoring error: …` is a warning. So is `a.c:1:2: warning: …`, where
    // the mark of an error would be the place itself.
    let counts = |regex: &Regex| {
        let found = regex.find(&line);
        found.is_some_and(|found| warning.iter().chain(&quiet).all(|mark| found.end() <= mark.start() + 1))
    };
    // A summary may count the tests that passed too, but only after it has started.
    if counts(&FATAL) && PASS.find(&line).is_none_or(|pass| pass.start() > 0 && pass.end() < line.len()) {
        Severity::Fatal
    } else if is_pass(message) {
        Severity::Routine
    } else if counts(&ERROR) {
        Severity::Error
    } else if warning.is_some() {
        Severity::Warning
    } else if quiet.is_none() && (PLACE.is_match(&line) || names_trouble(&String::from_utf8_lossy(&line))) {
        Severity::Suspect
    } else {
        Severity::Routine
    }
}

/// Whether a line reports a test that passed, whatever words its name has.
pub fn is_pass(message: &str) -> bool {
    PASS.is_match(message.as_bytes())
}

/// Whether a line says that a program has ended, so that what follows is another's output.
pub fn is_exit(message: &str) -> bool {
    static EXITED: LazyLock<Regex> = LazyLock::new(|| regex(&[EXIT]));
    EXITED.is_match(message.as_bytes())
}

/// Whether a text has a word such as `denied` that stands by itself, and not in a path or a name.
pub fn names_trouble(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let mut words = text.split(|it: char| it.is_whitespace() || "\"'`,;:!?()[]=".contains(it));
    let is_trouble = |word: &str| {
        matches!(
            word.trim_end_matches('.'),
            "abort"
                | "aborted"
                | "aborting"
                | "cannot"
                | "conflict"
                | "corrupt"
                | "corrupted"
                | "crash"
                | "crashed"
                | "critical"
                | "deadlock"
                | "declined"
                | "denied"
                | "err"
                | "error"
                | "errors"
                | "exceeded"
                | "exception"
                | "fail"
                | "failed"
                | "failing"
                | "fails"
                | "failure"
                | "failures"
                | "fatal"
                | "forbidden"
                | "illegal"
                | "incompatible"
                | "invalid"
                | "killed"
                | "mismatch"
                | "missing"
                | "panic"
                | "refused"
                | "rejected"
                | "timeout"
                | "unable"
                | "unauthorized"
                | "undefined"
                | "unexpected"
                | "unknown"
                | "unmet"
                | "unresolved"
                | "unsupported"
                | "warn"
                | "warning"
        )
    };
    let phrases = ["not found", "could not", "couldn't", "can't", "no such", "timed out", "does not "];
    words.any(is_trouble) || phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::Severity::{Error, Fatal, Routine, Suspect, Warning};
    use super::*;

    #[test]
    fn lines_are_ranked_by_their_form() {
        let cases = [
            (Fatal, "Tests run: 40, Failures: 2, Errors: 0"),
            (Fatal, "== 2 failed, 38 passed, 5 warnings in 1.2s =="),
            (Fatal, "make[1]: *** [Makefile:12: kiln.o] Error 1"),
            (Fatal, "The job exited with status 137"),
            (Error, "src/kiln.ts(4,9): error TS2322: Type 'string' is not assignable"),
            (Error, "./kiln.go:7:2: declared and not used: heat"),
            (Error, "E   UserWarning: the glaze is old"),
            (Error, "  2) Kiln cools down"),
            (Error, "java.lang.IllegalStateException: too hot"),
            (Suspect, "could not reach the mirror, trying another"),
            (Suspect, "    kiln_test.go:31: heat is 900"),
            (Warning, "kiln.c:4:9: warning: unused variable 'error'"),
            (Warning, "WARN retrying after error: reset"),
            (Routine, "kiln.c:2:6: note: declared here"),
            (Routine, "Tests run: 40, Failures: 0, Errors: 0"),
            (Routine, "test reports_error: failed input ... ok"),
            (Routine, "  ✓ logs 2 errors"),
            (Routine, "   Compiling quick-error v2.0.1"),
            (Routine, "cc -Werror -c src/error.c"),
            (Routine, "echo \"::error::no token\""),
        ];
        for (expected, line) in cases {
            assert_eq!(severity(line), expected, "{line}");
        }
    }
}
