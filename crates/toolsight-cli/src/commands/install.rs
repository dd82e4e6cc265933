use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use toolsight_core::fit::{BadBudget, Budget};

use crate::config::{self, ConfigFile};
use crate::hosts::{self, Consent, Goal, Selection, Wrapper};
use crate::input;
use crate::output::Exit;
use crate::terminal::remark;

/// Parts of the paths from which `uvx`, `pipx run` and `npx` run a program, and which they later clear.
const RUNNER_CACHES: [&str; 6] =
    ["/archive-v0/", "/_npx/", "/.cache/pipx/", "/Caches/pipx/", "/pipx/.cache/", "/pipx/Cache/"];

/// Put toolsight before the MCP servers of your hosts
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight install\n  toolsight install --host cursor,codex --yes\n  \
    toolsight install --file .mcp.json --dry-run\n  toolsight install --check")]
pub struct Install {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    consent: Consent,
    /// Also wrap the remote servers that let toolsight in
    #[arg(long)]
    remote: bool,
    /// Also check, record and judge the calls of coding agents' built-in tools
    #[arg(long)]
    hook: bool,
    /// A config for every server, whose rules then see all calls of one host process
    #[arg(long, value_name = "FILE", value_parser = input::path())]
    config: Option<PathBuf>,
    /// The budget of each observation [default: auto, within the host's limit]
    #[arg(long, value_name = "N|Nb|auto|none", value_parser = budget)]
    budget: Option<String>,
    /// The deadline of each call [default: just under the host's own]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    timeout: Option<u32>,
    /// What hosts run to start toolsight [default: the full path of this program]
    #[arg(long, value_name = "PATH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    program: Option<String>,
    /// Change nothing: start each wrapped server, and say what works
    #[arg(long, conflicts_with_all = ["dry_run", "remote", "hook", "config", "budget", "timeout", "program"])]
    check: bool,
}

impl Install {
    pub fn run(mut self) -> anyhow::Result<Exit> {
        let targets =
            if self.check { self.selection.targets()? } else { self.selection.install_targets(self.hook)? };
        let untrusted =
            hosts::project_folders(&targets).into_iter().filter_map(|it| config::trust_problem(&it));
        untrusted.for_each(|problem| remark(format_args!("warning: {problem}")));
        if self.check {
            return crate::block_on(hosts::check(&targets));
        }
        let program = self.program.map_or_else(lasting_path, Ok)?;
        let timeout = self.timeout.map(|seconds| seconds.to_string());
        // Every wrapped server would stop at a mistake in either file.
        config::with_users(self.config.as_deref().map(ConfigFile::read).transpose()?)?;
        let config = self.config.as_deref().map(full_path).transpose()?;
        let unusable = crate::block_on(hosts::unusable_remotes(if self.remote { &targets } else { &[] }))?;
        let kept_configs = hosts::kept_configs(&targets);
        let wrapper = Wrapper {
            program,
            budget: self.budget,
            timeout,
            config,
            kept_configs,
            remote: self.remote,
            unusable,
        };
        self.consent.yes |= self.selection.file.is_some();
        hosts::apply(&Goal::Install(wrapper), &targets, &self.consent)
    }
}

fn full_path(path: &Path) -> anyhow::Result<String> {
    ensure!(path.is_file(), "hosts read --config at each start, so it must be a file");
    let path = std::path::absolute(path)?;
    let text = path.to_str().filter(|text| !text.contains("${"));
    text.map(str::to_owned)
        .with_context(|| format!("hosts cannot be given the path {}; move the file", path.display()))
}

fn lasting_path() -> anyhow::Result<String> {
    let program = hosts::own_path()?;
    ensure!(
        !RUNNER_CACHES.iter().any(|cache| program.replace('\\', "/").contains(cache)),
        "{program} is in a cache, and your servers would stop when that is cleared; \
         install toolsight for good and run this again, or give --program"
    );
    Ok(program)
}

fn budget(text: &str) -> Result<String, BadBudget> {
    text.parse::<Budget>().map(|_| text.to_owned())
}
