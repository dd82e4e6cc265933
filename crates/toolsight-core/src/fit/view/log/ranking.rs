//! Puts the lines of a log in the order in which they are worth showing.
//!
//! Each line gets a rank, and a lower one comes first. A rank starts from the line's severity and is
//! multiplied by penalties: for being like lines that come first, and for being far from an end of the log.
//! A line that may explain an error gets that error's rank, with a penalty for the distance between them.

use std::collections::{HashMap, HashSet};

use crate::fit::document::Record;
use crate::fit::log::{
    Frame, Group, Groups, Parts, Severity, frame, is_exit, is_heading, is_pass, message, pattern,
};
use crate::fit::text::{head, lines_after, lines_before};
use crate::fit::view::Setting;

/// How many lines are searched for frames on each side of an error, and how far away others may explain it.
const LONGEST_TRACE: usize = 200;
const LONGEST_CONTEXT: f64 = 40.0;
/// A line of a higher rank is filler, unless it is an error itself or is near the end.
const FILLER_RANK: f64 = 30.0;
/// A line of up to this many bytes has no penalty for its length.
const USUAL_LINE: usize = 200;
/// The lines that a view could show, and the errors that it could explain, for each 1,000 bytes of it.
const LINES_PER_KB: usize = 60;
const ERRORS_PER_KB: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Ranked<'a> {
    pub line: Record<'a>,
    rank: f64,
    /// Whether the line is only worth showing if there is room to spare.
    pub is_filler: bool,
}

fn base_rank(severity: Severity) -> f64 {
    match severity {
        Severity::Fatal => 1.0,
        Severity::Error => 2.0,
        Severity::Suspect => 6.0,
        Severity::Warning => 24.0,
        Severity::Routine => 48.0,
    }
}

/// The lines that are worth showing, each once, the most important first.
pub fn rank<'a>(
    text: &'a str,
    groups: &Groups<'a>,
    setting: Setting<'_>,
    is_stamped_by_runner: bool,
) -> Vec<Ranked<'a>> {
    let kilobytes = setting.reach.div_ceil(1_000);
    let mut ranking = Ranking {
        text,
        groups,
        is_stamped_by_runner,
        lines: Vec::new(),
        roles: HashMap::new(),
        seen: HashSet::new(),
    };
    let mut errors = ranking.add_groups(setting.is_failure);
    errors.sort_by(|a, b| a.0.rank.total_cmp(&b.0.rank));
    for (error, severity) in errors.into_iter().take(kilobytes * ERRORS_PER_KB) {
        ranking.explain(error, severity);
    }
    ranking.add_ends(setting.is_failure);

    let mut lines = ranking.lines;
    lines.sort_by(|a, b| a.rank.total_cmp(&b.rank).then(a.line.index.cmp(&b.line.index)));
    let mut seen = HashSet::new();
    lines.retain(|ranked| seen.insert(ranked.line.index));
    lines.truncate(kilobytes * LINES_PER_KB);
    lines
}

struct Ranking<'a, 'g> {
    text: &'a str,
    groups: &'g Groups<'a>,
    is_stamped_by_runner: bool,
    /// A line may be here several times, and then its lowest rank counts.
    lines: Vec<Ranked<'a>>,
    roles: HashMap<usize, Role>,
    /// The messages that are in some error's context already.
    seen: HashSet<&'a str>,
}

/// What a line is to an error near it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Blank,
    /// A rule, or a marker under source code.
    Decoration,
    Frame(Frame),
    /// A line like many elsewhere, which have nothing to do with errors.
    Progress,
    Warning,
    Trouble,
    Other,
}

impl<'a> Ranking<'a, '_> {
    fn add(&mut self, line: Record<'a>, rank: f64, is_filler: bool) -> Ranked<'a> {
        let length = Parts::of(line.raw).message.len().clamp(USUAL_LINE, 3 * USUAL_LINE);
        let ranked = Ranked { line, rank: rank * length as f64 / USUAL_LINE as f64, is_filler };
        self.lines.push(ranked);
        ranked
    }

    /// Adds the examples of every group, and returns those that may need explaining.
    fn add_groups(&mut self, is_failure: bool) -> Vec<(Ranked<'a>, Severity)> {
        let mut errors = Vec::new();
        for severity in
            [Severity::Fatal, Severity::Error, Severity::Suspect, Severity::Warning, Severity::Routine]
        {
            let is_wanted = |group: &&Group<'_>| {
                group.severity == severity && message(group.last.raw).contains(char::is_alphanumeric)
            };
            let mut groups: Vec<_> = self.groups.all.iter().filter(is_wanted).collect();
            let firsts: Vec<_> = groups.iter().map(|group| group.examples[0].index).collect();
            groups.sort_by_key(|group| std::cmp::Reverse(group.last.index));
            for (from_end, group) in groups.into_iter().enumerate() {
                // The first error is often the cause, and the last ones are the report of it.
                let from_start = firsts.partition_point(|&first| first < group.examples[0].index);
                let place = match severity {
                    Severity::Fatal | Severity::Error => from_end.min(2 * from_start),
                    _ if is_failure => from_end,
                    _ => 0,
                };
                for (line, penalty) in examples(group) {
                    let rank = base_rank(severity) * penalty * (1.0 + place as f64 / 10.0);
                    let is_doubtful = severity == Severity::Suspect && rank > FILLER_RANK;
                    let ranked = self.add(line, rank, severity < Severity::Suspect || is_doubtful);
                    errors.extend((severity >= Severity::Suspect).then_some((ranked, severity)));
                }
            }
        }
        errors
    }

    /// An error's details mostly follow it, while an outcome follows what led to it.
    fn explain(&mut self, error: Ranked<'a>, severity: Severity) {
        let (text, Record { index, raw, .. }) = (self.text, error.line);
        // The penalty for each line on the way, and the greatest distance.
        let (forward, backward) = match severity {
            Severity::Fatal if is_exit(&message(raw)) => ((3.0, 2.0), (0.6, LONGEST_CONTEXT)),
            Severity::Fatal => ((0.7, LONGEST_CONTEXT), (0.6, LONGEST_CONTEXT)),
            Severity::Error => ((0.35, LONGEST_CONTEXT), (0.9, LONGEST_CONTEXT)),
            _ => ((1.0, 5.0), (1.5, 2.0)),
        };
        let after = (index + 1..).zip(lines_after(text, raw));
        self.add_context(after.map(Record::plain), error.rank, forward);
        let before = (0..index).rev().zip(lines_before(text, raw));
        self.add_context(before.map(Record::plain), error.rank, backward);
    }

    /// Adds lines that lead away from an error of this `rank`.
    fn add_context(
        &mut self,
        lines: impl Iterator<Item = Record<'a>>,
        rank: f64,
        (step, farthest): (f64, f64),
    ) {
        let (mut distance, mut progress, mut own_frames, mut has_library_frame) = (0.0, 0, 0.0, false);
        for line in lines.take(LONGEST_TRACE) {
            let text = Parts::of(line.raw).message;
            let is_indented = message(line.raw).starts_with([' ', '\t', '+', '-']);
            let penalty = match self.role(line) {
                Role::Blank => {
                    distance += 0.5;
                    continue;
                }
                // The frames of the user's own code count wherever in a trace they are.
                Role::Frame(Frame::Own) => {
                    own_frames += 1.0;
                    1.0 + 0.4 * own_frames + step * distance
                }
                // Of the others, only the nearest may be worth its room: it may be the project's after all.
                Role::Frame(Frame::Library) if std::mem::replace(&mut has_library_frame, true) => continue,
                Role::Frame(Frame::Library) => FILLER_RANK + step * distance,
                _ if distance >= farthest => return,
                // A long diff in an assertion has many lines alike, and what differs may come after them.
                Role::Progress if is_indented && distance >= 2.0 => {
                    distance += 0.25;
                    continue;
                }
                Role::Progress if !is_indented => {
                    (progress, distance) = (progress + 1, distance + 1.0);
                    if progress == 3 {
                        return;
                    }
                    continue;
                }
                // What is beyond a warning is mostly about that.
                Role::Warning => {
                    distance += 6.0;
                    1.0 + step * distance
                }
                Role::Decoration => 4.0 * (1.0 + step * distance),
                role => {
                    distance += if role == Role::Trouble { 0.5 } else { 1.0 };
                    let penalty = 1.0 + step * distance;
                    // Beyond a heading, the output is of another step or test.
                    distance += if is_heading(&message(line.raw)) { 10.0 } else { 0.0 };
                    penalty
                }
            };
            let repeat = if self.seen.insert(head(text, USUAL_LINE).trim()) { 1.0 } else { 3.0 };
            self.add(line, rank * penalty * repeat, rank * penalty >= FILLER_RANK);
        }
    }

    fn role(&mut self, line: Record<'a>) -> Role {
        *self.roles.entry(line.index).or_insert_with(|| {
            let message = message(line.raw);
            let group = self.groups.find(&message);
            let is_entry = !self.is_stamped_by_runner && !Parts::of(line.raw).timestamp.is_empty();
            let is_common =
                |group: &Group<'_>| group.count >= 10 && (is_entry || group.near_trouble * 2 < group.count);
            match frame(self.text, line.raw) {
                _ if message.trim().is_empty() => Role::Blank,
                _ if !message.contains(char::is_alphanumeric) => Role::Decoration,
                Some(frame) => Role::Frame(frame),
                None if group.is_some_and(|group| group.severity >= Severity::Suspect) => Role::Trouble,
                None if group.is_some_and(|group| group.severity == Severity::Warning) => Role::Warning,
                None if group.is_some_and(is_common) || is_pass(&message) => Role::Progress,
                None => Role::Other,
            }
        })
    }

    /// Whatever else is shown, the reader learns how the log starts and ends, and what most of it is.
    fn add_ends(&mut self, is_failure: bool) {
        let (text, groups) = (self.text, &self.groups.all);
        let total = groups.iter().map(|group| group.count).sum();
        let errors = groups.iter().filter(|group| group.severity >= Severity::Error);
        // What goes on long after the last error is only the cleaning up.
        let is_report =
            is_failure && errors.map(|group| group.last.index + 12).max().is_none_or(|end| end >= total);
        let (most, step) = if is_report { (LONGEST_TRACE, 0.4) } else { (5, 12.0) };
        let end = (0..total).rev().zip(lines_before(text, &text[text.len()..])).map(Record::plain);
        let (mut shown, mut progress) = (0.0, 0);
        for line in end.filter(|line| !message(line.raw).trim().is_empty()).take(most) {
            let role = self.role(line);
            progress += usize::from(role == Role::Progress);
            let is_noise = role == Role::Frame(Frame::Library) || (role == Role::Progress && progress > 5);
            if shown == 0.0 || !is_noise {
                self.add(line, 1.5 * (1.0 + step * shown), shown > LONGEST_CONTEXT);
                shown += 1.0;
            }
        }
        let filled = || groups.iter().filter(|group| message(group.last.raw).contains(char::is_alphanumeric));
        for group in filled().take(1).chain(filled().max_by_key(|group| group.count)) {
            self.add(group.examples[0], if is_failure { 20.0 } else { 5.0 }, false);
        }
    }
}

/// The lines that stand for a group, each with its penalty.
fn examples<'a>(group: &Group<'a>) -> Vec<(Record<'a>, f64)> {
    let (first, others) = (group.examples[0], &group.examples[1..]);
    if group.severity < Severity::Suspect {
        // An odd line says more than a common one.
        let commonness = f64::from(1 + group.count.ilog2()).powi(2);
        let commonness = if group.severity == Severity::Warning { commonness.min(1.9) } else { commonness };
        let others = others.iter().filter(|_| group.count == group.examples.len());
        let lines = [&first].into_iter().chain(others).zip(1..);
        return lines.map(|(&line, place)| (line, commonness * f64::from(place * place))).collect();
    }
    let others = others.iter().copied().filter(|line| line.index != group.last.index);
    let lines = [first].into_iter().chain((group.count > 1).then_some(group.last)).chain(others);
    let (mut patterns, mut texts) = (HashMap::new(), HashMap::new());
    // Hundreds of errors that differ only in numbers are routine, while a few may each be a test.
    let same_pattern = if group.count > 100 { 8.0 } else { 0.4 };
    let with_penalty = |(line, place): (Record<'a>, u32)| {
        let message = message(line.raw);
        let patterns = patterns.entry(pattern(&message)).and_modify(|it| *it += 1.0).or_insert(0.0);
        let texts = texts.entry(message).and_modify(|it| *it += 1.0).or_insert(0.0);
        (line, 1.0 + 0.25 * f64::from(place) + same_pattern * *patterns + 1.5 * *texts)
    };
    lines.zip(0..).map(with_penalty).collect()
}
