//! Takes toolsight out from before one server.

use super::change::Change;
use super::document::{Edit, Member};
use super::remote;
use super::server::{Prefix, Server, Wrapping, is_toolsight};

/// `None` if the server is not wrapped. Our wrapping always goes, and the user's own with `by_hand`.
pub fn unwrap(server: &Server<'_>, by_hand: bool, edit: &mut Edit<'_>) -> Option<Change> {
    let (member, command) = server.command()?;
    let (is_undone, prefix) = match server.wrapping() {
        Wrapping::None => return None,
        Wrapping::InArgs(prefix) => {
            let is_undone = remote::restore(server, edit) || strip_args(server, member, Some(&prefix), edit);
            (is_undone, Some(prefix))
        }
        Wrapping::InLine(prefix) => (strip_line(member, edit), Some(prefix)),
        Wrapping::ByHand if !by_hand => {
            return Some(Change::skipped("it was set up by hand; --all unwraps it too"));
        }
        Wrapping::ByHand => (is_toolsight(command) && strip_args(server, member, None, edit), None),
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

fn strip_args(server: &Server<'_>, member: &Member, prefix: Option<&Prefix>, edit: &mut Edit<'_>) -> bool {
    let words = server.words();
    let program = words.iter().position(|&word| word == "--").map(|dashes| dashes + 1);
    let (Some(args), Some(program)) = (server.args(), program.filter(|&at| at < words.len())) else {
        return false;
    };
    edit.replace(member.value.span.clone(), edit.document.literal(&args.items()[program]));
    if prefix.is_some_and(|prefix| prefix.made_args) && program + 1 == words.len() {
        edit.remove_keys(server.launch(), &["args"]);
    } else {
        edit.remove(args, &Vec::from_iter(0..=program));
    }
    true
}

fn strip_line(member: &Member, edit: &mut Edit<'_>) -> bool {
    let start = member.value.span.start;
    let dashes = edit.document.literal(&member.value).find(" -- ");
    dashes.map(|at| edit.replace(start + 1..start + at + " -- ".len(), "")).is_some()
}
