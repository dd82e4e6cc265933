//! What is known of each host: where its configs are, and how long it waits for a call.

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::ValueEnum;

use super::document::Value;

/// We answer this long before the host would give up, so that the model reads our account of it.
const MARGIN_S: f64 = 5.0;

/// For a host whose limit is not known, long enough that we are not the first to give up.
const UNKNOWN_LIMIT_S: f64 = 3600.0 + MARGIN_S;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Host {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(name = "opencode")]
    OpenCode,
    Copilot,
    #[value(alias = "devin")]
    Windsurf,
    Zed,
    #[value(skip)]
    Unknown,
}

impl Host {
    /// As `--host` spells it.
    pub fn name(self) -> Option<String> {
        self.to_possible_value().map(|value| value.get_name().to_owned())
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
            Self::Copilot => "Copilot CLI",
            Self::Windsurf => "Windsurf",
            Self::Zed => "Zed",
            Self::Unknown => "Config",
        }
    }

    /// The key of an entry's variables.
    pub fn env_key(self) -> &'static str {
        if self == Self::OpenCode { "environment" } else { "env" }
    }

    /// Just under the time that the host gives a call to this entry's server.
    pub fn timeout_s(self, entry: &Value, root: &Value) -> f64 {
        let setting = |table: &Value, key| table.get(key)?.number().filter(|it| it.is_normal() && *it > 0.0);
        let milliseconds = setting(entry, "timeout").filter(|&it| it >= 1000.0).map(|it| it / 1000.0);
        let limit = match self {
            Self::ClaudeCode => milliseconds.unwrap_or(1800.0),
            Self::OpenCode => {
                let paths: [(_, &[_]); 4] = [
                    (entry, &["timeout"]),
                    (entry, &["timeout", "request"]),
                    (root, &["mcp", "timeout", "request"]),
                    (root, &["experimental", "mcp_timeout"]),
                ];
                let mut given = paths.into_iter().filter_map(|(table, keys)| table.at(keys)?.number());
                given.find(|&it| it >= 1000.0).map_or(60.0, |it| it / 1000.0)
            }
            Self::Gemini => milliseconds.unwrap_or(600.0),
            Self::Codex => setting(entry, "tool_timeout_sec").unwrap_or(300.0),
            // Older versions of Zed counted in milliseconds.
            Self::Zed => milliseconds
                .or(setting(entry, "timeout"))
                .or(setting(root, "context_server_timeout"))
                .unwrap_or(60.0),
            _ => UNKNOWN_LIMIT_S,
        };
        (limit - MARGIN_S.min(limit / 10.0)).ceil().min(1e6)
    }

    /// Whether the host may take a whole command line as `command`.
    pub fn splits_commands(self) -> bool {
        matches!(self, Self::Cursor | Self::Zed | Self::Unknown)
    }

    /// Where the user's own configs may be.
    pub fn user_files(self) -> Vec<PathBuf> {
        let home = |file: &str| Some(env::home_dir()?.join(file));
        let settings = |file: &str| Some(toolsight::os::settings_folder()?.join(file));
        let files = match self {
            Self::ClaudeDesktop => {
                let store = folders_in(moved("LOCALAPPDATA", "Packages"), "Claude_").into_iter();
                let folders = store.map(|package| package.join("LocalCache/Roaming"));
                let folders = toolsight::os::settings_folder().into_iter().chain(folders);
                return folders.map(|folder| folder.join("Claude/claude_desktop_config.json")).collect();
            }
            Self::ClaudeCode => {
                vec![moved("CLAUDE_CONFIG_DIR", ".claude.json").or(home(".claude.json"))]
            }
            Self::Cursor => vec![home(".cursor/mcp.json")],
            Self::VsCode => {
                let editions = ["Code/User", "Code - Insiders/User"].into_iter().filter_map(settings);
                return editions.flat_map(vs_code_files).collect();
            }
            Self::Codex => vec![moved("CODEX_HOME", "config.toml").or(home(".codex/config.toml"))],
            Self::Gemini => {
                vec![moved("GEMINI_CLI_HOME", ".gemini/settings.json").or(home(".gemini/settings.json"))]
            }
            Self::OpenCode => {
                let folder = moved("XDG_CONFIG_HOME", "opencode").or(home(".config/opencode"));
                let folders =
                    [folder, home(".opencode"), moved("OPENCODE_CONFIG_DIR", "")].into_iter().flatten();
                let names = ["config.json", "opencode.json", "opencode.jsonc"];
                let named = env::var_os("OPENCODE_CONFIG").map(PathBuf::from);
                return folders.flat_map(|folder| names.map(|name| folder.join(name))).chain(named).collect();
            }
            Self::Copilot => {
                vec![moved("COPILOT_HOME", "mcp-config.json").or(home(".copilot/mcp-config.json"))]
            }
            Self::Windsurf => vec![
                home(".codeium/windsurf/mcp_config.json"),
                home(".config/devin/mcp_config.json"),
                settings("devin/mcp_config.json"),
            ],
            Self::Zed => {
                vec![home(".config/zed/settings.json"), settings("zed/settings.json")]
            }
            Self::Unknown => vec![],
        };
        files.into_iter().flatten().collect()
    }

    /// The configs that a project shares, from the project's folder.
    pub fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[".mcp.json"],
            Self::Cursor => &[".cursor/mcp.json"],
            Self::VsCode => &[".vscode/mcp.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::OpenCode => {
                &[".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"]
            }
            Self::Windsurf => &[".devin/mcp_config.json"],
            Self::Zed => &[".zed/settings.json"],
            Self::ClaudeDesktop | Self::Copilot | Self::Unknown => &[],
        }
    }

    /// The host that a file's name and folder tell.
    pub fn of_file(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        let reads = |host: &Self| {
            host.project_files().iter().any(|file| path.ends_with(file)) || host.user_files().contains(&path)
        };
        match path.file_name().and_then(|name| name.to_str()) {
            Some("claude_desktop_config.json") => Self::ClaudeDesktop,
            Some(".claude.json") => Self::ClaudeCode,
            Some("mcp_config.json") => Self::Windsurf,
            _ => Self::value_variants().iter().copied().find(reads).unwrap_or(Self::Unknown),
        }
    }
}

/// A file in the folder that a variable names.
pub fn moved(variable: &str, file: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|folder| !folder.is_empty()).map(|folder| Path::new(&folder).join(file))
}

fn vs_code_files(user: PathBuf) -> Vec<PathBuf> {
    let profiles = folders_in(Some(user.join("profiles")), "").into_iter().map(|it| it.join("mcp.json"));
    [user.join("mcp.json"), user.join("settings.json")].into_iter().chain(profiles).collect()
}

/// What a folder holds whose name starts with `start`, in order.
fn folders_in(parent: Option<PathBuf>, start: &str) -> Vec<PathBuf> {
    let entries = parent.and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.sort();
    folders
}
