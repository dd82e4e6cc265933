//! Our stderr, which may belong to a host that never reads it. Writing to it must not stall a call.

use std::io::Write;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// Lines are dropped, and counted, while this much is waiting.
const BACKLOG_BYTES: usize = 4 << 20;

struct Backlog {
    text: String,
    dropped_lines: u64,
    is_writing: bool,
}

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { text: String::new(), dropped_lines: 0, is_writing: false });
static CHANGED: Condvar = Condvar::new();

fn backlog() -> MutexGuard<'static, Backlog> {
    crate::locking::lock(&BACKLOG)
}

/// Writes a line of our own.
pub fn say(message: impl std::fmt::Display) {
    pass_on(&format!("toolsight: {message}"));
}

/// Writes a server's line.
pub fn pass_on(line: &str) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| drop(std::thread::Builder::new().name("stderr".into()).spawn(write_backlog)));
    let mut backlog = backlog();
    if backlog.text.len() > BACKLOG_BYTES {
        backlog.dropped_lines += 1;
    } else {
        if backlog.text.is_empty() {
            CHANGED.notify_all();
        }
        backlog.text.extend([line, "\n"]);
    }
}

/// Waits a moment for what is left to be written. Call it before the process exits.
pub fn flush() {
    let is_busy = |backlog: &mut Backlog| backlog.is_writing || !backlog.text.is_empty();
    drop(CHANGED.wait_timeout_while(backlog(), Duration::from_millis(500), is_busy));
}

fn write_backlog() {
    loop {
        let mut backlog = backlog();
        backlog.is_writing = false;
        CHANGED.notify_all();
        let mut backlog =
            CHANGED.wait_while(backlog, |it| it.text.is_empty()).unwrap_or_else(PoisonError::into_inner);
        backlog.is_writing = true;
        let mut text = std::mem::take(&mut backlog.text);
        if let dropped @ 1.. = std::mem::take(&mut backlog.dropped_lines) {
            text +=
                &format!("toolsight: {dropped} lines were dropped, because stderr was not read in time\n");
        }
        drop(backlog);
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}
