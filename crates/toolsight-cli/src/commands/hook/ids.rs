//! The id of a call in the history. Each event of the call, and a later `scan`, must come to the same one.

use toolsight::ingest::hosts::{counted_record_id, record_id};

use super::event::HostCall;

/// The first of a call's possible ids that is not taken. Most calls have their first. There are more since some
/// hosts give no id, or one twice, and then repeats are counted.
pub fn first_free(run: &str, call: &HostCall, mut is_taken: impl FnMut(&str) -> bool) -> String {
    let nth = |number: usize| match (&call.id, number) {
        (Some(id), 0) => record_id(run, id),
        (Some(id), _) => record_id(run, &format!("{id}#{number}")),
        (None, _) => counted_record_id(run, &call.name, call.arguments.node(), number),
    };
    // A command may have been repeated a thousand times, so this doubles and then bisects.
    let (mut low, mut free) = (0, 0);
    while is_taken(&nth(free)) {
        (low, free) = (free + 1, free * 2 + 1);
    }
    while low < free {
        let middle = low.midpoint(free);
        if is_taken(&nth(middle)) { low = middle + 1 } else { free = middle }
    }
    nth(free)
}
