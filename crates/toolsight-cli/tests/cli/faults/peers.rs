//! A server that stalls or keeps dying, and a client that stops reading.

use super::*;

impl Proxy {
    /// The status of a call, when nothing else is in flight.
    fn status_of(&mut self, id: usize, tool: &str, n: usize) -> String {
        self.send_call(id, tool, n);
        let answer = self.next().unwrap();
        assert_eq!(answer["id"], id);
        observed(&answer, "status").to_owned()
    }
}

fn lines_in(sandbox: &Sandbox, name: &str) -> usize {
    std::fs::read_to_string(sandbox.path(name)).unwrap_or_default().lines().count()
}

#[test]
fn a_server_that_stalls_in_mid_line_costs_only_that_call() {
    let sandbox = Sandbox::new();
    sandbox.configure("[tools.stall_in_line]\ntimeout = 0.2");
    let mut proxy = Proxy::ready(&sandbox, &[]);
    assert_eq!(proxy.status_of(1, "stall_in_line", 0), "timeout");
    assert_eq!(proxy.status_of(2, "lines", 1), "ok");
    proxy.finish();
}

#[test]
fn an_answer_of_any_size_is_found_behind_an_unfinished_line() {
    let sandbox = Sandbox::new();
    let mut proxy = Proxy::ready(&sandbox, &[]);
    assert_eq!(proxy.status_of(1, "unfinished_banner", 1), "ok");
    assert_eq!(proxy.status_of(2, "unfinished_banner", 5_000), "partial");
}

#[test]
fn a_server_that_dies_in_a_loop_gets_each_write_once() {
    let sandbox = Sandbox::new();
    let mut proxy = Proxy::ready(&sandbox, &[]);
    for round in 1..=10 {
        assert_eq!(proxy.status_of(3 * round, "die", 0), "unavailable");
        if round > 1 {
            // It may count on what the write before it set up.
            assert_eq!(proxy.status_of(3 * round + 1, "write", 1), "denied");
        }
        assert_eq!(proxy.status_of(3 * round + 2, "write", 1), "ok");
    }
    proxy.finish();
    assert_eq!((lines_in(&sandbox, "lives"), lines_in(&sandbox, "writes")), (11, 10));
}

#[test]
fn a_client_that_reads_again_has_lost_nothing() {
    // They take 9 MB, which is more than the proxy holds for a client.
    const NOTIFICATIONS: usize = 1_000;
    let sandbox = Sandbox::new();
    let mut proxy = Proxy::ready(&sandbox, &[]);
    proxy.send_call(1, "notifications", NOTIFICATIONS);
    wait_until(|| lines_in(&sandbox, "notified") > 450);
    for number in (1..=NOTIFICATIONS).rev() {
        assert!(proxy.next().unwrap()["params"]["data"].as_str().unwrap().starts_with(&format!("{number} ")));
    }
    assert_eq!(observed(&proxy.next().unwrap(), "status"), "ok");
    proxy.finish();
}

#[test]
fn a_client_that_leaves_without_reading_ends_the_proxy() {
    let sandbox = Sandbox::new();
    let mut proxy = Proxy::ready(&sandbox, &[]);
    proxy.send_call(1, "notifications", 1_000);
    wait_until(|| lines_in(&sandbox, "notified") > 450);
    proxy.output = sync_channel(0).1;
    wait_until(|| proxy.child.try_wait().unwrap().is_some());
    assert!(proxy.child.wait().unwrap().success());
}

#[test]
fn a_batch_past_its_limit_gets_one_refusal() {
    let sandbox = Sandbox::new();
    let mut proxy = Proxy::ready(&sandbox, &[]);
    let mut members = vec![json!(1); 10_000];
    members.push(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}));
    proxy.send(&members.into());
    let refusal = proxy.next().unwrap();
    assert_eq!(refusal["error"]["message"], "the batch is over the limit of 10000 messages; split it");
    assert_eq!(proxy.status_of(2, "lines", 1), "ok");
}
