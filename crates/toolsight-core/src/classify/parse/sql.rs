//! What the statements in an SQL text do, read past its comments, strings and quoted names.

use squawk_lexer::{TokenKind, tokenize};

use crate::classify::data::verbs::*;
use crate::classify::text::WordList;

/// A longer text is taken to write, since its end is not read.
const LONGEST: usize = 256 << 10;

/// Stands after the name of a function that is called.
const CALL: &str = "(";

/// The bare words of each statement, in lower case.
#[derive(Clone, Debug, Default)]
pub struct Sql {
    statements: Vec<Vec<String>>,
    is_whole: bool,
}

impl Sql {
    pub fn parse(text: &str) -> Self {
        let (mut statements, mut words) = (Vec::new(), Vec::new());
        let (mut rest, mut previous) = (crate::text::head(text, LONGEST), TokenKind::Whitespace);
        for token in tokenize(rest) {
            let Some((word, after)) = rest.split_at_checked(token.len as usize) else { break };
            match token.kind {
                // After a dot or in backticks, a keyword is a name.
                TokenKind::Ident if !matches!(previous, TokenKind::Dot | TokenKind::Backtick) => {
                    words.push(word.to_ascii_lowercase());
                }
                TokenKind::OpenParen if previous == TokenKind::Ident => words.push(CALL.to_owned()),
                TokenKind::Semi => statements.push(std::mem::take(&mut words)),
                _ => {}
            }
            (rest, previous) = (after, token.kind);
        }
        statements.push(words);
        statements.retain(|words| !words.is_empty());
        Self { statements, is_whole: text.len() <= LONGEST }
    }

    /// The first word of each statement.
    pub fn verbs(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().map(|words| words[0].as_str())
    }

    /// Whether it opens as a statement does, and not as a search for "update notes" may.
    pub fn is_statement(&self) -> bool {
        self.statements.first().is_some_and(|words| {
            let has_clause =
                words[1..].iter().any(|word| SQL_CLAUSES.holds(word)) || self.statements.len() > 1;
            [SQL_READING, SQL_WRITING, SQL_NEUTRAL].iter().any(|verbs| verbs.holds(&words[0]))
                && (has_clause || "select begin vacuum call pragma".holds(&words[0]))
        })
    }

    fn active(&self) -> impl DoubleEndedIterator<Item = &[String]> {
        self.statements.iter().map(Vec::as_slice).filter(|words| !SQL_NEUTRAL.holds(&words[0]))
    }

    pub fn only_reads(&self) -> bool {
        self.is_whole
            && self.active().next().is_some()
            && self.active().all(|words| is_query(words) && !calls_routine(words))
    }

    /// Whether the last statement asks for rows, so that none is an answer.
    pub fn ends_in_query(&self) -> bool {
        self.active()
            .next_back()
            .is_some_and(|words| is_query(words) || words.iter().any(|word| word == "returning"))
    }
}

fn is_query(words: &[String]) -> bool {
    SQL_READING.holds(&words[0]) && !words.iter().any(|word| SQL_CHANGES.holds(word))
}

/// Whether a query is there to run a function of the user's, as `select transfer(1, 2)` is.
fn calls_routine(words: &[String]) -> bool {
    let lead = if words.iter().any(|word| word == "from") { "from" } else { "select" };
    let is_built_in = |name: &str| name.starts_with("pg_") || SQL_FUNCTIONS.holds(name);
    words.windows(3).any(|it| it[0] == lead && it[2] == CALL && !is_built_in(&it[1]))
}
