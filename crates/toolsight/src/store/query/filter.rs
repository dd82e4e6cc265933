use jiff::Timestamp;
use toolsight_core::Status;

use crate::store::db::{Connection, Value, number_list};
use crate::store::format::row::{CUT, HIDDEN_FAILURE, Kind, NO_STATUS, status_number};
use crate::store::{Result, rows};

/// Which calls to take. Each field that is set narrows the choice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Calls of exactly this tool.
    pub tool: Option<String>,
    /// Calls to exactly this server.
    pub server: Option<String>,
    /// Calls of exactly this run.
    pub run: Option<String>,
    /// Calls of the runs whose ids start with this name and a colon, as those of a host do.
    pub host: Option<String>,
    /// Any of these. `None` stands for a write of unknown outcome.
    pub statuses: Vec<Option<Status>>,
    /// Calls that are not known to have succeeded.
    pub failed: bool,
    /// Failures that the wire called successes.
    pub hidden_failure: bool,
    /// Results that were not shown whole.
    pub cut: bool,
    /// The first moment that is taken.
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
    /// Calls that took longer than this.
    pub slower_than_ms: Option<f64>,
    /// Text in the id, the tool's name, the arguments, the text shown, the result or the server's log, in
    /// any case. The first 64 KiB of a record are searched.
    pub text: Option<String>,
}

/// The clause for a host's runs. A range of ids would depend on the database's collation.
pub(super) const OF_HOST: &str = "substr(run, 1, length(?) + 1) = ? || ':'";

/// A condition on the journal, with its parameters.
#[derive(Clone, Debug)]
pub(in crate::store) struct Condition<'a> {
    pub sql: String,
    pub values: Vec<Value<'a>>,
}

impl<'a> Condition<'a> {
    /// Adds a clause, in which each `?` is the value.
    pub fn and(mut self, clause: &str, value: impl Into<Value<'a>>) -> Self {
        self.values.push(value.into());
        self.sql = format!("{} AND {}", self.sql, clause.replace('?', &format!("?{}", self.values.len())));
        self
    }

    pub fn and_if(self, clause: &str, value: Option<impl Into<Value<'a>>>) -> Self {
        value.into_iter().fold(self, |condition, value| condition.and(clause, value))
    }
}

impl Filter {
    /// The condition for all but the text, on the rows of kinds up to `last_kind` that are not superseded.
    pub(in crate::store) fn condition(&self, db: &dyn Connection, last_kind: Kind) -> Result<Condition<'_>> {
        let mut sql = format!("kind <= {}", last_kind as i64);
        if self.failed || !self.statuses.is_empty() {
            let wanted = Status::ALL.map(Some).into_iter().chain([None]).filter(|status| {
                (self.statuses.is_empty() || self.statuses.contains(status))
                    && !(self.failed && status.is_some_and(Status::is_ok))
            });
            sql += &format!(" AND status IN ({})", number_list(wanted.map(|it| status_number(it) as i64)));
            sql += &format!(" AND (status < {NO_STATUS} OR kind = {})", Kind::Intent as i64);
        }
        let flags = i64::from(self.hidden_failure) * HIDDEN_FAILURE + i64::from(self.cut) * CUT;
        let mut condition = Condition { sql, values: Vec::new() }
            .and_if("flags & ? = ?", (flags != 0).then_some(flags))
            .and_if("run = ?", self.run.as_deref())
            .and_if(OF_HOST, self.host.as_deref())
            .and_if("tool = ?", self.tool.as_deref())
            .and_if("server = ?", self.server.as_deref())
            .and_if("at >= ?", self.since.map(Timestamp::as_millisecond))
            .and_if("at < ?", self.until.map(Timestamp::as_millisecond))
            .and_if("elapsed_us > ?", self.slower_than_ms.map(|ms| (ms * 1e3) as i64));
        let (indexed_to, last) = rows::positions(db)?;
        let superseded = rows::superseded(db, indexed_to, last)?;
        if !superseded.is_empty() {
            condition.sql += &format!(" AND seq NOT IN ({})", number_list(superseded));
        }
        Ok(condition)
    }
}
