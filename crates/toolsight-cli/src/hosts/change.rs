/// What happens to one server, or to the hook. Its text holds no argument, variable or header of theirs.
#[derive(Debug, PartialEq)]
pub enum Change {
    /// A verb, and the result.
    Made(&'static str, String),
    /// The reason.
    Skipped(String),
}

impl Change {
    pub fn skipped(reason: &str) -> Self {
        Self::Skipped(reason.to_owned())
    }
}
