//! How commands print observations, and exit.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;
use toolsight::{Observation, Status};

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// The answer is no: nothing was found, or a check did not pass.
    Negative,
    /// The command line, the config or an input file is wrong.
    WrongCall,
    /// The answer is not known.
    Failure,
    /// The code of the command that we ran.
    Code(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Negative => 1,
            Self::WrongCall => 2,
            Self::Failure => 3,
            Self::Code(code) => code,
        }
    }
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
