//! W3C Trace Context.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// Eight times what the standard asks us to pass on. A longer state is dropped.
const LONGEST_STATE: usize = 4096;

const SAMPLED: u8 = 1;
/// Says that the trace id is random. No other flag is defined, so no other is passed on.
const RANDOM: u8 = 2;

/// A span's place in a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    pub(super) trace_id: u128,
    pub(super) span_id: u64,
    pub(crate) state: Option<Arc<str>>,
    flags: u8,
}

impl TraceContext {
    /// Reads the values of `traceparent` and `tracestate`; `None` if the first is malformed.
    pub fn parse(traceparent: &str, tracestate: Option<&str>) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let mut hex = |digits: usize| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let part = parts.next().filter(|part| part.len() == digits && part.bytes().all(is_digit))?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8);
        // A later version may add parts.
        let is_known = version != 0xff && (version > 0 || parts.next().is_none());
        let state = tracestate.filter(|state| (1..=LONGEST_STATE).contains(&state.len())).map(Arc::from);
        let context = Self { trace_id, span_id, state, flags: flags & (SAMPLED | RANDOM) };
        (is_known && trace_id != 0 && span_id != 0).then_some(context)
    }

    /// A new span under `parent`, or in a new trace. `samples` is given the trace's id.
    pub(super) fn begin(parent: Option<&Self>, samples: impl FnOnce(u128) -> bool) -> Self {
        let new_trace = || u128::from(random_id()) << 64 | u128::from(random_id());
        let trace_id = parent.map_or_else(new_trace, |parent| parent.trace_id);
        Self {
            trace_id,
            span_id: random_id(),
            state: parent.and_then(|parent| parent.state.clone()),
            flags: parent.map_or(0, |parent| parent.flags & RANDOM) | u8::from(samples(trace_id)),
        }
    }

    pub(super) fn is_sampled(&self) -> bool {
        self.flags & SAMPLED != 0
    }

    pub(crate) fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

/// Never zero, which stands for no id.
fn random_id() -> u64 {
    getrandom::u64().unwrap_or_else(|_| RandomState::new().hash_one(0)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: &str = "0af7651916cd43dd8448eb211c80319c-00ad6b7169203331";

    #[test]
    fn only_a_well_formed_parent_is_taken() {
        let read = |text: &str| TraceContext::parse(text, None).map(|it| it.traceparent());
        assert_eq!(read(&format!(" 00-{IDS}-01 ")), Some(format!("00-{IDS}-01")));
        assert_eq!(read(&format!("cc-{IDS}-ff-later")), Some(format!("00-{IDS}-03")));
        for malformed in [
            String::new(),
            format!("00-{IDS}"),
            format!("00-{IDS}-+1"),
            format!("00-{IDS}-01-more"),
            format!("ff-{IDS}-01"),
            format!("00-{}-01", IDS.to_uppercase()),
            format!("00-{:032}-{:016}-01", 0, 1),
            format!("00-{:032}-{:016}-01", 1, 0),
        ] {
            assert_eq!(read(&malformed), None, "{malformed}");
        }
    }
}
