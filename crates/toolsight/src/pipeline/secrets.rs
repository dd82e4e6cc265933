use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use toolsight_core::Call;
use toolsight_core::config::RedactConfig;
use toolsight_core::redact::Redactor;

use super::lock;

/// The credentials that must never be shown, stored or logged. Clones share them, so whoever reads a
/// credential can add it, and whoever writes a log can remove it.
///
/// ```
/// let secrets = toolsight::Secrets::default();
/// secrets.add_header("Authorization", "Bearer s3cr3t/key");
/// assert_eq!(secrets.redact("GET /?key=s3cr3t%2Fkey"), "GET /?key=[redacted]");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Secrets(Arc<Mutex<Arc<Redactor>>>);

impl Secrets {
    /// Adds a credential of four bytes or more.
    pub fn add(&self, secret: &str) {
        self.change(|redactor| redactor.add(secret));
    }

    /// Adds the credential in a header, if its name says that it holds one.
    pub fn add_header(&self, name: &str, value: &str) {
        self.change(|redactor| redactor.add_header(name, value));
    }

    /// Adds the password and the keys in a URL.
    pub fn add_url(&self, url: &str) {
        self.change(|redactor| redactor.add_url(url));
    }

    /// `text` without its secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redactor().text(text)
    }

    pub(super) fn configure(&self, config: &RedactConfig) {
        self.change(|redactor| redactor.mask(config));
        config.env.iter().filter_map(|name| std::env::var(name).ok()).for_each(|secret| self.add(&secret));
    }

    pub(super) fn hide_in_call(&self, call: &Call) -> Call {
        let arguments = self.redactor().json(&call.arguments).unwrap_or_else(|| call.arguments.clone());
        Call { tool: call.tool.clone(), arguments }
    }

    pub(super) fn redactor(&self) -> Arc<Redactor> {
        lock(&self.0).clone()
    }

    fn change(&self, edit: impl FnOnce(&mut Redactor)) {
        edit(Arc::make_mut(&mut lock(&self.0)));
    }
}
