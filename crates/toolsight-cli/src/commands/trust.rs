use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::Args;

use crate::config::{ConfigFile, PROJECT_FILE, trust};
use crate::input;
use crate::output::Exit;

/// Let a folder's toolsight.toml apply when a host starts toolsight there
#[derive(Debug, Args)]
#[command(after_help = "It trusts the file as it is now, so run it again after a change.

Examples:
  toolsight trust
  toolsight trust --revoke ~/src/shop")]
pub struct Trust {
    /// The folder, or its toolsight.toml
    #[arg(default_value = ".", value_parser = input::path())]
    path: PathBuf,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Trust {
    pub fn run(self) -> anyhow::Result<Exit> {
        let folder = match self.path.parent().filter(|_| self.path.ends_with(PROJECT_FILE)) {
            Some(parent) => Path::new(".").join(parent),
            None => self.path,
        };
        ensure!(
            !folder.is_file(),
            "only a folder's {PROJECT_FILE} needs trust; a file that --config names is used as it is"
        );
        let shown = trust::shown(&folder);
        let report = if !self.revoke {
            let file = ConfigFile::read(&folder.join(PROJECT_FILE))?;
            trust::grant(&folder, &file)?;
            format!("Trusted {shown}, with {}. Restart the host to load it.", file.summary())
        } else if trust::revoke(&folder)? {
            format!("{shown} is no longer trusted. Restart the host to unload it.")
        } else {
            format!("{shown} was not trusted.")
        };
        writeln!(io::stdout(), "{report}")?;
        Ok(Exit::Success)
    }
}
