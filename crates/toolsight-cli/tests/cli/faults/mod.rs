//! The proxy between a server and a client that misbehave. `tests/faults` at the project's root has the heavier cases.

#![cfg(unix)]

mod durability;
mod peers;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(120);

/// `toolsight wrap` around `server.sh`. Its output is read only when the test asks for a message.
struct Proxy {
    child: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
}

impl Proxy {
    fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        let server = ["--", "sh", "-c", include_str!("server.sh")];
        let stderr = File::options().create(true).append(true).open(sandbox.path("stderr")).unwrap();
        let mut child =
            sandbox.command(&[&["wrap"], options, &server].concat()).stderr(stderr).spawn().unwrap();
        let (mut stdout, (sender, output)) = (BufReader::new(child.stdout.take().unwrap()), sync_channel(0));
        std::thread::spawn(move || {
            let mut line = Vec::new();
            // A killed proxy may leave half a line, which no client would act on.
            while stdout.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                if sender.send(serde_json::from_slice(&line).unwrap()).is_err() {
                    return;
                }
                line.clear();
            }
        });
        let mut proxy = Self { input: child.stdin.take(), child, output };
        proxy.send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}}));
        proxy
    }

    /// A proxy whose handshake is done.
    fn ready(sandbox: &Sandbox, options: &[&str]) -> Self {
        let proxy = Self::start(sandbox, options);
        assert_eq!(proxy.next().unwrap()["id"], 0);
        proxy
    }

    fn send(&mut self, message: &Value) {
        self.input.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn send_call(&mut self, id: usize, tool: &str, n: usize) {
        let params = json!({"name": tool, "arguments": {"n": n}});
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
    }

    /// The next message; `None` once the proxy has gone.
    fn next(&self) -> Option<Value> {
        let message = self.output.recv_timeout(HANG);
        assert_ne!(message, Err(RecvTimeoutError::Timeout), "the proxy hangs");
        message.ok()
    }

    /// Closes its input, and checks that it has nothing more to say and exits with 0.
    fn finish(mut self) {
        self.input = None;
        assert_eq!(self.next(), None);
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no result: {answer}"))
}

/// The observation's `id` or `status`.
fn observed<'a>(answer: &'a Value, key: &str) -> &'a str {
    answer["result"]["_meta"]["toolsight/observation"][key].as_str().unwrap_or_else(|| panic!("{answer}"))
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < HANG, "it never came about");
        std::thread::sleep(Duration::from_millis(50));
    }
}
