//! Results that were obtained elsewhere.

mod aiecs;
pub mod hosts;
mod records;
pub(crate) mod transcripts;

pub use aiecs::to_aiecs;
pub use records::ItemReader;
