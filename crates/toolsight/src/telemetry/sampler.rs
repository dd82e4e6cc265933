//! Which calls are recorded.

use super::TraceContext;

/// The standard promises that this many of a trace id's last bits are random.
const RANDOM_BITS: u32 = 56;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sampler {
    follows_parent: bool,
    ratio: f64,
}

impl Sampler {
    pub const DEFAULT: Self = Self { follows_parent: true, ratio: 1.0 };

    /// Reads `OTEL_TRACES_SAMPLER` and its argument. The error is a warning.
    pub fn parse(name: &str, argument: Option<&str>) -> Result<Self, &'static str> {
        let for_roots = name.strip_prefix("parentbased_");
        let ratio = match for_roots.unwrap_or(name) {
            "always_on" => 1.0,
            "always_off" => 0.0,
            "traceidratio" => {
                let ratio = argument.unwrap_or("1").parse().ok().filter(|it| (0.0..=1.0).contains(it));
                ratio.ok_or("OTEL_TRACES_SAMPLER_ARG is ignored: give a number from 0 to 1")?
            }
            _ => {
                return Err("OTEL_TRACES_SAMPLER is ignored: give always_on, always_off or traceidratio, \
                    alone or after parentbased_");
            }
        };
        Ok(Self { follows_parent: for_roots.is_some(), ratio })
    }

    /// The answer depends on the trace alone, so replicas agree.
    pub fn samples(self, parent: Option<&TraceContext>, trace_id: u128) -> bool {
        let range = 1_u128 << RANDOM_BITS;
        match parent.filter(|_| self.follows_parent) {
            Some(parent) => parent.is_sampled(),
            None => trace_id % range < (self.ratio * range as f64) as u128,
        }
    }
}
