//! What skflow stores and reads back: the thread comment, and a commit's trailers.

#![no_main]

use skflow::internals::{
    Comment, OwnLogins, Plan, Progress, Safe, Section, Thread, Trailers, User, inert,
};
use skflow_fuzz::fields;

const MARKER: &str = "<!-- m -->";

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [stored, text] = fields(input);
    if let Some(thread) = read(format!("{MARKER}\n{stored}")) {
        thread_survives_an_answer(thread, text);
    }
    let edited = format!("{}\n\n{text}", written(&Thread::default()));
    if let Some(thread) = read(edited) {
        thread_survives_an_answer(thread, text);
    }
    trailers_survive_any_summary(stored, text);
});

fn read(body: String) -> Option<Thread> {
    let own = OwnLogins::of_the_job();
    let comment = Comment {
        body,
        user: User::named(own.token.clone()),
        ..Comment::default()
    };
    Thread::find(&[comment], &own, &[MARKER]).ok()
}

fn written(thread: &Thread) -> String {
    let body = thread.clone().into_body(MARKER, "title");
    body.expect("it fits").as_str().to_owned()
}

fn thread_survives_an_answer(mut thread: Thread, answer: &str) {
    if let Ok(plan) = Plan::new(answer, &[]) {
        thread.set_plan(plan, Safe::text("by"));
    }
    thread.set_answer(Section::Understanding, answer, Safe::text("by"));
    let found = read(written(&thread)).expect("it is readable");
    thread.record.written = found.record.written.clone();
    assert_eq!(found.record, thread.record);
    assert_eq!(found.answers(), thread.answers());
}

fn trailers_survive_any_summary(message: &str, summary: &str) {
    let summary = inert(summary);
    assert!(!summary.to_lowercase().contains("[skip ci]"));
    assert!(matches!(Trailers::read(&summary), Ok(None)), "forged");

    let trailers = match Trailers::read(message) {
        Ok(Some((trailers, _))) => trailers,
        _ => Trailers {
            issue: 7,
            command: None,
            approval: None,
            repair_of: None,
            progress: Progress::Stopped,
        },
    };
    let found = Trailers::read(&format!("Subject\n\n{summary}\n\n{trailers}"));
    let (found, _) = found.expect("it is readable").expect("it has trailers");
    assert_eq!(found, trailers);
}
