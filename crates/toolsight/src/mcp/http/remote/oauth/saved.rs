//! A login on disk: one file for each server, which only its owner can read.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{LoginError, Result, fail};
use crate::os;

/// Longer than the holder's request for a token may take.
const LOCK_WAIT: Duration = Duration::from_secs(30);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// It has no `Debug`, so that no message can show it.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    /// New with each login, and kept by a refresh.
    pub id: String,
    /// The server's identifier, to which the tokens are bound.
    pub resource: String,
    pub issuer: String,
    pub token_endpoint: Url,
    pub revocation_endpoint: Option<Url>,
    pub client: Registration,
    /// What the next login asks for: the scopes of this one, and those that the server has since found missing.
    pub scopes: BTreeSet<String>,
    /// `None` once the authorization server has refused to renew them.
    pub tokens: Option<Tokens>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Registration {
    pub id: String,
    pub secret: Option<String>,
    pub sends_secret_in_body: bool,
    /// For a client that the user has registered, and that the next login therefore uses again.
    pub own_redirect_uri: Option<Url>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// In seconds since 1970.
    pub refresh_at: Option<i64>,
}

impl Saved {
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.tokens
            .iter()
            .flat_map(|tokens| tokens.refresh.iter().chain([&tokens.access]))
            .chain(&self.client.secret)
    }
}

#[derive(Clone, Debug)]
pub(super) struct LoginFile(PathBuf);

/// The right to change a login, which one process has at a time.
pub(super) struct Locked<'a> {
    file: &'a LoginFile,
    _lock: File,
}

impl LoginFile {
    /// A server is known by its origin and path. Its query often holds options, or a key.
    pub fn of(server: &Url) -> Result<Self> {
        let Some(folder) = os::data_folder() else {
            return fail("there is no home folder to keep the login in; set HOME or XDG_DATA_HOME");
        };
        let key = server.origin().ascii_serialization() + server.path().trim_end_matches('/');
        let hash: String =
            digest(&SHA256, key.as_bytes()).as_ref()[..16].iter().map(|it| format!("{it:02x}")).collect();
        Ok(Self(folder.join("toolsight").join("logins").join(hash).with_extension("json")))
    }

    /// A file that cannot be read is no login, and the next one replaces it.
    pub fn read(&self) -> Option<Saved> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// The lock has a file of its own, which stays, since the login's file is replaced.
    pub async fn lock(&self) -> Result<Locked<'_>> {
        let lock = os::open_private(&self.0.with_extension("lock"), OpenOptions::new().create(true));
        let (lock, end) = (lock.map_err(|error| self.error(&error))?, Instant::now() + LOCK_WAIT);
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Locked { file: self, _lock: lock }),
                Err(TryLockError::WouldBlock) if Instant::now() < end => sleep(LOCK_POLL).await,
                Err(TryLockError::WouldBlock) => {
                    return fail("another toolsight is stuck in renewing this login");
                }
                Err(TryLockError::Error(error)) => return Err(self.error(&error)),
            }
        }
    }

    fn error(&self, error: &io::Error) -> LoginError {
        LoginError(format!("cannot write {}: {error}", self.0.display()))
    }
}

impl Locked<'_> {
    /// Readers take no lock, and see either the old file or the new one.
    pub fn write(&self, saved: &Saved) -> Result<()> {
        let (path, draft) = (&self.file.0, self.file.0.with_extension("new"));
        let write = || {
            let mut file = os::open_private(&draft, OpenOptions::new().create(true).truncate(true))?;
            file.write_all(&serde_json::to_vec_pretty(saved)?)?;
            file.sync_all()?;
            fs::rename(&draft, path)
        };
        write().map_err(|error| self.file.error(&error))
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove_file(&self.file.0).map_err(|error| self.file.error(&error))
    }
}
