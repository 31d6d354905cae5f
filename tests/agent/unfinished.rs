//! Paid work is kept when coding ends early.

use super::coding::commits;
use super::*;

#[test]
fn the_edits_so_far_are_committed_as_unfinished_and_a_retry_goes_on_from_them() {
    for by_re_run in [false, true] {
        let world = World::new().planned();
        world.model.will([write("a.txt", "a"), Say::Refusal]);
        let approval = world
            .repo
            .comment(1, MAINTAINER, "/agent code: add a and b");

        let run = world.handle(&approval).failed("refused");

        assert_eq!(world.changed_files(), "a.txt");
        let pull = world.repo.issue(2).body;
        assert_has(&pull, &["Refs #1 · **Unfinished:**", "untested"]);
        assert_lacks(&pull, &["Closes"]);
        assert_has(
            &world.thread(),
            &[run.output("pr_url"), "unfinished and untested"],
        );
        assert_has(&world.labels().join(" "), &["agent:needs_human"]);

        let read = Say::tool("read_file", json!({ "path": "a.txt" }));
        world
            .model
            .will([read, write("b.txt", "b"), coded("Added a and b.")]);
        if by_re_run {
            world.handle(&approval).done();
        } else {
            world.ask("/agent retry").done();
        }

        assert_has(
            &world.model.last_prompt(),
            &["add a and b", "Work in progress", "1\ta"],
        );
        assert_eq!(world.changed_files(), "a.txt\nb.txt");
        let pull = world.repo.issue(2).body;
        assert_has(&pull, &["\nCloses #1\n", "Added a and b."]);
        assert_lacks(&pull, &["Unfinished", "stopped"]);
        assert_eq!(world.labels(), ["agent:READY_TO_CODE", "agent:on"]);
    }
}

#[test]
fn a_retry_that_finds_nothing_left_to_do_finishes_the_pull_request() {
    let world = World::new().planned();
    world
        .model
        .will([write("a.txt", "a"), Say::Refusal, coded("Added a.")]);
    world.ask("/agent code").failed("refused");
    world.ask("/agent retry").done();
    assert_has(&world.repo.issue(2).body, &["\nCloses #1\n", "Added a."]);
    assert_eq!(commits(&world).lines().count(), 1);
}

#[test]
fn a_spent_budget_keeps_the_edits_too() {
    let budget = r#"{"budget": {"max_tokens_per_issue": 200}}"#;
    let world = World::with_files(&[(CONFIG, budget)]).planned();
    world.model.will([write("a.txt", "a"), write("b.txt", "b")]);
    world.ask("/agent code").failed("budget");
    assert_eq!(world.changed_files(), "a.txt\nb.txt");
}

#[test]
fn after_a_cancel_or_a_removed_switch_the_edits_are_only_in_the_summary() {
    for is_cancel in [true, false] {
        let world = World::new().planned();
        let repo = world.repo.clone();
        let stop = if is_cancel {
            Say::Raw(server::Reply::Hang).after(move || repo.github.signal("INT"))
        } else {
            Say::Refusal.after(move || repo.unlabel(1, "agent:on"))
        };
        world.model.will([write("a.txt", "paid for"), stop]);

        let run = world.ask("/agent code").failed("");

        assert!(!world.has_branch());
        assert_has(&run.summary, &["+paid for"]);
    }
}

#[test]
fn another_request_that_changes_nothing_does_not_finish_the_pull_request() {
    let world = World::new().planned();
    world.model.will([
        write("a.txt", "a"),
        Say::Refusal,
        coded("The name is fine as it is."),
    ]);
    world.ask("/agent code").failed("refused");
    world.follow_up("/agent code: check the name").done();
    assert_has(&world.repo.issue(2).body, &["Unfinished"]);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);
}
