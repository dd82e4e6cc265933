//! Server-sent events are the same however the stream is cut, and none holds more than the limit.

#![no_main]

use toolsight::mcp::{self, Frame};

use crate::events::{Bookmark, EventParser};

// The parser is private to its crate.
#[expect(dead_code)]
#[path = "../../crates/toolsight/src/mcp/http/events.rs"]
mod events;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, limit, stream @ ..] = input else { return };
    let parse = |size: usize| {
        let mut parser = EventParser::new(usize::from(*limit), Bookmark::default());
        let events: Vec<_> = stream.chunks(size).flat_map(|chunk| parser.feed(chunk)).collect();
        // What is kept of an oversized event's start follows the reads.
        let events = events.into_iter().map(|event| match event.data {
            Frame::Whole(data) => (event.name, Some(data)),
            Frame::Oversized { .. } => (event.name, None),
        });
        (events.collect::<Vec<_>>(), parser.bookmark)
    };
    let whole = parse(usize::MAX);
    assert_eq!(parse(usize::from(size % 16) + 1), whole);
    assert!(whole.0.iter().flat_map(|(_, data)| data).all(|data| data.len() <= usize::from(*limit)));
});
