#[cfg(feature = "oauth")]
pub(super) mod rotating;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

use toolsight_core::redact::credentials::is_surely_secret;
use toolsight_core::redact::{RedactConfig, Redactor, find};
use toolsight_core::{Body, Call};

use super::lock;

/// How much is held in memory of the results that were cut, and are masked in the history.
const UNMASKED_BYTES: usize = 64 << 20;

/// What every history of this process masks: well-known tokens, and the secrets in our environment.
static ALWAYS_MASKED: LazyLock<Arc<Redactor>> = LazyLock::new(|| {
    let mut redactor = Redactor::of_known_tokens();
    for (name, value) in std::env::vars_os() {
        let secrets = find::in_setting(&name.to_string_lossy(), &value.to_string_lossy(), is_surely_secret);
        secrets.iter().for_each(|secret| redactor.add_if_distinct(secret));
    }
    redactor.into()
});

/// The credentials that must never be shown, stored or logged. Clones share them, so whoever reads a
/// credential can add it, and whoever writes a log can remove it.
///
/// ```
/// let secrets = toolsight::Secrets::default();
/// secrets.add_header("Authorization", "Bearer s3cr3t/key");
/// assert_eq!(secrets.redact("GET /?key=s3cr3t%2Fkey"), "GET /?key=[redacted]");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// What nobody sees.
    everywhere: Arc<Redactor>,
    /// What the model may see, and the history and spans may not, if that is more than [`ALWAYS_MASKED`].
    in_history: Option<Arc<Redactor>>,
    /// Results by id, oldest first, as the tool gave them.
    unmasked: VecDeque<(String, Arc<Body>)>,
}

impl std::fmt::Debug for Known {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Known").finish_non_exhaustive()
    }
}

impl Secrets {
    /// Adds a credential of four bytes or more.
    pub fn add(&self, secret: &str) {
        self.change(|redactor| redactor.add(secret));
    }

    /// Adds the credential in a header, if it holds one.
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

    /// Adds a likely secret, which the model may read in a result, and the history may not keep.
    pub(crate) fn mask_in_history(&self, secret: &str) {
        let mut known = lock(&self.0);
        Arc::make_mut(known.in_history.get_or_insert_with(|| ALWAYS_MASKED.clone())).add_if_distinct(secret);
    }

    pub(super) fn history_mask(&self) -> Arc<Redactor> {
        lock(&self.0).in_history.as_ref().unwrap_or(&ALWAYS_MASKED).clone()
    }

    /// Holds a result whose stored form is masked, so that the model can still read all of it back.
    pub(super) fn keep_unmasked(&self, id: &str, body: Body) {
        let size = |body: &Body| body.main.len() + body.extras.iter().map(|it| it.text.len()).sum::<usize>();
        let unmasked = &mut lock(&self.0).unmasked;
        let mut total = size(&body) + unmasked.iter().map(|(_, body)| size(body)).sum::<usize>();
        while total > UNMASKED_BYTES
            && let Some((_, oldest)) = unmasked.pop_front()
        {
            total -= size(&oldest);
        }
        unmasked.push_back((id.to_owned(), body.into()));
    }

    /// The result with this id as the tool gave it, if the history has it masked and this process still holds it.
    pub(crate) fn unmasked(&self, id: &str) -> Option<Arc<Body>> {
        lock(&self.0).unmasked.iter().find(|(kept, _)| kept == id).map(|(_, body)| body.clone())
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
        lock(&self.0).everywhere.clone()
    }

    fn change(&self, edit: impl FnOnce(&mut Redactor)) {
        edit(Arc::make_mut(&mut lock(&self.0).everywhere));
    }
}
