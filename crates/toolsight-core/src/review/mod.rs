//! Looks back at calls that were made: recorded ones, their verdicts, and what a model says of them.

pub mod loose_ends;
mod program;
pub mod prompt;
mod prose;
pub mod reading;
#[doc(hidden)]
pub mod recorded;

#[doc(hidden)]
pub use program::program_of;
