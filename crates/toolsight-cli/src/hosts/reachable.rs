//! Tries each remote server before it is wrapped. A login that the host found by itself is not in its config, so
//! only the server can tell whether toolsight would be let in.

use std::collections::HashMap;
use std::env;
use std::path::Path;
use std::sync::Arc;

use toolsight::mcp::Client;
use toolsight::mcp::http::ServerUrl;
use toolsight_core::Fault;
use toolsight_core::redact::credentials::may_name_credential;

use super::remote::Remote;
use super::selection::Target;
use super::server::servers;
use super::variables::expand;

const NEEDS_LOGIN: &str = "it wants a login, and the host's would be lost; run `toolsight login` with its URL, and then install again";
const UNKNOWN: &str =
    "it cannot be reached from here, so it may need the host's login; install again when it is up";

/// By its identity, why each remote server that must be left alone is.
pub async fn unusable_remotes(targets: &[Target]) -> anyhow::Result<HashMap<String, &'static str>> {
    let mut attempts = Vec::new();
    for target in targets {
        // A file that cannot be read is reported when its change is planned.
        let _ = target.with_document(|document| {
            let enabled = servers(document, target.host).into_iter().filter(|server| !server.is_disabled());
            for remote in enabled.filter_map(|server| Remote::of(&server, document.text)?.ok()) {
                let names = || remote.headers.iter().chain(&remote.header_variables).map(|(name, _)| *name);
                // Hosts do not log in where this header is given.
                if remote.token_variable.is_none()
                    && !names().any(|it| it.eq_ignore_ascii_case("authorization"))
                {
                    let attempt = refusal(address(&remote, target), names().any(may_name_credential));
                    attempts.push((remote.identity(), tokio::spawn(attempt)));
                }
            }
        });
    }
    let mut unusable = HashMap::new();
    for (identity, attempt) in attempts {
        unusable.extend(attempt.await?.map(|reason| (identity, reason)));
    }
    Ok(unusable)
}

/// `None` if only the host can fill it in. Nobody has agreed to anything yet, so a project's file gets no variables.
fn address(remote: &Remote<'_>, target: &Target) -> Option<ServerUrl> {
    let is_shared = target.project_folder().is_some();
    let fill =
        |text: &str| expand(text, target.host, Path::new(".")).ok().filter(|it| !is_shared || it == text);
    let named =
        remote.header_variables.iter().map(|(name, variable)| Some(format!("{name}: ${{{variable}}}")));
    let headers = remote.headers.iter().map(|(name, value)| Some(format!("{name}: {}", fill(value)?)));
    let headers: Vec<_> = headers.chain(named).collect::<Option<_>>()?;
    ServerUrl::new(&fill(remote.url())?, &headers, |name| env::var(name).ok().filter(|_| !is_shared)).ok()
}

async fn refusal(address: Option<ServerUrl>, has_own_key: bool) -> Option<&'static str> {
    let fault = match address {
        Some(address) => match Client::connect(Arc::new(address)).await {
            Ok(client) => {
                client.close().await;
                return None;
            }
            Err(error) => Some(Fault::from(error)),
        },
        None => None,
    };
    match fault {
        Some(Fault::Rejected { status: 401 | 403, .. }) => Some(NEEDS_LOGIN),
        _ => (!has_own_key).then_some(UNKNOWN),
    }
}
