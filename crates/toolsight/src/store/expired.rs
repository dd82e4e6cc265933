//! What is left of a named run's calls after retention, so that their going reopens no rule.
//!
//! Only counts are kept, by tool and by how the calls ended. Arguments, results and the run's name are not.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use toolsight_core::{Tool, Verdict};

use super::db::Connection;
use super::format::row::{Header, column_text};
use super::format::sections::{from_json, to_json};
use super::format::shapes::{StoredVerdict, ToolShape};
use super::rows::{Reader, hash};
use super::{AIECS_RUN_PREFIX, History, Item, Position, Result, id};

#[derive(Debug, Serialize, Deserialize)]
struct Facts {
    server: Option<String>,
    #[serde(with = "ToolShape")]
    tool: Tool,
    verdict: Option<StoredVerdict>,
}

/// Some expired calls of one tool that all ended alike.
#[derive(Debug)]
pub(crate) struct ExpiredCalls {
    pub tool: Tool,
    /// `None` if they had no result.
    pub verdict: Option<Verdict>,
    pub count: i64,
    pub last_position: Position,
}

impl History {
    pub(crate) fn expired_calls(&self, run: &str) -> Result<Vec<ExpiredCalls>> {
        let sql = "SELECT facts, calls, last_seq FROM expired_calls WHERE run = ?1";
        self.read(|db| {
            if !db.has_table("expired_calls")? {
                return Ok(Vec::new());
            }
            let groups = db.all(sql, &[hash(column_text(run).as_bytes()).into()], |row| {
                let Facts { server, tool, verdict } =
                    from_json(row.bytes(0), |json| Facts::deserialize(json))?;
                Ok(ExpiredCalls {
                    tool: Tool { server, ..tool },
                    verdict: verdict.map(|it| it.0),
                    count: row.int(1),
                    last_position: row.int(2),
                })
            })?;
            groups.into_iter().collect()
        })
    }
}

/// Counts the calls of named runs among rows that are about to be removed.
pub(super) fn count(db: &dyn Connection, rows: &[Header]) -> Result<()> {
    // A run that was given no name has an id of ours, and no later process joins it.
    let is_named = |run: &str| id::made_during(run).is_none() && !run.starts_with(AIECS_RUN_PREFIX);
    let (mut reader, mut groups) = (Reader::new(db), HashMap::<_, [i64; 2]>::new());
    for header in rows.iter().filter(|header| header.is_call() && is_named(&header.run)) {
        let mut facts =
            Facts { server: header.server_name(), tool: Tool::named(&header.tool), verdict: None };
        // A damaged record must not hold up retention. It counts as a write of unknown outcome.
        if let Ok(Some(Item::Call(record))) = reader.at(header.position) {
            facts.tool.read_only = record.call.tool.read_only;
            facts.verdict = record.outcome.map(|result| {
                let Verdict { status, basis, rule, effect, carries_instructions, .. } = result.verdict;
                StoredVerdict(Verdict { effect, carries_instructions, ..Verdict::new(status, basis, rule) })
            });
        }
        let key = (hash(header.run.as_bytes()), to_json(|json| facts.serialize(json)));
        let [calls, last] = groups.entry(key).or_default();
        (*calls, *last) = (*calls + 1, header.position.max(*last));
    }
    let sql = "INSERT INTO expired_calls AS old VALUES (?1, ?2, ?3, ?4) ON CONFLICT (run, facts) DO UPDATE \
        SET calls = old.calls + ?3, last_seq = CASE WHEN old.last_seq > ?4 THEN old.last_seq ELSE ?4 END";
    groups.into_iter().try_for_each(|((run, facts), [calls, last])| {
        db.execute(sql, &[run.into(), facts.as_slice().into(), calls.into(), last.into()])
    })
}
