//! The Model Context Protocol, as raw JSON-RPC.
//!
//! A [`Relay`] stands between a client and a server and turns tool results into observations. A
//! [`Client`] calls a server's tools itself. Both reach the server through a [`Transport`].

pub mod basics;
mod catalog;
mod client;
mod configured;
mod framing;
pub mod http;
mod message;
pub(crate) mod observed;
mod outbox;
mod relay;
mod salvage;
mod server_command;
mod server_stderr;
mod trace;
mod upstream;

pub use client::{Client, ClientOptions, ConnectError, Elicitor, Form};
pub use configured::ConfiguredServer;
pub use framing::Frame;
use message::Incoming;
pub use message::{Id, Message, Unreadable};
pub use outbox::{Outbox, Outflow};
pub use relay::{ReadBy, Relay, RelayOptions, Served, StartError};
pub use server_command::ServerCommand;
pub use upstream::{Link, LogFilter, Shutdown, Transport};

use crate::locking::lock;

/// A boxed future, for traits that are used as objects.
pub type Boxed<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
