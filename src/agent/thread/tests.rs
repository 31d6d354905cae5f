//! Whatever the answers hold, the thread comment fits and reads back the same.

use proptest::prelude::*;

use super::slots::SECTIONS;
use super::*;
use crate::agent::record::Section;
use crate::github::sticky::BODY_LIMIT;
use crate::github::{Comment, OwnLogins, User};
use crate::graph::{Task, Wave};
use crate::markdown::Safe;
use crate::testing::{hostile_markdown, seeded};

fn read_back(body: &str) -> Thread {
    let own = OwnLogins::of_the_job();
    let comment = Comment {
        body: body.into(),
        user: User::named(own.token.clone()),
        ..Comment::default()
    };
    Thread::find(&[comment], &own, &[]).unwrap()
}

fn one_task(text: &str) -> [Wave; 1] {
    let task = Task {
        id: "a".into(),
        name: text.into(),
        description: text.into(),
        verification: text.into(),
        ..Task::default()
    };
    [Wave {
        name: text.into(),
        parallel: false,
        tasks: vec![task],
    }]
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn no_answer_forges_the_record_overflows_the_comment_or_changes_the_plan(
        answers in prop::collection::vec(
            (0..SECTIONS.len(), hostile_markdown(), prop_oneof![5 => Just(1), 1 => 300..1500_usize]),
            1..5,
        ),
    ) {
        let mut thread = Thread::default();
        for (section, text, repeats) in answers {
            let markdown = text.repeat(repeats);
            if SECTIONS[section] != Section::Planning {
                thread.set_answer(SECTIONS[section], &markdown, Safe::text("by"));
            } else if let Ok(plan) = Plan::new(&markdown, &one_task(&text)) {
                thread.set_plan(plan, Safe::text("by"));
            }
            let body = thread.clone().into_body("<!-- m -->", "t").unwrap();
            prop_assert!(body.as_str().len() <= BODY_LIMIT);

            let found = read_back(body.as_str());
            thread.record.written = found.record.written.clone();
            prop_assert_eq!(&found.record, &thread.record);
            prop_assert_eq!(found.plan(), thread.plan());
            if !body.as_str().contains("cut to fit") && body.as_str().len() < 60_000 {
                prop_assert_eq!(found.answers(), thread.answers());
            }
            let saved_by_the_editor = read_back(&body.as_str().replace('\n', "\r\n"));
            prop_assert_eq!(&saved_by_the_editor.record, &thread.record);
            thread = found;
        }
    }
}
