//! Tests 32 bytes of a text at once, with vector instructions where the processor has them.

use wide::u8x32;

pub const WIDTH: usize = 32;

/// Some bytes of a text. Each test gives a bit for each byte, the first byte's lowest.
#[derive(Clone, Copy)]
pub struct Block {
    bytes: u8x32,
    /// How many of `bytes` come before the place that was asked for.
    skipped: usize,
}

impl Block {
    /// The bytes from `at` on, of which there must be one or more. Past the end, tests for anything but
    /// control characters give no bits.
    #[inline(always)]
    pub fn at(text: &[u8], at: usize) -> Self {
        match (text[at..].first_chunk(), text.last_chunk()) {
            (Some(&bytes), _) => Self { bytes: u8x32::from_array(bytes), skipped: 0 },
            (None, Some(&bytes)) => {
                Self { bytes: u8x32::from_array(bytes), skipped: at + WIDTH - text.len() }
            }
            (None, None) => Self { bytes: padded(&text[at..]), skipped: 0 },
        }
    }

    /// The blocks of a whole text, each after its place.
    #[inline(always)]
    pub fn all(text: &[u8]) -> impl Iterator<Item = (usize, Self)> {
        (0..text.len().div_ceil(WIDTH)).map(move |index| (index * WIDTH, Self::at(text, index * WIDTH)))
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u64 {
        self.bits(self.bytes.simd_eq(u8x32::splat(byte)))
    }

    /// The same, for a letter in either case. `[` and `]` are the capitals of `{` and `}`.
    #[inline(always)]
    pub fn equal_in_any_case(self, small: u8) -> u64 {
        self.bits((self.bytes | u8x32::splat(0x20)).simd_eq(u8x32::splat(small)))
    }

    /// The bytes from `first` to `last`.
    #[inline(always)]
    pub fn within(self, first: u8, last: u8) -> u64 {
        let distance = self.bytes - u8x32::splat(first);
        self.bits(distance.min(u8x32::splat(last - first)).simd_eq(distance))
    }

    #[inline(always)]
    fn bits(self, lanes: u8x32) -> u64 {
        u64::from(lanes.to_bitmask()) >> self.skipped
    }
}

/// The first block from `at` on, where `at` is not 0, that may hold an unescaped `quote` or an escaped
/// backslash; and with `CHECKS`, a control character or any other escape than `\"` and `\n`.
#[inline(always)]
pub fn skip_escaped_text<const CHECKS: bool>(text: &[u8], mut at: usize, quote: u8) -> usize {
    let lanes = |bytes: &[u8]| u8x32::from_array(bytes[..WIDTH].try_into().expect("a whole block"));
    let all = u8x32::splat;
    let telling = |bytes: &[u8]| {
        let (is_escaped, own) = (lanes(bytes).simd_eq(all(b'\\')), lanes(&bytes[1..]));
        if !CHECKS {
            return own.simd_eq((is_escaped & all(quote ^ b'\\')) ^ all(quote));
        }
        let is_expected = own.simd_eq(all(quote)) | (is_escaped & own.simd_eq(all(b'n')));
        (is_expected ^ is_escaped) | own.min(all(0x1f)).simd_eq(own)
    };
    while let Some(bytes) = text.get(at - 1..at + 2 * WIDTH)
        && (telling(bytes) | telling(&bytes[WIDTH..])).to_bitmask() == 0
    {
        at += 2 * WIDTH;
    }
    at
}

fn padded(short: &[u8]) -> u8x32 {
    let mut bytes = [0; WIDTH];
    bytes[..short.len()].copy_from_slice(short);
    u8x32::from_array(bytes)
}

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}
