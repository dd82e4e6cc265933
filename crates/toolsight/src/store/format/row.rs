//! The columns of the journal.

use toolsight_core::Status;
use toolsight_core::text::head;

use crate::store::db::{Row, RowValues, Value};
use crate::store::{Measures, Position};

/// What a row of the journal is. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call = 0,
    Intent = 1,
    Event = 2,
    /// Cancels the intent with the same id.
    Withdrawal = 3,
    /// Counts tokens that were read back. It has the run, tool and time of the call that was read.
    ReadBack = 4,
}

/// The stored number of a status is its place in [`Status::ALL`]. This one stands for none.
pub const NO_STATUS: usize = Status::ALL.len();

pub const HIDDEN_FAILURE: i64 = 1;
pub const CUT: i64 = 2;
const DRY_RUN: i64 = 4;

pub fn status_number(status: Option<Status>) -> usize {
    Status::ALL.iter().position(|&it| Some(it) == status).unwrap_or(NO_STATUS)
}

/// All of a row but its content.
#[derive(Clone, Debug)]
pub struct Header {
    /// 0 until it is stored.
    pub position: Position,
    pub kind: Kind,
    pub id: String,
    pub run: String,
    /// Empty if the server has no name.
    pub server: String,
    pub tool: String,
    pub at: i64,
    pub status: Option<Status>,
    pub elapsed_us: Option<i64>,
    pub measures: Measures,
    /// The bytes of all its sections.
    pub size: i64,
    /// The key of the tool's definition.
    pub definition: Option<i64>,
    /// The key of the parts that hold the content beyond the row's own.
    pub overflow: Option<i64>,
}

/// The columns of a [`Header`]. In a query for content too, `content` follows them.
pub const HEADER: &str = "seq, kind, id, run, server, tool, at, status, elapsed_us, flags, tokens_before, \
    tokens_after, size, definition, overflow";
pub const CONTENT_COLUMN: usize = 15;

impl Header {
    /// Whether this is a call, with a result or without.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call | Kind::Intent)
    }

    pub fn elapsed_ms(&self) -> Option<f64> {
        self.elapsed_us.map(|us| us as f64 / 1e3)
    }

    /// About how much room the row takes, with its columns and its entries in the indexes.
    pub fn footprint(&self) -> i64 {
        self.size + 400
    }

    pub fn read(row: Row<'_>) -> Self {
        let kinds = [Kind::Call, Kind::Intent, Kind::Event, Kind::ReadBack];
        Self {
            position: row.int(0),
            kind: kinds.into_iter().find(|&kind| kind as i64 == row.int(1)).unwrap_or(Kind::Withdrawal),
            id: row.text(2).to_owned(),
            run: row.text(3).to_owned(),
            server: row.text(4).to_owned(),
            tool: row.text(5).to_owned(),
            at: row.int(6),
            status: Status::ALL.get(row.int(7) as usize).copied(),
            elapsed_us: row.optional_int(8),
            measures: Measures {
                hidden_failure: row.int(9) & HIDDEN_FAILURE != 0,
                cut: row.int(9) & CUT != 0,
                dry_run: row.int(9) & DRY_RUN != 0,
                tokens_before: row.int(10) as u32,
                tokens_after: row.int(11) as u32,
            },
            size: row.int(12),
            definition: row.optional_int(13),
            overflow: row.optional_int(14),
        }
    }

    pub fn server_name(&self) -> Option<String> {
        (!self.server.is_empty()).then(|| self.server.clone())
    }

    /// The values of all columns after `seq`.
    pub fn values<'a>(
        &'a self,
        definition: Option<i64>,
        overflow: Option<i64>,
        content: &'a [u8],
    ) -> RowValues<'a> {
        let Measures { hidden_failure, cut, dry_run, tokens_before, tokens_after } = self.measures;
        let flags =
            i64::from(hidden_failure) * HIDDEN_FAILURE + i64::from(cut) * CUT + i64::from(dry_run) * DRY_RUN;
        [
            (self.kind as i64).into(),
            Value::Text(&self.id),
            Value::Text(&self.run),
            Value::Text(&self.server),
            Value::Text(&self.tool),
            self.at.into(),
            (status_number(self.status) as i64).into(),
            self.elapsed_us.into(),
            flags.into(),
            i64::from(tokens_before).into(),
            i64::from(tokens_after).into(),
            self.size.into(),
            definition.into(),
            overflow.into(),
            content.into(),
        ]
    }
}

/// A name as a column holds it: short enough for an index, and without the NUL that PostgreSQL refuses.
pub fn column_text(name: &str) -> String {
    head(name, 512).replace('\0', "\u{fffd}")
}
