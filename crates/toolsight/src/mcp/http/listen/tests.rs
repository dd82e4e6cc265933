//! The limits on time, over connections in memory, so that the clock can be paused.

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::*;
use crate::Run;
use crate::backends::declared::DeclaredTools;
use crate::mcp::{Boxed, Link, Transport};

const HEALTH: &str = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n";
const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#;
/// Less than a response takes.
const BUFFER_BYTES: usize = 64;

fn service(options: ListenOptions) -> Arc<Service> {
    let server = DeclaredTools::load(&Run::new(RunOptions::default())).unwrap();
    Arc::new(Service::new(
        options,
        RunOptions::default(),
        Served::Tools(Arc::new(server), Vec::new()),
        RelayOptions::default(),
    ))
}

fn post(body: &str) -> String {
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\nconnection: close";
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

/// A connection on which `request` has been sent, and the task that serves it.
async fn send(service: &Arc<Service>, request: &str) -> (DuplexStream, JoinHandle<()>) {
    let (mut client, stream) = tokio::io::duplex(BUFFER_BYTES);
    let (router, is_closing) = (endpoint::router(service.clone()), service.is_draining.subscribe());
    let serving = tokio::spawn(connections::serve(stream, router, is_closing));
    client.write_all(request.as_bytes()).await.unwrap();
    (client, serving)
}

/// All that comes back, and after how many seconds the connection is closed.
async fn exchange(service: &Arc<Service>, request: &str) -> (String, u64) {
    let (began, mut response) = (Instant::now(), String::new());
    send(service, request).await.0.read_to_string(&mut response).await.unwrap();
    (response, began.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn a_connection_is_closed_after_75_s_without_whole_headers() {
    let service = service(ListenOptions::default());
    for unfinished in ["", HEALTH.trim_end()] {
        assert_eq!(exchange(&service, unfinished).await, (String::new(), 75));
    }
    let (response, seconds) = exchange(&service, HEALTH).await;
    assert_eq!((&response[..12], seconds), ("HTTP/1.1 200", 75));
}

#[tokio::test(start_paused = true)]
async fn a_body_that_takes_over_60_s_is_refused() {
    let request = post(INITIALIZE);
    let (response, seconds) =
        exchange(&service(ListenOptions::default()), &request[..request.len() - 1]).await;
    assert_eq!((&response[..12], seconds), ("HTTP/1.1 408", 60));
    assert!(response.contains("the limit of 60 s"), "{response}");
}

#[tokio::test(start_paused = true)]
async fn a_connection_is_closed_after_30_s_in_which_nothing_is_read() {
    let (service, began) = (service(ListenOptions::default()), Instant::now());
    let (_client, serving) = send(&service, HEALTH).await;
    serving.await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 30);
}

#[tokio::test(start_paused = true)]
async fn a_session_gives_up_its_place_after_a_minute_of_idleness() {
    let service = service(ListenOptions { max_sessions: 1, ..ListenOptions::default() });
    for (pause, status) in [(0, "200"), (50, "503"), (10, "200")] {
        sleep(Duration::from_secs(pause)).await;
        assert_eq!(&exchange(&service, &post(INITIALIZE)).await.0[9..12], status, "after {pause} s");
    }
}

#[derive(Debug)]
struct Mute;

impl Transport for Mute {
    fn describe(&self) -> String {
        self.server_name()
    }

    fn server_name(&self) -> String {
        "mute".into()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(async move {
            link.interrupted().await;
            "was stopped".into()
        })
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_gets_120_s_to_answer_initialize() {
    let service = Service::new(
        ListenOptions::default(),
        RunOptions::default(),
        Arc::new(Mute).into(),
        RelayOptions::default(),
    );
    let (response, seconds) = exchange(&Arc::new(service), &post(INITIALIZE)).await;
    assert_eq!((&response[..12], seconds), ("HTTP/1.1 504", 120));
    assert!(response.contains("initialize in 120 s"), "{response}");
}
