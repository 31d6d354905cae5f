//! What checks print and leave behind: their output, a job's log, and `results.txt`.

#![no_main]

use std::io::{Read, Write};
use std::sync::Once;

use skflow::internals::{cause, learn, parse_results, read_masked};

const SECRET: &str = "planted/key+0123456789";

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    static LEARNT: Once = Once::new();
    LEARNT.call_once(|| learn(SECRET));
    the_cause_fits_and_hides_nothing(log);
    masking_is_the_same_wherever_a_read_ends(log);
    no_failure_is_lost(&String::from_utf8_lossy(log));
});

fn the_cause_fits_and_hides_nothing(log: &[u8]) {
    let mut file = tempfile::tempfile().expect("a file can be made");
    file.write_all(log).expect("it can be written");
    let room = 20 + log.len() % 7 * 200;
    let cause = cause(file, room).expect("it can be read");
    assert!(cause.len() <= room, "{cause:?} in {room}");
    assert!(!cause.contains(SECRET), "{cause:?}");
    assert!(!cause.contains(['\x1b', '\0', '\u{202e}']), "{cause:?}");
}

fn masking_is_the_same_wherever_a_read_ends(log: &[u8]) {
    let whole = masked(log);
    assert!(!String::from_utf8_lossy(&whole).contains(SECRET));
    let (start, end) = log.split_at(log.len() / 2);
    assert_eq!(masked(start.chain(end)), whole);
}

fn masked(output: impl Read) -> Vec<u8> {
    let mut masked = Vec::new();
    read_masked(output, |bytes| masked.write_all(bytes)).expect("it can be read");
    masked
}

fn no_failure_is_lost(text: &str) {
    for entry in parse_results(text).flatten() {
        let written = entry.to_string();
        assert_eq!(parse_results(&written).collect::<Vec<_>>(), [Ok(entry)]);
    }
    let with_failure = format!("{text}\nlast|failure|log\n{text}");
    assert!(parse_results(&with_failure).flatten().any(|it| !it.passed));
}
