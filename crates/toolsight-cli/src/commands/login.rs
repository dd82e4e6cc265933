//! `toolsight login` and `toolsight logout`.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use anyhow::anyhow;
use clap::Args;
use toolsight::mcp::Transport;
use toolsight::mcp::http::ServerUrl;
use toolsight::mcp::http::oauth::{self, LoggedOut, LoginError, LoginOptions};

use crate::output::{Exit, even_if_unread};
use crate::terminal::{line, remark};

const SECRET_VARIABLE: &str = "TOOLSIGHT_CLIENT_SECRET";

/// Log in to a remote server with OAuth
#[derive(Debug, Args)]
#[command(after_help = "Every command that is given this URL then uses the login, and keeps it fresh.

Examples:
  toolsight login https://mcp.example.com/mcp
  toolsight login https://mcp.example.com/mcp --client-id ID --redirect-uri http://localhost:8765/callback")]
pub struct Login {
    /// The server's URL
    url: String,
    /// Ask for this scope, in place of those that the server names
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// A client that you have registered, or its metadata's URL. Its secret is read from TOOLSIGHT_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Where the browser is sent back to [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "URI")]
    redirect_uri: Option<String>,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
}

/// Delete the login to a remote server, and revoke its tokens
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  toolsight logout https://mcp.example.com/mcp")]
pub struct Logout {
    /// The server's URL
    url: String,
}

impl Login {
    pub fn run(self) -> anyhow::Result<Exit> {
        let server = server_at(&self.url)?;
        let options = LoginOptions {
            client_id: self.client_id,
            client_secret: variable(SECRET_VARIABLE).filter(|secret| !secret.is_empty()),
            redirect_uri: self.redirect_uri,
            scopes: self
                .scopes
                .iter()
                .flat_map(|scopes| scopes.split_whitespace())
                .map(String::from)
                .collect(),
        };
        let failure = |error: LoginError| {
            anyhow!("cannot log in to {}: {}", server.describe(), line(&error.to_string()))
        };
        let logging_in = async {
            let login = oauth::Login::begin(&server, options).await.map_err(failure)?;
            if !login.scopes().is_empty() {
                remark(format_args!("asking for the scopes {}", line(&login.scopes().join(" "))));
            }
            writeln!(io::stdout(), "Open {}", login.url())?;
            if !self.no_browser {
                open_in_browser(login.url());
            }
            if io::stdin().is_terminal() {
                take_pasted(login.callback());
            }
            login.finish().await.map_err(failure)
        };
        crate::block_on_or_stop(logging_in, "interrupted; nothing has changed")?;
        even_if_unread(writeln!(io::stdout(), "Logged in to {}.", server.describe()))?;
        Ok(Exit::Success)
    }
}

impl Logout {
    pub fn run(self) -> anyhow::Result<Exit> {
        let server = server_at(&self.url)?;
        match crate::block_on(async { Ok(oauth::log_out(&server).await?) })? {
            LoggedOut::Nothing => {
                remark(format_args!("there is no login to {}", server.describe()));
                return Ok(Exit::Negative);
            }
            LoggedOut::Revoked => {}
            LoggedOut::NotRevoked(reason) => {
                remark(format_args!(
                    "the tokens are deleted, but not revoked: {}",
                    line(&reason.to_string())
                ));
            }
        }
        even_if_unread(writeln!(io::stdout(), "Logged out of {}.", server.describe()))?;
        Ok(Exit::Success)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn server_at(url: &str) -> anyhow::Result<ServerUrl> {
    Ok(ServerUrl::new(url, &[] as &[&str], variable)?)
}

/// Without a browser, the printed address does as well.
fn open_in_browser(url: &str) {
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "rundll32 url.dll,FileProtocolHandler",
        _ => "xdg-open",
    };
    let command = variable("BROWSER").filter(|browser| !browser.is_empty());
    let words = crate::hosts::shell_words(command.as_deref().unwrap_or(usual)).unwrap_or_default();
    if let Some((program, arguments)) = words.split_first() {
        let mut browser = Command::new(program);
        browser.args(arguments).arg(url).env_remove(SECRET_VARIABLE);
        let _ = browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

/// A browser on another machine, as over SSH, cannot reach our port.
fn take_pasted(take: impl Fn(&str) -> bool + Send + 'static) {
    remark("if the browser ends at a page that it cannot open, paste that page's address here");
    std::thread::spawn(move || {
        for _ in io::stdin().lines().map_while(Result::ok).take_while(|address| !take(address)) {
            remark("that is not the address of this login; it has state= in it");
        }
    });
}
