use toolsight::store::{Event, EventKind};

use super::*;

const A_DAY: Retention = Retention { max_age: Some(Duration::from_secs(86_400)), ..Retention::NONE };

#[test]
fn pruning_by_age_takes_old_calls_out_of_lists_and_totals() {
    let place = Place::new();
    let history = place.open();
    let [old, new] = [(Status::Error, 30, 900.0), (Status::Ok, 20, 5.0)]
        .map(|(status, hours, ms)| record("a", status, "1").hours_ago(hours).taking(ms));
    import(&history, (0..700).map(|_| again(&old).in_run("gone")).chain([old.clone()]));
    save(&history, &new);
    assert_eq!(history.prune(A_DAY).unwrap().calls, 701);
    assert_eq!(ids(&history, &Filter::default(), 9), [&*new.stamp.id]);
    let stats = history.tool_stats(&Filter::default()).unwrap().remove(0);
    assert_eq!((stats.totals.calls, stats.totals.failed, stats.p95_ms), (1, 0, Some(5.0)));
    let runs = history.runs(None, 9).unwrap();
    assert_eq!(runs.iter().map(|run| (&*run.run, run.totals.calls)).collect::<Vec<_>>(), [("run", 1)]);
    assert_eq!(found(&history, &new.stamp.id).call, new.call);
}

#[test]
fn an_expired_id_is_told_from_an_unknown_one() {
    let place = Place::new();
    let history = place.open();
    let id = save(&history, &record("a", Status::Ok, "1"));
    assert_eq!(history.load(&new_id()).unwrap(), Lookup::Unknown);
    history.prune(EVERYTHING).unwrap();
    assert_eq!(history.load(&id).unwrap(), Lookup::Expired);
    let mistyped = format!("{}{}", &id[..21], if id.ends_with('0') { '1' } else { '0' });
    for id in [&*mistyped, "", "result-1", "\0", &"0".repeat(22)] {
        assert_eq!(history.load(id).unwrap(), Lookup::Unknown);
    }
}

#[test]
fn writing_enforces_retention_and_reading_does_not() {
    let place = Place::new();
    let old = save(&place.open_with(Retention::NONE), &record("old", Status::Ok, "1").hours_ago(30));
    let open = || place.open_with(A_DAY);
    index(&open());
    assert_eq!(ids(&open(), &Filter::default(), 9), [old]);
    let new = save(&open(), &record("new", Status::Ok, "1"));
    assert_eq!(ids(&open(), &Filter::default(), 9), [new]);
}

#[test]
fn the_size_limit_keeps_the_newest_calls_and_always_the_last() {
    let place = Place::new();
    let open =
        |bytes| History::new(place.location.clone(), Retention { max_bytes: Some(bytes), ..Retention::NONE });
    let large = record("a", Status::Ok, &"x".repeat(500_000));
    let saved: Vec<_> = (0..12).map(|_| save(&open(2_400_000), &again(&large).hours_ago(0))).collect();
    let kept = ids(&place.open(), &Filter::default(), 99);
    assert!((3..=4).contains(&kept.len()) && kept.iter().eq(saved.iter().rev().take(kept.len())), "{kept:?}");
    place.open().set_retention(Retention { max_bytes: Some(1000), ..Retention::NONE }).unwrap();
    let last = save(&open(1000), &again(&large).hours_ago(0));
    place.open().record_read_back(&last, "x").unwrap();
    open(1000).record_event(&Event::new("run", EventKind::Note, "It is long.")).unwrap();
    assert_eq!(ids(&place.open(), &Filter::default(), 99), [last]);
}

fn days(days: u64) -> Retention {
    Retention { max_age: Some(Duration::from_secs(days * 86_400)), ..Retention::NONE }
}

/// Makes a call of an age in a process that asks for these limits, and lists the ages that are then kept.
fn ages_after(place: &Place, retention: Retention, age_in_days: i64) -> Vec<String> {
    save(
        &place.open_with(retention),
        &record(&age_in_days.to_string(), Status::Ok, "1").hours_ago(age_in_days * 24),
    );
    place.open().list(&Filter::default(), None, 99).unwrap().calls.into_iter().map(|call| call.tool).collect()
}

#[test]
fn a_store_that_nobody_configured_keeps_a_week() {
    let place = Place::new();
    assert_eq!(ages_after(&place, Retention::NONE, 6), ["6"]);
    assert_eq!(ages_after(&place, Retention::NONE, 8), ["6"]);
}

#[test]
fn a_process_may_raise_the_limits_and_only_the_owner_lowers_them() {
    let place = Place::new();
    assert_eq!(ages_after(&place, days(60), 50), ["50"]);
    assert_eq!(ages_after(&place, Retention::NONE, 20), ["20", "50"]);
    assert_eq!(ages_after(&place, days(1), 2), ["2", "20", "50"]);
    assert_eq!(ages_after(&place, Retention::NONE, 70), ["2", "20", "50"]);
    assert_eq!(ages_after(&place, days(90), 80), ["2", "20", "50", "80"]);
    // Pruning once changes no limit.
    assert_eq!(place.open().prune(days(30)).unwrap().calls, 2);
    assert_eq!(ages_after(&place, Retention::NONE, 40), ["2", "20", "40"]);
    assert_eq!(place.open().set_retention(Retention::NONE).unwrap().calls, 0);
    assert_eq!(place.open().set_retention(days(10)).unwrap().calls, 2);
    assert_eq!(ages_after(&place, Retention::NONE, 11), ["2"]);
}

#[test]
fn someone_other_than_the_owner_can_only_keep_more() {
    let untrusted = |age| Retention { only_extends: true, ..days(age) };
    let place = Place::new();
    assert_eq!(ages_after(&place, untrusted(1), 5), ["5"]);
    assert_eq!(place.open().set_retention(untrusted(1)).unwrap().calls, 0);
    assert_eq!(ages_after(&place, untrusted(400), 300), ["5", "300"]);
    assert_eq!(ages_after(&place, Retention::NONE, 0), ["0", "5", "300"]);
    // The records of a history with no recorded limits stay spared.
    place.execute("DROP TABLE retention; DROP TABLE expired_calls");
    assert_eq!(ages_after(&place, untrusted(8), 1), ["0", "1", "5", "300"]);
    // An owner who wants records gone soon is not overruled.
    assert_eq!(place.open().set_retention(days(2)).unwrap().calls, 2);
    assert_eq!(ages_after(&place, untrusted(400), 3), ["0", "1"]);
}

#[test]
fn a_history_with_no_recorded_limits_keeps_what_it_has_until_its_owner_names_one() {
    let place = Place::new();
    assert_eq!(ages_after(&place, FOR_EVER, 300), ["300"]);
    place.execute("DROP TABLE retention; DROP TABLE expired_calls");
    assert_eq!(ages_after(&place, Retention::NONE, 0), ["0", "300"]);
    assert_eq!(place.open().set_retention(Retention::NONE).unwrap().calls, 0);
    // As if that had been 100 days ago: what came since goes by the default.
    place.execute("UPDATE retention SET inherited_until = inherited_until - 8640000000");
    assert_eq!(ages_after(&place, Retention::NONE, 8), ["0", "300"]);
    assert_eq!(ages_after(&place, days(30), 20), ["0", "20"]);
}
