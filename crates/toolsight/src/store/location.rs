use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::{Result, StoreError};

/// Where a history is kept. Neither its `Display` nor its `Debug` shows a password.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    /// A SQLite file.
    File(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

impl Location {
    /// The file in the user's data folder.
    pub fn usual() -> Result<Self> {
        Self::usual_with(|name| std::env::var_os(name))
    }

    /// The same, for a process that has these variables.
    #[doc(hidden)]
    pub fn usual_with(variable: impl Fn(&str) -> Option<std::ffi::OsString>) -> Result<Self> {
        let folder = crate::os::data_folder_with(variable)
            .ok_or("there is no home folder to keep the history in; name a file with TOOLSIGHT_STORE")?;
        Ok(Self::File(folder.join("toolsight").join("history.db")))
    }
}

impl FromStr for Location {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self> {
        let path = match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => return Ok(Self::Postgres(text.to_owned())),
            Some((scheme, _)) => {
                let scheme = toolsight_core::plain_name(scheme);
                return Err(StoreError(format!(
                    "a store is a file's path or a postgres:// URL, not {scheme}://"
                )));
            }
            // Hosts start us without a shell, so nothing else expands a tilde.
            None => match text.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => PathBuf::from(text),
            },
        };
        let absolute = std::path::absolute(path);
        absolute.map(Self::File).map_err(|error| StoreError(format!("the store's path is wrong: {error}")))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Postgres(url) => {
                // A password can stand before the host or in the query, and may hold a bare `@` or `?`.
                let rest = url.split_once("://").map_or("", |(_, rest)| rest);
                let (before, after) = rest.rsplit_once('@').unwrap_or(("", rest));
                let place = if before.contains('?') { "…" } else { after.split('?').next().unwrap_or("") };
                write!(formatter, "postgres://{place}")
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_shown() {
        for (url, shown) in [
            ("postgres://app:s3cret@db:5432/calls?sslmode=require", "postgres://db:5432/calls"),
            ("postgresql://app:s3@cr/et@db/calls", "postgres://db/calls"),
            ("postgres://db/calls?password=s3cret", "postgres://db/calls"),
            ("postgres://db/calls?password=s3@cret", "postgres://…"),
            ("postgres://app:s3?cret@db/calls", "postgres://…"),
        ] {
            assert_eq!(format!("{:?}", url.parse::<Location>().unwrap()), shown);
        }
    }
}
