use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use toolsight_core::config::{Config, LONGEST_TIMEOUT};
use toolsight_core::fit::Budget;

use crate::config::{self, ConfigFile, PROJECT_FILE, StartedBy};
use crate::input;

#[derive(Debug, Args)]
pub struct ConfigOptions {
    /// The file with contracts, rules and settings [default: toolsight.toml, if it exists]
    #[arg(long, value_name = "FILE", value_parser = input::path())]
    config: Option<PathBuf>,
    /// The most that one observation may take: tokens, bytes (8000b), auto or none [default: auto]
    #[arg(long, value_name = "N|Nb|auto|none")]
    budget: Option<Budget>,
    /// How long a call may go without an answer or progress [default: 55]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Do not check arguments or results against the server's own schemas
    #[arg(long)]
    no_validate: bool,
}

impl ConfigOptions {
    /// The project's config file, which need not exist.
    pub fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(PROJECT_FILE))
    }

    pub fn is_named(&self) -> bool {
        self.config.is_some()
    }

    /// The settings for a command that the user typed.
    pub fn load(&self) -> anyhow::Result<Config> {
        self.load_as(StartedBy::User)
    }

    /// The user's settings, then the project's, then the flags.
    pub fn load_as(&self, started_by: StartedBy) -> anyhow::Result<Config> {
        let project = match &self.config {
            Some(path) => Some(ConfigFile::read(path)?),
            None => ConfigFile::of_folder(started_by)?,
        };
        Ok(self.over(config::with_users(project)?))
    }

    /// The settings for a project that has no file yet.
    pub fn load_without_project(&self) -> anyhow::Result<Config> {
        Ok(self.over(config::with_users(None)?))
    }

    /// These settings, with the flags in place of their top level.
    fn over(&self, config: Config) -> Config {
        Config {
            budget: self.budget.or(config.budget),
            timeout: self.timeout.or(config.timeout),
            validate_arguments: if self.no_validate { Some(false) } else { config.validate_arguments },
            validate_output: if self.no_validate { Some(false) } else { config.validate_output },
            ..config
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST_TIMEOUT)
        .ok_or("give a number of seconds above 0 and up to a year, such as 30 or 0.5")
}
