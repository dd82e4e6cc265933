//! What a goal means for one config's text. There is no I/O here.

use super::change::Change;
use super::document::{Document, Edit, Syntax};
use super::hook_setting::{self, HookSetting};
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
        if let Self::Install(wrapper @ Wrapper { config: None, .. }) = self
            && let Some(kept) = wrapper.kept_configs.get(&target.path)
        {
            let wrapper = Wrapper { config: Some(kept.clone()), ..wrapper.clone() };
            return Self::Install(wrapper).plan(target, text, syntax);
        }
        let is_plugin = target.path.extension().is_some_and(|ending| ending == "js");
        let Plan { mut changes, text: edited } = match is_plugin {
            true => Plan { changes: Vec::new(), text: text.map(str::to_owned) },
            false => self.plan_servers(target, text, syntax)?,
        };
        let (text, verb, result) = match (self, &edited, HookSetting::of(target.host)) {
            (Self::Install(wrapper), _, Some(setting)) if target.takes_hook => {
                let text = setting.add(edited.as_deref(), &wrapper.program, wrapper.config.as_deref())?;
                let verb = edited.as_deref().and_then(hook_setting::command_in).map_or("add", |_| "update");
                (Some(text), verb, format!("run `toolsight hook` for each call{}", setting.remark))
            }
            (Self::Uninstall { .. }, Some(text), _) if is_plugin || syntax == Syntax::Json => {
                let rest =
                    if is_plugin { hook_setting::remove_plugin(text) } else { hook_setting::remove(text)? };
                (rest, "remove", "built-in tools are no longer checked or recorded".to_owned())
            }
            _ => return Ok(Plan { changes, text: edited }),
        };
        if text != edited {
            changes.push(("the hook".to_owned(), Change::Made(verb, result)));
        }
        Ok(Plan { changes, text })
    }

    fn plan_servers(&self, target: &Target, text: Option<&str>, syntax: Syntax) -> anyhow::Result<Plan> {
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
        Ok(Plan { changes, text: Some(edit.finish()?).filter(|_| text.is_some()) })
    }
}
