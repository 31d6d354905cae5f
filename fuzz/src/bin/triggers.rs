#![no_main]

use skflow::internals::{Command, find_command};
use skflow::internals::fence;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let command = |comment: &str| find_command(comment, &["/agent".into(), "@agent".into()]);
    command(text);
    let quoted: String = text
        .split(['\r', '\n'])
        .map(|line| format!("> {line}\n"))
        .collect();
    assert_eq!(command(&quoted), None, "{quoted:?}");
    assert_eq!(command(&fence("", text)), None, "{text:?}");
    assert_eq!(
        command(&format!("/agent retry\n\n{text}")),
        Some(Command::Retry),
        "{text:?}"
    );
});
