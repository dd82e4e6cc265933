//! A stored response, as `show` and the web page present it.

use toolsight::Response;

/// The parts of what came back, each with its title.
pub fn original(response: &Response) -> Vec<(&'static str, String)> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let mut parts = match response {
        Response::Mcp(result) | Response::Text(result) => vec![("Original result", result.clone())],
        Response::Bytes(bytes) => {
            vec![("Original result", toolsight_core::decode_text(bytes, None).0.into())]
        }
        Response::RpcError(error) => vec![("JSON-RPC error", error.clone())],
        Response::Http(http) => {
            let headers: String =
                http.headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
            let head = format!("{} {} → {}{headers}", http.method, http.url, http.status);
            vec![("HTTP response", head), ("Original result", text(&http.body))]
        }
        Response::Command(command) => vec![
            ("Exit code", command.exit_code.map(|code| code.to_string()).unwrap_or_default()),
            ("Original stdout", text(&command.stdout)),
            ("Original stderr", text(&command.stderr)),
        ],
        Response::Stated(_, data) => vec![("Original result", data.clone().unwrap_or_default())],
        Response::Fault(fault) => vec![("No usable answer came", fault.detail().to_owned())],
    };
    parts.retain(|(_, text)| !text.is_empty());
    parts
}
