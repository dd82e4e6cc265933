use std::time::Duration;

use clap::Args;
use toolsight_core::config::Config;
use toolsight_core::fit::Budget;

#[derive(Debug, Args)]
pub struct ConfigOptions {
    /// The most that one observation may take: tokens (6000), bytes (8000b) or none
    #[arg(long, value_name = "N|Nb|none")]
    budget: Option<Budget>,
    /// How long a call may go without an answer or progress [default: 55]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl ConfigOptions {
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(Config { budget: self.budget, timeout: self.timeout, ..Config::default() })
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("give a number of seconds above 0, such as 30 or 0.5")
}
