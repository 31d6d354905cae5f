//! Nothing is written on what was true only before the model started.

use std::sync::Arc;

use super::coding::{commits, push};
use super::*;

/// Has the model write `b.txt`, and lets something happen before it answers.
fn while_coding(world: &World, happen: impl Fn() + Send + Sync + 'static) {
    world
        .model
        .will([write("b.txt", "paid for"), coded("Added b.").after(happen)]);
}

#[track_caller]
fn assert_not_committed(world: &World, run: &Run) {
    assert!(!world.has_branch() || !world.changed_files().contains("b.txt"));
    assert_has(&run.summary, &["+paid for", "Added b."]);
}

#[test]
fn a_pull_request_that_is_merged_or_closed_gets_no_commit() {
    type End = fn(&Repo);
    let ends: [(End, &str); 2] = [
        (|repo| repo.merge(2), "#2 was merged meanwhile"),
        (
            |repo| repo.close(2, "not_planned"),
            "#2 was closed meanwhile",
        ),
    ];
    for (end, reason) in ends {
        let world = World::new().coded();
        let repo = world.repo.clone();
        while_coding(&world, move || end(&repo));
        let run = world.follow_up("/agent code: more").failed(reason);
        assert_not_committed(&world, &run);
    }
}

#[test]
fn a_commit_that_is_forced_away_does_not_come_back() {
    for moment in ["while the model works", "while the tree is made"] {
        let world = World::new().coded();
        push(&world.workspace, &world.origin(), BRANCH, ".env");
        let origin = world.origin();
        let force_away = move || _ = git(&origin, &["branch", "-f", BRANCH, &format!("{BRANCH}^")]);
        if moment == "while the model works" {
            while_coding(&world, force_away);
        } else {
            while_coding(&world, || {});
            world
                .github
                .fail("POST .*/trees$", 1, Fault::Before(Arc::new(force_away)));
        }

        let run = world.ask("/agent code: more").failed("changed meanwhile");

        assert_eq!(world.changed_files(), "a.txt", "{moment}");
        assert_not_committed(&world, &run);
    }
}

#[test]
fn a_new_plan_in_a_comment_of_its_own_stops_the_commit_and_stays_the_plan() {
    let config = r#"{"workflow": {"single_thread_comment": false}}"#;
    let world = World::with_files(&[(CODY, config)]).planned();
    let replan = world
        .skflow(&["agent", "--issue", "acme/shop#1", "--state", "planning"])
        .with_keys()
        .with_token();
    while_coding(&world, move || {
        assert!(replan.command().output().unwrap().status.success())
    });
    world.model.will([coded("Never round.")]);

    let run = world.ask("/agent code").failed("the plan was changed");

    assert_not_committed(&world, &run);
    let newest = world.repo.bot_comments(1).pop().unwrap().body;
    assert_has(&newest, &["Never round.", "could not be finished"]);
}

#[test]
fn a_deleted_plan_and_a_withdrawn_approval_are_not_committed() {
    type Change = fn(&Repo, u64);
    let changes: [(Change, &str); 4] = [
        (
            |repo, _| repo.delete_comment(1, repo.bot_comments(1)[0].id),
            "the plan was changed",
        ),
        (|repo, id| repo.delete_comment(1, id), "no longer shows"),
        (|repo, id| repo.edit_comment(id, "Wait"), "no longer shows"),
        (
            |repo, _| repo.github.state().repo(REPO).permissions.clear(),
            "has no write access",
        ),
    ];
    for (change, reason) in changes {
        let world = World::new().planned();
        let approval = world.repo.comment(1, MAINTAINER, "/agent code");
        let repo = world.repo.clone();
        let id = approval.comment_id();
        while_coding(&world, move || change(&repo, id));
        let run = world.handle(&approval).failed(reason);
        assert_not_committed(&world, &run);
        world.handle(&approval).skipped("");
    }
}

#[test]
fn taking_the_button_off_withdraws_the_approval() {
    let world = World::new().planned();
    let repo = world.repo.clone();
    while_coding(&world, move || repo.unlabel(1, "cody:code"));
    let run = world.press("cody:code").failed("no longer shows");
    assert_not_committed(&world, &run);
}

#[test]
fn a_box_that_is_ticked_during_the_turn_stops_nothing() {
    let world = World::new().planned();
    let repo = world.repo.clone();
    let id = world.thread_id();
    let ticked = world.thread().replace("- [ ]", "- [x]");
    while_coding(&world, move || repo.edit_comment(id, &ticked));
    world.ask("/agent code").done();
    assert_has(&world.thread(), &["- [x]"]);
}

#[test]
fn runs_from_the_issue_and_the_pull_request_that_end_together_keep_both_answers_and_all_tokens() {
    // Six calls of 70 tokens: the plan, two for the first commit, one here and two there.
    let budget = r#"{"budget": {"max_tokens_per_issue": 420}}"#;
    let world = World::with_files(&[(CONFIG, budget)]).coded();
    let other = world.step(
        &world.repo.comment(2, MAINTAINER, "/agent code: more"),
        &["agent"],
    );
    let finish_other = move || assert!(other.command().output().unwrap().status.success());
    world.github.fail(
        "PATCH .*/comments/",
        1,
        Fault::Before(Arc::new(finish_other)),
    );
    world.model.will([
        coded("Still sound."),
        write("b.txt", "b"),
        coded("Added b."),
    ]);

    world.ask("/agent").done();

    assert_has(&world.thread(), &["Still sound."]);
    assert_has(&world.repo.only_comment(2), &["Added b."]);
    assert_eq!(commits(&world).lines().count(), 2);
    world.ask("/agent").failed("budget");
}

#[test]
fn a_new_plan_does_not_bury_an_edit_of_the_old_one() {
    let world = World::new().planned();
    let repo = world.repo.clone();
    let id = world.thread_id();
    let edited = world.thread().replace("Round once", "Never round");
    world
        .model
        .will([coded("Another plan.").after(move || repo.edit_comment(id, &edited))]);
    let run = world
        .press("agent:PLANNING")
        .failed("the plan was changed during this turn");
    assert_has(&world.thread(), &["Never round"]);
    assert_has(&run.summary, &["Another plan."]);
}

#[test]
fn labels_that_a_person_sets_during_the_turn_stay() {
    let world = switched_on();
    let repo = world.repo.clone();
    let say = answer("Seen.", "PLANNING").with("labels_remove", json!(["cap:ci"]));
    world.model.will([say.after(move || {
        repo.label(1, MAINTAINER, "cap:ci");
        repo.label(1, MAINTAINER, "agent:needs_human");
    })]);
    world.ask("/agent").done();
    assert_eq!(
        world.labels(),
        ["agent:PLANNING", "agent:needs_human", "agent:on", "cap:ci"]
    );
}
