//! The library, through its public interface.

mod host_results;
#[cfg(feature = "listen")]
mod http;
mod passing_on;
mod relay;
mod rules;
mod run;
mod store;
mod toolbox;
