use std::time::Duration;

use super::*;

const A_DAY: Retention = Retention { max_age: Some(Duration::from_secs(86_400)), max_bytes: None };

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
    history.prune(Retention { max_age: Some(Duration::ZERO), max_bytes: None }).unwrap();
    assert_eq!(history.load(&id).unwrap(), Lookup::Expired);
    let mistyped = format!("{}{}", &id[..21], if id.ends_with('0') { '1' } else { '0' });
    for id in [&*mistyped, "", "result-1", "\0", &"0".repeat(22)] {
        assert_eq!(history.load(id).unwrap(), Lookup::Unknown);
    }
}

#[test]
fn writing_enforces_retention_and_reading_does_not() {
    let place = Place::new();
    let old = save(&place.open(), &record("old", Status::Ok, "1").hours_ago(30));
    let open = || History::new(place.location.clone(), A_DAY);
    index(&open());
    assert_eq!(ids(&open(), &Filter::default(), 9), [old]);
    let new = save(&open(), &record("new", Status::Ok, "1"));
    assert_eq!(ids(&open(), &Filter::default(), 9), [new]);
}

#[test]
fn the_size_limit_keeps_the_newest_calls_and_always_the_last() {
    let place = Place::new();
    let open =
        |bytes| History::new(place.location.clone(), Retention { max_age: None, max_bytes: Some(bytes) });
    let large = record("a", Status::Ok, &"x".repeat(500_000));
    let saved: Vec<_> = (0..12).map(|_| save(&open(2_400_000), &again(&large).hours_ago(0))).collect();
    let kept = ids(&place.open(), &Filter::default(), 99);
    assert!((3..=4).contains(&kept.len()) && kept.iter().eq(saved.iter().rev().take(kept.len())), "{kept:?}");
    let last = save(&open(1000), &again(&large).hours_ago(0));
    assert_eq!(ids(&place.open(), &Filter::default(), 99), [last]);
}
