//! What makes each host run `toolsight hook`: entries in its settings, or a plugin.

mod json;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use toolsight::ingest::hosts::CodingHost;

pub use self::json::remove;
use super::host::{Host, moved};
use super::shell::shell_word;
use crate::text_file::TextFile;

/// Whatever becomes of toolsight, the host must not see a failure, which may block the call.
const COMMAND_END: &str = "; exit 0";
const PLUGIN: &str = include_str!("opencode.js");
/// Starts the plugin's line that says how to run toolsight.
const PLUGIN_COMMAND: &str = "const TOOLSIGHT = ";

/// Where and how a host takes hooks.
#[derive(Debug)]
pub struct HookSetting {
    host: Host,
    adapter: CodingHost,
    /// The host's own folder.
    folder: fn() -> Option<PathBuf>,
    file: &'static str,
    format: Format,
    events: &'static [&'static str],
    /// What the user must know before it works.
    pub remark: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    /// Each event has a list of groups, and each group a list of hooks, with this timeout.
    Groups(u32),
    /// Each event has a list of hooks, in a file that states its version.
    Lists,
    Plugin,
}

const UNTESTED: &str = "; this follows the host's documentation, and is untested";

static SETTINGS: [HookSetting; 6] = [
    HookSetting {
        host: Host::ClaudeCode,
        adapter: CodingHost::ClaudeCode,
        folder: || moved("CLAUDE_CONFIG_DIR", "").or(in_home(".claude")),
        file: "settings.json",
        format: Format::Groups(10),
        events: &[
            "Stop",
            "UserPromptSubmit",
            "PostToolBatch",
            "PostToolUseFailure",
            "PostToolUse",
            "PreToolUse",
        ],
        remark: "",
    },
    HookSetting {
        host: Host::Codex,
        adapter: CodingHost::Codex,
        folder: || moved("CODEX_HOME", "").or(in_home(".codex")),
        file: "hooks.json",
        format: Format::Groups(10),
        events: &["Stop", "UserPromptSubmit", "PostToolUse", "PreToolUse"],
        remark: ", once you have trusted it with /hooks in Codex",
    },
    HookSetting {
        host: Host::Gemini,
        adapter: CodingHost::Gemini,
        folder: || moved("GEMINI_CLI_HOME", ".gemini").or(in_home(".gemini")),
        file: "settings.json",
        format: Format::Groups(10_000),
        events: &["AfterAgent", "BeforeAgent", "AfterTool", "BeforeTool"],
        remark: "",
    },
    HookSetting {
        host: Host::OpenCode,
        adapter: CodingHost::OpenCode,
        folder: || moved("XDG_CONFIG_HOME", "opencode").or(in_home(".config/opencode")),
        file: "plugins/toolsight.js",
        format: Format::Plugin,
        events: &[],
        remark: "",
    },
    HookSetting {
        host: Host::Cursor,
        adapter: CodingHost::Cursor,
        folder: || in_home(".cursor"),
        file: "hooks.json",
        format: Format::Lists,
        events: &[
            "afterAgentResponse",
            "beforeSubmitPrompt",
            "postToolUseFailure",
            "postToolUse",
            "preToolUse",
        ],
        remark: UNTESTED,
    },
    HookSetting {
        host: Host::Copilot,
        adapter: CodingHost::Copilot,
        folder: || moved("COPILOT_HOME", "").or(in_home(".copilot")),
        file: "hooks/toolsight.json",
        format: Format::Lists,
        events: &["agentStop", "userPromptSubmitted", "postToolUseFailure", "postToolUse", "preToolUse"],
        remark: UNTESTED,
    },
];

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(folder))
}

impl HookSetting {
    /// `None` for a host that has no hooks.
    pub fn of(host: Host) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.host == host)
    }

    /// The file that holds the user's own hooks.
    pub fn file(&self) -> Option<PathBuf> {
        Some((self.folder)()?.join(self.file))
    }

    /// Whether `install --hook` sets it up when no host is named.
    pub fn is_default(&self) -> bool {
        let is_used = || (self.folder)().is_some_and(|folder| folder.is_dir());
        self.host == Host::ClaudeCode || (self.remark != UNTESTED && is_used())
    }

    /// The host whose hooks a file's folder and name tell, and otherwise Claude Code.
    pub fn host_of(path: &Path) -> Host {
        let reads = |it: &&Self| path.ends_with(Path::new(&format!(".{}", it.adapter.name())).join(it.file));
        SETTINGS.iter().find(reads).map_or(Host::ClaudeCode, |setting| setting.host)
    }

    /// Refuses a file from which the host reads no hooks, in a project or elsewhere.
    pub fn check_name(&self, path: &Path) -> anyhow::Result<()> {
        let (name, usual) = (path.file_name().unwrap_or_default().to_string_lossy(), Path::new(self.file));
        let fits = match usual.file_stem().unwrap_or_default().to_string_lossy() {
            stem if stem == "toolsight" => path.extension() == usual.extension(),
            stem => name.contains(&*stem),
        };
        ensure!(
            fits,
            "{} reads hooks only from a file such as {}; name that, or another --host",
            self.host.title(),
            self.file
        );
        Ok(())
    }

    /// Adds the hook, or brings it up to date and keeps its options. A `text` of `None` stands for no file.
    pub fn add(&self, text: Option<&str>, program: &str, config: Option<&str>) -> anyhow::Result<String> {
        let old = text.and_then(command_in).unwrap_or_default();
        let mut words = vec![program, "hook", "--host", self.adapter.name()];
        words.extend(old.iter().skip(words.len()).map(String::as_str));
        if let Some(config) = config {
            match words.windows(2).position(|pair| pair[0] == "--config") {
                Some(place) => words[place + 1] = config,
                None => words.extend(["--config", config]),
            }
        }
        if self.format == Format::Plugin {
            ensure!(text.is_none_or(is_plugin), "it is not toolsight's plugin; move it away");
            return Ok(PLUGIN.replacen("[\"toolsight\"]", &serde_json::to_string(&words)?, 1));
        }
        let line = words.into_iter().map(shell_word).collect::<Vec<_>>().join(" ");
        json::add(text, self, &format!("{line}{COMMAND_END}"))
    }

    /// The hook in the host's own settings, if it has one.
    pub fn installed(&self) -> Option<Installed> {
        let file = self.file()?;
        let text = TextFile::read(&file).ok()?.text?;
        let command = command_in(&text)?;
        let is_outdated = self.add(Some(&text), command.first()?, None).is_ok_and(|new| new != text);
        Some(Installed { file, command, is_outdated })
    }
}

/// Whether any host's own settings run our hook.
pub fn has_hook() -> bool {
    SETTINGS.iter().any(|setting| setting.installed().is_some())
}

/// Takes [`COMMAND_END`] off our own command line. A host that falls back to `cmd.exe` passes it on as arguments,
/// and takes our refusal of those for a refusal of its call.
pub fn without_command_end(mut words: Vec<OsString>) -> Vec<OsString> {
    if let [_, command, .., last, exit, zero] = &mut words[..]
        && [&*command, exit, zero] == ["hook", "exit", "0"]
        && let Some(word) = last.to_str().and_then(|it| it.strip_suffix(';'))
    {
        *last = word.into();
        words.truncate(words.len() - 2);
    }
    words
}

/// What is left of a script without our plugin, which is a whole file.
pub fn remove_plugin(text: &str) -> Option<String> {
    (!is_plugin(text)).then(|| text.to_owned())
}

fn is_plugin(text: &str) -> bool {
    text.lines().next() == PLUGIN.lines().next()
}

/// A host's hook, as its settings have it.
#[derive(Debug)]
pub struct Installed {
    pub file: PathBuf,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Whether `install --hook` would now write more than another command.
    pub is_outdated: bool,
}

/// The program and arguments of our hook in a host's settings or in the plugin.
pub fn command_in(text: &str) -> Option<Vec<String>> {
    match text.lines().find_map(|line| line.strip_prefix(PLUGIN_COMMAND)) {
        Some(list) => serde_json::from_str(list.trim_end_matches(';')).ok(),
        None => shlex::split(json::command(text)?.strip_suffix(COMMAND_END)?),
    }
}
