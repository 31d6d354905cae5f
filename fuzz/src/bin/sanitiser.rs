//! Other people's text on its way into a comment or a diagram.

#![no_main]

use skflow::internals::{Safe, escape_for_mermaid, literal, one_line, visible};
use skflow_fuzz::harm;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for limit in [usize::MAX, text.len()] {
        let safe = Safe::markdown(text, limit);
        assert!(safe.len() <= limit);
        assert_harmless(&safe);
    }
    assert_harmless(&Safe::markdown(text, usize::MAX).without_closing_keywords());
    assert_harmless(&Safe::markdown(&literal(text), usize::MAX));
    assert_harmless(&Safe::text(text));
    assert_harmless(&Safe::code(text));
    assert_harmless(&Safe::block("", text));
    assert_harmless(&Safe::link(&Safe::text("a"), text));
    assert!(!visible(text).contains(['\u{200b}', '\u{202e}', '\0']));
    a_diagram_shows_what_was_typed(text);
});

fn assert_harmless(safe: &Safe) {
    assert_eq!(harm(safe.as_str()), None, "in {safe:?}");
}

fn a_diagram_shows_what_was_typed(text: &str) {
    let escaped = escape_for_mermaid(text).replace("<wbr>", "");
    assert!(!escaped.contains(['"', '<', '>', '`', '%', '\n', '[', ']']));
    assert!(!escaped.contains("direction "));
    let mut pieces = escaped.split('#');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (code, rest) = piece.split_once(';').expect("a code ends in a semicolon");
        shown.extend(code.parse().ok().and_then(char::from_u32));
        shown.push_str(rest);
    }
    assert_eq!(shown, one_line(text));
}
