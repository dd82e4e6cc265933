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
use super::document::Value;
use super::forwarding::withheld;
use super::selection::Target;
use super::server::{Server, Wrapping, servers};
use super::shell::is_command_line;
use super::variables::expand;
use crate::output::Exit;
use crate::terminal::count;

/// How many servers start at once. More would slow each other past the deadline for starting.
const AT_ONCE: usize = 4;

/// A shorter value is a setting, such as `1` or `debug`, and hiding it would garble a message.
const SHORTEST_SECRET: usize = 8;

/// A server's label, and how to start it or why it is not started.
type Trial = (String, Result<ServerCommand, String>);

pub async fn check(targets: &[Target]) -> anyhow::Result<Exit> {
    let turns = Arc::new(Semaphore::new(AT_ONCE));
    let (mut unreadable, mut started) = (None, Vec::new());
    for target in targets {
        match trials(target) {
            Ok(trials) => {
                let start = |(label, command): Trial| {
                    (label, command.map(|command| tokio::spawn(attempt(command, turns.clone()))))
                };
                started.push((target, trials.into_iter().map(start).collect::<Vec<_>>()));
            }
            Err(error) => unreadable = Some(report(target, &error)),
        }
    }
    let (mut tried, mut working) = (0, 0);
    for (target, attempts) in started.into_iter().filter(|(_, attempts)| !attempts.is_empty()) {
        say(&target.heading());
        for (label, attempt) in attempts {
            tried += usize::from(attempt.is_ok());
            let (verdict, detail) = match attempt {
                Ok(task) => task.await?.map_or_else(|why| ("FAILED", why), |tools| ("ok", tools)),
                Err(reason) => ("skip", reason),
            };
            working += usize::from(verdict == "ok");
            format!("  {verdict:<6} {label}: {}", detail.replace('\n', "\n         ")).lines().for_each(say);
        }
    }
    say(&match tried {
        0 => "No wrapped server could be checked. `toolsight install` wraps them.".to_owned(),
        _ => format!("Wrapped servers that work: {working} of {tried}."),
    });
    Ok(unreadable.unwrap_or(if tried > 0 && working == tried { Exit::Success } else { Exit::Negative }))
}

/// The folders in which hosts are known to start these targets' servers.
pub fn project_folders(targets: &[Target]) -> BTreeSet<PathBuf> {
    let trials = targets.iter().filter_map(|target| trials(target).ok()).flatten();
    let folders = trials.filter_map(|(_, command)| command.ok()?.directory);
    folders.chain(env::current_dir()).collect()
}

fn trials(target: &Target) -> anyhow::Result<Vec<Trial>> {
    let workspace = target.project_folder().map_or_else(env::current_dir, Ok)?;
    let trial = |server: Server<'_>| (server.label(), command_of(&server, &workspace));
    target.with_document(|document| servers(document, target.host).into_iter().map(trial).collect())
}

fn command_of(server: &Server<'_>, workspace: &Path) -> Result<ServerCommand, String> {
    let wrapping = server.wrapping();
    let command = server
        .program()
        .and_then(Value::text)
        .filter(|_| wrapping != Wrapping::None)
        .ok_or("it is not wrapped")?;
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
        shlex::split(command).ok_or("its command line has an open quote")?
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
