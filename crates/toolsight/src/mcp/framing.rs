//! One message a line.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// How much of each end of an oversized message is kept, to find its id.
const END_BYTES: usize = 1 << 10;

/// The bytes of one message or batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// All of them.
    Whole(Vec<u8>),
    /// The two ends of a message that was over the size limit.
    Oversized {
        /// Its first bytes.
        head: Vec<u8>,
        /// Its last bytes.
        tail: Vec<u8>,
    },
}

impl Frame {
    /// Adds bytes. Past `limit`, only the two ends are kept.
    pub fn push(&mut self, more: &[u8], limit: usize) {
        let end_of = |bytes: &[u8]| bytes[bytes.len().saturating_sub(END_BYTES)..].to_vec();
        match self {
            Self::Whole(bytes) if bytes.len() + more.len() <= limit => bytes.extend_from_slice(more),
            Self::Whole(bytes) => {
                let head = bytes.iter().chain(more).take(END_BYTES).copied().collect();
                *self = Self::Oversized { head, tail: end_of(&[&end_of(bytes), more].concat()) };
            }
            Self::Oversized { tail, .. } => *tail = end_of(&[tail, more].concat()),
        }
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.trim_ascii().is_empty())
    }
}

pub(super) struct Frames<R> {
    reader: BufReader<R>,
    limit: usize,
}

impl<R: AsyncRead + Unpin> Frames<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(64 << 10, reader), limit }
    }

    /// The next line that is not blank; `None` once the stream has ended or failed.
    pub async fn next(&mut self) -> Option<Frame> {
        let mut frame = Frame::Whole(Vec::new());
        loop {
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            if buffer.is_empty() {
                return Some(frame).filter(|frame| !frame.is_blank());
            }
            // A flood of blank lines is passed over a buffer at a time.
            let blank = &buffer[..buffer.len() - buffer.trim_ascii_start().len()];
            if let Some(last) = blank.iter().rposition(|&byte| byte == b'\n').filter(|_| frame.is_blank()) {
                self.reader.consume(last + 1);
                frame = Frame::Whole(Vec::new());
                continue;
            }
            let newline = memchr::memchr(b'\n', buffer);
            frame.push(&buffer[..newline.unwrap_or(buffer.len())], self.limit);
            let used = newline.map_or(buffer.len(), |at| at + 1);
            self.reader.consume(used);
            if newline.is_some() {
                return Some(frame);
            }
        }
    }
}

/// A message with its line end, to be written at once. In two writes, a line of our stderr could come between.
pub(super) fn line(mut message: Vec<u8>) -> Vec<u8> {
    remove_line_breaks(&mut message);
    message.push(b'\n');
    message
}

/// A message that came over HTTP may span lines. In JSON, a line break can only be white space.
pub(super) fn remove_line_breaks(message: &mut Vec<u8>) {
    if memchr::memchr2(b'\n', b'\r', message).is_some() {
        message.retain(|byte| !matches!(byte, b'\n' | b'\r'));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_several_lines_is_written_as_one() {
        assert_eq!(line(b"{\r\n \"a\": 1\n}".to_vec()), b"{ \"a\": 1}\n");
    }

    #[tokio::test]
    async fn an_oversized_line_keeps_its_ends_and_the_next_line_is_whole() {
        let input = format!("\r\n1234\n<{}>\nlast", "x".repeat(200_000));
        let mut frames = Frames::new(input.as_bytes(), 100_000);
        assert_eq!(frames.next().await, Some(Frame::Whole(b"1234".to_vec())));
        let Some(Frame::Oversized { head, tail }) = frames.next().await else { panic!("not oversized") };
        assert_eq!(
            (head.len(), head[0], tail.len(), tail[END_BYTES - 1]),
            (END_BYTES, b'<', END_BYTES, b'>')
        );
        assert_eq!(frames.next().await, Some(Frame::Whole(b"last".to_vec())));
        assert_eq!(frames.next().await, None);
    }
}
