use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use toolsight::mcp::http::listen::{self, ListenError, Listener, Origins, RunScope, Tokens};
use toolsight::mcp::{Relay, RelayOptions, Served};
use toolsight::{MESSAGE_LIMIT, Run, RunOptions, diagnostics, os};
use toolsight_core::text::saved;

use crate::config::StartedBy;
use crate::input;
use crate::output::Exit;

pub const TOKEN_VARIABLE: &str = "TOOLSIGHT_TOKEN";

const YEAR_SECONDS: u64 = toolsight_core::config::LONGEST_TIMEOUT.as_secs();

/// Where a command that is an MCP server meets its clients.
#[derive(Debug, Args)]
#[command(next_help_heading = "Serving over HTTP")]
pub struct ListenOptions {
    /// Serve at http://ADDR/mcp, not on stdio: PORT for loopback, or IP:PORT. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The clients' bearer tokens, each on a line as TOKEN or CLIENT TOKEN. One may be in TOOLSIGHT_TOKEN
    #[arg(long, value_name = "FILE", requires = "listen", value_parser = input::path())]
    token_file: Option<PathBuf>,
    /// A name that we may be reached by, besides localhost and IP addresses
    #[arg(long, value_name = "NAME", requires = "listen", value_parser = host)]
    allow_host: Vec<String>,
    /// A web origin whose pages may call us, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", requires = "listen", value_parser = origin)]
    allow_origin: Vec<String>,
    /// What one run is, for rules and stored results
    #[arg(long, value_name = "WHAT", requires = "listen", default_value = "session")]
    run_per: RunPer,
    /// The most sessions. Each has a server of its own
    #[arg(long, value_name = "N", requires = "listen", value_parser = count(), default_value_t = defaults().max_sessions)]
    max_sessions: usize,
    /// The most open connections
    #[arg(long, value_name = "N", requires = "listen", value_parser = count(), default_value_t = defaults().max_connections)]
    max_connections: usize,
    /// The largest request, in MiB
    #[arg(long, value_name = "N", requires = "listen", default_value_t = defaults().max_body_bytes >> 20)]
    #[arg(value_parser = count().range(1..=MESSAGE_LIMIT as u64 >> 20))]
    max_body_mb: usize,
    /// How long a session is kept while it is not used
    #[arg(long, value_name = "SECONDS", requires = "listen", default_value_t = defaults().idle_timeout.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=YEAR_SECONDS))]
    idle_timeout: u64,
    /// How long calls in flight may still take at shutdown
    #[arg(long, value_name = "SECONDS", requires = "listen", default_value_t = defaults().shutdown_grace.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(..=YEAR_SECONDS))]
    shutdown_grace: u64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum RunPer {
    /// A session, or the requests with the same Toolsight-Run header
    Session,
    /// All that a client does with its token, so that it cannot begin anew to get past a cap
    Client,
}

impl ListenOptions {
    /// A host speaks to the servers that it starts on stdio.
    pub fn started_by(&self) -> StartedBy {
        if self.listen.is_some() { StartedBy::User } else { StartedBy::Host }
    }

    /// Offers what is `served`, on stdio or over HTTP, until we are told to stop.
    /// `halt` ends the calls that run in this process, which stopping the server does not reach.
    pub fn serve(
        &self,
        run: RunOptions,
        served: Served,
        relay: RelayOptions,
        halt: impl FnOnce() + Send + 'static,
    ) -> anyhow::Result<Exit> {
        let _modes = os::restore_streams_on_drop();
        crate::block_on(async {
            let (termination, halting) = (os::termination()?, os::termination()?);
            let grace = Duration::from_secs(self.listen.map_or(0, |_| self.shutdown_grace));
            // A task of its own, so that a signal also ends calls that outlast the client's input.
            tokio::spawn(async move {
                halting.await;
                tokio::time::sleep(grace).await;
                halt();
            });
            let Some(address) = self.listen else {
                let serving =
                    Relay::serve_streams(Run::new(run), served, relay, os::standard_streams(), termination);
                // As a task of its own it is woken without a way through all that is around it.
                tokio::spawn(serving).await??;
                return Ok(Exit::Success);
            };
            let listener = Listener::bind(address, self.resolve()?).await.map_err(|error| match error {
                ListenError::NeedsToken(_) | ListenError::CannotTellUsers => {
                    anyhow!("{error}; set {TOKEN_VARIABLE}, or give --token-file")
                }
                error => error.into(),
            })?;
            diagnostics::say(format!("listening on {}", listener.url()));
            let second_signal = os::termination()?;
            let forced_stop = async {
                second_signal.await;
                os::termination()?.await;
                bail!("stopped at once; calls in flight may have taken effect")
            };
            tokio::select! {
                () = listener.serve(run, served, relay, termination) => Ok(Exit::Success),
                outcome = forced_stop => outcome,
            }
        })
    }

    fn resolve(&self) -> anyhow::Result<listen::ListenOptions> {
        Ok(listen::ListenOptions {
            tokens: self.tokens()?,
            origins: Origins { hosts: self.allow_host.clone(), pages: self.allow_origin.clone() },
            run_scope: match self.run_per {
                RunPer::Session => RunScope::Session,
                RunPer::Client => RunScope::Client,
            },
            max_connections: self.max_connections,
            max_sessions: self.max_sessions,
            max_body_bytes: self.max_body_mb << 20,
            idle_timeout: Duration::from_secs(self.idle_timeout),
            shutdown_grace: Duration::from_secs(self.shutdown_grace),
            ..defaults()
        })
    }

    /// A source that is named and holds no token is an error, since it would leave the door open.
    fn tokens(&self) -> anyhow::Result<Tokens> {
        let mut tokens = Tokens::default();
        if let Some(path) = &self.token_file {
            let bytes = input::read(Some(path))?;
            let text = saved::decode(&bytes)
                .map_err(|error| anyhow!("{}:{}: {error}", path.display(), error.line))?;
            tokens.add(&saved::normalised(&text)).with_context(|| path.display().to_string())?;
            ensure!(!tokens.is_empty(), "{} holds no token; write one on a line", path.display());
        }
        if let Some(text) = std::env::var_os(TOKEN_VARIABLE) {
            tokens.add(&text.to_string_lossy()).context(TOKEN_VARIABLE)?;
            ensure!(!tokens.is_empty(), "{TOKEN_VARIABLE} holds no token; put one in it, or unset it");
        }
        Ok(tokens)
    }
}

fn defaults() -> listen::ListenOptions {
    listen::ListenOptions::default()
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    loopback
        .or_else(|_| text.parse())
        .map_err(|_| "write a port, such as 8080, or IP:PORT, such as 0.0.0.0:8080")
}

fn host(text: &str) -> Result<String, &'static str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => Ok(text.trim_end_matches('.').to_owned()),
        false => Err("write only the name, such as mcp.example.com, with no port and no wildcard"),
    }
}

fn origin(text: &str) -> Result<String, &'static str> {
    let origin = text.trim_end_matches('/');
    match origin.split_once("://") {
        Some((_, host)) if !host.contains(['/', '*']) => Ok(origin.to_owned()),
        _ => Err("write a scheme and a host, such as https://app.example.com, with no path and no wildcard"),
    }
}
