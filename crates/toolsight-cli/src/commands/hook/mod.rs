//! Answers one event of a coding agent. An adapter reads the event and words the answer, and a
//! [`Conversation`] decides.

mod adapters;
mod advice;
mod conversation;
mod event;
mod ids;

use std::io::{self, Read, Write};
use std::time::Duration;
use std::{env, panic, process, thread};

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use toolsight::ingest::hosts::CodingHost;
use toolsight_core::json::Node;

use self::adapters::Adapter;
use self::conversation::Conversation;
use self::event::{Answer, Event};
use crate::config::StartedBy;
use crate::options::{Options, unused};
use crate::output::Exit;
use crate::terminal::remark;

/// The host waits for us, so a larger event is passed over.
const EVENT_LIMIT: u64 = 8 << 20;
/// Just under the timeout that `install` gives the host.
const DEADLINE: Duration = Duration::from_secs(9);

/// Check, record and judge a coding agent's call (`install --hook` sets this up)
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  toolsight hook --host codex < event.json")]
#[command(mut_args(unused(&["budget", "timeout", "no_validate", "host_run"])))]
pub struct Hook {
    /// The host that sends the event on stdin
    #[arg(long, alias = "from", default_value = "claude-code", value_parser = host_parser())]
    host: CodingHost,
    #[command(flatten)]
    options: Options,
}

fn host_parser() -> impl TypedValueParser<Value = CodingHost> {
    PossibleValuesParser::new(CodingHost::ALL.map(CodingHost::name))
        .try_map(|name| CodingHost::ALL.into_iter().find(|host| host.name() == name).ok_or("unknown host"))
}

impl Hook {
    /// Always succeeds: an exit code would show as the tool's own trouble, or block the host.
    pub fn run(self) -> anyhow::Result<Exit> {
        if let Ok(Err(error)) = panic::catch_unwind(panic::AssertUnwindSafe(|| self.answer_event())) {
            remark(format_args!("this event was not recorded: {error:#}"));
        }
        Ok(Exit::Success)
    }

    fn answer_event(&self) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        io::stdin().take(EVENT_LIMIT).read_to_end(&mut bytes)?;
        let rest = io::copy(&mut io::stdin(), &mut io::sink())?;
        ensure!(rest == 0, "the event is over the limit of {} MiB", EVENT_LIMIT >> 20);
        exit_at_deadline();
        let (text, _) = toolsight_core::decode_text(&bytes, None);
        let json = Node::parse(&text).context("the event is not JSON")?;
        // Cursor also runs the hooks in Claude Code's settings.
        let adapter =
            Adapter::of(if json.get("cursor_version").is_some() { CodingHost::Cursor } else { self.host });
        let event = (adapter.read)(json).context("it is no event about a tool, a prompt or an answer")?;
        // These hosts start a hook wherever the agent's last `cd` has led, and so away from the project's rules.
        if let (CodingHost::ClaudeCode | CodingHost::Cursor, Some(project)) =
            (adapter.host, env::var_os("CLAUDE_PROJECT_DIR"))
        {
            let _ = env::set_current_dir(project);
        }
        let tell = |answer: Option<Answer>| match answer.and_then(|answer| (adapter.write)(json, answer)) {
            Some(output) => writeln!(io::stdout(), "{output}"),
            None => Ok(()),
        };
        match self.options.resolve_as(StartedBy::Host) {
            // The answer goes out before the store is closed, which may outlast the deadline.
            Ok(options) => Ok(tell(Conversation::new(adapter, json, options).answer(event)?)?),
            // A hook's stderr is seldom seen, and the user may be counting on a rule.
            Err(error) => {
                let warning = format!("toolsight checks no rule and records nothing: {error:#}");
                tell(matches!(event, Event::Before(_)).then_some(Answer::WarnUser(warning)))?;
                Err(error)
            }
        }
    }
}

/// Some hosts end only the shell around us at their timeout, and go on waiting for our output.
fn exit_at_deadline() {
    let _ = thread::Builder::new().stack_size(64 << 10).spawn(|| {
        thread::sleep(DEADLINE);
        process::exit(0);
    });
}
