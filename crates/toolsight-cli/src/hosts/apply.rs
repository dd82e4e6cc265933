//! Shows a change, asks, and makes it. One file's trouble does not stop the others.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::Args;

use super::change::Change;
use super::document::Syntax;
use super::plan::{Goal, Plan};
use super::selection::Target;
use super::server::list_names;
use crate::output::Exit;
use crate::terminal::{self, count, remark};
use crate::text_file::TextFile;

/// How long a pipe gets to answer. Scripts and agents often leave one open with nobody behind it.
const PIPE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
pub struct Consent {
    /// Make the change without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Show the change, and make none
    #[arg(long)]
    pub dry_run: bool,
}

pub fn apply(goal: &Goal, targets: &[Target], consent: &Consent) -> anyhow::Result<Exit> {
    if targets.is_empty() {
        say("Found no host's config. Name one with --file, or add this project's with --project.");
        return Ok(Exit::Success);
    }
    let mut exit = Exit::Success;
    let mut pending = Vec::new();
    for target in targets {
        match prepare(goal, target) {
            Ok((file, plan)) => {
                show(target, &plan);
                if plan.changes.is_empty() && targets.len() == 1 && matches!(goal, Goal::Install(_)) {
                    say(&format!("{} lists no server under {}.", target.path.display(), list_names()));
                }
                pending.extend((plan.text != file.text).then_some((target, plan)));
            }
            Err(error) => exit = report(target, &error),
        }
    }
    if pending.is_empty() || consent.dry_run {
        say(match (pending.is_empty(), exit) {
            (false, _) => "Dry run: nothing was changed.",
            (true, Exit::Success) => "Nothing to change.",
            (true, _) => "Nothing was changed.",
        });
        return Ok(exit);
    }
    if !consent.yes && !ask(&format!("Change {}?", count(pending.len(), "file")))? {
        say("Nothing was changed.");
        return Ok(Exit::Negative);
    }
    let mut changed = 0;
    for (target, shown) in &pending {
        match commit(goal, target, shown) {
            Ok(()) => changed += 1,
            Err(error) => exit = report(target, &error),
        }
    }
    if changed > 0 {
        say(&format!("Changed {}. Restart each host to load the change.", count(changed, "file")));
    }
    Ok(exit)
}

fn prepare(goal: &Goal, target: &Target) -> anyhow::Result<(TextFile, Plan)> {
    let file = TextFile::read(&target.path)?;
    let plan = goal.plan(target, file.text.as_deref(), Syntax::of(&target.path, file.text.as_deref()))?;
    if plan.text != file.text {
        file.ensure_writable()?;
    }
    Ok((file, plan))
}

/// Plans afresh, since a running host may have rewritten its file while we asked.
fn commit(goal: &Goal, target: &Target, shown: &Plan) -> anyhow::Result<()> {
    let (file, plan) = prepare(goal, target)?;
    ensure!(plan.changes == shown.changes, "its servers changed while we asked; run this again");
    plan.text.map_or_else(|| file.delete(), |text| file.write(&text))
}

fn show(target: &Target, plan: &Plan) {
    if !plan.changes.is_empty() {
        say(&target.heading());
    }
    for (subject, change) in &plan.changes {
        say(&match change {
            Change::Made(verb, result) => format!("  {verb:<6} {subject}: {result}"),
            Change::Skipped(reason) => format!("  {:<6} {subject}: {reason}", "leave"),
        });
    }
}

/// Prints a line, with a config's control characters made visible. A closed stdout stops no change.
pub(super) fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{}", terminal::line(line));
}

pub(super) fn report(target: &Target, error: &anyhow::Error) -> Exit {
    remark(format_args!("{} is left alone: {error:#}", target.path.display()));
    Exit::WrongCall
}

fn ask(question: &str) -> anyhow::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let is_terminal = io::stdin().is_terminal();
    let answer = answers.recv_timeout(if is_terminal { Duration::MAX } else { PIPE_TIMEOUT });
    if !is_terminal {
        writeln!(io::stderr())?;
    }
    match answer.ok().flatten().transpose()? {
        Some(answer) => Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes")),
        None if is_terminal => Ok(false),
        None => bail!("there is no terminal to ask on, so nothing was changed; add --yes"),
    }
}
