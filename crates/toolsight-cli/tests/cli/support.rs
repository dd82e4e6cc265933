use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const TOOLSIGHT: &str = env!("CARGO_BIN_EXE_toolsight");

/// Where the user's own config and the usual history are, from the home folder.
pub const USER_CONFIG: &str =
    if cfg!(windows) { "AppData/Roaming/toolsight/config.toml" } else { ".config/toolsight/config.toml" };
pub const HISTORY: &str = cfg_select! {
    windows => { "AppData/Local/toolsight/history.db" }
    target_os = "macos" => { "Library/Application Support/toolsight/history.db" }
    _ => { ".local/share/toolsight/history.db" }
};

/// An empty folder that is the command's working directory and home, so that no test sees real files.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Writes the folder's config and trusts it, so that it also applies to `wrap`, `serve` and `hook`.
    pub fn configure(&self, config: impl AsRef<[u8]>) {
        self.write("toolsight.toml", config);
        self.run(&["trust"]);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(TOOLSIGHT, arguments)
    }

    /// A line of shell, in which `toolsight` is the command under test.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.program("sh", &["-c", &format!("PATH=${{0%/*}}:$PATH; {script}"), TOOLSIGHT]);
        command.stdin(Stdio::null());
        command
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path());
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.0.path())));
        for name in [
            "TOOLSIGHT_STORE",
            "TOOLSIGHT_RUN",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "CODEX_HOME",
            "CLAUDE_CONFIG_DIR",
            "GEMINI_CLI_HOME",
            "APPDATA",
            "LOCALAPPDATA",
            "TOOLSIGHT_TOKEN",
            "TOOLSIGHT_MODEL",
        ] {
            command.env_remove(name);
        }
        command.env("OTEL_SDK_DISABLED", "true");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Finished {
        let mut child = self.command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Finished { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Finished {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
