//! The `WWW-Authenticate` header, by which a server asks for a token.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::Response;
use reqwest::header::WWW_AUTHENTICATE;

/// Some servers leave the quotes off a URL.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([A-Za-z_]+) *= *(?:"((?:[^"\\]|\\.)*)"|([^ ,]*))"#).expect("the pattern is valid")
});

/// The values of the header, joined.
#[derive(Debug, Default)]
pub(super) struct Challenge(String);

impl Challenge {
    pub fn of(response: &Response) -> Self {
        let values = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
        Self(values.collect::<Vec<_>>().join(", "))
    }

    pub fn asks_for_token(&self) -> bool {
        self.0.to_ascii_lowercase().contains("bearer")
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = PARAMETER.captures_iter(&self.0).find(|it| it[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str()).filter(|value| !value.is_empty())
    }

    pub fn scopes(&self) -> Vec<String> {
        self.get("scope").unwrap_or_default().split_whitespace().map(String::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_not_looked_for_inside_another() {
        let text = r#"Bearer error_description="no \"scope=x\", sorry", Scope="a b", resource_metadata=https://h/m?a=1"#;
        let challenge = Challenge(text.into());
        assert_eq!(challenge.scopes(), ["a", "b"]);
        assert_eq!(
            (challenge.get("resource_metadata"), challenge.get("error")),
            (Some("https://h/m?a=1"), None)
        );
    }
}
