//! Joins the content blocks of an MCP result into one text, in which each can still be told from the others.

use std::borrow::Cow;
use std::collections::HashMap;

use super::mcp::ContentBlock;
use crate::json::quote;
use crate::{Body, plain_name, quoted};

/// A block, with its decoded text unless it travels beside the observation.
pub(super) type Decoded<'a> = (ContentBlock<'a>, Option<Cow<'a, str>>);

pub(super) fn join(mut blocks: Vec<Decoded<'_>>) -> Body {
    let attachments = blocks.iter().filter(|(_, text)| text.is_none()).count();
    blocks.retain(|(block, text)| text.is_some() || !block.is_for_user_only);
    let mut texts = blocks.iter().enumerate().filter(|(_, (_, text))| text.is_some()).map(|(place, _)| place);
    let body = match (texts.next(), texts.next_back()) {
        (None, _) => Body::default(),
        (Some(place), None) => lone_text(place, blocks.swap_remove(place)),
        (Some(_), Some(last)) => several_texts(&blocks, last),
    };
    Body { attachments, ..body }
}

/// One text gets no marks, so that JSON stays JSON.
fn lone_text(attachments_before: usize, (block, text): Decoded<'_>) -> Body {
    let resource = block.uri.map(|uri| format!("The data is the resource {}.", quoted(&uri)));
    let order = match attachments_before {
        0 => None,
        1 => Some("The first attachment stood before the data.".to_owned()),
        count => Some(format!("The first {count} attachments stood before the data.")),
    };
    Body { notes: resource.into_iter().chain(order).collect(), ..Body::of(text.unwrap_or_default()) }
}

fn several_texts(blocks: &[Decoded<'_>], last_text: usize) -> Body {
    // Attachments follow the observation, so their places need marks only if text came after one.
    let marks_attachments = blocks[..last_text].iter().any(|(_, text)| text.is_none());
    let (mut body, mut lines, mut follows_resource) = (Body::default(), 0, false);
    let mut counts = HashMap::new();
    for (block, text) in blocks.iter().filter(|(_, text)| text.is_some() || marks_attachments) {
        let mark = match (text, &block.uri) {
            (None, _) => {
                let kind = plain_name(block.kind.as_deref().unwrap_or_default());
                let number = counts.entry(kind.to_string()).and_modify(|count| *count += 1).or_insert(1);
                Some(format!("[{kind} {number}]"))
            }
            (Some(text), Some(uri)) if text.is_empty() => {
                Some(format!("[resource {}, which is empty]", quote(uri)))
            }
            (Some(_), Some(uri)) => Some(format!("[resource {}]", quote(uri))),
            (Some(_), None) => follows_resource.then(|| "[text]".to_owned()),
        };
        follows_resource = text.is_some() && block.uri.is_some();
        if mark.is_some() && body.notes.is_empty() {
            body.notes.push("Lines in square brackets mark where the result's blocks stood.".to_owned());
        }
        if text.is_some() {
            // A mark of an attachment before the first text goes with that text.
            body.block_lines.push(if body.block_lines.is_empty() { 0 } else { lines });
        }
        let text = text.as_deref().filter(|text| !text.is_empty() || mark.is_none());
        for piece in mark.as_deref().into_iter().chain(text) {
            body.main.extend([if lines == 0 { "" } else { "\n" }, piece]);
            lines += 1 + memchr::memchr_iter(b'\n', piece.as_bytes()).count();
        }
    }
    body
}
