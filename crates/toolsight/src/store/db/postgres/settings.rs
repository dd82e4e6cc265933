//! A `postgres://` URL, read as `psql` reads it. No error repeats any part of it, since any may be a password.

use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::options::{self, Options};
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
    /// Whether the TLS handshake names the server (SNI).
    pub names_server: bool,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Self> {
        Self::of(options::read(url, |name| std::env::var(name).ok())?)
    }

    fn of(mut options: Options) -> Result<Self> {
        // The client library knows neither the files of TLS nor the modes that verify.
        let [mode, roots, certificate, key, sni] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey", "sslsni"].map(|name| options.remove(name));
        let mut config = client_config(options)?;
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
            names_server: sni.is_none_or(|sni| sni != "0"),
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

/// Gives the client library the options under its own names.
fn client_config(mut options: Options) -> Result<Config> {
    let fallback_name = options.remove("fallback_application_name").unwrap_or_else(|| "toolsight".to_owned());
    options.entry("application_name".to_owned()).or_insert(fallback_name);
    let mut text = String::new();
    for (name, value) in &options {
        let (name, value) = match (&**name, &**value) {
            ("gssencmode", "disable" | "prefer") => continue,
            ("gssencmode", _) => {
                return Err("GSSAPI is not supported; set gssencmode=disable, and use sslmode".into());
            }
            // The history is always exchanged in UTF-8, and servers no longer compress.
            ("client_encoding" | "sslcompression", _) => continue,
            ("keepalives_count", count) => ("keepalives_retries", count),
            ("target_session_attrs", "primary") => ("target_session_attrs", "read-write"),
            ("target_session_attrs", "standby") => ("target_session_attrs", "read-only"),
            ("target_session_attrs", "prefer-standby") => continue,
            option => option,
        };
        text += &format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
    }
    let advice = "the URL or a PG… variable has a wrong port, a wrong value or an unknown option; \
        write postgres://USER:PASSWORD@HOST:PORT/DATABASE";
    text.parse().map_err(|_| advice.into())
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
    fn the_environment_fills_in_what_the_url_lacks() {
        let variables =
            [("PGHOST", "a,b"), ("PGPORT", "6432"), ("PGUSER", "o'hara"), ("PGCHANNELBINDING", "require")];
        let config = |url| {
            let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
            Settings::of(options::read(url, variable).unwrap()).unwrap().config
        };
        let bare = config("postgres:///calls");
        assert_eq!(
            (bare.get_hosts().len(), bare.get_ports(), bare.get_user()),
            (2, &[6432][..], Some("o'hara"))
        );
        assert_eq!(bare.get_channel_binding(), tokio_postgres::config::ChannelBinding::Require);
        assert_eq!(config("postgres://db/calls").get_ports(), [6432]);
        let full = config("postgres://app@[::1]:1,db/calls");
        assert_eq!((full.get_ports(), full.get_user()), (&[1, 5432][..], Some("app")));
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
