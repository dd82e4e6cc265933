use std::process::ExitCode;

use toolsight::read_back::{JqCommand, set_jq_command};

fn main() -> ExitCode {
    if let Ok(program) = std::env::current_exe() {
        set_jq_command(JqCommand::of_toolsight(program));
    }
    toolsight_cli::main(std::env::args_os()).into()
}
