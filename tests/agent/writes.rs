//! The order of writes, and what a failure leaves behind.

use std::time::Duration;

use super::*;

#[test]
fn working_is_on_during_the_turn_and_the_comment_comes_before_the_state() {
    let world = World::new().with_issue(&["agent:on", "agent:UNDERSTANDING"]);
    let repo = world.repo.clone();
    let await_label = move || {
        assert!((0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            repo.labels(1).contains(&"agent:working".into())
        }))
    };
    world
        .model
        .will([answer("Seen.", "PLANNING").after(await_label)]);
    world
        .github
        .fail("POST .*/comments$", 1, Fault::Signal("KILL"));

    assert_eq!(world.ask("/agent").code, None);

    assert_has(&world.thread(), &["Seen."]);
    assert_eq!(
        world.labels(),
        ["agent:UNDERSTANDING", "agent:on", "agent:working"]
    );
}

#[test]
fn a_stale_working_label_blocks_nothing() {
    let world = World::new().with_issue(&["agent:on", "agent:working"]);
    world.model.will([answer("Seen.", "PLANNING")]);
    world.ask("/agent").done();
    assert_eq!(world.labels(), ["agent:PLANNING", "agent:on"]);
}

#[test]
fn switching_off_during_the_turn_writes_nothing_and_keeps_the_answer_in_the_summary() {
    let world = switched_on();
    let repo = world.repo.clone();
    world
        .model
        .will([answer("Paid for.", "PLANNING").after(move || repo.unlabel(1, "agent:on"))]);

    let run = world.ask("/agent").skipped("nothing was written");

    assert!(world.repo.bot_comments(1).is_empty() && world.labels().is_empty());
    assert_has(&run.summary, &["Paid for."]);
}

#[test]
fn a_failure_keeps_earlier_answers_and_says_how_to_resume() {
    let world = switched_on();
    world.model.will([answer("First.", "PLANNING")]);
    world.ask("/agent").done();
    world.model.always(|_| Say::Text("RAW @everyone".into()));

    let run = world.ask("/agent").failed("still invalid after 2 repairs");

    assert_has(
        &world.thread(),
        &[
            "First.",
            "`PLANNING` could not be finished",
            "no JSON object",
            "This turn used 300 tokens in (120 cached), 30 out, about",
            "comment `/agent retry`",
            r#""input":400"#,
        ],
    );
    assert_lacks(&world.thread(), &["RAW"]);
    assert_eq!(
        world.labels(),
        ["agent:PLANNING", "agent:needs_human", "agent:on"]
    );
    assert_eq!(
        (run.output("needs_human"), run.output("input_tokens")),
        ("true", "300")
    );
    assert_has(&run.stdout, &["::error title=skflow::"]);
}

#[test]
fn a_signal_takes_working_off_and_says_why() {
    for (signal, name) in [("INT", "SIGINT"), ("TERM", "SIGTERM")] {
        let world = switched_on();
        let github = world.github.clone();
        world
            .model
            .will([Say::Raw(server::Reply::Hang).after(move || github.signal(signal))]);
        world.ask("/agent").failed(name);
        assert_eq!(
            world.labels(),
            ["agent:UNDERSTANDING", "agent:needs_human", "agent:on"]
        );
        assert_has(&world.thread(), &[name]);
    }
}

#[test]
fn an_answer_that_cannot_be_posted_is_in_the_summary_and_a_re_run_tries_again() {
    let world = World::new().with_issue(&["cody:enabled"]);
    world.model.always(|_| answer("Paid for.", "UNDERSTANDING"));
    let event = world.repo.label(1, MAINTAINER, "cody:clarify");
    world
        .github
        .fail("POST .*/comments$", 99, Fault::Status(503));

    let run = world.handle(&event).failed("503");

    assert_has(
        &run.summary,
        &["The answer that was not posted", "Paid for."],
    );
    assert_eq!(
        world.labels(),
        [
            "agent:UNDERSTANDING",
            "agent:needs_human",
            "cody:clarify",
            "cody:enabled"
        ]
    );
    world.github.heal();
    world.handle(&event).done();
    assert_eq!(world.labels(), ["agent:UNDERSTANDING", "cody:enabled"]);
}

#[test]
fn a_missing_permission_is_named_and_not_retried() {
    let world = switched_on();
    world
        .github
        .fail("GET .*/comments$", 99, Fault::Status(403));
    world
        .ask("/agent")
        .failed("check the workflow's `permissions`");
    assert_eq!(
        world
            .github
            .requests()
            .iter()
            .filter(|request| request.path.ends_with("/comments"))
            .count(),
        1
    );
}

#[test]
fn a_turn_takes_four_round_trips_a_long_thread_one_more_and_each_further_state_three() {
    for (comments, switch, most) in [
        (0, "agent:on", 4),
        (1_000, "agent:on", 5),
        (0, "cody:enabled", 10),
    ] {
        let world = World::new().with_issue(&[switch]);
        (0..comments).for_each(|_| _ = world.github.state().add_comment(REPO, 1, STRANGER, "+1"));
        world.model.always(|_| answer("Seen.", "READY_TO_CODE"));
        world.github.delay(Duration::from_millis(300));
        world.ask("/agent").done();
        assert!(
            world.github.round_trips() <= most,
            "{} with {comments} comments and {switch}",
            world.github.round_trips()
        );
    }
}

#[test]
fn labels_that_cannot_be_set_between_two_states_end_as_any_failure() {
    let world = World::new().with_issue(&["cody:enabled", "agent:UNDERSTANDING"]);
    world.model.always(|_| answer("Seen.", "READY_TO_CODE"));
    world.github.fail_when(
        |request| request.path.ends_with("/labels") && request.text().contains("PLANNING"),
        1,
        Fault::Status(422),
    );
    let event = world.repo.comment(1, MAINTAINER, "/agent");

    world.handle(&event).failed("the labels are not set");

    assert_eq!(
        world.labels(),
        ["agent:PLANNING", "agent:needs_human", "cody:enabled"]
    );
    assert_has(
        &world.thread(),
        &["Seen.", "`PLANNING` could not be finished"],
    );
    world.handle(&event).done();
    assert_eq!(
        (world.labels(), world.model.calls()),
        (
            vec!["agent:READY_TO_CODE".to_owned(), "cody:enabled".into()],
            3
        )
    );
}
