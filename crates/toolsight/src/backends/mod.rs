//! The things that answer calls: commands, the tools that a config declares, and functions.
//!
//! The backend for an MCP server is [`mcp::Client`](crate::mcp::Client), beside the wire that it speaks.

pub mod command;
pub mod declared;
pub(crate) mod function;
