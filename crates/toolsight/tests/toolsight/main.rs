//! The library, through its public interface.

#[cfg(feature = "listen")]
mod http;
mod passing_on;
mod relay;
mod run;
mod store;
mod toolbox;
