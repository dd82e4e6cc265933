//! A model on loopback that gives set replies, in each API's wire format.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, TOOLSIGHT};

pub const KEY: &str = "sk-test-0123456789";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

pub const APIS: [Api; 4] = [Api::Chat, Api::Responses, Api::Anthropic, Api::Gemini];

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: &'static str,
    pub body: Value,
}

impl Reply {
    pub fn error(status: u16, headers: &'static str, error: Value) -> Self {
        Self { status, headers, body: json!({"error": error}) }
    }
}

impl Api {
    pub fn says(self, text: &str) -> Reply {
        self.reply(text, &[], false)
    }

    pub fn calls(self, calls: &[(&str, Value)]) -> Reply {
        self.reply("", calls, false)
    }

    /// A reply whose calls have the ids `c0`, `c1`…, with a signature that must come back.
    pub fn reply(self, text: &str, calls: &[(&str, Value)], is_cut: bool) -> Reply {
        let as_text =
            |arguments: &Value| arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let id = format!("c{index}");
            match self {
                Self::Chat => json!({"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}),
                Self::Responses => json!({"type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": as_text(arguments)}),
                Self::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
                Self::Gemini => json!({"functionCall": {"id": id, "name": name, "args": arguments}}),
            }
        });
        let with_calls = |signed: Value, said: Value| -> Value {
            [signed].into_iter().chain((!text.is_empty()).then_some(said)).chain(calls.clone()).collect()
        };
        let stop = |cut: &'static str, done: &'static str| if is_cut { cut } else { done };
        let usage = json!({"input_tokens": 1900, "output_tokens": 100});
        let body = match self {
            Self::Chat => json!({
                "choices": [{
                    "message": {"role": "assistant", "content": text, "reasoning_content": "SIGNED", "tool_calls": calls.collect::<Value>()},
                    "finish_reason": stop("length", "stop"),
                }],
                "usage": {"prompt_tokens": 1900, "completion_tokens": 100},
            }),
            Self::Responses => json!({
                "status": stop("incomplete", "completed"),
                "incomplete_details": is_cut.then(|| json!({"reason": "max_output_tokens"})),
                "output": with_calls(
                    json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "SIGNED"}),
                    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
                ),
                "usage": usage,
            }),
            Self::Anthropic => json!({
                "role": "assistant",
                "content": with_calls(json!({"type": "thinking", "thinking": "hm", "signature": "SIGNED"}), json!({"type": "text", "text": text})),
                "stop_reason": stop("max_tokens", "end_turn"),
                "usage": usage,
            }),
            Self::Gemini => json!({
                "candidates": [{
                    "content": {"role": "model", "parts": with_calls(json!({"text": "hm", "thought": true, "thoughtSignature": "SIGNED"}), json!({"text": text}))},
                    "finishReason": stop("MAX_TOKENS", "STOP"),
                }],
                "usageMetadata": {"totalTokenCount": 2000},
            }),
        };
        Reply { status: 200, headers: "", body }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        ["messages", "input", "contents"].iter().find_map(|key| self.body[key].as_array()).unwrap()
    }

    pub fn last_message(&self) -> String {
        self.messages().last().unwrap().to_string()
    }

    /// The id and the text of each tool result.
    pub fn results(&self) -> Vec<(String, String)> {
        let inner = |message: &Value| {
            [&message["content"], &message["parts"]]
                .into_iter()
                .filter_map(Value::as_array)
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
        };
        let items =
            self.messages().iter().flat_map(|message| [vec![message.clone()], inner(message)].concat());
        let places = [
            ("/tool_call_id", "/content"),
            ("/call_id", "/output"),
            ("/tool_use_id", "/content"),
            ("/functionResponse/id", "/functionResponse/response/output"),
            ("/functionResponse/id", "/functionResponse/response/error"),
        ];
        let text = |item: &Value, place| Some(item.pointer(place)?.as_str()?.to_owned());
        items
            .filter_map(|item| {
                places.iter().find_map(|(id, result)| text(&item, id).zip(text(&item, result)))
            })
            .collect()
    }
}

pub struct Scripted {
    pub sandbox: Sandbox,
    api: Api,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Scripted {
    /// The last reply is repeated for as long as it is asked.
    pub fn new(api: Api, replies: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let (seen, replies) = (requests.clone(), replies.into());
        std::thread::spawn(move || {
            for (index, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                seen.lock().unwrap().push(read_request(&stream));
                let Reply { status, headers, body } = &replies[index.min(replies.len() - 1)];
                let body = body.to_string();
                let head = format!(
                    "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close",
                    body.len()
                );
                write!(stream, "{head}\r\n\r\n{body}").unwrap();
            }
        });
        Self { sandbox: Sandbox::new(), api, url, requests }
    }

    /// Runs a command with this model.
    pub fn run(&self, arguments: &[&str]) -> Finished {
        let model = ["openai:m", "openai-responses:m", "anthropic:m", "gemini:m"][self.api as usize];
        let mut command = self.sandbox.command(arguments);
        command
            .env("TOOLSIGHT_MODEL", model)
            .env("TOOLSIGHT_BASE_URL", &self.url)
            .env("TOOLSIGHT_API_KEY", KEY);
        finish(command)
    }

    /// Runs the agent over the demo's tools.
    pub fn agent(&self, options: &[&str]) -> Finished {
        self.run(&[&["agent", "Help me."], options, &["--", TOOLSIGHT, "demo-server"]].concat())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

pub fn finish(mut command: std::process::Command) -> Finished {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    Request { head: lines.join("\n"), body: serde_json::from_slice(&body).unwrap() }
}
