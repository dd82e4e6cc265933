//! What the history holds after proxies have been killed, or have shared it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::*;

/// Requests that a client keeps in flight.
const WINDOW: usize = 8;

/// The tool and the lines for a request: mostly small, some over the budget, some over what one row holds.
fn work(id: usize) -> (&'static str, usize) {
    match id % 16 {
        3 => ("lines", 1_200),
        9 => ("lines", 12_000),
        5 | 13 => ("write", 1),
        _ => ("lines", 1),
    }
}

fn data_of(answer: &Value) -> String {
    let id = answer["id"].as_u64().unwrap() as usize;
    format!("INFO call {id} served\n").repeat(work(id).1)
}

/// Keeps calls in flight until `count` are answered, and leaves `extra` more unanswered.
fn load(proxy: &mut Proxy, first_id: usize, count: usize, extra: usize) -> Vec<Value> {
    let mut ids = first_id..first_id + count + extra;
    let mut send = |proxy: &mut Proxy| ids.next().map(|id| proxy.send_call(id, work(id).0, work(id).1));
    for _ in 0..WINDOW {
        send(proxy);
    }
    (0..count).map(|_| proxy.next().inspect(|_| _ = send(proxy)).unwrap()).collect()
}

/// Every record, by its id.
fn export(sandbox: &Sandbox) -> HashMap<String, Value> {
    let done = sandbox.run(&["export"]);
    assert!(done.code == 0 && done.stderr.is_empty(), "{}", done.stderr);
    done.json_lines().into_iter().map(|record| (record["id"].as_str().unwrap().to_owned(), record)).collect()
}

#[track_caller]
fn assert_stored(records: &HashMap<String, Value>, answer: &Value) {
    let record = records.get(observed(answer, "id")).unwrap_or_else(|| panic!("not stored: {answer}"));
    assert_eq!(record["text"], text(answer));
    let result: Value = serde_json::from_str(record["result"].as_str().unwrap()).unwrap();
    assert!(result["content"][0]["text"] == data_of(answer), "other data is stored for {answer}");
}

#[test]
fn after_kills_at_random_moments_every_id_that_was_shown_reads_back() {
    let (sandbox, mut shown) = (Sandbox::new(), Vec::new());
    let random = |below: u64| RandomState::new().hash_one(0) % below;
    for round in 1..=12 {
        let mut proxy = Proxy::ready(&sandbox, &[]);
        // The first rounds fall among the making of the file and its tables.
        let answered = if round <= 3 { 0 } else { 4 + random(28) as usize };
        shown.extend(load(&mut proxy, round * 1_000, answered, WINDOW));
        std::thread::sleep(Duration::from_micros(random(20_000)));
        proxy.child.kill().unwrap();
        shown.extend(std::iter::from_fn(|| proxy.next()));
        if let Some(last) = shown.last() {
            let read = sandbox.run(&["read", observed(last, "id"), "--raw"]);
            assert!(read.stdout == data_of(last), "round {round}: {}", read.stderr);
        }
    }
    let records = export(&sandbox);
    shown.iter().for_each(|answer| assert_stored(&records, answer));

    // A write that reached the server is on record, with its result or as of unknown outcome.
    let writes = std::fs::read_to_string(sandbox.path("writes")).unwrap().lines().count();
    assert!(records.values().filter(|record| record["tool"] == "write").count() >= writes);
    assert_eq!(sandbox.run(&["stats", "--format", "json"]).code, 0);
    assert_eq!(sandbox.run(&["log", "--all"]).stdout.lines().count(), records.len());
}

#[test]
fn twenty_proxies_share_one_store_from_its_making_on() {
    const CALLS: usize = 8;
    let sandbox = Sandbox::new();
    let client = |number: usize| {
        let mut proxy = Proxy::ready(&sandbox, &[]);
        (load(&mut proxy, 1 + number * CALLS, CALLS, 0), proxy)
    };
    let (answers, mut proxies): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..20).map(|number| scope.spawn(move || client(number))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).unzip()
    });
    let answers = answers.concat();
    let ids: HashSet<_> = answers.iter().map(|answer| observed(answer, "id")).collect();
    assert_eq!(ids.len(), 20 * CALLS);
    assert!(answers.iter().all(|answer| ["ok", "partial"].contains(&observed(answer, "status"))));

    let params = json!({"name": "unruly_read_result", "arguments": {"id": observed(&answers[0], "id")}});
    proxies[19].send(&json!({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params}));
    assert!(text(&proxies[19].next().unwrap()).contains(&data_of(&answers[0])[..18]));
    proxies.into_iter().for_each(Proxy::finish);

    let records = export(&sandbox);
    answers.iter().for_each(|answer| assert_stored(&records, answer));
    assert!(answers.iter().all(|answer| !text(answer).contains("not available")));
}
