//! The entries in a host's JSON settings that run `toolsight hook`.
//!
//! What we make to hold them has space after its opening bracket. In an empty list or object of the
//! user's, ours touches the bracket. That tells [`remove`] which ones to take out too.

use anyhow::{bail, ensure};
use toolsight_core::json::quote;

use super::{COMMAND_END, Format, HookSetting};
use crate::hosts::document::{Document, Edit, Syntax, Value};

/// The start of a new file that must state its version. The second space tells it from one of the user's.
const VERSIONED: &str = "{\n  \"version\":  1\n}\n";

/// Each container from the root down to a hook, with the place in it that leads there.
type Path<'d> = Vec<(&'d Value, usize)>;

pub(super) fn add(text: Option<&str>, setting: &HookSetting, command: &str) -> anyhow::Result<String> {
    if let Some(text) = text {
        let document = Document::parse(text, Syntax::Json)?;
        let is_current = |event: &&str| ours(&document.root, event).is_some_and(|(_, old)| old == command);
        if setting.events.iter().all(is_current) {
            return Ok(text.to_owned());
        }
    }
    let hook =
        |timeout| format!(r#"{{ "type": "command", "command": {}, "timeout": {timeout} }}"#, quote(command));
    let (item, start) = match setting.format {
        Format::Groups(timeout) => (format!(r#"{{ "hooks": [ {} ] }}"#, hook(timeout)), ""),
        _ => (hook(10), VERSIONED),
    };
    let rest = text.map(remove).transpose()?.flatten();
    let ending = if rest.is_none() && start.is_empty() { "\n" } else { "" };
    let mut events = setting.events.iter();
    Ok(events.try_fold(rest.unwrap_or(start.to_owned()), |text, event| add_to(&text, event, &item))? + ending)
}

/// Takes our hooks out. `None` if [`add`] made the file, and it holds nothing else.
pub fn remove(text: &str) -> anyhow::Result<Option<String>> {
    let mut rest = text.to_owned();
    while let Some(shorter) = remove_first(&rest)? {
        rest = shorter;
    }
    let is_ours = rest != text && ((rest == "\n" && text.starts_with('{')) || rest == VERSIONED);
    Ok((!is_ours).then_some(rest))
}

/// The command line of our first hook.
pub(super) fn command(text: &str) -> Option<String> {
    Some(first_of_ours(&Document::parse(text, Syntax::Json).ok()?.root)?.1.to_owned())
}

fn add_to(text: &str, event: &str, item: &str) -> anyhow::Result<String> {
    let document = Document::parse(text, Syntax::Json)?;
    let (mut edit, root) = (Edit::of(&document), &document.root);
    let layout = Layout::of(&document);
    let list = format!("\"{event}\": [{}]", layout.block(item, 2));
    let hooks = format!("\"hooks\": {{{}}}", layout.block(&list, 1));
    match root.get("hooks") {
        None if root.is_table() => edit.prepend(root, &hooks),
        None => {
            ensure!(text.trim().is_empty() || text.ends_with('\n'), "it holds only a comment; add `{{}}`");
            edit.insert(text.len(), format!("{{{}}}", layout.block(&hooks, 0)));
        }
        Some(events) => match events.get(event) {
            None if events.is_table() => edit.prepend(events, &list),
            // Codex trusts the user's hooks by their places, so ours goes last.
            Some(items) if items.is_list() => edit.append(items, item),
            _ => bail!("`hooks` must be an object, and `hooks.{event}` a list"),
        },
    }
    edit.finish()
}

/// `None` if there is no hook of ours.
fn remove_first(text: &str) -> anyhow::Result<Option<String>> {
    let document = Document::parse(text, Syntax::Json)?;
    let (mut edit, root) = (Edit::of(&document), &document.root);
    let Some((path, _)) = first_of_ours(root) else { return Ok(None) };
    let stays = |depth: usize, container: &Value| {
        let has_others = container.items().len() + container.members().len() > 1;
        let inside = &document.literal(container)[1..];
        let is_ours = inside.starts_with(char::is_whitespace) && inside.trim_start().starts_with(['{', '"']);
        // A group that holds only our hook is ours, however it has been laid out since.
        has_others || (!is_ours && depth < 3)
    };
    match path.into_iter().enumerate().rfind(|(depth, (container, _))| stays(*depth, container)) {
        Some((_, (container, place))) => edit.remove(container, &[place]),
        None => edit.replace(root.span.clone(), ""),
    }
    edit.finish().map(Some)
}

fn first_of_ours(root: &Value) -> Option<(Path<'_>, &str)> {
    root.get("hooks")?.members().iter().find_map(|event| ours(root, &event.key))
}

/// Our hook for an event, and its command line.
fn ours<'d>(root: &'d Value, event: &str) -> Option<(Path<'d>, &'d str)> {
    let step = |table: &'d Value, key: &str| {
        let place = table.members().iter().rposition(|member| member.key == key)?;
        Some(((table, place), &table.members()[place].value))
    };
    let (in_root, events) = step(root, "hooks")?;
    let (in_events, items) = step(events, event)?;
    // Version 0.1 wrote `--from`.
    let is_ours = |it: &&str| {
        it.ends_with(COMMAND_END) && (it.contains(" hook --host ") || it.contains(" hook --from "))
    };
    let command = |hook: &'d Value| hook.get("command")?.text().filter(is_ours);
    items.items().iter().enumerate().find_map(|(place, item)| {
        let mut path = vec![in_root, in_events, (items, place)];
        let Some(hooks) = item.get("hooks") else { return Some((path, command(item)?)) };
        let (place, command) =
            hooks.items().iter().enumerate().find_map(|(place, it)| Some((place, command(it)?)))?;
        path.push((hooks, place));
        Some((path, command))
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
