//! Which model is meant, where it is, and which key may go there.

use std::fmt;

use reqwest::Url;
use toolsight_core::ModelApi;

/// The variable with the key for a base URL, whatever its provider.
const OWN_KEY: &str = "TOOLSIGHT_API_KEY";
const OLLAMA_PORT: u16 = 11434;
/// Ollama's default on most machines. It drops what is over without a word.
const OLLAMA_CONTEXT: usize = 4096;
const HOSTED_CONTEXT: usize = 100_000;

struct Provider {
    prefix: &'static str,
    api: ModelApi,
    base_url: &'static str,
    /// The variables that the provider's own SDK reads.
    url_variable: Option<&'static str>,
    key_variables: &'static [&'static str],
    /// Where there is no key, the one with a token for the `Authorization` header.
    token_variable: Option<&'static str>,
}

const OPENAI: Provider = Provider {
    prefix: "openai",
    api: ModelApi::OpenAiChat,
    base_url: "https://api.openai.com/v1",
    url_variable: Some("OPENAI_BASE_URL"),
    key_variables: &["OPENAI_API_KEY"],
    token_variable: None,
};
const RESPONSES: Provider = Provider { prefix: "openai-responses", api: ModelApi::OpenAiResponses, ..OPENAI };
const ANTHROPIC: Provider = Provider {
    prefix: "anthropic",
    api: ModelApi::Anthropic,
    base_url: "https://api.anthropic.com",
    url_variable: Some("ANTHROPIC_BASE_URL"),
    key_variables: &["ANTHROPIC_API_KEY"],
    token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
};
const GEMINI: Provider = Provider {
    prefix: "gemini",
    api: ModelApi::Gemini,
    base_url: "https://generativelanguage.googleapis.com",
    url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    token_variable: None,
};
const OLLAMA: Provider = Provider {
    prefix: "ollama",
    api: ModelApi::OpenAiChat,
    base_url: "http://127.0.0.1:11434/v1",
    url_variable: None,
    key_variables: &[],
    token_variable: None,
};

/// A model at an endpoint.
#[derive(Clone)]
pub struct Model {
    pub(super) api: ModelApi,
    pub(super) name: String,
    pub(super) base_url: Url,
    pub(super) key: Option<String>,
    /// Whether the key goes in the `Authorization` header, whatever the API's own is.
    pub(super) is_bearer_token: bool,
    /// Describes the tools in the prompt and reads `TOOL:` lines, for a model with no native calls.
    pub text_protocol: bool,
    /// Left to the provider if `None`, since some models refuse any.
    pub temperature: Option<f64>,
    /// How many tokens the model's context holds. Old observations shrink to stay within it.
    pub context_tokens: usize,
}

/// Why a model cannot be used as it was named.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelSetupError {
    /// No model is named.
    #[error("the model has no name; write one such as ollama:qwen3")]
    Nameless,
    /// The base URL is not valid.
    #[error("the base URL must start with http:// or https://, as in http://127.0.0.1:11434/v1")]
    BadUrl,
    /// The provider needs a key, and the variable with this name is not set.
    #[error("this model needs a key; set {0}")]
    NoKey(&'static str),
    /// The key cannot be sent in a header.
    #[error("the API key holds a character that no key has; copy it again")]
    BadKey,
}

impl Model {
    /// A model that needs no key. Nothing is read from the environment.
    pub fn new(api: ModelApi, name: &str, base_url: &str) -> Result<Self, ModelSetupError> {
        let base_url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url.ok_or(ModelSetupError::BadUrl)?;
        if name.trim().is_empty() {
            return Err(ModelSetupError::Nameless);
        }
        let context_tokens =
            if base_url.port() == Some(OLLAMA_PORT) { OLLAMA_CONTEXT } else { HOSTED_CONTEXT };
        Ok(Self {
            api,
            name: name.trim().to_owned(),
            base_url,
            key: None,
            is_bearer_token: false,
            text_protocol: false,
            temperature: None,
            context_tokens,
        })
    }

    /// Sends `key` with each request.
    pub fn with_key(self, key: &str) -> Result<Self, ModelSetupError> {
        match key.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Self { key: Some(key.trim().to_owned()), is_bearer_token: false, ..self }),
            false => Err(ModelSetupError::BadKey),
        }
    }

    /// A model named as `PROVIDER:NAME`, with its key from the provider's usual variable.
    ///
    /// The providers are `openai`, `openai-responses`, `anthropic`, `gemini` and `ollama`. With a base
    /// URL, a bare name is on an OpenAI-compatible server. Without one, it is a vendor's if it is named
    /// like theirs, and else Ollama's.
    pub fn from_env(name: &str, base_url: Option<&str>) -> Result<Self, ModelSetupError> {
        Self::resolve(name, base_url, |variable| std::env::var(variable).ok())
    }

    fn resolve(
        name: &str,
        base_url: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelSetupError> {
        let variable = |name: &str| environment(name).filter(|value| !value.trim().is_empty());
        let (provider, name) = provider_of(name, base_url.is_some(), variable("OPENAI_BASE_URL").is_some());
        let named_url = base_url.map(str::to_owned).or_else(|| variable(provider.url_variable?));
        let mut model = Self::new(provider.api, name, named_url.as_deref().unwrap_or(provider.base_url))?;
        if provider.prefix == OLLAMA.prefix {
            model.context_tokens = OLLAMA_CONTEXT;
        }
        let own_key = base_url.and_then(|_| variable(OWN_KEY));
        let key = own_key.or_else(|| provider.key_variables.iter().find_map(|name| variable(name)));
        if let Some(token) = provider.token_variable.and_then(variable).filter(|_| key.is_none()) {
            return Ok(Self { is_bearer_token: true, ..model.with_key(&token)? });
        }
        match (key, provider.key_variables.first()) {
            (Some(key), _) => model.with_key(&key),
            (None, Some(variable)) if named_url.is_none() => Err(ModelSetupError::NoKey(variable)),
            (None, _) => Ok(model),
        }
    }

    /// The host and port, which unlike the rest of a URL hold no credential.
    pub(super) fn place(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}) at {}", self.name, self.api.as_str(), self.place())
    }
}

fn provider_of(name: &str, has_base_url: bool, has_gateway: bool) -> (&'static Provider, &str) {
    let providers = [&OPENAI, &RESPONSES, &ANTHROPIC, &GEMINI, &OLLAMA];
    let prefixed = |provider: &'static Provider| {
        Some((provider, name.strip_prefix(provider.prefix)?.strip_prefix(':')?))
    };
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let guessed = match name {
        _ if has_base_url => &OPENAI,
        _ if starts(&["claude-"]) => &ANTHROPIC,
        _ if starts(&["gemini-"]) => &GEMINI,
        _ if !starts(&["gpt-", "o1", "o3", "o4"]) || starts(&["gpt-oss"]) => &OLLAMA,
        // OpenAI's newer models take tools only through Responses, which not every gateway has.
        _ if has_gateway => &OPENAI,
        _ => &RESPONSES,
    };
    providers.into_iter().find_map(prefixed).unwrap_or((guessed, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where the model is and which key it gets, when each of these variables is set to its own name.
    fn resolved(name: &str, base_url: Option<&str>, set: &[&str]) -> String {
        let environment = |variable: &str| match variable {
            "OPENAI_BASE_URL" if set.contains(&variable) => Some("https://gateway.example/v1".to_owned()),
            _ => set.contains(&variable).then(|| variable.to_owned()),
        };
        match Model::resolve(name, base_url, environment) {
            Ok(model) => format!("{model:?} with {}", model.key.as_deref().unwrap_or("no key")),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_key_goes_only_to_its_provider_or_to_a_named_url() {
        let all = [OWN_KEY, "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"];
        let own = Some("http://models.example/v1");
        let lines = [
            resolved("gpt-5", None, &all),
            resolved("claude-x", None, &all),
            resolved("gemini:flash", None, &all),
            resolved("gpt-oss:20b", None, &all),
            resolved("vendor/claude-x", own, &all),
            resolved("anthropic:x", own, &all[1..]),
            resolved("ollama:llama3:8b", own, &all[1..]),
            resolved("openai-responses:x", None, &["OPENAI_BASE_URL", "OPENAI_API_KEY"]),
            resolved("anthropic:x", None, &all[..2]),
            resolved("ollama:", None, &[]),
            resolved("x", Some("localhost:8000"), &[]),
            resolved("gpt-6", None, &["OPENAI_BASE_URL", "OPENAI_API_KEY"]),
            resolved("gemini-x", None, &["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
            resolved("claude-x", None, &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"]),
        ];
        insta::assert_snapshot!(lines.join("\n"));
    }
}
