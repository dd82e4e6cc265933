//! Keeps the totals of tools and runs in step with the rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counts::{Counts, Histogram, Interval};
use crate::store::Result;
use crate::store::db::{Connection, Value};
use crate::store::format::row::{Header, Kind};
use crate::store::format::sections::{from_json, to_json};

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
    pub fn usage(&self) -> Usage {
        Usage::decode(&self.counts, &self.times)
    }

    /// Counts the resending up to a turn, in the run's own totals and in the tool's.
    fn resend(&mut self, turn: i64, in_run: &mut Usage, by_time: &mut Changes) {
        // What was read back beyond the saving is resent as an addition.
        let [saved, added] = self.carried;
        let resent = [saved.max(0), added - saved.min(0)].map(|it| it.saturating_mul(turn - self.counted_to));
        self.counted_to = turn;
        if resent != [0, 0] {
            let counts = Counts::of_resending(resent);
            in_run.counts.add(&counts);
            by_time.minute(self.last_at, &self.server, &self.tool).counts.add(&counts);
        }
    }
}

/// The counts and the times of some calls.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub counts: Counts,
    pub times: Histogram,
}

impl Usage {
    fn decode(counts: &[u8], times: &[u8]) -> Self {
        let mut usage = Self::default();
        usage.add_encoded(counts, times);
        usage
    }

    pub fn add_encoded(&mut self, counts: &[u8], times: &[u8]) {
        self.counts.add(&Counts::decode(counts));
        self.times.add_encoded(times);
    }

    pub fn record(&mut self, header: &Header) {
        self.counts.add(&Counts::of(header));
        header.elapsed_us.into_iter().for_each(|time| self.times.record(time));
    }

    pub fn apply(&mut self, change: &Self, direction: Direction) {
        match direction {
            Direction::Add => self.counts.add(&change.counts),
            Direction::Remove => self.counts.take_away(&change.counts),
        }
        self.times.add(&change.times, direction as i64);
    }
}

/// Changes to the stored totals, by interval, time, server and tool.
#[derive(Debug, Default)]
struct Changes(BTreeMap<(Interval, i64, String, String), Usage>);

impl Changes {
    fn minute(&mut self, at: i64, server: &str, tool: &str) -> &mut Usage {
        self.0
            .entry((Interval::Minute, Interval::Minute.floor(at), server.to_owned(), tool.to_owned()))
            .or_default()
    }

    fn write(mut self, db: &dyn Connection, direction: Direction) -> Result<()> {
        const KEY: &str = "span = ?1 AND at = ?2 AND server = ?3 AND tool = ?4";
        // Minutes sort first, and each passes its change on to its hour and its day.
        while let Some(((interval, at, server, tool), change)) = self.0.pop_first() {
            let key: [Value<'_>; 4] =
                [interval.milliseconds().into(), at.into(), (&*server).into(), (&*tool).into()];
            let sql = format!("SELECT counts, times FROM tallies WHERE {KEY}");
            let mut usage =
                db.one(&sql, &key, |row| Usage::decode(row.bytes(0), row.bytes(1)))?.unwrap_or_default();
            usage.apply(&change, direction);
            if usage.counts.calls() == 0 {
                db.execute(&format!("DELETE FROM tallies WHERE {KEY}"), &key)?;
            } else {
                let (counts, times) = (usage.counts.encode(), usage.times.encode());
                db.execute(
                    "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
                    ON CONFLICT (span, at, server, tool) DO UPDATE SET counts = ?5, times = ?6",
                    &[&key[..], &[counts.as_slice().into(), times.as_slice().into()]].concat(),
                )?;
            }
            for longer in [Interval::Hour, Interval::Day].into_iter().filter(|_| interval == Interval::Minute)
            {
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
    rows: &[Header],
    tasks: &BTreeMap<String, String>,
    direction: Direction,
) -> Result<()> {
    let mut by_run: BTreeMap<&str, Vec<&Header>> = BTreeMap::new();
    rows.iter().for_each(|header| by_run.entry(&header.run).or_default().push(header));
    let mut by_time = Changes::default();
    for (run, rows) in by_run {
        let begun = RunState { first_at: i64::MAX, last_at: i64::MIN, ..RunState::default() };
        let mut state = RunState::load(db, run)?.unwrap_or(begun);
        state.task = state.task.or_else(|| tasks.get(run).cloned());
        apply_to_run(&mut state, &rows, direction, &mut by_time);
        if state.rows <= 0 {
            db.execute("DELETE FROM runs WHERE run = ?1", &[run.into()])?;
            continue;
        }
        db.execute(
            "INSERT INTO runs VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET last_at = ?2, content = ?3",
            &[run.into(), state.last_at.into(), to_json(|json| state.serialize(json)).as_slice().into()],
        )?;
    }
    by_time.write(db, direction)
}

fn apply_to_run(state: &mut RunState, rows: &[&Header], direction: Direction, by_time: &mut Changes) {
    let mut changes = vec![Usage::default(); state.tools.len()];
    for header in rows {
        state.rows += direction as i64;
        (state.first_at, state.last_at) = (state.first_at.min(header.at), state.last_at.max(header.at));
        if header.kind == Kind::Event {
            continue;
        }
        let known = state.tools.iter().position(|it| it.tool == header.tool && it.server == header.server);
        let place = known.unwrap_or_else(|| {
            state.tools.push(RunTool {
                server: header.server.clone(),
                tool: header.tool.clone(),
                ..RunTool::default()
            });
            changes.push(Usage::default());
            changes.len() - 1
        });
        changes[place].record(header);
        by_time.minute(header.at, &header.server, &header.tool).record(header);
        if header.kind != Kind::Intent && direction == Direction::Add {
            let (tool, [saved, added]) = (&mut state.tools[place], Counts::of(header).saved_and_added());
            // Without the cut a read-back would not have been made, so it resends no saving.
            state.turns += i64::from(header.kind == Kind::Call);
            tool.resend(state.turns, &mut changes[place], by_time);
            tool.carried = [tool.carried[0] + saved, tool.carried[1] + added];
            tool.last_at = tool.last_at.max(header.at);
        }
    }
    let mut changes = changes.into_iter();
    state.tools.retain_mut(|tool| {
        let (mut usage, mut change) = (tool.usage(), changes.next().unwrap_or_default());
        tool.resend(state.turns, &mut change, by_time);
        usage.apply(&change, direction);
        (tool.counts, tool.times) = (usage.counts.encode(), usage.times.encode());
        tool.carried = usage.counts.saved_and_added();
        usage.counts.calls() > 0
    });
}
