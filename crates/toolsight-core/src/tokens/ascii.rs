//! A table of what [`Run::advance`] does with ASCII, which reads it several times faster.

use std::sync::LazyLock;

use super::{Class, Run, costs};

/// Characters of one kind cost the same, but for pairs of letters and for a sign that is repeated. Each
/// kind is given by two of its characters, which differ if it is a sign and has two.
const KINDS: [[u8; 2]; 16] = [
    *b"aa", *b"AA", *b"00", *b"  ", *b"\t\t", *b"\n\n", *b"\r\r", *b"\0\0", *b"\",", *b"+*", *b"((", *b"))",
    *b"[[", *b"]]", *b"{{", *b"}}",
];
const LAST_LETTER: u8 = 1;
const FIRST_SIGN: u8 = 8;
/// Longer runs cost as runs of this length do.
const LONGEST_RUN: usize = 8;

const KIND_OF: [u8; 128] = {
    let (mut kinds, mut byte) = ([0; 128], 0);
    while byte < 128 {
        let example = match byte {
            b'a'..=b'z' => b'a',
            b'A'..=b'Z' => b'A',
            b'0'..=b'9' => b'0',
            b' ' | b'\t' | b'\n' | b'\r' | b'(' | b')' | b'[' | b']' | b'{' | b'}' => byte,
            b'"' | b',' | b':' | b';' => b'"',
            ..b' ' | 0x7f => 0,
            _ => b'+',
        };
        while KINDS[kinds[byte as usize] as usize][0] != example {
            kinds[byte as usize] += 1;
        }
        byte += 1;
    }
    kinds
};

/// For each state and each kind of character, the next state and the cost.
static STEPS: LazyLock<[[(u8, u8); KINDS.len()]; 256]> = LazyLock::new(|| {
    std::array::from_fn(|state| {
        let last = KINDS[state >> 4][0];
        KINDS.map(|[_, next]| {
            let mut run = run_of(state as u8, last);
            let cost = run.advance(next.into()) - pair_cost(last, next);
            (state_of(&run), cost as u8)
        })
    })
});

/// A run that ends in ASCII as the kind of that character, its length, and whether it follows a space.
fn state_of(run: &Run) -> u8 {
    let length =
        if run.class == Class::Digit { (run.length - 1) % 3 } else { run.length.min(LONGEST_RUN) - 1 };
    KIND_OF[run.last as usize] << 4 | (length as u8) << 1 | u8::from(run.follows_space)
}

fn run_of(state: u8, last: u8) -> Run {
    let class = Run::START.price(last.into()).0;
    Run { class, length: usize::from(state >> 1 & 7) + 1, last: last.into(), follows_space: state & 1 == 1 }
}

#[inline(always)]
fn pair_cost(last: u8, next: u8) -> usize {
    let [before, after] = [last, next].map(|byte| KIND_OF[usize::from(byte & 127)]);
    // A capital after a small letter starts a word.
    let are_in_one_word = (before <= LAST_LETTER) & (after <= before);
    costs::letter_pair(last, next) * usize::from(are_in_one_word)
}

/// Reads as far as the table can. Returns how many bytes that is, and their cost.
pub(super) fn read(run: &mut Run, text: &[u8]) -> (usize, usize) {
    if !run.last.is_ascii() {
        return (0, 0);
    }
    let (steps, mut state, mut last) = (&*STEPS, state_of(run), run.last as u8);
    let (mut count, mut sum) = (0, 0);
    for &byte in text {
        let Some(&kind) = KIND_OF.get(usize::from(byte)) else { break };
        if (byte == last) & (kind >= FIRST_SIGN) {
            break;
        }
        let cost;
        (state, cost) = steps[usize::from(state)][usize::from(kind & 15)];
        sum += usize::from(cost) + pair_cost(last, byte);
        (count, last) = (count + 1, byte);
    }
    *run = run_of(state, last);
    (count, sum)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_table_gives_the_costs_of_the_rules(text in r#"(\PC|[\x00-\x7f]|[a-zA-Z]{1,12}|[0-9]{1,9}|[ \t\r\n]{1,4}|[-"(){},:+]{1,12}){0,40}"#) {
            let mut run = Run::START;
            let expected: usize = text.chars().map(|character| run.advance(character)).sum();
            prop_assert_eq!(crate::tokens::hundredths(&text, usize::MAX), expected);
        }
    }
}
