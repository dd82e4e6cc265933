//! Runs regression cases against live tools.

use std::sync::Arc;

use toolsight_core::config::{Config, Regression};
use toolsight_core::{Basis, plain_name, quoted};

use super::caller::{Caller, Servers, UNMARKED};
use super::lies::says_absent;
use super::sample::{Purpose, Sample};
use crate::Secrets;
use crate::mcp::ConnectError;

/// How one case went.
#[derive(Clone, Debug)]
pub struct CaseResult<'a> {
    pub case: &'a Regression,
    /// What went wrong, if it failed.
    pub failure: Option<String>,
}

/// Runs cases against these servers and the declared tools. If some of the cases bear the
/// name that a given server gives itself, those of other servers are left out.
pub async fn run_regressions<'a>(
    config: Arc<Config>,
    servers: Servers,
    cases: &[&'a Regression],
) -> Result<Vec<CaseResult<'a>>, ConnectError> {
    let mut caller = Caller::connect(config, Secrets::default(), servers).await?;
    let name = caller.given().map(|client| client.server_name().to_owned());
    let is_known = name.is_some() && cases.iter().any(|case| case.server == name);
    let mut results = Vec::new();
    for &case in cases.iter().filter(|case| !is_known || case.server.is_none() || case.server == name) {
        results.push(CaseResult { case, failure: run(&mut caller, case).await.err() });
    }
    caller.close().await;
    Ok(results)
}

async fn run(caller: &mut Caller, case: &Regression) -> Result<(), String> {
    let target = caller.target(&case.tool, case.call_unmarked).map_err(|reason| match &*reason {
        UNMARKED => format!(
            "not called, since it is {reason}; if it is, set read_only = true in [tools.{}]",
            plain_name(&case.tool)
        ),
        _ => format!("not called: {reason}"),
    })?;
    let sample = caller.call(&target, Purpose::Checked, &case.arguments).await?;
    check(case, &sample).map_err(|problem| format!("{problem}: {}", quoted(sample.text())))
}

fn check(case: &Regression, sample: &Sample) -> Result<(), String> {
    let status = sample.told.status;
    if let Some(expected) = case.expect.filter(|expected| !expected.allows(status)) {
        return Err(format!("expected {expected}, but the model is told {status}"));
    }
    let is_guess = !status.is_ok()
        && sample.told.basis == Basis::Inferred
        && !sample.is_flagged()
        && !says_absent(sample);
    match is_guess && case.no_guess {
        true => Err(format!("it reported success, and no contract covers its answer ({status} is a guess)")),
        false => Ok(()),
    }
}
