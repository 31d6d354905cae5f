#![no_main]

use skflow::internals::parse_results as parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for entry in parse(text).flatten() {
        assert_eq!(parse(&entry.to_string()).collect::<Vec<_>>(), [Ok(entry)]);
    }
    let with_failure = format!("{text}\nlast|failure|log\n{text}");
    assert!(parse(&with_failure).any(|line| line.is_ok_and(|entry| !entry.passed)));
});
