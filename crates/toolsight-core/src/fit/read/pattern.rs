//! A reader's regular expression. The library cannot be stopped in mid-search, so it gets only the texts that
//! even its slowest way is soon through with. Longer ones are walked here, a byte at a time.

use regex::{Regex, RegexBuilder};
use regex_automata::nfa::thompson::{Compiler, NFA, State};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;
use regex_automata::{MatchKind, Span};

use super::BadRequest;
use crate::quoted;

/// The memory that a compiled pattern may take, which also bounds the time for each byte searched.
const PATTERN_BYTES: usize = 2 << 20;
/// The bytes, times the pattern's states, that the library may search at once.
const MOST_AT_ONCE: usize = 1 << 26;

pub(super) struct Pattern<'w> {
    regex: Regex,
    automaton: NFA,
    /// Finds the places where a match may start.
    starts: Option<Prefilter>,
    is_wanted: &'w dyn Fn() -> bool,
}

impl<'w> Pattern<'w> {
    /// Case counts only if the pattern has a capital, other than in an escape such as `\S`.
    pub fn compile(source: &str, is_wanted: &'w dyn Fn() -> bool) -> Result<Self, BadRequest> {
        let mut pairs = std::iter::once(' ').chain(source.chars()).zip(source.chars());
        let any_case = !pairs.any(|(before, character)| before != '\\' && character.is_uppercase());
        let mut builder = RegexBuilder::new(source);
        let regex = builder.case_insensitive(any_case).multi_line(true).size_limit(PATTERN_BYTES).build();
        let regex = regex.map_err(unusable)?;
        let settings = syntax::Config::new().case_insensitive(any_case).multi_line(true);
        let tree = syntax::parse_with(source, &settings).map_err(unusable)?;
        let automaton = Compiler::new().build_from_hir(&tree).map_err(unusable)?;
        let starts = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree);
        Ok(Self { regex, automaton, starts, is_wanted })
    }

    /// Where an early match starts; `None` also once nobody wants to know.
    pub fn find(&self, text: &str) -> Option<usize> {
        if text.len().saturating_mul(self.automaton.states().len()) > MOST_AT_ONCE {
            return self.walk(text);
        }
        Some(text).filter(|_| (self.is_wanted)()).and_then(|text| self.regex.find(text)).map(|it| it.start())
    }

    /// Follows every attempt at a match side by side, each as its state and its start, until one is complete.
    fn walk(&self, text: &str) -> Option<usize> {
        let bytes = text.as_bytes();
        let (mut attempts, mut survivors) = (Vec::<(StateID, usize)>::new(), Vec::new());
        let mut entered_at = vec![None; self.automaton.states().len()];
        let mut at = 0;
        while at <= bytes.len() && (self.is_wanted)() {
            if let Some(starts) = self.starts.as_ref().filter(|_| survivors.is_empty()) {
                at = starts.find(bytes, Span::from(at..bytes.len()))?.start;
            }
            // The last is followed first, and of two that meet in one state the earlier must go on.
            attempts.extend(text.is_char_boundary(at).then(|| (self.automaton.start_anchored(), at)));
            attempts.extend(survivors.drain(..).rev());
            while let Some((state, start)) = attempts.pop() {
                if entered_at[state].replace(at) == Some(at) {
                    continue;
                }
                let mut enter = |next: &[StateID]| attempts.extend(next.iter().map(|&next| (next, start)));
                let mut step = |next: Option<StateID>| survivors.extend(next.map(|next| (next, start)));
                match self.automaton.state(state) {
                    State::Match { .. } => return Some(start),
                    State::ByteRange { trans } => step(trans.matches(bytes, at).then_some(trans.next)),
                    State::Sparse(transitions) => step(transitions.matches(bytes, at)),
                    State::Dense(transitions) => step(transitions.matches(bytes, at)),
                    State::Look { look, next } if self.automaton.look_matcher().matches(*look, bytes, at) => {
                        enter(&[*next]);
                    }
                    State::Union { alternates } => enter(alternates),
                    State::BinaryUnion { alt1, alt2 } => enter(&[*alt1, *alt2]),
                    State::Capture { next, .. } => enter(&[*next]),
                    State::Look { .. } | State::Fail => {}
                }
            }
            at += 1;
        }
        None
    }
}

fn unusable(error: impl ToString) -> BadRequest {
    let error = error.to_string();
    let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    BadRequest(format!(
        "grep is not a usable regular expression: {}. Put \\ before any of ()[]{{}}.*+?|^$ to match it as text.",
        quoted(reason)
    ))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_walk_finds_a_match_where_the_library_does(
            source in r"([abAé .]|\\b|\\B|\\d|\^|\$|\[ab\]|\(a\|bé\)|[ab.][*+?]|a\{2\}|\|){0,5}",
            text in "[abAéÉ1 \n]{0,12}",
        ) {
            let pattern = Pattern::compile(&source, &|| true).unwrap();
            let start = pattern.walk(&text);
            prop_assert_eq!(start.is_some(), pattern.regex.is_match(&text));
            prop_assert_eq!(start.and_then(|at| pattern.regex.find_at(&text, at)).map(|it| it.start()), start);
        }
    }

    #[test]
    fn a_search_stops_inside_a_long_line() {
        let line = "a".repeat(MOST_AT_ONCE / 400) + "x";
        let looks_left = Cell::new(100);
        let is_wanted = || looks_left.replace(looks_left.get() - 1) > 0;
        assert_eq!(Pattern::compile("a{400}x", &is_wanted).unwrap().find(&line), None);
        assert_eq!(looks_left.get(), -1);
        assert_eq!(Pattern::compile("x|y{400}", &|| true).unwrap().find(&line), Some(line.len() - 1));
    }
}
