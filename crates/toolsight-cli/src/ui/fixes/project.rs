//! The project's config as it is, and as it would be with more lines.

use std::path::Path;

use toml_edit::DocumentMut;
use toolsight::Config;
use toolsight_core::text::saved;

use crate::config::{self, ConfigFile};
use crate::input;

#[derive(Debug)]
pub struct ProjectConfig<'a> {
    path: &'a Path,
    text: String,
}

/// The outcome of pasting some lines.
#[derive(Debug)]
pub struct Pasted {
    pub config: Config,
    /// Whether the file has their table already, so that their keys must go into it.
    pub has_table: bool,
}

impl<'a> ProjectConfig<'a> {
    /// A file that does not exist is an empty one.
    pub fn read(path: &'a Path) -> anyhow::Result<Self> {
        let bytes = if config::exists(path) { input::read(Some(path))? } else { Vec::new() };
        Ok(Self { path, text: saved::normalised(&saved::decode(&bytes)?) })
    }

    /// The settings that apply today, the user's own included.
    pub fn config(&self) -> anyhow::Result<Config> {
        self.settings(self.text.clone())
    }

    pub fn with(&self, lines: &str) -> anyhow::Result<Pasted> {
        // On their own first, so that a mistake is reported by its line in them.
        Config::parse(lines)?;
        let appended = format!("{}\n{lines}\n", self.text);
        if appended.parse::<DocumentMut>().is_ok() {
            return Ok(Pasted { config: self.settings(appended)?, has_table: false });
        }
        let mut document: DocumentMut = self.text.parse()?;
        config::overlay_tools(&mut document, &lines.parse()?);
        Ok(Pasted { config: self.settings(document.to_string())?, has_table: true })
    }

    fn settings(&self, text: String) -> anyhow::Result<Config> {
        config::with_users(Some(ConfigFile::parse(self.path, text.into_bytes())?))
    }
}
