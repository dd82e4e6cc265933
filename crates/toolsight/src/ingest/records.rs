//! The records that `import` takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use toolsight_core::config::Config;
use toolsight_core::json::{Dialect, Kind, Node};

use super::aiecs;
use crate::store::format::line;
use crate::store::{BadItem, Item};
use crate::{Run, RunOptions};

/// Reads the records of one file: ours, or aiecs `ToolObservation`s, which become one run.
#[derive(Debug)]
pub struct ItemReader {
    /// Judges the results that come without a verdict.
    pub(super) judge: Run,
    pub(super) undated: AtomicU64,
}

impl ItemReader {
    /// Results that come without a verdict are judged by this config.
    pub fn new(config: Arc<Config>) -> Self {
        Self { judge: Run::new(RunOptions { config, ..RunOptions::default() }), undated: 0.into() }
    }

    /// How many aiecs records so far had no readable timestamp, and so got the time of the import.
    pub fn undated(&self) -> u64 {
        self.undated.load(Ordering::Relaxed)
    }

    /// Reads the JSON text of one record.
    pub fn read(&self, text: &str) -> Result<Item, BadItem> {
        let record =
            Node::parse_as(text, Dialect::NonFinite).map_err(|it| BadItem(format!("not JSON: {it}")))?;
        let reason = match record.fields(["tool_name", "format", "version", "kind"]) {
            _ if record.kind() != Kind::Object => "a record must be a JSON object",
            [Some(_), ..] => return aiecs::read(record, self),
            [_, Some(format), ..] => return line::read(record, format),
            [_, _, Some(_), _] => return line::read_observation(record, self.judge.id()),
            [.., Some(_)] => "this is a recorded call; `toolsight observe --jsonl` judges and stores those",
            _ => r#"it has neither the "format" of `toolsight export` nor the "tool_name" of aiecs"#,
        };
        Err(BadItem(reason.to_owned()))
    }
}
