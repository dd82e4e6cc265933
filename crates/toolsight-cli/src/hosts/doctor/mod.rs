//! Says for each host what is wrapped and hooked, whether it works, and how to mend what does not.

mod usage;

use std::collections::BTreeSet;
use std::env;
use std::process::Stdio;

use toolsight::mcp::ServerCommand;

use self::usage::Usage;
use super::check::{Checked, check_all, project_folders, show};
use super::hook_setting::{HookSetting, Installed};
use super::host::Host;
use super::selection::Target;
use crate::config;
use crate::hosts::apply::say;
use crate::output::Exit;
use crate::terminal::count;

/// Prints findings, each once for a host, and counts the problems among them.
#[derive(Default)]
struct Report {
    said: BTreeSet<String>,
    problems: usize,
}

impl Report {
    /// Returns whether it is new.
    fn note(&mut self, label: &str, text: &str) -> bool {
        let is_new = self.said.insert(format!("{label} {text}"));
        if is_new {
            show(label, text);
        }
        is_new
    }

    fn problem(&mut self, text: &str) {
        self.problems += usize::from(self.note("FAILED", text));
    }
}

pub async fn doctor(targets: &[Target]) -> anyhow::Result<Exit> {
    let (checked, mut report, mut is_used) = (check_all(targets).await?, Report::default(), false);
    for files in checked.chunk_by(|(one, _), (other, _)| one.host == other.host) {
        let host = files[0].0.host;
        say(host.title());
        report.said.clear();
        let mut usages = Vec::new();
        for (target, servers) in files {
            match servers {
                Ok(servers) if servers.is_empty() => {}
                Ok(servers) => {
                    report.note("file", &target.path.to_string_lossy());
                    usages
                        .extend(servers.iter().filter_map(|server| review_server(server, host, &mut report)));
                }
                Err(error) => report.problem(&format!("{}: {error:#}", target.path.display())),
            }
        }
        usages.extend(review_hook(host, &mut report));
        is_used |= !usages.is_empty();
        usage::review(&usages, host, &mut report);
    }
    let folders = project_folders(targets);
    let untrusted: Vec<_> = folders.iter().filter_map(|folder| config::trust_problem(folder)).collect();
    if !untrusted.is_empty() {
        say("Projects");
        untrusted.iter().for_each(|problem| report.problem(problem));
    }
    say(&match (report.problems, is_used) {
        (0, true) => "No problems were found.".to_owned(),
        (0, false) => "No host uses toolsight. `toolsight install --hook` sets it up.".to_owned(),
        (problems, _) => format!("Found {}.", count(problems, "problem")),
    });
    Ok(if report.problems == 0 && is_used { Exit::Success } else { Exit::Negative })
}

fn review_server(server: &Checked, host: Host, report: &mut Report) -> Option<Usage> {
    let Checked { trial, outcome } = server;
    let (label, install) = (&trial.label, install_command(host));
    match (&trial.command, outcome) {
        (Ok(command), Err(_)) if !runs(command) => report.problem(&format!(
            "{label}: the host cannot run {}. Run `{install}` to bring the path up to date",
            command.program.display()
        )),
        (Ok(_), Err(why)) => report.problem(&format!(
            "{label}: {why}\nMend that, or run `toolsight uninstall` to see whether it starts without toolsight."
        )),
        (Ok(_), Ok(tools)) => _ = report.note("ok", &format!("{label}: {tools}")),
        (Err(why), _) => _ = report.note("skip", &format!("{label}: {why}")),
    }
    if trial.has_renamed_keys {
        report.problem(&format!(
            "{label}: it has keys that a host may refuse. Run `toolsight uninstall`, and then `{install} --remote`"
        ));
    }
    Some(Usage { server: Some(trial.name.clone()), command: trial.command.clone().ok()? })
}

fn review_hook(host: Host, report: &mut Report) -> Option<Usage> {
    let (setting, install) = (HookSetting::of(host)?, format!("{} --hook", install_command(host)));
    let Some(Installed { file, command, is_outdated }) = setting.installed() else {
        report.note("hook", &format!("none, so built-in tools are not seen. `{install}` adds it"));
        return None;
    };
    let command = ServerCommand { directory: env::current_dir().ok(), ..ServerCommand::new(command) };
    if !runs(&command) {
        let program = command.program.display();
        report.problem(&format!("the hook does nothing, since {program} cannot be run. Run `{install}`"));
    } else if is_outdated {
        report.problem(&format!(
            "the hook in {} is incomplete or of an older version. Run `{install}`",
            file.display()
        ));
    } else {
        report.note("hook", &format!("it runs from {}{}", file.display(), setting.remark));
    }
    Some(Usage { server: None, command })
}

fn install_command(host: Host) -> String {
    host.name().map_or("toolsight install".to_owned(), |name| format!("toolsight install --host {name}"))
}

/// Whether the program can be started at all.
fn runs(command: &ServerCommand) -> bool {
    let mut version = toolsight::os::command(&command.program).into_std();
    version.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    version.current_dir(command.directory.as_deref().filter(|it| it.is_dir()).unwrap_or(".".as_ref()));
    version.status().is_ok()
}
