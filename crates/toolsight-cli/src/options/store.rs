use std::sync::Arc;

use clap::Args;
use toolsight::store::{History, Location, Retention};
use toolsight_core::config::Config;

use crate::terminal::remark;

#[derive(Debug, Args)]
pub struct StoreOptions {
    /// Where the history is kept: a SQLite file, a postgres:// URL, or none [default: in your data folder]
    // Plain text, since clap would repeat a value that it refuses, and a URL may hold a password.
    #[arg(long, env = "TOOLSIGHT_STORE", hide_env_values = true, value_name = "PATH|URL|none")]
    store: Option<String>,
}

impl StoreOptions {
    /// The store for a command that makes calls. It is opened by the first call, and only warns if it fails.
    pub fn for_calls(&self, config: &Config) -> anyhow::Result<Option<Arc<History>>> {
        let location = match self.given() {
            Some("none") => None,
            Some(given) => Some(given.parse()?),
            None => Location::usual().inspect_err(|error| remark(format_args!("warning: {error}"))).ok(),
        };
        Ok(location.map(|location| Arc::new(History::new(location, Retention::of(config)))))
    }

    /// The history for a command that reads or manages it. One that cannot be used is an error.
    pub fn open(&self) -> anyhow::Result<History> {
        self.open_with(Retention::NONE)
    }

    /// Like [`open`](Self::open), for a command that adds records and has a config.
    pub fn open_with(&self, retention: Retention) -> anyhow::Result<History> {
        let history = History::new(self.location()?, retention);
        history.check()?;
        Ok(history)
    }

    /// Like [`open`](Self::open), but where there is no file it says so and makes none.
    pub fn existing(&self) -> anyhow::Result<Option<History>> {
        match self.location()? {
            Location::File(path) if matches!(path.try_exists(), Ok(false)) => {
                remark(format_args!("there is no history at {} yet", path.display()));
                Ok(None)
            }
            _ => self.open().map(Some),
        }
    }

    /// The history if there is one, for a command that can do without it.
    pub fn if_any(&self) -> Option<History> {
        let location =
            self.location().ok().filter(|it| !matches!(it, Location::File(path) if !path.exists()));
        location.map(|location| History::new(location, Retention::NONE))
    }

    fn location(&self) -> anyhow::Result<Location> {
        anyhow::ensure!(
            self.given() != Some("none"),
            "the store is `none`, so there is no history; name one with --store"
        );
        Ok(self.given().map_or_else(Location::usual, str::parse)?)
    }

    fn given(&self) -> Option<&str> {
        self.store.as_deref().filter(|given| !given.is_empty())
    }
}
