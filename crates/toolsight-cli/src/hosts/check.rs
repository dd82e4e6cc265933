//! Starts each wrapped server as its host would, and says what works.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Semaphore;
use toolsight::mcp::{Client, ServerCommand, Transport};
use toolsight_core::json::Node;
use toolsight_core::redact::REDACTED;

use super::apply::{report, say};
use super::change::Change;
use super::document::{Document, Edit, Value};
use super::forwarding::withheld;
use super::host::Host;
use super::remote::{has_renamed_keys, is_remote};
use super::selection::Target;
use super::server::{Server, Wrapping, servers};
use super::shell::{is_command_line, shell_words};
use super::variables::expand;
use super::wrap::Wrapper;
use crate::output::Exit;
use crate::terminal::count;

/// How many servers start at once. More would slow each other past the deadline for starting.
const AT_ONCE: usize = 4;

/// A shorter value is a setting, such as `1` or `debug`, and hiding it would garble a message.
const SHORTEST_SECRET: usize = 8;

/// One entry of a host's config.
pub(super) struct Trial {
    pub name: String,
    pub label: String,
    /// How to start it, or why it is not started.
    pub command: Result<ServerCommand, String>,
    pub has_renamed_keys: bool,
}

pub(super) struct Checked {
    pub trial: Trial,
    /// How many tools it lists, or why it does not.
    pub outcome: Result<String, String>,
}

pub async fn check(targets: &[Target]) -> anyhow::Result<Exit> {
    let (mut unreadable, mut tried, mut working) = (None, 0, 0);
    for (target, servers) in check_all(targets).await? {
        let servers = servers.map_err(|error| unreadable = Some(report(target, &error))).unwrap_or_default();
        if !servers.is_empty() {
            say(&target.heading());
        }
        for Checked { trial, outcome } in servers {
            tried += usize::from(trial.command.is_ok());
            working += usize::from(outcome.is_ok());
            let failure = if trial.command.is_ok() { "FAILED" } else { "skip" };
            let (verdict, detail) = outcome.map_or_else(|why| (failure, why), |tools| ("ok", tools));
            show(verdict, &format!("{}: {detail}", trial.label));
        }
    }
    say(&match tried {
        0 => "No wrapped server could be checked. `toolsight install` wraps them.".to_owned(),
        _ => format!("Wrapped servers that work: {working} of {tried}."),
    });
    Ok(unreadable.unwrap_or(if tried > 0 && working == tried { Exit::Success } else { Exit::Negative }))
}

/// Prints one finding under a heading.
pub(super) fn show(label: &str, text: &str) {
    format!("  {label:<6} {}", text.replace('\n', "\n         ")).lines().for_each(say);
}

/// Each target's servers, or why it cannot be read.
pub(super) async fn check_all(
    targets: &[Target],
) -> anyhow::Result<Vec<(&Target, anyhow::Result<Vec<Checked>>)>> {
    let turns = Arc::new(Semaphore::new(AT_ONCE));
    let start = |trial: Trial| {
        let turns = turns.clone();
        tokio::spawn(async move {
            let outcome = async { attempt(trial.command.clone()?, turns).await }.await;
            Checked { trial, outcome }
        })
    };
    let start_all = |target| trials(target).map(|trials| trials.into_iter().map(start).collect::<Vec<_>>());
    let started: Vec<_> = targets.iter().map(start_all).collect();
    let mut files = Vec::new();
    for (target, mut tasks) in targets.iter().zip(started) {
        let mut servers = Vec::new();
        for task in tasks.iter_mut().flatten() {
            servers.push(task.await?);
        }
        files.push((target, tasks.map(|_| servers)));
    }
    Ok(files)
}

/// The folders in which hosts are known to start toolsight: this one, their servers', and the projects that they list.
pub fn project_folders(targets: &[Target]) -> BTreeSet<PathBuf> {
    let trials = targets.iter().filter_map(|target| trials(target).ok()).flatten();
    let listed = |document: &Document<'_>| {
        let projects = document.root.get("projects").map_or(&[][..], Value::members);
        projects.iter().map(|project| PathBuf::from(&project.key)).collect::<Vec<_>>()
    };
    let projects = targets.iter().filter_map(|target| target.with_document(listed).ok()).flatten();
    trials
        .filter_map(|trial| trial.command.ok()?.directory)
        .chain(projects)
        .chain(env::current_dir())
        .collect()
}

fn trials(target: &Target) -> anyhow::Result<Vec<Trial>> {
    // A hook's plugin is among the targets.
    if target.path.extension().is_some_and(|ending| ending == "js") {
        return Ok(Vec::new());
    }
    let workspace = target.project_folder().map_or_else(env::current_dir, Ok)?;
    target.with_document(|document| {
        let trial = |server: Server<'_>| Trial {
            name: server.name.to_owned(),
            label: server.label(),
            command: match server.wrapping() {
                Wrapping::None => Err(why_unwrapped(&server, document)),
                _ => command_of(&server, &workspace),
            },
            has_renamed_keys: has_renamed_keys(&server) && server.host == Host::Codex,
        };
        servers(document, target.host).into_iter().map(trial).collect()
    })
}

fn why_unwrapped(server: &Server<'_>, document: &Document<'_>) -> String {
    let wrapper = Wrapper { program: "toolsight".to_owned(), remote: true, ..Wrapper::default() };
    match wrapper.wrap(server, &mut Edit::of(document)) {
        Change::Made(..) if is_remote(server) => {
            "it is not wrapped; `toolsight install --remote` wraps it".to_owned()
        }
        Change::Made(..) => "it is not wrapped; `toolsight install` wraps it".to_owned(),
        Change::Skipped(reason) => format!("it is not wrapped, since {reason}"),
    }
}

fn command_of(server: &Server<'_>, workspace: &Path) -> Result<ServerCommand, String> {
    let wrapping = server.wrapping();
    let command = server.program().and_then(Value::text).unwrap_or_default();
    let workspace = server.project.map_or(workspace, Path::new);
    if server.is_disabled() {
        return Err("it is disabled".to_owned());
    }
    if server.entry.get("envFile").is_some() {
        return Err("only its host reads its envFile".to_owned());
    }
    if !workspace.is_dir() {
        return Err("its project's folder is gone".to_owned());
    }
    let fill = |text: &str| {
        expand(text, server.host, workspace).map_err(|name| format!("only its host can fill in {name}"))
    };
    let mut words = if matches!(wrapping, Wrapping::InLine(_)) || is_command_line(command) {
        shell_words(command).ok_or("its command line has an open quote")?
    } else {
        vec![command.to_owned()]
    };
    words.extend(server.words().into_iter().map(str::to_owned));
    let words = words.iter().map(|word| fill(word)).collect::<Result<Vec<_>, _>>()?;
    let variables = server.variables().into_iter();
    let cwd = server.entry.get("cwd").and_then(Value::text).map(fill).transpose()?;
    Ok(ServerCommand {
        env: variables
            .map(|(name, value)| Ok((name.into(), fill(value)?.into())))
            .collect::<Result<_, String>>()?,
        hidden_env: withheld(server).into_iter().map(Into::into).collect(),
        directory: Some(cwd.map_or_else(|| PathBuf::from(workspace), |cwd| workspace.join(cwd))),
        ..ServerCommand::new(words)
    })
}

/// Says how many tools the server lists, or why it does not work.
async fn attempt(command: ServerCommand, turns: Arc<Semaphore>) -> Result<String, String> {
    let _turn = turns.acquire().await;
    if let Some(folder) = command.directory.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(format!("its cwd, {}, is not a folder", folder.display()));
    }
    let client = Client::connect(Arc::new(command.clone())).await;
    let client = client.map_err(|error| without_secrets(&reason(&error.0), &command))?;
    client.close().await;
    Ok(count(client.tools().len(), "tool"))
}

/// `wrap` tells why its server failed in a JSON-RPC error, whose message is all that a person needs.
fn reason(failure: &str) -> Cow<'_, str> {
    let error = failure.split_once("handshake: ").and_then(|(_, error)| Node::parse(error).ok());
    error.and_then(|error| error.get_str("message")).unwrap_or(failure.into())
}

/// A failure quotes the command and its stderr, either of which may repeat a key.
fn without_secrets(message: &str, command: &ServerCommand) -> String {
    let server = ServerCommand::new(command.arguments.iter().skip_while(|word| *word != "--").skip(1));
    let message = [command, &server].iter().fold(message.to_owned(), |text, command| {
        text.replace(&command.describe(), &format!("`{}`", command.program.display()))
    });
    let headers = command.arguments.windows(2).filter(|pair| pair[0] == "--header").map(|pair| &pair[1]);
    let header_values = headers.filter_map(|header| header.to_str()?.rsplit([' ', ':']).next());
    let values = command.env.iter().filter_map(|(_, value)| value.to_str()).chain(header_values);
    values
        .filter(|value| value.len() >= SHORTEST_SECRET)
        .fold(message, |text, value| text.replace(value, REDACTED))
}
