//! Finds the input that a command line would hand to a shell or another interpreter as code.

use super::{Piece, Template};

/// Programs that run one of their words as code.
struct Interpreter {
    programs: &'static [&'static str],
    /// The options that announce the code. One of one letter may be in a cluster, as in `-lc`.
    code: &'static [&'static str],
    /// The options whose value is the next word, which is therefore no script's name.
    valued: &'static [&'static str],
}

const INTERPRETERS: [Interpreter; 5] = [
    Interpreter {
        programs: &["sh", "ash", "bash", "dash", "zsh", "ksh", "fish"],
        code: &["c", "--command"],
        valued: &["o", "O", "--rcfile", "--init-file"],
    },
    Interpreter { programs: &["python", "pypy"], code: &["c"], valued: &["W", "X"] },
    Interpreter { programs: &["perl", "ruby", "osascript"], code: &["e", "E"], valued: &["I", "r"] },
    Interpreter {
        programs: &["node", "nodejs", "bun"],
        code: &["e", "p", "--eval", "--print"],
        valued: &["r", "--require", "--import", "--input-type"],
    },
    Interpreter { programs: &["php"], code: &["r"], valued: &["c", "d"] },
];

/// Programs that join their words, and run the result as code.
const JOINING_SHELLS: [&str; 3] = ["cmd", "powershell", "pwsh"];

pub(super) fn input_run_as_code<'s>(words: &[&'s Template]) -> Option<&'s str> {
    words.iter().enumerate().find_map(|(place, word)| {
        let file = word.as_text()?.rsplit(['/', '\\']).next()?.to_lowercase();
        let program =
            file.trim_end_matches(".exe").trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let rest = &words[place + 1..];
        if JOINING_SHELLS.contains(&program) && place == 0 {
            let is_file = |word: &Template| word.as_text().is_some_and(|it| it.eq_ignore_ascii_case("-file"));
            return rest.iter().take_while(|word| !is_file(word)).flat_map(|word| word.inputs()).next();
        }
        INTERPRETERS.iter().find(|it| it.programs.contains(&program))?.input_in_code(rest)
    })
}

impl Interpreter {
    fn input_in_code<'s>(&self, arguments: &[&'s Template]) -> Option<&'s str> {
        let (mut arguments, mut is_announced) = (arguments.iter(), false);
        while let Some(word) = arguments.next() {
            let option = match word.0.first() {
                Some(Piece::Text(text)) if text.starts_with(['-', '+']) => text,
                // It is the code, or else a script, whose own options follow.
                _ => return word.inputs().next().filter(|_| is_announced),
            };
            if let Some(input) = word.inputs().next().filter(|_| self.has_code_attached(option)) {
                return Some(input);
            }
            is_announced |=
                self.code.iter().any(|name| option == name || (is_cluster(option) && option.contains(name)));
            if word.as_text().is_some() && self.valued.iter().any(|name| is_option(option, name)) {
                arguments.next();
            }
        }
        None
    }

    /// As in `-cprint(1)` and `--eval=1`.
    fn has_code_attached(&self, option: &str) -> bool {
        let name = option.split('=').next().unwrap_or_default();
        self.code.iter().any(|code| is_option(name, code) || option[1..].starts_with(code))
    }
}

/// Whether a word is this long option, or a cluster that ends in this letter.
fn is_option(word: &str, name: &str) -> bool {
    word == name || (is_cluster(word) && word.ends_with(name))
}

/// Whether a word is a few options of one letter, and not one with its value, such as `-Wignore`.
fn is_cluster(word: &str) -> bool {
    word.len() <= 6 && word[1..].chars().all(|letter| letter.is_ascii_alphanumeric())
}
