use std::io::Write;
use std::sync::Arc;

use clap::Args;
use toolsight::store::{History, Location, Retention, Store};
use toolsight_core::config::Config;

#[derive(Debug, Args)]
pub struct StoreOptions {
    /// Where the history is kept: a SQLite file, a postgres:// URL, or none [default: in your data folder]
    // Plain text, since clap would repeat a value that it refuses, and a URL may hold a password.
    #[arg(long, env = "TOOLSIGHT_STORE", hide_env_values = true, value_name = "PATH|URL|none")]
    store: Option<String>,
}

impl StoreOptions {
    /// The store for a command that makes calls. It is opened by the first call, and only warns if it fails.
    pub fn for_calls(&self, config: &Config) -> anyhow::Result<Option<Arc<dyn Store>>> {
        let location = match self.given() {
            Some("none") => None,
            Some(given) => Some(given.parse()?),
            None => Location::usual()
                .inspect_err(|error| _ = writeln!(std::io::stderr(), "toolsight: warning: {error}"))
                .ok(),
        };
        Ok(location.map(|location| Arc::new(History::new(location, Retention::of(config))) as _))
    }

    fn given(&self) -> Option<&str> {
        self.store.as_deref().filter(|given| !given.is_empty())
    }
}
