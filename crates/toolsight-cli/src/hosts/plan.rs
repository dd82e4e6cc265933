//! What a goal means for one config's text. There is no I/O here.

use super::change::Change;
use super::document::{Document, Edit, Syntax};
use super::hook_setting;
use super::selection::Target;
use super::server::servers;
use super::unwrap::unwrap;
use super::wrap::Wrapper;

#[derive(Debug)]
pub enum Goal {
    Install(Wrapper),
    /// With `by_hand`, also of the servers that the user wrapped.
    Uninstall {
        by_hand: bool,
    },
}

#[derive(Debug)]
pub struct Plan {
    pub changes: Vec<(String, Change)>,
    /// The file's new text, or `None` for no file.
    pub text: Option<String>,
}

impl Goal {
    pub(super) fn plan(&self, target: &Target, text: Option<&str>, syntax: Syntax) -> anyhow::Result<Plan> {
        let document = Document::parse(text.unwrap_or_default(), syntax)?;
        let mut edit = Edit::of(&document);
        let mut changes = Vec::new();
        for server in servers(&document, target.host) {
            let change = match self {
                Self::Install(wrapper) => Some(wrapper.wrap(&server, &mut edit)),
                Self::Uninstall { by_hand } => unwrap(&server, *by_hand, &mut edit),
            };
            changes.extend(change.map(|change| (server.label(), change)));
        }
        let edited = Some(edit.finish()?).filter(|_| text.is_some());
        let (text, verb, result) = match (self, &edited) {
            (Self::Install(wrapper), _) if target.takes_hook => {
                let text = hook_setting::add(edited.as_deref(), &wrapper.program)?;
                (Some(text), "add", "run `toolsight hook` on PostToolUse and PostToolUseFailure")
            }
            (Self::Uninstall { .. }, Some(text)) if syntax == Syntax::Json => {
                (hook_setting::remove(text)?, "remove", "built-in tools are no longer recorded")
            }
            _ => return Ok(Plan { changes, text: edited }),
        };
        if text != edited {
            changes.push(("the hook".to_owned(), Change::Made(verb, result.to_owned())));
        }
        Ok(Plan { changes, text })
    }
}
