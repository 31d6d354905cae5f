//! No trigger is paid for twice.

use super::*;

#[test]
fn a_re_run_costs_nothing_and_repairs_the_labels() {
    let world = World::new().with_issue(&["agent:on", "agent:UNDERSTANDING"]);
    world
        .model
        .will([answer("Seen.", "PLANNING").with("labels_add", json!(["cap:ci"]))]);
    let event = world.repo.comment(1, MAINTAINER, "/agent");
    world.handle(&event).done();

    world.handle(&event).skipped("handled already");
    assert!(world.github.writes().is_empty());

    world.repo.change(1, |issue| {
        issue.labels = ["agent:on", "agent:UNDERSTANDING", "agent:working"]
            .map(String::from)
            .into()
    });
    world.handle(&event).skipped("handled already");
    assert_eq!(world.labels(), ["agent:PLANNING", "agent:on", "cap:ci"]);
    assert_eq!(world.model.calls(), 1);
}

#[test]
fn labels_added_together_cost_one_turn_in_any_order() {
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        let world = World::new().with_issue(&[]);
        world.model.will([answer("A plan.", "READY_TO_CODE")]);
        let events = ["agent:on", "claude", "agent:PLANNING"]
            .map(|label| world.repo.label(1, MAINTAINER, label));

        world.handle(&events[order[0]]).done();
        order[1..]
            .iter()
            .for_each(|index| _ = world.handle(&events[*index]).skipped("handled already"));

        assert_eq!(world.model.providers(), ["claude"]);
        assert_eq!(
            world.labels(),
            ["agent:READY_TO_CODE", "agent:on", "claude"]
        );
    }
}

#[test]
fn adding_a_label_again_is_a_new_trigger() {
    let world = switched_on();
    world.model.always(|_| answer("Seen.", "PLANNING"));
    world.ask("/agent").done();
    world.repo.unlabel(1, "agent:PLANNING");
    world.press("agent:PLANNING").done();
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn with_a_persons_token_skflows_own_labels_start_no_turn() {
    let world = switched_on();
    world
        .github
        .add_token("ghp_personal_token", MAINTAINER, &[REPO]);
    world
        .model
        .always(|_| answer("Seen.", "PLANNING").with("labels_add", json!(["claude"])));
    let handle = |event: &Event| {
        world
            .step(event, &["agent"])
            .env("GITHUB_TOKEN", "ghp_personal_token")
            .run()
    };
    handle(&world.repo.comment(1, MAINTAINER, "/agent")).done();

    for label in ["agent:PLANNING", "claude"] {
        let mut echo = world.repo.event_about("issues", "labeled", 1, MAINTAINER);
        echo.payload["label"] = json!({ "name": label });
        handle(&echo).skipped("handled already");
    }
    (0..10).for_each(|_| _ = world.github.state().tick());
    world.repo.unlabel(1, "claude");
    handle(&world.repo.label(1, MAINTAINER, "claude")).done();
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn comments_may_arrive_out_of_order_and_a_manual_run_is_spent_by_its_id() {
    let world = switched_on();
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    let events = [
        world.repo.comment(1, MAINTAINER, "/agent one"),
        world.repo.comment(1, MAINTAINER, "/agent two"),
        world
            .repo
            .run_manually(MAINTAINER, json!({ "target_number": "1" })),
    ];
    events
        .iter()
        .rev()
        .for_each(|event| _ = world.handle(event).done());
    events
        .iter()
        .for_each(|event| _ = world.handle(event).skipped("handled already"));
    assert_eq!(world.model.calls(), 3);
}

#[test]
fn re_running_a_failed_trigger_tries_again() {
    for label in ["agent:on", "cody:clarify"] {
        let world = World::new().with_issue(&["cody:enabled"]);
        world
            .model
            .will([Say::Refusal, answer("Seen.", "UNDERSTANDING")]);
        let event = world.repo.label(1, MAINTAINER, label);
        world.handle(&event).failed("refused");
        world.handle(&event).done();
        assert_lacks(&world.labels().join(" "), &["needs_human", "cody:clarify"]);
        assert_lacks(&world.thread(), &["could not be finished"]);
    }
}

#[test]
fn a_state_label_added_during_a_turn_wins_and_gets_its_own_turn() {
    let world = World::new().with_issue(&["agent:on", "agent:UNDERSTANDING"]);
    let (repo, (sender, added)) = (world.repo.clone(), std::sync::mpsc::channel());
    let meanwhile = move || {
        sender
            .send(repo.label(1, MAINTAINER, "agent:READY_TO_CODE"))
            .unwrap()
    };
    world.model.will([
        answer("Seen.", "PLANNING").after(meanwhile),
        answer("Ready.", "READY_TO_CODE"),
    ]);

    world.ask("/agent").done();
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "agent:on"]);
    world.handle(&added.recv().unwrap()).done();
    assert_has(&world.thread(), &["Seen.", "Ready."]);
}

#[test]
fn a_request_to_plan_again_survives_a_replay_and_a_ticked_box() {
    let world = World::new().with_issue(&["agent:on", "agent:PLANNING"]);
    world
        .model
        .always(|_| answer("A plan.", "READY_TO_CODE").with("plan", plan()));
    let first = world.repo.comment(1, MAINTAINER, "/agent");
    world.handle(&first).done();

    let again = world.repo.label(1, MAINTAINER, "agent:PLANNING");
    world.handle(&first).skipped("handled already");
    world.repo.edit_comment(
        world.repo.bot_comments(1)[0].id,
        &world.thread().replace("- [ ]", "- [x]"),
    );

    world.handle(&again).done();
}

#[test]
fn a_retry_takes_the_step_that_failed_unless_a_person_chose_another() {
    for (added, step) in [
        (None, "UNDERSTANDING"),
        (Some("agent:PLANNING"), "PLANNING"),
    ] {
        let world = World::new().with_issue(&["agent:on", "agent:READY_TO_CODE"]);
        world
            .model
            .will([Say::Refusal, answer("Seen.", "UNDERSTANDING")]);
        world.ask("/agent clarify").failed("refused");
        added
            .into_iter()
            .for_each(|label| _ = world.press(label).skipped("waiting"));
        world.ask("/agent retry").done();
        assert_has(&world.model.last_prompt(), &[&format!("Your task: {step}")]);
    }
}

#[test]
fn a_provider_label_added_after_a_failure_answers_the_retry() {
    let world = World::new().with_issue(&["agent:on", "codex"]);
    world
        .model
        .will([Say::error(402, json!({})), answer("Seen.", "UNDERSTANDING")]);
    world.ask("/agent").failed("exhausted");
    world.press("claude").skipped("waiting");
    world.repo.change(1, |issue| issue.labels.sort());
    assert_eq!(
        world.ask("/agent retry").done().output("provider"),
        "claude"
    );
    assert_eq!(
        world.labels(),
        ["agent:UNDERSTANDING", "agent:on", "claude"]
    );
}
