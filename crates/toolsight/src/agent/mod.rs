//! A reason, act and observe loop over a [`Toolbox`], whose reading is checked in code.
//!
//! ```no_run
//! use toolsight::Toolbox;
//! use toolsight::agent::{Agent, Model};
//!
//! # async fn ask(toolbox: Toolbox) -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::new(Model::from_env("ollama:qwen3", None)?);
//! let report = agent.run("How many orders are there?", &toolbox, |step| println!("{step:?}")).await;
//! println!("{:?}, with {} failed checks", report.answer, report.findings.len());
//! # Ok(())
//! # }
//! ```

mod case;
mod conversation;
mod endpoint;
mod model;
mod report;
mod session;
mod text_protocol;
mod wire;
mod wording;

pub use case::CaseReport;
pub use model::{Model, ModelSetupError};
pub use report::{Ending, Report, Step};

use crate::Toolbox;

/// A model, and the limits within which it works on a task.
#[derive(Clone, Debug)]
pub struct Agent {
    /// The model that is asked.
    pub model: Model,
    /// Your own system prompt, which the observation instructions follow.
    pub system: String,
    /// Whether to ask for a note after each result.
    pub notes: bool,
    /// The most replies that the model may give.
    pub max_steps: usize,
    /// The most tokens that all requests and replies may take together.
    pub max_tokens: u64,
}

impl Agent {
    /// The default of [`max_steps`](Self::max_steps).
    pub const DEFAULT_MAX_STEPS: usize = 20;
    /// The default of [`max_tokens`](Self::max_tokens).
    pub const DEFAULT_MAX_TOKENS: u64 = 500_000;

    /// An agent with the default limits.
    pub fn new(model: Model) -> Self {
        Self {
            model,
            system: String::new(),
            notes: false,
            max_steps: Self::DEFAULT_MAX_STEPS,
            max_tokens: Self::DEFAULT_MAX_TOKENS,
        }
    }

    /// Works on a task, and tells `on_step` of each step as it happens.
    ///
    /// There is a report however the run ends, since calls may have taken effect before a failure.
    pub async fn run(&self, task: &str, toolbox: &Toolbox, on_step: impl FnMut(Step<'_>)) -> Report {
        session::Session::new(self, task, toolbox, on_step).run().await
    }
}
