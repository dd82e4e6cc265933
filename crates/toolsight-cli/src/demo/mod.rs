//! The bundled example: a small course shop and CRM whose tools fail in the usual quiet ways.

pub mod columns;
pub mod server;
mod shop;
