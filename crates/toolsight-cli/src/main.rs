use std::process::ExitCode;

fn main() -> ExitCode {
    toolsight_cli::main(std::env::args_os()).into()
}
