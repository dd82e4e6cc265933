use std::sync::Arc;

use clap::Args;
use toolsight::store::Store;
use toolsight_core::config::Config;

#[derive(Debug, Args)]
pub struct StoreOptions {
    /// Where the history is kept
    #[arg(long, env = "TOOLSIGHT_STORE", value_name = "none", value_parser = ["none"])]
    store: Option<String>,
}

impl StoreOptions {
    /// The store for a command that makes calls.
    pub fn for_calls(&self, _config: &Config) -> anyhow::Result<Option<Arc<dyn Store>>> {
        Ok(None)
    }
}
