//! The servers of a config's `[servers]`.

use std::ffi::OsString;
use std::sync::Arc;

use toolsight_core::config::declared::{KeyPath, Mistake};
use toolsight_core::config::{Config, ConfigError, ServerConfig};

use super::http::{ServerUrl, expand_variables};
use super::{ServerCommand, Transport};

/// Ours alone: a server that is itself toolsight would record each call in our run again, and none is to know
/// the token of our clients.
const OWN_VARIABLES: [&str; 2] = ["TOOLSIGHT_RUN", "TOOLSIGHT_TOKEN"];

/// A server of the config, with its environment variables read. It has not been started.
#[derive(Clone, Debug)]
pub struct ConfiguredServer {
    /// Its name in rules and in the history.
    pub name: String,
    /// What stands before the names of its tools and prompts.
    pub prefix: String,
    /// The way to it.
    pub transport: Arc<dyn Transport>,
}

impl ConfiguredServer {
    /// The server of `[servers.NAME]`.
    pub fn load(config: &Config, name: &str) -> Result<Self, ConfigError> {
        let own = config.servers.get(name).cloned().unwrap_or_default();
        // A config that was built in code has not been checked yet.
        let transport = own.check(name).and_then(|()| transport(name, &own));
        let transport = transport.map_err(|mistake| config.locate(mistake))?;
        Ok(Self { name: name.to_owned(), prefix: own.prefix_for(name), transport })
    }

    /// All of the config's servers, in the order of their names.
    pub fn load_all(config: &Config) -> Result<Vec<Self>, ConfigError> {
        config.servers.keys().map(|name| Self::load(config, name)).collect()
    }
}

fn transport(name: &str, own: &ServerConfig) -> Result<Arc<dyn Transport>, Mistake> {
    let (at, variable) = (KeyPath::of_server(name), |name: &str| std::env::var(name).ok());
    if let Some(url) = &own.url {
        let headers: Vec<_> = own.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let server =
            ServerUrl::new(url, &headers, variable).map_err(|error| at.mistake(error.to_string()))?;
        return Ok(Arc::new(server));
    }
    let expand = |key, text: &String| {
        let expanded = expand_variables(text, "this", &variable, &mut Vec::new());
        expanded.map(OsString::from).map_err(|error| at.key(key).mistake(error.to_string()))
    };
    let words: Vec<_> = own.command.iter().map(|word| expand("command", word)).collect::<Result<_, _>>()?;
    let cleared = OWN_VARIABLES.into_iter().filter(|name| variable(name).is_some());
    let cleared = cleared.map(|name| Ok((name.into(), OsString::new())));
    let given = own.env.iter().map(|(name, value)| Ok((name.into(), expand("env", value)?)));
    Ok(Arc::new(ServerCommand {
        env: cleared.chain(given).collect::<Result<_, _>>()?,
        directory: own.directory.as_ref().map(|it| expand("directory", it)).transpose()?.map(Into::into),
        ..ServerCommand::new(words)
    }))
}
