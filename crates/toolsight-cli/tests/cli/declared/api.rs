//! A real HTTP server on loopback, which keeps the requests that it gets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Api {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The method and the target, such as `GET /a?b=c`.
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    fn read(stream: &TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let line = lines.next().unwrap().replace(" HTTP/1.1", "");
        let headers =
            lines.map(|line| line.split_once(": ").map(|(key, it)| (key.into(), it.into())).unwrap());
        let mut request = Self { line, headers: headers.collect(), body: String::new() };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request.body).unwrap();
        request
    }
}

impl Api {
    /// `answer` writes to the connection, which is then closed.
    pub fn start(answer: impl Fn(&Request, &mut TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = api.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let request = Request::read(&stream);
                requests.lock().unwrap().push(request.clone());
                answer(&request, &mut stream);
            }
        });
        api
    }

    pub fn answering(body: &'static str) -> Self {
        Self::start(move |_, stream| respond(stream, "200 OK", body))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line).collect()
    }
}

/// `head` is the status, and any further header lines.
pub fn respond(stream: &mut TcpStream, head: &str, body: &str) {
    let headers =
        format!("Content-Type: application/json\r\nConnection: close\r\nContent-Length: {}", body.len());
    write!(stream, "HTTP/1.1 {head}\r\n{headers}\r\n\r\n{body}").unwrap();
}
