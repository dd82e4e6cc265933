//! Transcripts of every format, through `scan`.
//!
//! A second copy of a file adds no call and no finding, even with other line ends, and each finding has a line.

#![no_main]

use std::fs;

use toolsight::Config;
use toolsight::scan::{Report, Scan};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (folder, text) = (tempfile::tempdir().unwrap(), String::from_utf8_lossy(input));
    let files = ["a", "b"].map(|name| folder.path().join(name));
    // A line end within a result is a part of that result.
    let is_compact = !text.contains('\r') && text.lines().all(|line| line.starts_with("{\""));
    fs::write(&files[0], &*text).unwrap();
    fs::write(&files[1], text.replace('\n', if is_compact { "\r\n" } else { "\n" })).unwrap();
    let [once, twice] = [1, 2].map(|count| Scan::new(files[..count].into(), None, Config::default()));
    let [once, twice] = [once, twice].map(|scan| scan.report(&|_| {}));
    let counts = |it: &Report| (it.calls, it.calls_without_result, it.findings.len());
    assert_eq!(counts(&once), counts(&twice));
    let lines = 1..=text.split(['\n', '\r']).count();
    assert!(once.findings.iter().all(|finding| lines.contains(&finding.place.line)));
});
