//! Framing and messages, through the whole relay on a paused clock. A line that starts with `<` is the server's,
//! an empty one lets a minute pass, and any other is the client's.
//!
//! The client hears only JSON, one value a line, and the relay ends when its input does.

#![no_main]

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{sleep, timeout};
use toolsight::mcp::{Boxed, Frame, Link, Relay, RelayOptions, Transport};
use toolsight::{Mode, Run, RunOptions};
use toolsight_core::json::{Dialect, Node};

#[derive(Debug)]
struct Script(Mutex<mpsc::UnboundedReceiver<Vec<u8>>>);

impl Transport for Script {
    fn describe(&self) -> String {
        "`script`".into()
    }

    fn server_name(&self) -> String {
        "script".into()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(async move {
            let mut lines = self.0.lock().await;
            loop {
                tokio::select! {
                    biased;
                    _ = link.interrupted() => break,
                    message = link.next_outgoing() => assert_json(&message.into_bytes()),
                    Some(line) = lines.recv() => match &line[..] {
                        b"exit" => break,
                        _ => link.receive(Frame::Whole(line)).await,
                    },
                }
            }
            "exited with code 1".into()
        })
    }
}

fn assert_json(line: &[u8]) {
    let line = String::from_utf8_lossy(line);
    let value = line.trim_start_matches('\u{feff}');
    assert!(Node::parse_as(value, Dialect::NonFinite).is_ok(), "not JSON: {line}");
}

async fn play(input: &[u8]) {
    let (to_server, lines) = mpsc::unbounded_channel();
    let ((mut client_writes, reads), (writes, mut client_reads)) = (duplex(7), duplex(1 << 16));
    let mode = if input.starts_with(b" ") { Mode::DryRun } else { Mode::Active };
    let run = Run::new(RunOptions { mode, ..RunOptions::default() });
    let options = RelayOptions { keep_structured: input.starts_with(b"\t"), ..RelayOptions::default() };
    let server = Arc::new(Script(Mutex::new(lines)));
    let relay = Relay::serve_streams(run, server, options, (reads, writes), std::future::pending());
    let speak = async move {
        for line in input.split(|&byte| byte == b'\n') {
            match line.strip_prefix(b"<") {
                Some(line) => drop(to_server.send(line.to_vec())),
                None => drop(client_writes.write_all(&[line, b"\n"].concat()).await),
            }
            sleep(Duration::from_millis(if line.is_empty() { 60_000 } else { 1 })).await;
        }
    };
    let mut heard = Vec::new();
    let all = async { tokio::join!(relay, speak, client_reads.read_to_end(&mut heard)) };
    drop(timeout(Duration::from_secs(30 * 86_400), all).await.expect("the relay hangs"));
    heard.split_inclusive(|&byte| byte == b'\n').for_each(assert_json);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(play(input));
});
