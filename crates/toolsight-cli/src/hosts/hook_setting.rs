//! The entries in Claude Code's settings that run `toolsight hook`.
//!
//! What we make to hold them has space after its opening bracket. In an empty list or object of the
//! user's, ours touches the bracket. That tells [`remove`] which ones to take out too.

use anyhow::{bail, ensure};
use toolsight_core::json::quote;

use super::document::{Document, Edit, Syntax, Value};
use super::shell::shell_word;

const EVENTS: [&str; 2] = ["PostToolUseFailure", "PostToolUse"];
const MATCHER: &str = "Bash|PowerShell|WebFetch|WebSearch|Grep|Glob";
/// Whatever becomes of toolsight, the host must not see exit code 2, which blocks.
const COMMAND_END: &str = " hook --from claude-code; exit 0";
const TIMEOUT_S: u32 = 10;

/// Adds the hook, or brings its path up to date. `None` stands for no file.
pub fn add(text: Option<&str>, program: &str) -> anyhow::Result<String> {
    let command = format!("{}{COMMAND_END}", shell_word(program));
    let [first, second] = EVENTS;
    let added = add_to(&add_to(text.unwrap_or_default(), first, &command)?, second, &command)?;
    Ok(if text.is_none() { added + "\n" } else { added })
}

/// Takes the hook out. `None` if [`add`] made the file, and it holds nothing else.
pub fn remove(text: &str) -> anyhow::Result<Option<String>> {
    let [first, second] = EVENTS;
    let rest = remove_from(&remove_from(text, second)?, first)?;
    Ok(Some(rest).filter(|rest| !(rest == "\n" && text.starts_with('{'))))
}

fn add_to(text: &str, event: &str, command: &str) -> anyhow::Result<String> {
    let document = Document::parse(text, Syntax::Json)?;
    let (mut edit, root) = (Edit::of(&document), &document.root);
    let layout = Layout::of(&document);
    let hook = format!(r#"{{ "type": "command", "command": {}, "timeout": {TIMEOUT_S} }}"#, quote(command));
    let group = format!(r#"{{ "matcher": "{MATCHER}", "hooks": [ {hook} ] }}"#);
    let list = format!("\"{event}\": [{}]", layout.block(&group, 2));
    let hooks = format!("\"hooks\": {{{}}}", layout.block(&list, 1));
    match (root.get("hooks"), path_to_ours(root, event)) {
        (_, Some(path)) => {
            let old = path[3].0.items()[path[3].1].get("command").filter(|old| old.text() != Some(command));
            old.into_iter().for_each(|old| edit.replace(old.span.clone(), quote(command)));
        }
        (None, _) if root.is_table() => edit.prepend(root, &hooks),
        (None, _) => {
            ensure!(text.trim().is_empty() || text.ends_with('\n'), "it holds only a comment; add `{{}}`");
            edit.insert(text.len(), format!("{{{}}}", layout.block(&hooks, 0)));
        }
        (Some(events), _) => match events.get(event) {
            None if events.is_table() => edit.prepend(events, &list),
            Some(groups) if groups.is_list() => edit.prepend(groups, &group),
            _ => bail!("`hooks` must be an object, and `hooks.{event}` a list"),
        },
    }
    edit.finish()
}

fn remove_from(text: &str, event: &str) -> anyhow::Result<String> {
    let document = Document::parse(text, Syntax::Json)?;
    let (mut edit, root) = (Edit::of(&document), &document.root);
    let Some([in_root, in_events, in_groups, in_group]) = path_to_ours(root, event) else {
        return Ok(text.to_owned());
    };
    let stays = |container: &Value| {
        let has_others = container.items().len() + container.members().len() > 1;
        let inside = &document.literal(container)[1..];
        let is_ours = inside.starts_with(char::is_whitespace) && inside.trim_start().starts_with(['{', '"']);
        has_others || !is_ours
    };
    let shared_group = Some(in_group).filter(|(hooks, _)| hooks.items().len() > 1);
    match shared_group.or([in_groups, in_events, in_root].into_iter().find(|(it, _)| stays(it))) {
        Some((container, place)) => edit.remove(container, &[place]),
        None => edit.replace(root.span.clone(), ""),
    }
    edit.finish()
}

/// Each container from the root down to our hook, with the place in it that leads there.
fn path_to_ours<'d>(root: &'d Value, event: &str) -> Option<[(&'d Value, usize); 4]> {
    let step = |table: &'d Value, key: &str| {
        let place = table.members().iter().rposition(|member| member.key == key)?;
        Some(((table, place), &table.members()[place].value))
    };
    let (in_root, events) = step(root, "hooks")?;
    let (in_events, groups) = step(events, event)?;
    let is_ours =
        |hook: &Value| hook.get("command").and_then(Value::text).is_some_and(|it| it.ends_with(COMMAND_END));
    groups.items().iter().enumerate().find_map(|(place, group)| {
        let hooks = group.get("hooks")?;
        Some([in_root, in_events, (groups, place), (hooks, hooks.items().iter().position(is_ours)?)])
    })
}

/// A file's line end and one step of its indentation.
struct Layout<'t>(&'static str, &'t str);

impl<'t> Layout<'t> {
    fn of(document: &Document<'t>) -> Self {
        let indentation = |line: &'t str| &line[..line.len() - line.trim_start().len()];
        let keyed = document.text.lines().filter(|line| line.trim_start().starts_with('"'));
        Self(document.line_end(), keyed.map(indentation).find(|step| !step.is_empty()).unwrap_or("  "))
    }

    /// The inside of a bracket pair that opens at this depth.
    fn block(&self, content: &str, depth: usize) -> String {
        let Self(line_end, step) = self;
        format!("{line_end}{}{content}{line_end}{}", step.repeat(depth + 1), step.repeat(depth))
    }
}
