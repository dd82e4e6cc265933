//! Keeps the totals of tools and runs in step with the journal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Result;
use super::db::{Connection, Value};
use super::format::row::{Head, Kind};
use super::format::sections::{from_json, to_json};
use super::tally::{Counts, Span, Times};

/// Whether rows are entering the totals or leaving them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Add = 1,
    Remove = -1,
}

/// What is kept about a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunState {
    pub first_at: i64,
    pub last_at: i64,
    pub task: Option<String>,
    /// Its calls and events. The run goes when the last of them does.
    rows: i64,
    /// The finished calls that it has ever had.
    turns: i64,
    pub tools: Vec<RunTool>,
}

/// A tool's part in a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunTool {
    pub server: String,
    pub tool: String,
    counts: Vec<u8>,
    times: Vec<u8>,
    /// The tokens that its calls have saved and added, which each later turn sends again.
    carried: [i64; 2],
    /// The turn up to which resending has been counted.
    counted_to: i64,
    /// When it was last called, which is the time that resending is booked to.
    last_at: i64,
}

impl RunState {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        from_json(bytes, |json| Self::deserialize(json))
    }

    pub fn load(db: &dyn Connection, run: &str) -> Result<Option<Self>> {
        db.one("SELECT content FROM runs WHERE run = ?1", &[run.into()], |row| Self::decode(row.bytes(0)))?
            .transpose()
    }
}

impl RunTool {
    pub fn tally(&self) -> Tally {
        Tally::decode(&self.counts, &self.times)
    }

    /// Counts the resending up to a turn, in the run's own tally and in the tool's.
    fn resend(&mut self, turn: i64, in_run: &mut Tally, tallies: &mut Tallies) {
        let resent = self.carried.map(|tokens| tokens.saturating_mul(turn - self.counted_to));
        self.counted_to = turn;
        if resent != [0, 0] {
            let counts = Counts::of_resending(resent);
            in_run.counts.add(&counts);
            tallies.minute(self.last_at, &self.server, &self.tool).counts.add(&counts);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub counts: Counts,
    pub times: Times,
}

impl Tally {
    fn decode(counts: &[u8], times: &[u8]) -> Self {
        let mut tally = Self::default();
        tally.add_encoded(counts, times);
        tally
    }

    pub fn add_encoded(&mut self, counts: &[u8], times: &[u8]) {
        self.counts.add(&Counts::decode(counts));
        self.times.add_encoded(times);
    }

    pub fn record(&mut self, head: &Head) {
        self.counts.add(&Counts::of(head));
        head.elapsed_us.into_iter().for_each(|time| self.times.record(time));
    }

    pub fn apply(&mut self, change: &Self, direction: Direction) {
        match direction {
            Direction::Add => self.counts.add(&change.counts),
            Direction::Remove => self.counts.take_away(&change.counts),
        }
        self.times.add(&change.times, direction as i64);
    }
}

/// Changes to the tallies, by span, time, server and tool.
#[derive(Debug, Default)]
struct Tallies(BTreeMap<(Span, i64, String, String), Tally>);

impl Tallies {
    fn minute(&mut self, at: i64, server: &str, tool: &str) -> &mut Tally {
        self.0.entry((Span::Minute, Span::Minute.floor(at), server.to_owned(), tool.to_owned())).or_default()
    }

    fn write(mut self, db: &dyn Connection, direction: Direction) -> Result<()> {
        const KEY: &str = "span = ?1 AND at = ?2 AND server = ?3 AND tool = ?4";
        // Minutes sort first, and each passes its change on to its hour and its day.
        while let Some(((span, at, server, tool), change)) = self.0.pop_first() {
            let key: [Value<'_>; 4] =
                [span.milliseconds().into(), at.into(), (&*server).into(), (&*tool).into()];
            let sql = format!("SELECT counts, times FROM tallies WHERE {KEY}");
            let mut tally =
                db.one(&sql, &key, |row| Tally::decode(row.bytes(0), row.bytes(1)))?.unwrap_or_default();
            tally.apply(&change, direction);
            if tally.counts.calls() == 0 {
                db.execute(&format!("DELETE FROM tallies WHERE {KEY}"), &key)?;
            } else {
                let (counts, times) = (tally.counts.encode(), tally.times.encode());
                db.execute(
                    "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
                    ON CONFLICT (span, at, server, tool) DO UPDATE SET counts = ?5, times = ?6",
                    &[&key[..], &[counts.as_slice().into(), times.as_slice().into()]].concat(),
                )?;
            }
            for longer in [Span::Hour, Span::Day].into_iter().filter(|_| span == Span::Minute) {
                let key = (longer, longer.floor(at), server.clone(), tool.clone());
                self.0.entry(key).or_default().apply(&change, Direction::Add);
            }
        }
        Ok(())
    }
}

/// Adds rows to the totals, or takes them out. `tasks` has the task of each run that one of them states.
pub fn apply(
    db: &dyn Connection,
    rows: &[Head],
    tasks: &BTreeMap<String, String>,
    direction: Direction,
) -> Result<()> {
    let mut by_run: BTreeMap<&str, Vec<&Head>> = BTreeMap::new();
    rows.iter().for_each(|head| by_run.entry(&head.run).or_default().push(head));
    let mut tallies = Tallies::default();
    for (run, rows) in by_run {
        let begun = RunState { first_at: i64::MAX, last_at: i64::MIN, ..RunState::default() };
        let mut state = RunState::load(db, run)?.unwrap_or(begun);
        state.task = state.task.or_else(|| tasks.get(run).cloned());
        apply_to_run(&mut state, &rows, direction, &mut tallies);
        if state.rows <= 0 {
            db.execute("DELETE FROM runs WHERE run = ?1", &[run.into()])?;
            continue;
        }
        db.execute(
            "INSERT INTO runs VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET last_at = ?2, content = ?3",
            &[run.into(), state.last_at.into(), to_json(|json| state.serialize(json)).as_slice().into()],
        )?;
    }
    tallies.write(db, direction)
}

fn apply_to_run(state: &mut RunState, rows: &[&Head], direction: Direction, tallies: &mut Tallies) {
    let mut changes = vec![Tally::default(); state.tools.len()];
    for head in rows {
        state.rows += direction as i64;
        (state.first_at, state.last_at) = (state.first_at.min(head.at), state.last_at.max(head.at));
        if !head.is_call() {
            continue;
        }
        let known = state.tools.iter().position(|it| it.tool == head.tool && it.server == head.server);
        let place = known.unwrap_or_else(|| {
            state.tools.push(RunTool {
                server: head.server.clone(),
                tool: head.tool.clone(),
                ..RunTool::default()
            });
            changes.push(Tally::default());
            changes.len() - 1
        });
        changes[place].record(head);
        tallies.minute(head.at, &head.server, &head.tool).record(head);
        if head.kind == Kind::Call && direction == Direction::Add {
            let (tool, [saved, added]) = (&mut state.tools[place], Counts::of(head).saved_and_added());
            state.turns += 1;
            tool.resend(state.turns, &mut changes[place], tallies);
            tool.carried = [tool.carried[0] + saved, tool.carried[1] + added];
            tool.last_at = head.at;
        }
    }
    let mut changes = changes.into_iter();
    state.tools.retain_mut(|tool| {
        let (mut tally, mut change) = (tool.tally(), changes.next().unwrap_or_default());
        tool.resend(state.turns, &mut change, tallies);
        tally.apply(&change, direction);
        (tool.counts, tool.times) = (tally.counts.encode(), tally.times.encode());
        tool.carried = tally.counts.saved_and_added();
        tally.counts.calls() > 0
    });
}
