//! Reads a shell line as a list of simple commands, with tree-sitter's Bash grammar.
//!
//! That parser does not recurse, and it reads on after a syntax error, so a line for another shell still gives
//! most of its commands.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

const LONGEST_LINE: usize = 64 << 10;
/// The parser reports after each hundred of its steps. This many are enough for several hundred commands.
const MOST_PROGRESS_REPORTS: usize = 100;

/// How a command is joined to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// Nothing follows.
    #[default]
    End,
    Pipe,
    And,
    /// What follows depends on a failure: `||`, or the condition of an `if`.
    Or,
    /// `;`, `&`, a new line, or the next turn of a loop.
    Sequence,
}

/// A program and its arguments, without their quotes. Variables are not expanded.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    /// The text of a here-document.
    pub input: String,
    /// The files to which its output is redirected.
    pub outputs: Vec<String>,
    pub link: Link,
    /// Whether it stands in `$(…)` or `<(…)`, so that neither its output nor its exit code is the line's.
    pub is_substituted: bool,
    /// Whether `!` stands before it.
    pub is_negated: bool,
}

/// The commands of a line in their order, and whether all of the line was understood.
pub fn parse(line: &str) -> (Vec<Command>, bool) {
    let Some(tree) = syntax_tree(line) else { return (Vec::new(), false) };
    let mut commands: Vec<Command> = Vec::new();
    let (mut link, mut negates, mut substitution_end) = (Link::Sequence, false, 0);
    // The grammar hangs `a && b 2>&1 | c` together as `(a && b) | c`, so only the order of its nodes is used.
    for node in in_order(&tree) {
        let text = line.get(node.byte_range()).unwrap_or_default();
        let is_substituted = node.start_byte() < substitution_end;
        let last = commands.iter_mut().rfind(|command| command.is_substituted == is_substituted);
        match (node.kind(), last) {
            ("command" | "test_command", last) => {
                if !is_substituted {
                    let link = std::mem::replace(&mut link, Link::Sequence);
                    last.into_iter().for_each(|last| last.link = link);
                }
                let (words, is_negated) = (words(node, line), std::mem::take(&mut negates));
                commands.push(Command { words, is_substituted, is_negated, ..Command::default() });
                if node.kind() == "test_command" {
                    substitution_end = substitution_end.max(node.end_byte());
                }
            }
            ("command_substitution" | "process_substitution", _) => {
                substitution_end = substitution_end.max(node.end_byte());
            }
            ("file_redirect", Some(last)) => last.outputs.extend(written_file(node, line)),
            ("heredoc_body", Some(last)) => last.input = text.to_owned(),
            _ if is_substituted => {}
            ("negated_command", _) => negates = true,
            ("|" | "|&", _) => link = Link::Pipe,
            ("&&", _) => link = Link::And,
            ("||" | "then", _) => link = Link::Or,
            ("done", Some(last)) => last.link = Link::Sequence,
            _ => {}
        }
    }
    (commands, !tree.root_node().has_error())
}

fn syntax_tree(line: &str) -> Option<Tree> {
    if line.len() > LONGEST_LINE {
        return None;
    }
    // The grammar's scanner hands whole code points to C's `isdigit`, which reads out of bounds on large ones.
    let ascii: Vec<u8> = line.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect();
    let mut reports = 0;
    let mut within_budget = |_: &ParseState| {
        reports += 1;
        if reports > MOST_PROGRESS_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let options = ParseOptions::new().progress_callback(&mut within_budget);
    parser.parse_with_options(&mut |at, _| ascii.get(at..).unwrap_or_default(), None, Some(options))
}

fn in_order(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::successors(Some(tree.root_node()), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

fn words(command: Node<'_>, line: &str) -> Vec<String> {
    if command.kind() == "test_command" {
        return vec!["test".to_owned()];
    }
    let mut cursor = command.walk();
    let parts = command.named_children(&mut cursor).filter(|part| !part.kind().ends_with("redirect"));
    parts.map(|part| unquoted(part, line)).collect()
}

fn written_file(redirect: Node<'_>, line: &str) -> Option<String> {
    let target = redirect.child_by_field_name("destination").filter(|it| it.kind() != "number")?;
    let operator = line.get(redirect.start_byte()..target.start_byte())?;
    Some(unquoted(target, line)).filter(|file| operator.contains('>') && file != "/dev/null")
}

fn unquoted(word: Node<'_>, line: &str) -> String {
    let text = line.get(word.byte_range()).unwrap_or_default();
    shlex::split(text).map_or_else(|| text.to_owned(), |parts| parts.join(" "))
}
