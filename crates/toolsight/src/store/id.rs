//! Ids: 6 characters of time, 15 random ones (75 bits), and a check character.
//!
//! The time tells an expired id from an unknown one without a list of all that were ever removed, and the
//! check keeps a mistyped id from passing for an expired one.

use std::ops::Range;

/// Crockford's base 32, which has no letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const TIME_LENGTH: usize = 6;
const LENGTH: usize = 22;
const RANDOM_BITS: usize = 5 * (LENGTH - TIME_LENGTH - 1);
const TICK_MS: i64 = 4_000;

/// A new unguessable id for an observation or a run.
pub fn new_id() -> String {
    id_at(super::now())
}

pub(crate) fn id_at(at: i64) -> String {
    let mut random = [0; 16];
    getrandom::fill(&mut random).expect("the system gives random bytes");
    let random = u128::from_le_bytes(random) >> (u128::BITS as usize - RANDOM_BITS);
    spelled(((at / TICK_MS) as u128) << RANDOM_BITS | random)
}

/// The id that every process makes of these parts. It tells no time, so once expired it counts as unknown.
pub(crate) fn derived_id(parts: &[&str]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, parts.join("\0").as_bytes());
    spelled(digest.as_ref()[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)))
}

fn spelled(mut number: u128) -> String {
    let mut digits = [0; LENGTH];
    for digit in digits[..LENGTH - 1].iter_mut().rev() {
        (*digit, number) = (number as u8 % 32, number >> 5);
    }
    digits[LENGTH - 1] = check(&digits[..LENGTH - 1]);
    String::from_utf8(digits.map(|digit| ALPHABET[usize::from(digit)]).into()).expect("the alphabet is ASCII")
}

/// The moments at which an id can have been made; `None` if it is not one of ours.
pub(super) fn made_during(id: &str) -> Option<Range<i64>> {
    let digit = |character| ALPHABET.iter().position(|&it| it == character).map(|digit| digit as u8);
    let digits: Vec<u8> = id.bytes().take(LENGTH + 1).map(digit).collect::<Option<_>>()?;
    let (&last, rest) = digits.split_last()?;
    (digits.len() == LENGTH && last == check(rest)).then(|| {
        let start = TICK_MS * rest[..TIME_LENGTH].iter().fold(0, |time, &digit| time << 5 | i64::from(digit));
        start..start + TICK_MS
    })
}

/// Odd weights make any one wrong character change the sum.
fn check(digits: &[u8]) -> u8 {
    (digits.iter().zip((1..).step_by(2)).map(|(&digit, weight)| u32::from(digit) * weight).sum::<u32>() % 32)
        as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_knows_its_time_unless_it_is_mistyped() {
        let at = 1_798_198_161_123;
        let id = id_at(at);
        assert!(made_during(&id).unwrap().contains(&at));
        assert_ne!(id, id_at(at));
        for place in 0..LENGTH {
            for &other in ALPHABET.iter().filter(|&&other| other != id.as_bytes()[place]) {
                let mistyped = format!("{}{}{}", &id[..place], char::from(other), &id[place + 1..]);
                assert_eq!(made_during(&mistyped), None);
            }
        }
    }
}
