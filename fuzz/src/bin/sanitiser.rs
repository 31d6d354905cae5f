#![no_main]

use skflow::internals::{Safe, visible};
use skflow_fuzz::harm;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for limit in [usize::MAX, text.len()] {
        let safe = Safe::markdown(text, limit);
        assert!(safe.len() <= limit);
        assert_eq!(harm(safe.as_str()), None, "{text:?} became {safe:?}");
    }
    let plain = Safe::text(text);
    assert_eq!(harm(plain.as_str()), None, "{text:?} became {plain:?}");
    assert!(!visible(text).contains(['\u{200b}', '\u{202e}', '\0']));
});
