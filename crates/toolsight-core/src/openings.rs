//! Finds the openings of a few words in a short text, in any case, by the Shift-And method.

/// How much of a word counts.
const OPENING_BYTES: usize = 4;

/// Each byte of each opening has one bit, so there can be 64 in all.
pub struct Openings {
    /// For each byte, the places where it stands.
    places: [u64; 256],
    firsts: u64,
    lasts: u64,
    used: usize,
}

impl Openings {
    pub const NONE: Self = Self { places: [0; _], firsts: 0, lasts: 0, used: 0 };

    pub const fn with(mut self, word: &[u8]) -> Self {
        self.firsts |= 1 << self.used;
        let mut index = 0;
        while index < word.len() && index < OPENING_BYTES {
            self.places[word[index].to_ascii_lowercase() as usize] |= 1 << self.used;
            self.places[word[index].to_ascii_uppercase() as usize] |= 1 << self.used;
            (index, self.used) = (index + 1, self.used + 1);
        }
        self.lasts |= 1 << (self.used - 1);
        self
    }

    pub fn any_in(&self, text: &[u8]) -> bool {
        let (mut reached, mut ever_reached) = (0, 0);
        for &byte in text {
            reached = (reached << 1 | self.firsts) & self.places[usize::from(byte)];
            ever_reached |= reached;
        }
        ever_reached & self.lasts != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opening_is_found_whole_and_in_any_case() {
        let openings = Openings::NONE.with(b"aab").with(b"system");
        for (text, is_found) in
            [("aaab", true), ("a SYSt", true), ("ab", false), ("aas yst", false), ("", false)]
        {
            assert_eq!(openings.any_in(text.as_bytes()), is_found, "{text}");
        }
    }
}
