//! Runs the config's regression cases for `toolsight test`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use toolsight::Config;
use toolsight::audit::{Servers, run_regressions};
use toolsight::mcp::ConfiguredServer;
use toolsight_core::config::Regression;
use toolsight_core::plain_name;
use toolsight_core::text::suggest::closest;

use super::Checked;
use crate::options::server::ServerOptions;
use crate::terminal::line;

/// Runs the cases against the server on the command line, or else against the config's and the recorded ones.
pub(super) fn run(config: &Config, given: &ServerOptions) -> anyhow::Result<Vec<Checked>> {
    let mut groups: BTreeMap<Option<&str>, Vec<&Regression>> = BTreeMap::new();
    let only_server =
        config.regression_servers.keys().next().filter(|_| config.regression_servers.len() == 1);
    for case in &config.regressions {
        let is_declared = config.declares(&case.tool);
        let implied = config.server_of(&case.tool).or(only_server.map(String::as_str));
        let server = case.server.as_deref().or(implied.filter(|_| !is_declared));
        if server.is_none() && !is_declared && !given.is_named() {
            bail!(
                "the regression case for {} has no server; run toolsight test -- SERVER…",
                plain_name(&case.tool)
            );
        }
        groups.entry(server.filter(|_| !given.is_named())).or_default().push(case);
    }
    let (shared, mut tests) = (Arc::new(config.clone()), Vec::new());
    for (name, cases) in groups {
        let of = |transport: Option<_>| transport.map_or(Servers::Configured(Vec::new()), Servers::Given);
        let is_configured =
            |name| config.servers.contains_key(name) && !config.regression_servers.contains_key(name);
        let server = match name {
            Some(name) if is_configured(name) => {
                Servers::Configured(vec![ConfiguredServer::load(config, name)?])
            }
            Some(name) => of(recorded(config, name)?.transport_for_probes()?),
            None => of(given.transport_for_probes()?),
        };
        let running = async { Ok(run_regressions(shared.clone(), server, &cases).await) };
        let results = crate::block_on_or_stop(running, "interrupted")?;
        match results {
            Ok(results) => {
                tests.extend(results.into_iter().map(|result| checked(result.case, result.failure)))
            }
            Err(error) => tests.extend(cases.iter().map(|case| checked(case, Some(error.to_string())))),
        }
    }
    Ok(tests)
}

fn recorded(config: &Config, name: &str) -> anyhow::Result<ServerOptions> {
    let server = config.regression_servers.get(name).map(ServerOptions::from).filter(ServerOptions::is_named);
    server.with_context(|| {
        let others = config.regression_servers.keys().map(String::as_str).filter(|other| *other != name);
        let fix = match closest(name, others) {
            Some(meant) => format!("did you mean {}?", plain_name(meant)),
            None => {
                "run toolsight test -- SERVER…, or give its `command` or `url` under [regression_servers]"
                    .to_owned()
            }
        };
        format!("nothing says how to reach {}; {fix}", plain_name(name))
    })
}

fn checked(case: &Regression, failure: Option<String>) -> Checked {
    let expected = case.expect.map(|expected| format!(" is {expected}")).unwrap_or_default();
    let name = format!("{} {}{expected}", case.tool, serde_json::Value::from(case.arguments.clone()));
    Checked { name: line(&name), failure: failure.as_deref().map(line) }
}
