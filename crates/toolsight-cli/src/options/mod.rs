//! The options that commands share.

mod config;
pub mod server;
mod store;

use std::sync::Arc;

use clap::Args;
pub use config::ConfigOptions;
pub use store::StoreOptions;
use toolsight::RunOptions;

/// The options of every command that makes observations.
#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    pub config: ConfigOptions,
    #[command(flatten)]
    pub store: StoreOptions,
}

impl Options {
    pub fn resolve(&self) -> anyhow::Result<RunOptions> {
        let config = Arc::new(self.config.load()?);
        let store = self.store.for_calls(&config)?;
        Ok(RunOptions { config, store, ..RunOptions::default() })
    }
}
