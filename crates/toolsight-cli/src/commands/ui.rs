use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use tokio::net::TcpListener;
use toolsight::mcp::http::listen::Connections;
use toolsight::os;
use toolsight::store::new_id;

use crate::config::{ConfigFile, PROJECT_FILE};
use crate::input;
use crate::options::StoreOptions;
use crate::options::listen::address;
use crate::output::Exit;
use crate::ui::Sources;

const USUAL_ADDRESS: &str = "127.0.0.1:7411";
const MOST_CONNECTIONS: usize = 128;

/// Browse the history in a web page
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight ui\n  toolsight ui --listen 8080")]
pub struct Ui {
    /// The port or the loopback address to serve on [default: 127.0.0.1:7411, or any free port]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The config that fixes are offered for, and replayed with [default: toolsight.toml]
    #[arg(long, value_name = "FILE", value_parser = input::path())]
    config: Option<PathBuf>,
    #[command(flatten)]
    store: StoreOptions,
}

impl Ui {
    pub fn run(self) -> anyhow::Result<Exit> {
        ensure!(
            self.listen.is_none_or(|address| address.ip().is_loopback()),
            "the page is served on loopback only; from another machine, forward the port with `ssh -L`, \
             or run `toolsight ui --store URL` there"
        );
        let token = new_id() + &new_id();
        // Only the usual file may be missing.
        self.config.as_deref().map(ConfigFile::read).transpose()?;
        let config_file = self.config.clone().unwrap_or_else(|| PROJECT_FILE.into());
        let router = crate::ui::router(Sources { history: self.store.open()?, config_file }, token.clone());
        crate::block_on(async {
            let (socket, termination) = (self.bind().await?, os::termination()?);
            // In the fragment, the token reaches the page's script and is never sent as part of a URL.
            writeln!(std::io::stdout(), "Open http://{}/#token={token}", socket.local_addr()?)?;
            writeln!(std::io::stderr(), "Anyone with this link can read the history. Press Ctrl-C to stop.")?;
            let connections = Connections::new(MOST_CONNECTIONS);
            tokio::select! {
                () = connections.accept(socket, router) => {}
                () = termination => {}
            }
            Ok(Exit::Success)
        })
    }

    async fn bind(&self) -> anyhow::Result<TcpListener> {
        match self.listen {
            Some(address) => {
                TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
            }
            None => match TcpListener::bind(USUAL_ADDRESS).await {
                Ok(socket) => Ok(socket),
                Err(_) => TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback"),
            },
        }
    }
}
