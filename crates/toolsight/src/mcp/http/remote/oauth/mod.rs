//! OAuth logins to remote servers.
//!
//! A [`Login`] discovers a server's authorization server, registers with it and saves the tokens. From then on
//! each [`ServerUrl`](super::ServerUrl) of that address sends and refreshes them, in any process of this user.

mod bearer;
mod challenge;
mod discovery;
mod login;
mod registration;
mod requests;
mod saved;

pub(super) use bearer::Bearer;
pub use login::{LoggedOut, Login, LoginOptions, log_out};

/// Why a login, or its renewal, failed. It may quote a server, and never holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoginError(String);

type Result<T, E = LoginError> = std::result::Result<T, E>;

fn fail<T>(reason: impl Into<String>) -> Result<T> {
    Err(LoginError(reason.into()))
}
