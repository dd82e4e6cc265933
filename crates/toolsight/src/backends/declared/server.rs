//! The declared tools as an MCP server inside this process.

use std::time::Duration;

use tokio::sync::watch;
use toolsight_core::{Call, Fault, Tool};

use super::DeclaredTool;
use crate::mcp::{Boxed, Frame, Link, Transport, basics};
use crate::toolbox::unknown_tool;
use crate::{ConfigError, Reply, Run, Source};

/// A server for a [`Relay`](crate::mcp::Relay), which takes each call through the call path.
#[derive(Debug)]
pub struct DeclaredServer {
    name: String,
    tools: Vec<DeclaredTool>,
    /// The tools that are listed, and suggested for a mistyped name.
    visible: Vec<Tool>,
    is_halted: watch::Sender<bool>,
}

impl DeclaredServer {
    /// Loads the tools of the run's config. Their credentials become the run's secrets.
    pub fn load(run: &Run, name: impl Into<String>) -> Result<Self, ConfigError> {
        let tools = DeclaredTool::load_all(run)?;
        let visible = tools.iter().filter(|it| !run.is_hidden(&it.tool.name)).map(|it| Tool::clone(&it.tool));
        Ok(Self {
            name: name.into(),
            visible: visible.collect(),
            tools,
            is_halted: watch::Sender::new(false),
        })
    }

    /// Ends the calls in flight, and the programs that they started. Each still gets its observation.
    pub fn halt(&self) {
        self.is_halted.send_replace(true);
    }

    /// Waits for [`halt`](Self::halt).
    async fn halted(&self) {
        let _ = self.is_halted.subscribe().wait_for(|&is_halted| is_halted).await;
    }
}

impl Transport for DeclaredServer {
    fn describe(&self) -> String {
        "the config's tools".to_owned()
    }

    fn server_name(&self) -> String {
        self.name.clone()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(async move {
            loop {
                let message = tokio::select! {
                    biased;
                    message = link.next_outgoing() => message,
                    _ = link.interrupted() => return "was stopped".to_owned(),
                };
                if message.is_request() {
                    let answer = basics::answer(&message, &self.name, &self.visible);
                    link.receive(Frame::Whole(answer.into_bytes())).await;
                }
            }
        })
    }

    fn invoke_directly<'a>(&'a self, call: &'a Call, timeout: Duration) -> Option<Boxed<'a, Reply>> {
        Some(Box::pin(async move {
            let Some(tool) = self.tools.iter().find(|it| it.tool.name == call.tool.name) else {
                return unknown_tool(&call.tool.name, &self.visible).into();
            };
            tokio::select! {
                Ok(reply) = tool.invoke(call, timeout) => reply,
                () = self.halted() => Fault::Crashed { detail: "toolsight was told to stop".to_owned() }.into(),
            }
        }))
    }
}
