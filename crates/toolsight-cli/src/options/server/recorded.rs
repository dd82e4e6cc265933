//! The server of an audit, and how it is written down for `toolsight test`.

use std::ffi::OsString;
use std::sync::Arc;

use toolsight::Secrets;
use toolsight::mcp::{ServerCommand, Transport};
use toolsight_core::config::{RedactConfig, RegressionServer};
use toolsight_core::redact::Redactor;
use toolsight_core::redact::credentials::may_name_credential;

use super::{ServerOptions, TOKEN_VARIABLE};

impl ServerOptions {
    pub fn is_named(&self) -> bool {
        self.url.is_some() || !self.command.is_empty()
    }

    /// Like [`transport`](Self::transport), but a `toolsight wrap` that it starts keeps no history.
    pub fn transport_for_probes(&self) -> anyhow::Result<Option<Arc<dyn Transport>>> {
        if self.command.is_empty() {
            return self.transport();
        }
        let env = [("TOOLSIGHT_STORE", "none"), ("TOOLSIGHT_RUN", ""), (TOKEN_VARIABLE, "")];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        Ok(Some(Arc::new(ServerCommand { env, ..ServerCommand::new(&self.command) })))
    }

    /// These options for a config file; `None` if they may hold a credential.
    pub fn to_record(&self, secrets: &Secrets) -> Option<RegressionServer> {
        let command: Vec<_> =
            self.command.iter().map(|word| word.to_str().map(str::to_owned)).collect::<Option<_>>()?;
        let mut redactor = Redactor::default();
        redactor.mask(&RedactConfig { known_tokens: true, ..RedactConfig::default() });
        let variables = std::env::vars_os()
            .filter(|(name, value)| may_name_credential(&name.to_string_lossy()) && value.len() >= 8);
        variables.for_each(|(_, value)| redactor.add(&value.to_string_lossy()));
        let is_clean = |word: &String| {
            let is_setting = word.starts_with('-') || word.contains(['=', ' ']);
            let has_login = word.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?']));
            !(has_login || (is_setting && may_name_credential(word)))
                && redactor.text(word) == **word
                && secrets.redact(word) == **word
        };
        let is_safe = command.iter().chain(&self.url).all(is_clean)
            && self.headers.iter().all(|header| header.ends_with('}') && header.contains("${"));
        is_safe.then(|| RegressionServer { command, url: self.url.clone(), headers: self.headers.clone() })
    }
}

impl From<&RegressionServer> for ServerOptions {
    fn from(server: &RegressionServer) -> Self {
        let command = server.command.iter().map(OsString::from).collect();
        Self { url: server.url.clone(), headers: server.headers.clone(), command }
    }
}
