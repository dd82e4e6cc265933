//! Decoding, redaction, classification and fitting of every kind of response. The first byte chooses the kind.
//!
//! A failure that the wire flags is never called a success, and a credential is never shown.

#![no_main]

use std::sync::{Arc, LazyLock};

use toolsight::{
    Budget, Call, CommandOutput, Config, HttpResponse, RawJson, Response, Run, RunOptions, Tool,
};
use toolsight_core::json::quote;
use toolsight_core::review::recorded;
use toolsight_fuzz::{check_observation, inflate};

const CREDENTIAL: &str = "hunter2hunter2";
const CONFIG: &str = r#"
budget = "900b"
[redact]
known_tokens = true
keys = ["password"]
"#;

static OPTIONS: LazyLock<[RunOptions; 2]> = LazyLock::new(|| {
    let options =
        |config| RunOptions { config: Arc::new(Config::parse(config).unwrap()), ..Default::default() };
    let redacting = options(CONFIG);
    redacting.secrets.add(CREDENTIAL);
    [options(r#"budget = "900b""#), redacting]
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [kind, detail, bytes @ ..] = input else { return };
    let Some((call, response)) = exchange(*kind, *detail, bytes) else { return };
    let is_refusal = matches!(&response, Response::Mcp(_) | Response::RpcError(_)) && response.is_flagged();
    let redacts = *detail >= 0xc0;
    let observation = Run::new(OPTIONS[usize::from(redacts)].clone()).observe(call, response).observation;
    check_observation(&observation, Budget::Bytes(900));
    assert!(!(is_refusal && observation.ok), "{}", observation.text);
    let data = observation.data.map(|data| data.to_string()).unwrap_or_default();
    assert!(!(redacts && data.contains(CREDENTIAL)), "{}", observation.text);
});

fn exchange(kind: u8, detail: u8, bytes: &[u8]) -> Option<(Call, Response)> {
    let (text, detail) = (inflate(bytes), usize::from(detail));
    let name = ["get_user", "list_orders", "send_mail", "read_file", "search"][detail % 5];
    let call = Call::new(Tool::named(name), RawJson::parse_or_string(r#"{"id":7,"limit":2,"query":"a b"}"#));
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let response = match kind % 6 {
        0 => return recorded::parse(&text).ok(),
        1 => Response::Bytes(bytes.to_vec()),
        2 => Response::Text(text),
        3 => {
            let (text, is_error) = (quote(&text), detail % 2 == 1);
            Response::Mcp(format!(r#"{{"content":[{{"type":"text","text":{text}}}],"isError":{is_error}}}"#))
        }
        4 => Response::Http(HttpResponse {
            method: "GET".into(),
            url: "https://api.example/orders?page=2".into(),
            status: [200, 200, 202, 206, 302, 403, 429, 503][detail % 8],
            headers: first.split('\t').filter_map(|it| it.split_once(':')).map(owned).collect(),
            body: rest.into(),
            ..HttpResponse::default()
        }),
        _ => {
            let argv: Vec<_> = first.split(' ').map(String::from).collect();
            let (stdout, stderr) = rest.split_once('\0').unwrap_or((rest, ""));
            let (stdout, stderr, exit_code) = (stdout.into(), stderr.into(), Some(detail as i32 % 3));
            let call = Call::of_command(&argv);
            return Some((
                call,
                Response::Command(CommandOutput { argv, exit_code, stdout, stderr, ..Default::default() }),
            ));
        }
    };
    Some((call, response))
}

fn owned((name, value): (&str, &str)) -> (String, String) {
    (name.into(), value.into())
}
