//! A `postgres://` URL, read as `psql` reads it. No error repeats any part of it, since any may be a password.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::store::Result;

const CONNECT_TIME: Duration = Duration::from_secs(3);

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
pub struct Settings {
    /// Its `Debug` hides the password.
    pub config: Config,
    pub check: Check,
    /// The file of trusted certificates. Without one, the system's are trusted.
    pub roots: Option<PathBuf>,
    /// The files of the client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err("in a user name or password, write @ as %40 and ? as %3F".into());
        }
        // The client library knows neither the files of TLS nor the modes that verify.
        let mut options: Vec<&str> = query.split('&').filter(|option| !option.is_empty()).collect();
        let mut take = |name: &str| {
            let given = options.extract_if(.., |option| option.split('=').next() == Some(name)).last();
            let given = given.and_then(|option| option.split_once('='));
            let given = given.map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into_owned());
            given
                .or_else(|| std::env::var(format!("PG{}", name.to_uppercase())).ok())
                .filter(|it| !it.is_empty())
        };
        let [mode, roots, certificate, key, password] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey", "password"].map(&mut take);
        let mut config: Config = format!("{base}?{}", options.join("&")).parse().map_err(|_| {
            "the URL has a wrong port or an unknown option; write postgres://USER:PASSWORD@HOST:PORT/DATABASE"
        })?;

        let usual = if roots.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let if_given = if roots.is_some() { Check::Issuer } else { Check::Nothing };
        let (mode, check) = match mode.as_deref().unwrap_or(usual) {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, if_given),
            "require" => (SslMode::Require, if_given),
            "verify-ca" if roots.is_some() => (SslMode::Require, Check::Issuer),
            "verify-ca" => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => return Err("sslmode must be disable, prefer, require, verify-ca or verify-full".into()),
        };
        config.ssl_mode(mode);
        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("toolsight");
        }
        let identity = match (certificate, key) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err("sslcert and sslkey go together; give both".into()),
        };
        Ok(Self {
            config,
            check,
            roots: roots.filter(|roots| roots != "system").map(PathBuf::from),
            identity,
        })
    }

    pub fn connect_time(&self) -> Duration {
        let each = self
            .config
            .get_connect_timeout()
            .map_or(CONNECT_TIME, |time| Duration::from_secs(3600).min(*time));
        each * self.config.get_hosts().len().max(1) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_url_is_refused_without_its_password() {
        for url in [
            "postgres://app:s3@cret@db/calls",
            "postgres://app:s3?cret@db/calls",
            "postgres://app:s3cret/calls",
            "postgres://db/calls?password=a&s3cret=b",
            "postgres://app:s3cret@db/calls?sslmode=always",
        ] {
            assert!(!Settings::parse(url).unwrap_err().0.contains("cret"), "{url}");
        }
    }

    #[test]
    fn tls_options_mean_what_they_do_to_psql() {
        let settings =
            Settings::parse("postgres://db/calls?sslmode=require&sslrootcert=%2Fca%20a.pem").unwrap();
        assert_eq!((settings.check, settings.roots), (Check::Issuer, Some("/ca a.pem".into())));
        let settings = Settings::parse("postgres://db/calls?password=s3cret&sslmode=verify-full").unwrap();
        assert_eq!(
            (settings.check, settings.config.get_ssl_mode()),
            (Check::IssuerAndName, SslMode::Require)
        );
        assert!(!format!("{settings:?}").contains("s3cret"));
    }
}
