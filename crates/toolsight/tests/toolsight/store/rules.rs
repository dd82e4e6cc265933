//! Rules in a named run hold whatever becomes of the store.

use std::sync::atomic::{AtomicUsize, Ordering};

use toolsight::{Config, Reply, Source};

use super::*;

/// Counts the calls that reach it.
#[derive(Default)]
struct Server(AtomicUsize);

impl Source for Server {
    type Interim = std::convert::Infallible;

    async fn invoke(&self, _: &Call, _: Duration) -> Result<Reply, Self::Interim> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(Response::Text(r#"{"seats": 3}"#.into()).into())
    }
}

/// One process of a run. Tools whose names start with `get` only read.
struct Process(Run);

impl Process {
    fn join(place: &Place, run: &str, rule: &str) -> Self {
        let config = Config::parse(&format!("[[rules]]\n{rule}")).unwrap().into();
        let store = Some(Arc::new(place.open()));
        Self(Run::new(RunOptions { config, store, name: Some(run.into()), ..RunOptions::default() }))
    }

    fn is_sent(&self, tool: &str, flight: u32) -> bool {
        let tool = Tool { read_only: Some(tool.starts_with("get")), ..Tool::named(tool) };
        let (server, call) = (Server::default(), Call::new(tool, json!({"flight": flight})));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let Ok(observed) = runtime.block_on(self.0.call(&server, call));
        let is_sent = server.0.into_inner() == 1;
        assert_eq!(observed.observation.status, if is_sent { Status::Ok } else { Status::Denied });
        is_sent
    }
}

#[test]
fn a_call_under_a_rule_is_sent_only_once_it_is_recorded() {
    for tool in ["book", "get_quote"] {
        let place = Place::new();
        let process = Process::join(&place, "trip", &format!("tool = '{tool}'\nmax_calls = 1"));
        while_locked(&place, || assert!(!process.is_sent(tool, 1) && process.is_sent("other", 1)));
        // The denial has not used the cap up.
        wait_until(|| process.is_sent(tool, 1));
        assert!(!process.is_sent(tool, 2));
    }
}

#[test]
fn retention_neither_reopens_a_cap_nor_closes_it_early() {
    let place = Place::new();
    let join = |run| Process::join(&place, run, "tool = '*'\nonly_writes = true\nmax_calls = 4");
    let prune = || assert!(place.open().prune(EVERYTHING).unwrap().calls > 0);
    let (long_lived, idle) = (join("trip"), join("trip"));
    assert!(idle.is_sent("book", 1) && long_lived.is_sent("book", 2) && long_lived.is_sent("get_seats", 2));
    prune();
    assert!(long_lived.is_sent("book", 3));
    prune();
    assert!(join("trip").is_sent("book", 4));
    prune();
    assert!([long_lived, idle, join("trip")].iter().all(|process| !process.is_sent("book", 5)));
    assert!(join("another trip").is_sent("book", 1));
}

#[test]
fn a_rule_denies_only_where_its_answer_depends_on_what_has_expired() {
    let once = "!history.exists(o, o.tool == 'book' && o.effect != 'none')";
    let once_each = "!history.exists(o, o.tool == 'book' && o.arguments.flight == arguments.flight)";
    let has_seats = "history.exists(o, o.tool == 'get_seats' && o.data.seats > 0)";
    let never_full = "!history.exists(o, o.tool == 'get_seats' && has(o.data.full))";
    for (require, expired, since, is_allowed) in [
        (once, "book", "other", false),
        (once, "get_seats", "other", true),
        (once_each, "book", "other", false),
        (once_each, "get_seats", "other", true),
        (has_seats, "get_seats", "other", false),
        (has_seats, "get_seats", "get_seats", true),
        (never_full, "get_seats", "other", false),
    ] {
        let place = Place::new();
        let join = || Process::join(&place, "trip", &format!("tool = 'book'\nrequire = \"{require}\""));
        assert!(join().is_sent(expired, 1));
        place.open().prune(EVERYTHING).unwrap();
        assert!(join().is_sent(since, 1));
        assert_eq!(join().is_sent("book", 1), is_allowed, "{require}, after {expired}");
    }
}

#[test]
fn a_late_answer_is_not_another_call() {
    let place = Place::new();
    let (history, process) = (place.open(), Process::join(&place, "run", "tool = 'book'\nmax_calls = 3"));
    let timeout = record("book", Status::Timeout, "");
    save(&history, &timeout);
    assert!(process.is_sent("book", 1));
    history.save(&entry(&Record { stamp: timeout.stamp, ..record("book", Status::Ok, "1") })).unwrap();
    assert!(process.is_sent("book", 2) && !process.is_sent("book", 3));
}
