//! Puts toolsight before one server.

use toolsight_core::json::quote;

use super::change::Change;
use super::document::{Edit, Member, Syntax, literals};
use super::host::Host;
use super::remote::{self, Remote};
use super::server::{Prefix, Server, Wrapping};
use super::shell::{is_command_line, is_plain};

/// How servers are to be wrapped.
#[derive(Debug, Default)]
pub struct Wrapper {
    /// The path by which hosts start toolsight.
    pub program: String,
    /// The budget and timeout, if not the ones that suit each host.
    pub budget: Option<String>,
    pub timeout: Option<String>,
    pub remote: bool,
}

impl Wrapper {
    pub(super) fn wrap(&self, server: &Server<'_>, edit: &mut Edit<'_>) -> Change {
        let wrapping = server.wrapping();
        let Some((member, command)) = server.command().filter(|_| !remote::is_remote(server)) else {
            return self.wrap_remote(server, edit);
        };
        match wrapping {
            Wrapping::InArgs(old) => self.update(server, member, &old, edit),
            Wrapping::InLine(old) => self.update_line(member, command, &old, edit),
            Wrapping::ByHand => Change::skipped("it already runs toolsight, set up by hand"),
            Wrapping::None if server.is_disabled() => Change::skipped("it is disabled"),
            Wrapping::None if server.args().is_some_and(|args| !args.is_list()) => {
                Change::skipped("its args are not a list")
            }
            Wrapping::None if is_command_line(command) || needs_shell(server.host, command) => {
                self.wrap_line(server, member, command, edit)
            }
            Wrapping::None => self.wrap_args(server, member, command, edit),
        }
    }

    /// The command moves into `args` as it is written, with its quotes, escapes and variables.
    fn wrap_args(&self, server: &Server<'_>, member: &Member, command: &str, edit: &mut Edit<'_>) -> Change {
        let prefix = self.prefix(server, edit, server.args().is_none());
        let items =
            format!("{}, \"--\", {}", literals(&prefix.words()), edit.document.literal(&member.value));
        edit.replace(member.value.span.clone(), quote(&self.program));
        match server.args() {
            Some(args) => edit.prepend(args, &items),
            None => edit.insert_after(member, "args", &format!("[{items}]")),
        }
        let rest = if server.words().is_empty() { "" } else { " …" };
        finish(server, &prefix, &format!("-- {command}{rest}"), edit)
    }

    /// The line stays a line, so that the host splits and expands it as before.
    fn wrap_line(&self, server: &Server<'_>, member: &Member, command: &str, edit: &mut Edit<'_>) -> Change {
        let program = command.split_whitespace().next().unwrap_or_default();
        let is_simple = !program.contains('=') && !command.contains(['&', '|', ';', '<', '>', '`', '\n']);
        let can_split = server.host.splits_commands() && edit.document.syntax == Syntax::Json;
        let mut prefix = self.prefix(server, edit, false);
        prefix.name = prefix.name.replace(|it| !is_plain(it), "_");
        let Some(start) = self.line_start(&prefix).filter(|_| is_simple && can_split) else {
            return Change::skipped("its command is a whole command line; move the arguments to args");
        };
        edit.insert(member.value.span.start + 1, start);
        finish(server, &prefix, &format!("-- {program} …"), edit)
    }

    fn wrap_remote(&self, server: &Server<'_>, edit: &mut Edit<'_>) -> Change {
        match Remote::of(server) {
            None => Change::skipped("it has no command"),
            Some(_) if !self.remote => Change::skipped("it is remote; --remote wraps it"),
            Some(_) if server.is_disabled() => Change::skipped("it is disabled"),
            Some(Err(reason)) => Change::skipped(reason),
            Some(Ok(remote)) => {
                let prefix = self.prefix(server, edit, true);
                remote.replace(&self.program, prefix.words(), edit);
                finish(server, &prefix, &remote.summary(), edit)
            }
        }
    }

    /// Brings the path up to date. The budget and timeout may have been tuned, and change only on request.
    fn update(&self, server: &Server<'_>, member: &Member, old: &Prefix, edit: &mut Edit<'_>) -> Change {
        let new = self.revised(old);
        if member.value.text() == Some(&self.program) && new == *old {
            return Change::skipped(ALREADY_WRAPPED);
        }
        edit.replace(member.value.span.clone(), quote(&self.program));
        for (item, word) in server.args().iter().flat_map(|args| args.items()).zip(new.words()) {
            if item.text() != Some(&word) {
                edit.replace(item.span.clone(), quote(&word));
            }
        }
        Change::Made("update", format!("{} {} …", self.program, new.words().join(" ")))
    }

    fn update_line(&self, member: &Member, command: &str, old: &Prefix, edit: &mut Edit<'_>) -> Change {
        let new_start = self.line_start(&self.revised(old));
        let Some(start) = new_start.map(|it| it.replace(" -- ", " ")).filter(|it| !command.starts_with(it))
        else {
            return Change::skipped(ALREADY_WRAPPED);
        };
        let words = edit.document.literal(&member.value)[1..].split_inclusive(' ');
        let old_length: usize = words.take(1 + old.words().len()).map(str::len).sum();
        let inside = member.value.span.start + 1;
        edit.replace(inside..inside + old_length, &start);
        Change::Made("update", format!("{start}…"))
    }

    /// What goes before a command line. Hosts differ in how they unquote, so it must need no quotes.
    fn line_start(&self, prefix: &Prefix) -> Option<String> {
        let program = self.program.replace(std::path::MAIN_SEPARATOR, "/");
        program.chars().all(is_plain).then(|| format!("{program} {} -- ", prefix.words().join(" ")))
    }

    fn prefix(&self, server: &Server<'_>, edit: &Edit<'_>, made_args: bool) -> Prefix {
        // A name must not pass for an option or a variable.
        let name = server.name.trim_start_matches('-').replace(|it: char| it.is_control() || it == '$', "_");
        self.revised(&Prefix {
            name: if name.is_empty() { "server".to_owned() } else { name },
            budget: server.host.budget().to_owned(),
            timeout: server.host.timeout_s(server.entry, &edit.document.root).to_string(),
            made_args,
        })
    }

    fn revised(&self, prefix: &Prefix) -> Prefix {
        Prefix {
            budget: self.budget.as_ref().unwrap_or(&prefix.budget).clone(),
            timeout: self.timeout.as_ref().unwrap_or(&prefix.timeout).clone(),
            ..prefix.clone()
        }
    }
}

const ALREADY_WRAPPED: &str = "it is already wrapped";

/// Lets the read-back tool through the entry's allow-list, and tells what was done.
fn finish(server: &Server<'_>, prefix: &Prefix, target: &str, edit: &mut Edit<'_>) -> Change {
    let mut summary = format!("toolsight {} {target}", prefix.words().join(" "));
    for list in server.allow_lists() {
        let tool = prefix.read_tool();
        edit.prepend(list, &quote(&tool));
        summary += &format!(" (and allow the tool {tool})");
    }
    Change::Made("wrap", summary)
}

/// Zed hands `command` to a shell, which expands it, but quotes each of `args`.
fn needs_shell(host: Host, command: &str) -> bool {
    host == Host::Zed && (command.starts_with('~') || command.contains('$'))
}
