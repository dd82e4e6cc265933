use super::*;

fn with_tokens(record: Record, tokens_before: u32, tokens_after: u32) -> Record {
    record.with(|outcome| outcome.measures = Measures { tokens_before, tokens_after, ..outcome.measures })
}

#[test]
fn totals_agree_with_the_calls_for_any_stretch_of_time() {
    let place = Place::new();
    let history = place.open();
    let start: Timestamp = "2026-03-01T21:17:00Z".parse().unwrap();
    let minute = |minutes: i64| start + SignedDuration::from_mins(minutes);
    let [good, bad] = [Status::Ok, Status::Timeout].map(|status| record("a", status, "1"));
    let call =
        |step: i64| again(if step % 5 == 0 { &bad } else { &good }).at(minute(step * 7)).taking(step as f64);
    import(&history, (1..=1000).map(call));
    for (since, until) in [(0, 9000), (1, 15), (43, 163), (100, 4000), (163, 1603), (50, 50)] {
        let filter = Filter { since: Some(minute(since)), until: Some(minute(until)), ..Filter::default() };
        let steps: Vec<i64> = (1..=1000).filter(|step| (since..until).contains(&(step * 7))).collect();
        let Some(stats) = history.tool_stats(&filter).unwrap().pop() else {
            assert_eq!((steps, history.busy_time(&filter).unwrap()), (vec![], None));
            continue;
        };
        assert_eq!(stats.totals.calls as usize, steps.len());
        assert_eq!(stats.totals.failed as usize, steps.iter().filter(|&step| step % 5 == 0).count());
        for (measured, percent) in [(stats.p50_ms, 50), (stats.p95_ms, 95)] {
            let exact = steps[(steps.len() * percent).div_ceil(100) - 1] as f64;
            assert!((measured.unwrap() / exact - 1.0).abs() < 0.04, "{measured:?} for {exact}");
        }
        let busy = [steps[0] * 7, steps[steps.len() - 1] * 7 + 1].map(|at| minute(at).as_millisecond());
        assert_eq!(history.busy_time(&filter).unwrap(), Some(busy));
    }
    // Days of UTC, of a zone that is an hour off, and of one that is half an hour off.
    for first in [163, 103, 133] {
        let edges: Vec<i64> = (-1..6).map(|day| first + day * 1440).collect();
        let periods =
            history.periods(&Filter::default(), &Vec::from_iter(edges.iter().map(|&it| minute(it))));
        let expected = edges.windows(2).map(|day| {
            let steps = (1..=1000).filter(|step| (day[0]..day[1]).contains(&(step * 7)));
            let failed = steps.clone().filter(|step| step % 5 == 0).count() as i64;
            (steps.count() as i64, vec![(None, "a".to_owned(), failed)])
        });
        let found = periods.unwrap().into_iter().map(|period| (period.totals.calls, period.failures));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    }
}

#[test]
fn tokens_count_again_on_each_later_turn_of_their_own_run() {
    let call = |tool, before, after| with_tokens(record(tool, Status::Ok, "1"), before, after);
    let dry = call("logs", 7000, 10).in_run("dry").with(|outcome| outcome.measures.dry_run = true);
    let calls = [
        call("logs", 1100, 100),
        call("get", 10, 35),
        call("get", 5, 30).in_run("other"),
        dry,
        call("get", 10, 35),
    ];
    // The answer must not depend on how the calls fall into batches.
    for batch in [1, 2, 5] {
        let place = Place::new();
        let history = place.open();
        calls.chunks(batch).for_each(|calls| import(&history, calls.to_vec()));
        let figures = |filter: Filter| {
            let stats = history.tool_stats(&filter).unwrap().into_iter().map(|tool| tool.totals);
            stats
                .map(|it| [it.tokens_saved, it.tokens_saved_resent, it.tokens_added, it.tokens_added_resent])
                .collect::<Vec<_>>()
        };
        assert_eq!(figures(Filter::default()), [[0, 0, 75, 25], [1000, 2000, 0, 0]]);
        assert_eq!(
            figures(Filter { run: Some("run".into()), ..Filter::default() }),
            [[0, 0, 50, 25], [1000, 2000, 0, 0]]
        );
    }
}

#[test]
fn what_is_read_back_counts_against_what_was_saved_and_goes_with_its_call() {
    let place = Place::new();
    let history = place.open();
    let [old, new] =
        [30, 1].map(|hours| with_tokens(record("logs", Status::Ok, "1"), 1100, 100).hours_ago(hours));
    import(&history, [old.clone(), new]);
    let page = "one two three four five six seven eight nine ten\n".repeat(100);
    let tokens = toolsight_core::tokens::roughly(&page) as i64;
    for id in [&*old.stamp.id, &old.stamp.id, &old.stamp.id, "unknown"] {
        history.record_read_back(id, &page).unwrap();
    }
    let figures = || {
        let totals = history.tool_stats(&Filter::default()).unwrap().remove(0).totals;
        assert_eq!(history.run("run").unwrap().unwrap().totals.tokens_saved, totals.tokens_saved);
        [totals.calls, totals.read_backs, totals.tokens_read_back, totals.tokens_saved]
    };
    assert_eq!(figures(), [2, 3, 3 * tokens, 2000 - 3 * tokens]);
    assert!(figures()[3] < 0 && ids(&history, &Filter::default(), 9).len() == 2);
    // Only the second call resent the first one's saving, and a third resends what reading back has cost.
    import(&history, [record("other", Status::Ok, "1").hours_ago(30)]);
    let totals = history.run("run").unwrap().unwrap().totals;
    assert_eq!([totals.tokens_saved_resent, totals.tokens_added_resent], [1000, 3 * tokens - 2000]);
    let pruned =
        history.prune(Retention { max_age: Some(Duration::from_secs(86_400)), ..Retention::NONE }).unwrap();
    assert_eq!((figures(), pruned.calls, pruned.events), ([1, 0, 0, 1000], 2, 0));
}
