//! [`toolsight::embed`], for the Node package. Every function returns at once; what waits is a [`Job`].

use std::path::PathBuf;

use napi::bindgen_prelude::{Either, Function, Uint8Array};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Error, Result};
use napi_derive::napi;
use toolsight::embed::{self, observations};
use toolsight::read_back::{JqCommand, set_jq_command, worker};

fn thrown(error: embed::Error) -> Error {
    Error::from_reason(error.to_string())
}

#[derive(Debug)]
#[napi]
pub struct Job {
    job: embed::Job,
    /// The next reply's data, which comes in pieces so that a large one does not hold up the event loop.
    data: Vec<u8>,
}

impl Job {
    fn of(job: embed::Result<embed::Job>) -> Result<Self> {
        Ok(Self { job: job.map_err(thrown)?, data: Vec::new() })
    }
}

#[napi]
impl Job {
    #[napi(catch_unwind)]
    pub fn poll(&self) -> Result<(Option<String>, Option<String>)> {
        self.job.poll().map_err(thrown)
    }

    #[napi]
    pub fn write(&mut self, piece: Either<String, Uint8Array>) {
        self.data.extend_from_slice(match &piece {
            Either::A(text) => text.as_bytes(),
            Either::B(bytes) => bytes,
        });
    }

    #[napi]
    pub fn reply(&mut self, id: u32, head: String) -> Result<()> {
        self.job.reply(id, &head, std::mem::take(&mut self.data)).map_err(thrown)
    }

    /// Forgets what has been written since the last reply.
    #[napi]
    pub fn discard(&mut self) {
        self.data = Vec::new();
    }

    /// The process stays alive until `callback` has been called.
    #[napi]
    pub fn on_wake(&self, callback: Function<'_, (), ()>) -> Result<()> {
        let callback = callback.build_threadsafe_function::<()>().build()?;
        self.job.on_wake(move || {
            callback.call((), ThreadsafeFunctionCallMode::NonBlocking);
        });
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn pause(&self) {
        self.job.pause();
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.job.close();
    }
}

#[derive(Debug)]
#[napi]
pub struct Toolbox {
    toolbox: embed::Toolbox,
}

#[napi]
impl Toolbox {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String) -> Result<Self> {
        Ok(Self { toolbox: embed::Toolbox::new(&options).map_err(thrown)? })
    }

    #[napi]
    pub fn for_run(&self, id: String) -> Toolbox {
        Self { toolbox: self.toolbox.for_run(id) }
    }

    #[napi]
    pub fn for_conversation(&self, key: String, is_lasting: bool) -> Toolbox {
        Self { toolbox: self.toolbox.for_conversation(key, is_lasting) }
    }

    #[napi]
    pub fn forgetful(&self) -> Toolbox {
        Self { toolbox: self.toolbox.forgetful() }
    }

    #[napi(catch_unwind)]
    pub fn run_id(&self) -> String {
        self.toolbox.run_id()
    }

    #[napi(catch_unwind)]
    pub fn add_function(&self, definition: String, contract: String) -> Result<()> {
        self.toolbox.add_function(&definition, &contract).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn add_server(&self, server: String) -> Result<Job> {
        Job::of(self.toolbox.add_server(&server))
    }

    #[napi(catch_unwind)]
    pub fn start_servers(&self) -> Result<Job> {
        Job::of(self.toolbox.start_servers())
    }

    #[napi(catch_unwind)]
    pub fn close(&self) -> Result<Job> {
        Job::of(self.toolbox.close())
    }

    #[napi(catch_unwind)]
    pub fn tools(&self, api: String) -> Result<String> {
        self.toolbox.tools(&api).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn loose_ends(&self) -> Result<String> {
        self.toolbox.loose_ends().map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn call(&self, name: String, arguments: String, traceparent: Option<String>) -> Result<Job> {
        Job::of(self.toolbox.call(name, arguments, traceparent.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn intercept(
        &self,
        definition: String,
        arguments: String,
        traceparent: Option<String>,
    ) -> Result<Job> {
        Job::of(self.toolbox.intercept(&definition, &arguments, traceparent.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn observe(&self, definition: String, arguments: String) -> Result<Job> {
        Job::of(self.toolbox.observe(&definition, &arguments))
    }
}

#[napi(catch_unwind)]
pub fn read_config(file: String, bytes: Uint8Array) -> Result<String> {
    embed::read_config(&file, &bytes).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn load(observation: String) -> Result<String> {
    observations::load(&observation).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn tool_result(observation: String, api: String, call_id: String) -> Result<String> {
    observations::tool_result(&observation, &api, &call_id).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn render(observations: Vec<String>, budget: String) -> Result<String> {
    observations::render(&observations, &budget).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn check(text: String, task: String, observations: Vec<String>) -> Result<String> {
    observations::check(&text, &task, &observations).map_err(thrown)
}

#[napi]
pub fn instructions(notes: bool) -> String {
    observations::instructions(notes)
}

/// Names the `toolsight` command, which reading back with jq starts.
#[napi]
pub fn set_own_command(program: String) {
    set_jq_command(JqCommand { program: PathBuf::from(program), arguments: vec![worker::SUBCOMMAND.into()] });
}

/// Sends the spans that are still waiting.
#[napi]
pub fn flush() {
    toolsight::telemetry::flush();
}
