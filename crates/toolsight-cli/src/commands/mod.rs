//! One module for each command.

mod agent;
mod audit;
mod call;
mod completions;
mod demo;
mod doctor;
mod history;
mod hook;
mod install;
mod login;
mod observe;
mod prompt;
mod read;
mod run;
mod scan;
mod serve;
mod test;
mod trust;
mod ui;
mod uninstall;
mod wrap;

use clap::Subcommand;

use crate::output::Exit;

const HOW_TO_DECLARE: &str = "declare a tool with `http` or `command` under [tools.NAME] in toolsight.toml, or name a file with --config";

#[derive(Debug, Subcommand)]
pub enum Command {
    Scan(scan::Scan),
    Wrap(wrap::Wrap),
    Serve(serve::Serve),
    Call(call::CallTool),
    Run(run::RunCommand),
    Observe(observe::Observe),
    Read(read::Read),
    Log(history::Log),
    Show(history::Show),
    Stats(history::Stats),
    Export(history::Export),
    Import(history::Import),
    Prune(history::Prune),
    Ui(ui::Ui),
    Audit(audit::Audit),
    Test(test::Test),
    Agent(agent::RunAgent),
    Prompt(prompt::Prompt),
    Install(install::Install),
    Uninstall(uninstall::Uninstall),
    Doctor(doctor::Doctor),
    Login(login::Login),
    Logout(login::Logout),
    Trust(trust::Trust),
    Hook(hook::Hook),
    Completions(completions::Completions),
    Demo(demo::Demo),
    /// Be the demo's MCP server, whose tools fail quietly
    #[command(after_help = "Example:\n  toolsight call get_contact id=4821 -- toolsight demo-server")]
    DemoServer,
    #[command(name = toolsight::read_back::worker::SUBCOMMAND, hide = true)]
    JqWorker(read::JqWorker),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Scan(command) => command.run(),
            Self::Wrap(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Call(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Demo(command) => command.run(),
            Self::DemoServer => crate::demo::server::serve(),
            Self::Observe(command) => command.run(),
            Self::Audit(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Agent(command) => command.run(),
            Self::Prompt(command) => command.run(),
            Self::Log(command) => command.run(),
            Self::Show(command) => command.run(),
            Self::Ui(command) => command.run(),
            Self::Stats(command) => command.run(),
            Self::Prune(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Import(command) => command.run(),
            Self::Install(command) => command.run(),
            Self::Uninstall(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Login(command) => command.run(),
            Self::Logout(command) => command.run(),
            Self::Trust(command) => command.run(),
            Self::Hook(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Read(command) => command.run(),
            Self::JqWorker(command) => command.run(),
        }
    }
}
