use super::*;

#[test]
fn twenty_writers_that_start_together_lose_nothing_and_a_reader_misses_nothing() {
    let (place, start, call) = (Place::new(), Barrier::new(20), record("a", Status::Ok, "1"));
    let mut seen = std::collections::HashSet::new();
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                let history = place.open();
                start.wait();
                for record in (0..50).map(|_| again(&call)) {
                    let _ = history.record_intent(&intent(&record));
                    if history.save(&entry(&record)).is_err() {
                        history.save_later(&entry(&record));
                    }
                }
                wait_until(|| !history.is_down());
            });
        }
        let (reader, mut after) = (place.open(), 0);
        wait_until(|| {
            for (position, record) in reader.run_history("run", after, 300).unwrap_or_default() {
                after = position;
                seen.extend(record.outcome.map(|_| record.stamp.id));
            }
            seen.len() == 1000
        });
    });
    let totals = place.open().run("run").unwrap().unwrap().totals;
    assert_eq!((totals.calls, totals.unknown), (1000, 0));
}

#[test]
fn a_run_is_locked_by_one_holder_at_a_time() {
    let place = Place::new();
    let (one, other) = (place.open(), place.open());
    let held = one.try_lock_run("run").unwrap().unwrap();
    assert!(one.try_lock_run("run").unwrap().is_none() && other.try_lock_run("run").unwrap().is_none());
    assert!(other.try_lock_run("another").unwrap().is_some());
    drop(held);
    wait_until(|| other.try_lock_run("run").unwrap().is_some());
}

#[test]
fn calls_that_meet_a_locked_store_with_no_spool_wait_in_memory() {
    let place = Place::new();
    let (history, call) = (place.open(), record("a", Status::Ok, "1"));
    let large = record("a", Status::Ok, &"x".repeat(1_300_000));
    history.check().unwrap();
    #[cfg(unix)]
    if let Location::File(path) = &place.location {
        // Other users could not read a spool.
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o660)).unwrap();
    }
    while_locked(&place, || {
        let error = history.save(&entry(&call)).unwrap_err();
        assert!(error.0.ends_with("it is locked by another process"), "{error}");
        history.save_later(&entry(&call));
        (0..5).for_each(|_| history.save_later(&entry(&again(&large))));
        assert!(history.is_down() && history.run_history("run", 0, 9).is_err());
        assert_eq!(ids(&place.open(), &Filter::default(), 9), [""; 0]);
    });
    wait_until(|| !history.is_down());
    let kept = history.run_history("run", 0, 9).unwrap();
    assert_eq!(kept[0].1.stamp, call.stamp);
    // Only 4 MiB could wait.
    assert_eq!(kept.len(), 1 + 3);
}
