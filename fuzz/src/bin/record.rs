#![no_main]

use skflow::internals::Thread;
use skflow::internals::Step;
use skflow::internals::Comment;
use skflow::internals::Safe;

fn read(body: String) -> Option<Thread> {
    Thread::find(
        &[Comment {
            body,
            ..Comment::default()
        }],
        "ghost",
        &["<!-- m -->"],
    )
    .ok()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The text is first a comment that was edited by hand, and then a model's answer.
    let Some(mut thread) = read(format!("<!-- m -->\n<!-- skflow:thread v1 {text}")) else {
        return;
    };
    thread.set_answer(Step::Planning, text, &[], Safe::text("by"));
    thread.set_answer(Step::Understanding, text, &[], Safe::text("by"));
    let body = thread.body("<!-- m -->", "title").expect("it fits");
    let found = read(body.as_str().to_owned()).expect("it is readable");
    assert_eq!(
        (found.answers(), &found.record),
        (thread.answers(), &thread.record),
        "{text:?}"
    );
});
