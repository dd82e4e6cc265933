//! The verdict on a command that is known to have failed.

use super::prelude::*;
use crate::classify::parse::output::{Form, Line};

/// A stream of no more lines is read as one message.
const MESSAGE_LINES: usize = 6;
const MOST_COMPLAINTS: usize = 30;

impl Facts<'_> {
    /// The verdict on an exit code that is no answer.
    pub fn exit_failure(&self, run: &Run, code: i32) -> Verdict {
        let mut verdict = Verdict { code: Some(code.to_string()), ..self.run_failure(run, None) };
        let by_code = self.script().last().and_then(|program| program.cause(code));
        if self.command().is_some() && (by_code.is_some() || verdict.status == Error) {
            verdict.basis = Basis::Protocol;
        }
        match by_code {
            Some(Error) => Verdict { status: Error, ..verdict }
                .with_message("A program in the command was not found.")
                .with_next("check its name and that it is installed."),
            Some(status) => Verdict { status, next: None, ..verdict },
            None => verdict,
        }
    }

    /// `sign` is the line that showed the failure, if the exit code did not.
    pub fn run_failure(&self, run: &Run, sign: Option<&Line>) -> Verdict {
        // What a test run, a compiler or a crash quotes is about the code, and no answer about what the caller named.
        let finding =
            run.lines().filter(|line| line.is_finding()).max_by_key(|line| line.form != Form::Frame);
        let mut verdict = match finding {
            Some(line) => Verdict { evidence: Some(line.text.clone()), ..inferred(Error) },
            None => self.by_complaint(run, sign),
        };
        let is_one_step = matches!(&self.script().programs[..], [only] if !only.has_steps());
        if !self.only_reads && (!is_one_step || verdict.status == Error) {
            verdict.effect = Some(Effect::Unknown);
        }
        let next = match finding.is_some_and(|line| !line.is_crash()) {
            true => "read the output for the cause.",
            false => "read the output for the cause. Steps before the failure may have taken effect.",
        };
        if verdict.status != Error || self.only_reads { verdict } else { verdict.with_next(next) }
    }

    fn by_complaint(&self, run: &Run, sign: Option<&Line>) -> Verdict {
        let complaints = || run.lines().rev().filter(|line| line.is_complaint()).take(MOST_COMPLAINTS);
        let names_cause = |line: &&Line| cause_in(&line.text) != Error;
        let stream = if run.stderr.is_empty() { &run.stdout } else { &run.stderr };
        let message = stream.iter().filter(|_| stream.len() <= MESSAGE_LINES);
        let last = complaints().next().filter(|_| stream.len() > MESSAGE_LINES);
        let whole = || Vec::from_iter(message.chain(last).map(|it| &*it.text)).join("\n");
        let text = complaints().find(names_cause).or(sign).map_or_else(whole, |line| line.text.clone());
        let verdict = self.failure(&text);
        // A program that does work may lack a thing of its own, which the command does not name.
        let lacks_own =
            self.script().workers().last().is_some_and(|it| !self.script().is_named_in(&text, &it.name));
        let is_no_answer = verdict.status == NotFound && verdict.code.is_none() && lacks_own;
        if is_no_answer { Verdict { status: Error, ..verdict } } else { verdict }
    }
}
