//! The library, through its public interface.

mod passing_on;
mod relay;
mod toolbox;
