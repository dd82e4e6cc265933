//! Shell lines and SQL. The input is a statement and its output, parted by `\0`.
//!
//! Nothing that follows a write makes it pass for a read, and a missing program is never called a success.

#![no_main]

use serde_json::json;
use toolsight::{Budget, Call, CommandOutput, Response, Run, RunOptions, Tool, loose_ends};
use toolsight_core::classify::CallKind;
use toolsight_core::review::program_of;
use toolsight_fuzz::check_observation;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let (statement, output) = input.split_once('\0').unwrap_or((&input, ""));
    let shell = |line: &str| Call::new(Tool::named("run_command"), json!({ "command": line }));
    let sql = |text: &str| Call::new(Tool::named("execute_sql"), json!({ "sql": text }));
    assert!(!CallKind::of(&shell(&format!("rm notes;\n{statement}"))).only_reads);
    assert!(!CallKind::of(&sql(&format!("DELETE FROM notes;\n{statement}"))).only_reads);
    assert!(program_of(&shell(statement), Some(output)).is_none_or(|name| !name.contains(char::is_control)));

    let run = Run::new(RunOptions::default());
    let ended = |code| {
        let argv = ["bash", "-c", statement].map(String::from).into();
        let output =
            CommandOutput { argv, exit_code: Some(code), stdout: output.into(), ..Default::default() };
        run.observe(shell(statement), Response::Command(output)).observation
    };
    let observations =
        [ended(127), ended(0), run.observe(sql(statement), Response::Text(output.into())).observation];
    observations.iter().for_each(|observation| check_observation(observation, Budget::Auto));
    assert!(!observations[0].ok, "{}", observations[0].text);
    assert!(loose_ends::find(&observations).iter().all(|end| !end.message.is_empty()));
});
