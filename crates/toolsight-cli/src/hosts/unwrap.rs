//! Takes toolsight out from before one server.

use super::change::Change;
use super::document::{Edit, Value};
use super::prefix::Prefix;
use super::server::{Server, Wrapping, is_toolsight};
use super::{forwarding, remote};

/// `None` if the server is not wrapped. Our wrapping always goes, and the user's own with `by_hand`.
pub fn unwrap(server: &Server<'_>, by_hand: bool, edit: &mut Edit<'_>) -> Option<Change> {
    let program = server.program()?;
    let (is_undone, prefix) = match server.wrapping() {
        Wrapping::None => return None,
        Wrapping::InArgs(prefix) => {
            let is_undone = remote::restore(server, edit) || strip_args(server, program, Some(&prefix), edit);
            (is_undone, Some(prefix))
        }
        Wrapping::InLine(prefix) => (strip_line(program, edit), Some(prefix)),
        Wrapping::ByHand if !by_hand => {
            return Some(Change::skipped("it was set up by hand; --all unwraps it too"));
        }
        Wrapping::ByHand => (is_toolsight(program.text()?) && strip_args(server, program, None, edit), None),
    };
    if !is_undone {
        return Some(Change::skipped("no server follows `toolsight wrap … --`; edit it by hand"));
    }
    for (list, tool) in server.allow_lists().zip(prefix.iter().map(Prefix::read_tool).cycle()) {
        let place = list.items().iter().position(|item| item.text() == Some(&tool));
        edit.remove(list, place.as_slice());
    }
    Some(Change::Made("unwrap", "the host starts it directly again".to_owned()))
}

fn strip_args(server: &Server<'_>, ours: &Value, prefix: Option<&Prefix>, edit: &mut Edit<'_>) -> bool {
    let place = server.options().len() + 1;
    let Some(theirs) = server.arguments().get(place) else { return false };
    if let Some(list) = server.command_list() {
        edit.remove(list, &Vec::from_iter(0..=place));
        return true;
    }
    edit.replace(ours.span.clone(), edit.document.literal(theirs));
    if prefix.is_some_and(|prefix| prefix.made_args) && place + 1 == server.arguments().len() {
        edit.remove_keys(server.launch(), &["args"]);
    } else if let Some(args) = server.args() {
        edit.remove(args, &Vec::from_iter(0..=place));
    }
    forwarding::remove(server, prefix.map_or(&[], |prefix| &prefix.forwarded), edit);
    true
}

fn strip_line(line: &Value, edit: &mut Edit<'_>) -> bool {
    let start = line.span.start;
    let dashes = edit.document.literal(line).find(" -- ");
    dashes.map(|at| edit.replace(start + 1..start + at + " -- ".len(), "")).is_some()
}
