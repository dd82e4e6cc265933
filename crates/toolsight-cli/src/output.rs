//! How commands print observations, and exit.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;
use toolsight::{Observation, Status};

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// The answer is no: nothing was found, or a check did not pass.
    Negative = 1,
    /// The command line, the config or an input file is wrong.
    WrongCall = 2,
    /// The answer is not known.
    Failure = 3,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok | Status::Partial => Self::Success,
            Status::Empty | Status::NotFound => Self::Negative,
            _ => Self::Failure,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    /// Prints one observation, and returns the exit that goes with its status. A program gets its very bytes.
    pub fn print(self, observation: &Observation) -> io::Result<Exit> {
        let text = match (self, io::stdout().is_terminal()) {
            (Self::Text, false) => &observation.text,
            (Self::Text, true) => &terminal::block(&observation.text),
            (Self::Json, false) => &observation.to_json(),
            (Self::Json, true) => &terminal::json(&observation.to_json()),
        };
        even_if_unread(writeln!(io::stdout(), "{text}"))?;
        Ok(observation.status.into())
    }
}

/// Lets a command go on to its own exit code after its reader, such as `head`, has left.
pub fn even_if_unread(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
