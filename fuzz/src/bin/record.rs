#![no_main]

use skflow::internals::{Comment, OwnLogins, Plan, Safe, Section, Thread, User};

fn read(body: String) -> Option<Thread> {
    let own = OwnLogins::of_the_job();
    let comment = Comment {
        body,
        user: User::named(own.token.clone()),
        ..Comment::default()
    };
    Thread::find(&[comment], &own, &["<!-- m -->"]).ok()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The text is first a record, then the text of a comment that was edited by hand, and then a
    // model's answer.
    read(format!("<!-- skflow:thread v1 {text}"));
    read(format!("<!-- skflow:thread v2 {text}"));
    let empty = Thread::default()
        .into_body("<!-- m -->", "title")
        .expect("it fits");
    let Some(mut thread) = read(format!("{}\n\n{text}", empty.as_str())) else {
        return;
    };
    if let Ok(plan) = Plan::new(text, &[]) {
        thread.set_plan(plan, Safe::text("by"));
    }
    thread.set_answer(Section::Understanding, text, Safe::text("by"));
    let body = thread
        .clone()
        .into_body("<!-- m -->", "title")
        .expect("it fits");
    let found = read(body.as_str().to_owned()).expect("it is readable");
    thread.record.written = found.record.written.clone();
    assert_eq!(found.record, thread.record, "{text:?}");
    assert_eq!(found.answers(), thread.answers(), "{text:?}");
});
