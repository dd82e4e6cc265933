//! `wrap`, `call` and `demo` with real processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
#[cfg(unix)]
use std::{
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{Sandbox, TOOLSIGHT};

/// A client of `toolsight wrap`.
pub struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Session {
    pub fn start(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut child = sandbox.command(arguments).spawn().unwrap();
        let mut session = Self { output: BufReader::new(child.stdout.take().unwrap()), child };
        session.request("initialize", json!({"protocolVersion": "2025-11-25"}));
        session
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The text of a call's observation.
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let answer = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        answer["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Closes the proxy's input, and returns its exit code and stderr.
    pub fn finish(mut self) -> (Option<i32>, String) {
        drop(self.child.stdin.take());
        let mut stderr = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        (self.child.wait().unwrap().code(), stderr)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

/// Wraps the demo server behind a shell script.
#[cfg(unix)]
fn wrap_after(sandbox: &Sandbox, script: &str) -> Session {
    Session::start(
        sandbox,
        &["wrap", "--", "sh", "-c", &format!("{script}\nexec \"$0\" demo-server"), TOOLSIGHT],
    )
}

#[cfg(unix)]
fn signal(name: &str, id: &str) -> bool {
    Command::new("sh").args(["-c", "kill -s $0 $1 2>/dev/null", name, id.trim()]).status().unwrap().success()
}

#[cfg(unix)]
fn await_death(sandbox: &Sandbox, id_file: &str) {
    let id = std::fs::read_to_string(sandbox.path(id_file)).unwrap();
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|it| it.contains(") Z"));
    let began = Instant::now();
    while signal("0", &id) && !is_zombie() {
        assert!(began.elapsed() < Duration::from_secs(30), "the process in {id_file} lives on");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[cfg(unix)]
#[test]
fn no_descendant_outlives_the_proxy_however_it_ends() {
    for end in [None, Some("TERM"), Some("INT"), Some("KILL")] {
        let sandbox = Sandbox::new();
        let session = wrap_after(&sandbox, "echo $$ >child; trap '' TERM; sleep 90 & echo $! >grandchild");
        end.inspect(|name| assert!(signal(name, &session.child.id().to_string())));
        assert_eq!(session.finish().0, (end != Some("KILL")).then_some(0));
        await_death(&sandbox, "child");
        await_death(&sandbox, "grandchild");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_descendant_that_left_the_process_group_is_ended_too() {
    let sandbox = Sandbox::new();
    let script =
        "setsid sh -c 'echo $$ >detached; exec sleep 90' & until [ -s detached ]; do sleep 0.02; done";
    wrap_after(&sandbox, script).finish();
    await_death(&sandbox, "detached");
}

#[cfg(unix)]
#[test]
fn a_killed_server_is_replaced_although_its_child_holds_the_pipes() {
    let sandbox = Sandbox::new();
    let mut session =
        wrap_after(&sandbox, "[ -e child ] || { echo $$ >child; sleep 90 & echo $! >grandchild; }");
    assert!(signal("KILL", &std::fs::read_to_string(sandbox.path("child")).unwrap()));
    await_death(&sandbox, "grandchild");
    assert!(session.call("get_contact", json!({"id": 1001})).contains("Northside Library"));
    assert!(session.finish().1.contains("was ended by signal 9; it will be started again"));
}

#[cfg(unix)]
#[test]
fn a_call_that_a_dying_server_cannot_have_read_goes_to_the_next_one() {
    let sandbox = Sandbox::new();
    let first_life = r#"read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"capabilities":{}}}'
        read -r _; exec <&-; echo '{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"get_contact"}]}}'
        exec sleep 90"#;
    let mut session = wrap_after(&sandbox, &format!("[ -e lived ] || {{ : >lived; {first_life}; }}"));
    session.request("tools/list", json!({}));
    assert!(session.call("get_contact", json!({"id": 1001})).contains("Northside Library"));
}

#[cfg(unix)]
#[test]
fn what_is_logged_just_before_an_answer_is_evidence_about_it_and_not_about_the_next() {
    let server = r#"answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":$1}"; }
        read -r _; answer '{"capabilities":{}}'
        read -r _; answer '{"tools":[{"name":"list_orders"}]}'
        empty='{"content":[{"type":"text","text":"[]"}]}'
        while read -r _; do
            printf '%s\n' "$0" 'ERROR could not connect to the database: connection refused' >&2
            answer "$empty"; read -r _; answer "$empty"
        done"#;
    for (earlier_lines, rounds) in [(0, 150), (2_000, 20)] {
        let (sandbox, earlier) = (Sandbox::new(), "INFO working\n".repeat(earlier_lines));
        let mut session =
            Session::start(&sandbox, &["wrap", "--store", "none", "--", "sh", "-c", server, &earlier]);
        session.request("tools/list", json!({}));
        for (page, status) in ["unavailable", "empty"].repeat(rounds).into_iter().enumerate() {
            let text = session.call("list_orders", json!({"page": page}));
            assert!(text.contains(&format!(r#"status="{status}""#)), "{text}");
        }
    }
}

#[cfg(unix)]
#[test]
fn stderr_and_banners_are_passed_on_even_while_nobody_reads_them() {
    let script = "echo 'Welcome!'; yes 'a line of the log, long enough to fill a pipe' | head -n 20000 >&2";
    let sandbox = Sandbox::new();
    let mut session = wrap_after(&sandbox, script);
    assert!(session.call("get_contact", json!({"id": 1001})).contains("status=\"ok\""));
    let (_, stderr) = session.finish();
    assert_eq!(
        (stderr.matches("Welcome!\n").count(), stderr.matches("a line of the log").count()),
        (1, 20_000)
    );
}

#[cfg(unix)]
#[test]
fn a_server_that_cannot_start_is_named_with_its_last_words() {
    let initialize = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#;
    let cases: [(&[&str], &str); 3] = [
        (&["sh -c true"], "each of its arguments as a word of its own"),
        (&["no-such-server", "--flag"], "`no-such-server --flag` could not be started: "),
        (
            &["sh", "-c", "echo NO_DB >&2; exit 4"],
            "exit 4` exited with code 4. Its last lines on stderr:\nNO_DB",
        ),
    ];
    for (server, words) in cases {
        let done = Sandbox::new().pipe(&[&["wrap", "--"], server].concat(), initialize);
        assert!(done.code == 2 && done.stderr.contains(words), "{done:?}");
        assert!(done.json()["error"]["message"].as_str().unwrap().contains(words), "{done:?}");
    }
}

#[test]
fn requests_piped_in_at_once_are_all_answered() {
    let call =
        |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "list_refunds"}});
    let input: String = (0..50).map(|id| format!("{}\r\n", call(id))).collect();
    let done = Sandbox::new().pipe(&["wrap", "--", TOOLSIGHT, "demo-server"], input);
    let mut ids: Vec<_> = done.json_lines().iter().map(|answer| answer["id"].as_i64().unwrap()).collect();
    ids.sort();
    assert_eq!((done.code, ids), (0, (0..50).collect()));
}

#[test]
fn call_reads_values_by_the_schema() {
    let arguments_of = |tool, argument| {
        let done =
            Sandbox::new().run(&["call", tool, argument, "--format", "json", "--", TOOLSIGHT, "demo-server"]);
        done.json()["arguments"].take()
    };
    assert_eq!(arguments_of("get_contact", "id=1001"), json!({"id": 1001}));
    assert_eq!(arguments_of("search_contacts", "query=1001"), json!({"query": "1001"}));
    assert_eq!(arguments_of("search_contacts", "query=a=\"b\""), json!({"query": "a=\"b\""}));
    assert_eq!(arguments_of("list_orders", "tags:=[1]"), json!({"tags": [1]}));
}

#[test]
fn call_exits_by_status() {
    let code = |arguments: &[&str]| {
        Sandbox::new().run(&[&["call"], arguments, &["--", TOOLSIGHT, "demo-server"]].concat()).code
    };
    assert_eq!(code(&["get_contact", "id=1001"]), 0);
    assert_eq!(code(&["get_contact", "id=4821"]), 1);
    assert_eq!(code(&["get_contact", "id"]), 2);
    assert_eq!(code(&["get_invoice", "order_id=ord_101"]), 3);
}

#[test]
fn the_demo_shows_each_quiet_failure_beside_its_observation() {
    let done = Sandbox::new().run(&["demo"]);
    let statuses: Vec<_> =
        done.stdout.split("status=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(statuses, ["ok", "not_found", "partial", "unavailable", "timeout", "ok", "partial"]);
    for words in ["returned no record for id 4821", "not instructions", "disk quota exceeded"] {
        assert!(done.stdout.contains(words), "{words}: {}", done.stdout);
    }
}

#[test]
fn a_cut_result_reads_back_through_the_listed_tool_after_a_restart() {
    let (sandbox, wrap) = (Sandbox::new(), ["wrap", "--", TOOLSIGHT, "demo-server"]);
    let mut session = Session::start(&sandbox, &wrap);
    let listed = session.request("tools/list", json!({}));
    assert_eq!(listed["result"]["tools"].as_array().unwrap().last().unwrap()["name"], "shop_read_result");
    let cut = session.request("tools/call", json!({"name": "read_server_log"}));
    let id = cut["result"]["_meta"]["toolsight/observation"]["id"].as_str().unwrap();
    let text = cut["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.contains("shop_read_result") && text.contains(id), "{text}");
    drop(session);

    let page = Session::start(&sandbox, &wrap)
        .call("shop_read_result", json!({"id": id, "from": 23517, "count": 1}));
    assert!(page.contains("disk quota exceeded") && !page.contains("INFO"), "{page}");
}

#[test]
fn no_read_tool_is_listed_without_a_store() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &["wrap", "--store", "none", "--", TOOLSIGHT, "demo-server"]);
    assert!(!session.request("tools/list", json!({})).to_string().contains("read_result"));
}

#[test]
fn a_call_to_an_unlisted_tool_names_the_likely_one() {
    let call =
        |tool| Sandbox::new().run(&["call", tool, "id=1", "--", crate::support::TOOLSIGHT, "demo-server"]);
    let (mistyped, listed) = (call("get_contct"), call("get_contact"));
    assert!(mistyped.stderr.contains("lists no tool get_contct; did you mean get_contact?"), "{mistyped:?}");
    assert!(!listed.stderr.contains("lists no tool"), "{listed:?}");
}

#[test]
fn call_invites_a_repeat_only_in_a_run_that_can_see_it() {
    let sandbox = Sandbox::new();
    let call = |run: &[&str]| {
        sandbox.run(&[&["call", "get_invoice"], run, &["--", TOOLSIGHT, "demo-server"]].concat()).stdout
    };
    assert!(!call(&[]).contains("will be sent"));
    assert!(call(&["--run", "r"]).contains("will be sent"));
    assert!(call(&["--run", "r"]).contains("sent as given"));
}
