//! Puts toolsight before one server.

use std::collections::HashMap;
use std::path::PathBuf;

use toolsight_core::json::quote;

use super::change::Change;
use super::document::{Edit, Member, Syntax, Value, literals};
use super::forwarding;
use super::host::Host;
use super::prefix::Prefix;
use super::remote::{self, Remote};
use super::server::{Server, Wrapping};
use super::shell::{is_command_line, is_plain};

const ALREADY_WRAPPED: &str = "it is already wrapped";

/// Under the smallest size at which a known host cuts a result.
const UNKNOWN_HOSTS_BUDGET: &str = "8000b";

/// How servers are to be wrapped.
#[derive(Clone, Debug, Default)]
pub struct Wrapper {
    /// The path by which hosts start toolsight.
    pub program: String,
    /// The budget and timeout, if not the ones that suit each host.
    pub budget: Option<String>,
    pub timeout: Option<String>,
    /// The full path of a config whose rules span the servers of one host process.
    pub config: Option<String>,
    /// Without one, by a host's file, the config that the host uses already.
    pub kept_configs: HashMap<PathBuf, String>,
    pub remote: bool,
    /// By its identity, why a remote server must be left alone.
    pub unusable: HashMap<String, &'static str>,
}

impl Wrapper {
    pub(super) fn wrap(&self, server: &Server<'_>, edit: &mut Edit<'_>) -> Change {
        let local = server.command().zip(server.program()).filter(|_| !remote::is_remote(server));
        let Some((member, program)) = local else { return self.wrap_remote(server, edit) };
        let command = program.text().unwrap_or_default();
        let is_line = || is_command_line(command) || needs_shell(server.host, command);
        match server.wrapping() {
            Wrapping::InArgs(old) => self.update(server, member, program, &old, edit),
            Wrapping::InLine(old) => self.update_line(program, &old, edit),
            Wrapping::ByHand => Change::skipped("it already runs toolsight, set up by hand"),
            Wrapping::None if server.is_disabled() => Change::skipped("it is disabled"),
            Wrapping::None if runs_elsewhere(server) => {
                Change::skipped("it runs on another machine, where toolsight may be missing")
            }
            Wrapping::None if server.args().is_some_and(|args| !args.is_list()) => {
                Change::skipped("its args are not a list")
            }
            Wrapping::None if server.command_list().is_none() && is_line() => {
                self.wrap_line(server, program, edit)
            }
            Wrapping::None => self.wrap_args(server, member, program, edit),
        }
    }

    /// The program moves among the arguments as it is written, with its quotes, escapes and variables.
    fn wrap_args(
        &self,
        server: &Server<'_>,
        member: &Member,
        program: &Value,
        edit: &mut Edit<'_>,
    ) -> Change {
        let mut prefix = self.prefix(server, edit, server.args().or(server.command_list()).is_none());
        prefix.forwarded = forwarding::add(server, member, edit);
        let ours = format!("{}, \"--\"", literals(&prefix.words()));
        if let Some(list) = server.command_list() {
            edit.prepend(list, &format!("{}, {ours}", quote(&self.program)));
        } else {
            let items = format!("{ours}, {}", edit.document.literal(program));
            edit.replace(program.span.clone(), quote(&self.program));
            match server.args() {
                Some(args) => edit.prepend(args, &items),
                None => edit.insert_after(member, "args", &format!("[{items}]")),
            }
        }
        let rest = if server.words().is_empty() { "" } else { " …" };
        finish(server, &prefix, &format!("-- {}{rest}", program.text().unwrap_or_default()), edit)
    }

    /// The line stays a line, so that the host splits and expands it as before.
    fn wrap_line(&self, server: &Server<'_>, line: &Value, edit: &mut Edit<'_>) -> Change {
        let command = line.text().unwrap_or_default();
        let program = command.split_whitespace().next().unwrap_or_default();
        let is_simple = !program.contains('=') && !command.contains(['&', '|', ';', '<', '>', '`', '\n']);
        let can_split = server.host.splits_commands() && edit.document.syntax == Syntax::Json;
        let mut prefix = self.prefix(server, edit, false);
        prefix.name = prefix.name.replace(|it| !is_plain(it), "_");
        let Some(start) = self.line_start(&prefix).filter(|_| is_simple && can_split) else {
            return Change::skipped("its command is a whole command line; move the arguments to args");
        };
        edit.insert(line.span.start + 1, start);
        finish(server, &prefix, &format!("-- {program} …"), edit)
    }

    fn wrap_remote(&self, server: &Server<'_>, edit: &mut Edit<'_>) -> Change {
        match Remote::of(server, edit.document.text) {
            None => Change::skipped("it has no command"),
            Some(_) if !self.remote => Change::skipped("it is remote; --remote wraps it"),
            Some(_) if server.is_disabled() => Change::skipped("it is disabled"),
            Some(Err(reason)) => Change::skipped(reason),
            Some(Ok(remote)) if let Some(reason) = self.unusable.get(&remote.identity()) => {
                Change::skipped(reason)
            }
            Some(Ok(remote)) => {
                let prefix = self.prefix(server, edit, true);
                remote.replace(&self.program, &prefix.words(), edit);
                finish(server, &prefix, &remote.summary(), edit)
            }
        }
    }

    /// Brings the entry up to date. The budget and timeout may have been tuned, and change only on request.
    fn update(
        &self,
        server: &Server<'_>,
        member: &Member,
        program: &Value,
        old: &Prefix,
        edit: &mut Edit<'_>,
    ) -> Change {
        let (mut new, options, old_length) = (self.revised(old), server.options(), old.words().len());
        if let Some(refusal) = self.clash(options.get(old_length..).unwrap_or_default()) {
            return refusal;
        }
        if old.forwarded.is_empty() && !options.contains(&"--url") {
            new.forwarded = forwarding::add(server, member, edit);
        }
        if program.text() == Some(&self.program) && new == *old {
            return Change::skipped(ALREADY_WRAPPED);
        }
        edit.replace(program.span.clone(), quote(&self.program));
        if new != *old {
            let items = server.arguments();
            edit.replace(items[0].span.start..items[old_length - 1].span.end, literals(&new.words()));
        }
        Change::Made("update", format!("{} {} …", self.program, new.words().join(" ")))
    }

    fn update_line(&self, line: &Value, old: &Prefix, edit: &mut Edit<'_>) -> Change {
        let (command, old_length) = (line.text().unwrap_or_default(), 1 + old.words().len());
        let own_options = command.split_whitespace().skip(old_length).take_while(|word| *word != "--");
        if let Some(refusal) = self.clash(&own_options.collect::<Vec<_>>()) {
            return refusal;
        }
        let Some(start) = self.line_start(&self.revised(old)).map(|it| it.replace(" -- ", " ")) else {
            return Change::skipped(
                "a path would need quotes in its command line; move the arguments to args",
            );
        };
        if command.starts_with(&start) {
            return Change::skipped(ALREADY_WRAPPED);
        }
        let words = edit.document.literal(line)[1..].split_inclusive(' ');
        let inside = line.span.start + 1;
        edit.replace(inside..inside + words.take(old_length).map(str::len).sum::<usize>(), &start);
        Change::Made("update", format!("{start}…"))
    }

    /// `wrap` does not start if an option is given twice.
    fn clash(&self, own_options: &[&str]) -> Option<Change> {
        let names_config = own_options.iter().any(|it| it.starts_with("--config") || *it == "--host-run");
        (names_config && self.config.is_some())
            .then(|| Change::skipped("you have added --config or --host-run to it; take that out first"))
    }

    /// What goes before a command line. Hosts differ in how they unquote, so it must need no quotes.
    fn line_start(&self, prefix: &Prefix) -> Option<String> {
        let words = [vec![self.program.clone()], prefix.words()].concat();
        let words: Vec<_> = words.iter().map(|word| word.replace(std::path::MAIN_SEPARATOR, "/")).collect();
        words.iter().all(|word| word.chars().all(is_plain)).then(|| format!("{} -- ", words.join(" ")))
    }

    fn prefix(&self, server: &Server<'_>, edit: &Edit<'_>, made_args: bool) -> Prefix {
        // A name must not pass for an option or a variable.
        let name = server.name.trim_start_matches('-').replace(|it: char| it.is_control() || it == '$', "_");
        self.revised(&Prefix {
            name: if name.is_empty() { "server".to_owned() } else { name },
            // The proxy keeps `auto` within the limits of each host that it knows.
            budget: if server.host == Host::Unknown { UNKNOWN_HOSTS_BUDGET } else { "auto" }.to_owned(),
            timeout: server.host.timeout_s(server.entry, &edit.document.root).to_string(),
            made_args,
            config: None,
            forwarded: Vec::new(),
        })
    }

    fn revised(&self, prefix: &Prefix) -> Prefix {
        Prefix {
            budget: self.budget.as_ref().unwrap_or(&prefix.budget).clone(),
            timeout: self.timeout.as_ref().unwrap_or(&prefix.timeout).clone(),
            config: self.config.clone().or(prefix.config.clone()),
            ..prefix.clone()
        }
    }
}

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

/// Codex can start a server in a remote environment.
fn runs_elsewhere(server: &Server<'_>) -> bool {
    let mut places = ["experimental_environment", "environment_id"].into_iter();
    places.any(|key| server.entry.get(key).and_then(Value::text).is_some_and(|place| place != "local"))
}

/// Zed hands `command` to a shell, which expands it, but quotes each of `args`.
fn needs_shell(host: Host, command: &str) -> bool {
    host == Host::Zed && (command.starts_with('~') || command.contains('$'))
}
