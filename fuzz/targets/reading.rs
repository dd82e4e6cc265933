//! A model's notes, and the checks of its answer. The input is an answer, a task and results, parted by `\0`.
//!
//! Each finding says what is wrong, and a note that is printed is found again.

#![no_main]

use toolsight::{Call, Fault, RawJson, Response, Run, RunOptions, Tool};
use toolsight_core::reading::{Note, check, reports};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let mut parts = input.split('\0');
    let (answer, task) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let run = Run::new(RunOptions::default());
    let observe = |(name, data): (&str, &str)| {
        let timeout = Response::Fault(Fault::Timeout { seconds: 1.0 });
        let response = if data.is_empty() { timeout } else { Response::Text(data.into()) };
        run.observe(Call::new(Tool::named(name), RawJson::empty_object()), response).observation
    };
    let observations: Vec<_> = ["list_orders", "issue_refund"].into_iter().zip(parts).map(observe).collect();
    assert!(check(answer, task, &observations).iter().all(|finding| !finding.message.is_empty()));
    for observation in &observations {
        std::hint::black_box(reports(answer, observation));
    }
    if let Some(note) = Note::parse(answer).filter(|note| note.learned.is_some()) {
        let printed = note.to_string();
        // A field's own text may start with a label, or with the marks that follow one.
        let is_plain = printed.matches(':').count() <= 1 && !printed.contains(['*', '_']);
        assert!(!is_plain || Note::parse(&printed).is_some(), "{printed}");
    }
});
