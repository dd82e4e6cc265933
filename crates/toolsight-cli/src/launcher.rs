//! How this program starts itself. In the Python package, the running executable is the interpreter.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use toolsight::read_back::{JqCommand, set_jq_command, worker};

static INSTALLED: RwLock<Option<Launcher>> = RwLock::new(None);

/// A command that is `toolsight` when a subcommand is added to it.
#[derive(Clone, Debug)]
pub struct Launcher {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// A script that does the same without arguments, if `program` is an interpreter.
    pub script: Option<PathBuf>,
}

impl Launcher {
    /// The one that was installed, or else the running executable.
    pub fn current() -> io::Result<Self> {
        match INSTALLED.read().unwrap_or_else(PoisonError::into_inner).clone() {
            Some(launcher) => Ok(launcher),
            None => Ok(Self { program: std::env::current_exe()?, arguments: Vec::new(), script: None }),
        }
    }

    /// Makes this the way to start the demo's server and the jq worker, for the whole process.
    pub fn install(self) {
        let arguments = self.words(worker::SUBCOMMAND).skip(1).collect();
        set_jq_command(JqCommand { program: self.program.clone(), arguments });
        *INSTALLED.write().unwrap_or_else(PoisonError::into_inner) = Some(self);
    }

    /// The whole command line for a subcommand.
    pub(crate) fn words(&self, subcommand: &str) -> impl Iterator<Item = OsString> {
        let program = self.program.clone().into_os_string();
        [program].into_iter().chain(self.arguments.clone()).chain([subcommand.into()])
    }

    /// The one file that is `toolsight`, if there is one.
    pub(crate) fn into_file(self) -> Option<PathBuf> {
        if self.arguments.is_empty() { Some(self.program) } else { self.script }
    }
}
