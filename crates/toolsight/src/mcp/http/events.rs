//! Reads server-sent events, with a bound on what one event may hold.
//!
//! The sse-stream crate has no such bound, and refuses an event that is not UTF-8, which MCP clients accept.

use std::time::Duration;

use crate::mcp::Frame;

/// Any field but `data` is cut at this length.
const LONGEST_FIELD: usize = 8 << 10;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Event {
    pub name: String,
    pub data: Frame,
}

/// Where a broken stream is taken up again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Bookmark {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// In a line that is not known to be data.
    Field,
    /// Just after `data:`, where one space is skipped.
    DataStart,
    Data,
}

#[derive(Debug)]
pub(super) struct EventParser {
    pub bookmark: Bookmark,
    limit: usize,
    place: Place,
    line: Vec<u8>,
    follows_carriage_return: bool,
    name: String,
    id: Option<String>,
    data: Option<Frame>,
}

impl EventParser {
    pub fn new(limit: usize, bookmark: Bookmark) -> Self {
        Self {
            bookmark,
            limit,
            place: Place::Field,
            line: Vec::new(),
            follows_carriage_return: false,
            name: String::new(),
            id: None,
            data: None,
        }
    }

    /// Takes the next bytes of the stream, and returns the events with data that they complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while !bytes.is_empty() {
            if std::mem::take(&mut self.follows_carriage_return) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.extend_line(bytes);
                break;
            };
            self.extend_line(&bytes[..end]);
            events.extend(self.end_line());
            self.follows_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        events
    }

    /// The unfinished event, if it is over the limit already. The stream cannot be read on after it.
    pub fn take_oversized(&mut self) -> Option<Event> {
        let data = self.data.take_if(|data| matches!(data, Frame::Oversized { .. }))?;
        Some(Event { name: std::mem::take(&mut self.name), data })
    }

    fn extend_line(&mut self, mut bytes: &[u8]) {
        while let (Place::Field, [byte, rest @ ..]) = (self.place, bytes) {
            if self.line.len() < LONGEST_FIELD {
                self.line.push(*byte);
            }
            bytes = rest;
            match &self.line[..] {
                b"\xef\xbb\xbf" => self.line.clear(),
                b"data:" => {
                    self.place = Place::DataStart;
                    match &mut self.data {
                        Some(data) => data.push(b"\n", self.limit),
                        None => self.data = Some(Frame::Whole(Vec::new())),
                    }
                }
                _ => {}
            }
        }
        if let Some(data) = self.data.as_mut().filter(|_| !bytes.is_empty()) {
            if std::mem::replace(&mut self.place, Place::Data) == Place::DataStart {
                bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
            }
            data.push(bytes, self.limit);
        }
    }

    fn end_line(&mut self) -> Option<Event> {
        self.place = Place::Field;
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        if line.is_empty() {
            if let Some(id) = self.id.take() {
                self.bookmark.last_id = Some(id).filter(|id| !id.is_empty());
            }
            let (name, data) = (std::mem::take(&mut self.name), self.data.take()?);
            let is_blank = matches!(&data, Frame::Whole(bytes) if bytes.trim_ascii().is_empty());
            return (!is_blank).then_some(Event { name, data });
        }
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => self.name = value.to_owned(),
            "id" => self.id = Some(value.to_owned()),
            "retry" => {
                self.bookmark.retry = value.parse().ok().map(Duration::from_millis).or(self.bookmark.retry)
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_with_any_line_end_and_however_the_stream_is_cut() {
        let stream = "\u{feff}id: 1\nretry: 70\ndata:\n\n: ping\n\nevent: endpoint\ndata:/a\n\n\
            data: {\ndata:  \"é\"}\nid: 2\n\nid: 3\ndata: unfinished\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', line_end);
            for size in 1..=stream.len() {
                let mut parser = EventParser::new(100, Bookmark::default());
                let events: Vec<_> = stream.as_bytes().chunks(size).flat_map(|it| parser.feed(it)).collect();
                let event =
                    |name: &str, data: &str| Event { name: name.into(), data: Frame::Whole(data.into()) };
                assert_eq!(events, [event("endpoint", "/a"), event("", "{\n \"é\"}")]);
                let retry = Some(Duration::from_millis(70));
                assert_eq!(parser.bookmark, Bookmark { last_id: Some("2".into()), retry });
            }
        }
    }

    #[test]
    fn an_oversized_event_does_not_spoil_the_next() {
        let stream = format!("data: {}\n\ndata: 1\n\n", "x".repeat(5_000));
        let events = EventParser::new(4_000, Bookmark::default()).feed(stream.as_bytes());
        assert!(matches!(events[0].data, Frame::Oversized { .. }));
        assert_eq!(events[1].data, Frame::Whole(b"1".into()));
    }
}
