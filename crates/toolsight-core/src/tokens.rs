//! Estimates how many tokens a text takes, without a vocabulary.

/// About how many tokens `text` takes. It errs on the high side.
pub fn estimate(text: &str) -> usize {
    let bytes = text.as_bytes();
    let pair_cost = |pair: &[u8]| match (pair[0], pair[1]) {
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z') => 1,
        (b' ', b' ') | (b'!'..=b'~', b' ') => 0,
        (b'0'..=b'9', b'0'..=b'9') | (_, 0x80..) => 3,
        _ => 7,
    };
    usize::from(!bytes.is_empty()) + bytes.windows(2).map(pair_cost).sum::<usize>().div_ceil(10)
}
