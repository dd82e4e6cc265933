use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use toolsight_core::config::{Config, LONGEST_TIMEOUT};
use toolsight_core::fit::Budget;

use crate::input;

const DEFAULT_FILE: &str = "toolsight.toml";

#[derive(Debug, Args)]
pub struct ConfigOptions {
    /// The file with contracts, rules and settings [default: toolsight.toml, if it exists]
    #[arg(long, value_name = "FILE", value_parser = input::path())]
    config: Option<PathBuf>,
    /// The most that one observation may take: tokens, bytes (8000b) or none [default: 6000]
    #[arg(long, value_name = "N|Nb|none")]
    budget: Option<Budget>,
    /// How long a call may go without an answer or progress [default: 55]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Do not check arguments or results against the server's own schemas
    #[arg(long)]
    no_validate: bool,
}

impl ConfigOptions {
    /// The config file, if one was named or the default one is there.
    pub fn path(&self) -> Option<&Path> {
        // A broken link is an error to report, not a reason to run without the rules.
        let default = || Some(Path::new(DEFAULT_FILE)).filter(|path| path.symlink_metadata().is_ok());
        self.config.as_deref().or_else(default)
    }

    /// The config file, which need not exist yet.
    pub fn path_to_write(&self) -> &Path {
        self.path().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// The file's settings, with the flags in place of its top level.
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(self.over(self.path().map(read).transpose()?.unwrap_or_default()))
    }

    /// These settings, with the flags in place of their top level.
    pub fn over(&self, config: Config) -> Config {
        Config {
            budget: self.budget.or(config.budget),
            timeout: self.timeout.or(config.timeout),
            validate_arguments: if self.no_validate { Some(false) } else { config.validate_arguments },
            validate_output: if self.no_validate { Some(false) } else { config.validate_output },
            ..config
        }
    }
}

fn read(path: &Path) -> anyhow::Result<Config> {
    Ok(Config::read(&path.to_string_lossy(), &input::read(Some(path))?)?)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST_TIMEOUT)
        .ok_or("give a number of seconds above 0 and up to a year, such as 30 or 0.5")
}
