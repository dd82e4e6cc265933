//! What a tool's schemas and its owner say of it, checked on both sides of a call.

mod arguments;
mod fields;
mod paging;
mod result;
mod returns;

use std::sync::{Arc, OnceLock};

pub use arguments::{ARGUMENTS_RULE, ArgumentCheck};
pub use returns::describe;

use crate::Tool;
use crate::config::{Config, ToolConfig};
use crate::json::RawJson;
use crate::schema::Schema;

/// One tool under one config. Keep it between calls: its schemas are compiled on first use.
#[derive(Debug)]
pub struct Contract {
    config: Arc<Config>,
    listed: Arc<Tool>,
    tool: Arc<Tool>,
    input: OnceLock<Option<Schema>>,
    output: OnceLock<Option<Schema>>,
}

impl Contract {
    pub fn new(config: Arc<Config>, listed: Arc<Tool>) -> Self {
        let own = config.tool(&listed.name);
        // An owner who says that a tool writes does not vouch for the server's other hint.
        let hinted = listed.idempotent.filter(|_| own.read_only != Some(false) || !listed.is_read_only());
        let tool = match (own.read_only, own.idempotent) {
            (None, None) => listed.clone(),
            _ => Arc::new(Tool {
                read_only: own.read_only.or(listed.read_only.filter(|_| own.idempotent != Some(false))),
                idempotent: own.idempotent.or(hinted),
                ..(*listed).clone()
            }),
        };
        Self { config, listed, tool, input: OnceLock::new(), output: OnceLock::new() }
    }

    /// Whether this was made for the tool as it is listed now.
    pub fn is_for(&self, listed: &Arc<Tool>) -> bool {
        Arc::ptr_eq(&self.listed, listed) || self.listed == *listed
    }

    /// The tool, with the owner's word on whether it is read-only or idempotent.
    pub fn tool(&self) -> &Arc<Tool> {
        &self.tool
    }

    /// Whether [`check_result`](Self::check_result) may change the data.
    pub fn reshapes(&self) -> bool {
        let own = self.own();
        own.fields.is_some() || own.label.is_some() || !own.units.is_empty()
    }

    fn own(&self) -> &ToolConfig {
        self.config.tool(&self.tool.name)
    }

    fn input_schema(&self) -> Option<&Schema> {
        let is_on = || self.own().validate_arguments.or(self.config.validate_arguments).unwrap_or(true);
        let compile = |source: &RawJson| Schema::compile_for_arguments(source.read().ok()?).ok();
        self.input
            .get_or_init(|| self.tool.input_schema.as_ref().filter(|_| is_on()).and_then(compile))
            .as_ref()
    }

    fn output_schema(&self) -> Option<&Schema> {
        let is_on = || self.own().validate_output.or(self.config.validate_output).unwrap_or(true);
        let compile = |source: &RawJson| Schema::compile_for_results(source.read().ok()?).ok();
        self.output
            .get_or_init(|| self.tool.output_schema.as_ref().filter(|_| is_on()).and_then(compile))
            .as_ref()
    }
}
