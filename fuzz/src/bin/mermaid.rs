#![no_main]

use skflow::internals::escape_for_mermaid as escape;
use skflow::internals::one_line;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let escaped = escape(text).replace("<wbr>", "");
    assert!(
        !escaped.contains(['"', '<', '>', '`', '%', '\n', '[', ']'])
            && !escaped.contains("direction "),
        "{escaped:?}"
    );
    let mut pieces = escaped.split('#');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (code, rest) = piece.split_once(';').expect("a code ends in a semicolon");
        shown.extend(code.parse().ok().and_then(char::from_u32));
        shown.push_str(rest);
    }
    assert_eq!(shown, one_line(text));
});
