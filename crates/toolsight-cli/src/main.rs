use std::process::ExitCode;

use toolsight_cli::Launcher;

fn main() -> ExitCode {
    if let Ok(launcher) = Launcher::current() {
        launcher.install();
    }
    toolsight_cli::main(std::env::args_os()).into()
}
