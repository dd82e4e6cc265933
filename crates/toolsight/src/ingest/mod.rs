//! Results that were obtained elsewhere.

mod aiecs;
mod records;

pub use aiecs::to_aiecs;
pub use records::ItemReader;
