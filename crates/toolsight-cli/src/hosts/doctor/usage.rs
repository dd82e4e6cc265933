//! Which config and store a command uses when its host starts it, and what it last recorded.

use std::env;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use toolsight::ingest::hosts::CodingHost;
use toolsight::mcp::ServerCommand;
use toolsight::store::{Filter, History, Location, Retention, Summary};

use super::{Report, install_command};
use crate::config::{self, ConfigFile};
use crate::hosts::host::Host;
use crate::terminal::count;

/// A wrapped server, or the hook.
pub(super) struct Usage {
    pub server: Option<String>,
    pub command: ServerCommand,
}

impl Usage {
    /// The value of one of toolsight's own options.
    fn option(&self, name: &str) -> Option<&str> {
        let words = self.command.arguments.iter().filter_map(|word| word.to_str());
        let mut words =
            words.take_while(|word| *word != "--").skip_while(|it| it.split('=').next() != Some(name));
        words.next()?.split_once('=').map(|(_, value)| value).or_else(|| words.next())
    }

    fn variable(&self, name: &str) -> Option<String> {
        let own = self.command.env.iter().find(|(set, _)| set == name).map(|(_, value)| value.clone());
        let inherited = || env::var_os(name).filter(|_| !self.command.hidden_env.iter().any(|it| it == name));
        own.or_else(inherited)?.into_string().ok().filter(|value| !value.is_empty())
    }

    fn folder(&self) -> &Path {
        self.command.directory.as_deref().unwrap_or(Path::new("."))
    }

    /// The files that apply. It fails as the command would, if they have a mistake.
    fn configs(&self) -> anyhow::Result<Vec<PathBuf>> {
        let (path, project) = match self.option("--config").map(|file| self.folder().join(file)) {
            Some(path) => (path.clone(), Some(ConfigFile::read(&path)?)),
            None => (self.folder().join(config::PROJECT_FILE), ConfigFile::as_trusted(self.folder())?),
        };
        let files = config::user_file().into_iter().chain(project.is_some().then_some(path)).collect();
        config::with_users(project).map(|_| files)
    }

    /// `None` for no history.
    fn store(&self) -> anyhow::Result<Option<Location>> {
        let given = self.option("--store").map(str::to_owned).or_else(|| self.variable("TOOLSIGHT_STORE"));
        Ok(Some(match given.as_deref() {
            Some("none") => return Ok(None),
            Some(given) if given.contains("://") || given.starts_with('~') => given.parse()?,
            Some(given) => Location::File(self.folder().join(given)),
            None => Location::usual_with(|name| self.variable(name).map(Into::into))?,
        }))
    }
}

pub(super) fn review(usages: &[Usage], host: Host, report: &mut Report) {
    let mut stores: Vec<(Location, Vec<&Usage>)> = Vec::new();
    let is_one_config = usages.windows(2).all(|pair| pair[0].configs().ok() == pair[1].configs().ok());
    for usage in usages {
        let withheld =
            usage.command.hidden_env.iter().filter(|name| env::var_os(name).is_some_and(|it| !it.is_empty()));
        for name in withheld.map(|name| name.display()) {
            report.problem(&format!(
                "{} does not pass your {name} on to {}. Add it to the entry's env_vars, as `{}` does for its own entries",
                host.title(),
                usage.server.as_deref().unwrap_or_default(),
                install_command(host)
            ));
        }
        let user = match &usage.server {
            _ if is_one_config => String::new(),
            Some(server) => format!("{server}: "),
            None => "the hook: ".to_owned(),
        };
        match usage.configs() {
            Ok(files) if files.is_empty() => {
                _ = report.note("config", &format!("{user}none, so the defaults apply"))
            }
            Ok(files) => {
                files.iter().for_each(|file| _ = report.note("config", &format!("{user}{}", file.display())))
            }
            Err(error) => report.problem(&format!("a config cannot be used: {error:#}")),
        }
        match usage.store() {
            Ok(Some(store)) => match stores.iter_mut().find(|(known, _)| *known == store) {
                Some((_, users)) => users.push(usage),
                None => stores.push((store, vec![usage])),
            },
            Ok(None) => _ = report.note("store", "none, so nothing is recorded or can be read back"),
            Err(error) => report.problem(&format!("{error:#}")),
        }
    }
    let has_hook = usages.iter().any(|usage| usage.server.is_none());
    if has_hook && stores.len() > 1 {
        report.problem(
            "the hook and the servers use different stores, so calls are recorded twice. Give them one",
        );
    }
    for (store, users) in stores {
        match last_call(&store, &users, host) {
            Ok(Some(call)) => {
                report.note(
                    "store",
                    &format!("{store}; last call: {}, {} ago", call.tool, age(&call.timestamp)),
                );
            }
            Ok(None) => {
                _ = report.note("store", &format!("{store}; no call yet. Restart the host if it was running"))
            }
            Err(error) => report.problem(&format!("the store {store} cannot be used: {error:#}")),
        }
    }
}

fn age(timestamp: &str) -> String {
    let seconds = timestamp.parse().map_or(0, |then| Timestamp::now().duration_since(then).as_secs().max(0));
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count(seconds / length, unit)
}

/// A coding agent's runs begin with its name. Any other host's calls are known only by their servers.
fn last_call(store: &Location, users: &[&Usage], host: Host) -> anyhow::Result<Option<Summary>> {
    if matches!(store, Location::File(path) if matches!(path.try_exists(), Ok(false))) {
        return Ok(None);
    }
    let history = History::new(store.clone(), Retention::NONE);
    history.check()?;
    let coding_host = host.name().filter(|name| CodingHost::ALL.iter().any(|it| it.name() == name));
    let of_server = |usage: &&Usage| {
        let server = usage.option("--name").map(str::to_owned).or(usage.server.clone());
        Filter { server, ..Filter::default() }
    };
    let filters = match coding_host {
        Some(name) => vec![Filter { host: Some(name), ..Filter::default() }],
        None => users.iter().map(of_server).collect(),
    };
    let mut latest = Vec::new();
    for filter in filters {
        let mut page = history.list(&filter, None, 1)?;
        while page.calls.is_empty() && page.next.is_some() {
            page = history.list(&filter, page.next, 1)?;
        }
        latest.append(&mut page.calls);
    }
    Ok(latest.into_iter().max_by(|one, other| one.timestamp.cmp(&other.timestamp)))
}
