//! Looks back at calls that were made: recorded ones, their verdicts, and what a model says of them.

#[doc(hidden)]
pub mod overrule;
pub mod prompt;
pub mod reading;
#[doc(hidden)]
pub mod recorded;
