//! Commands on skflow's pull request, and its checks.

use super::coding::push;
use super::*;

#[test]
fn a_follow_up_is_answered_where_it_was_typed_and_paid_for_once() {
    let world = World::new().coded();
    let thread = world.thread();
    world.model.will([write("b.txt", "b"), coded("Added b.")]);
    let command = world.repo.comment(2, MAINTAINER, "/agent code: add b");

    let run = world.handle(&command).done();
    world.handle(&command).skipped("handled already");

    assert_has(run.output("comment_url"), &["/2#issuecomment-"]);
    assert_has(
        &world.repo.only_comment(2),
        &["@maintainer, review", "Added b."],
    );
    assert_eq!(world.thread(), thread);
    assert!(world.repo.labels(2).is_empty());
}

#[test]
fn a_failed_follow_up_is_retried_from_either_page_or_re_run() {
    for way in ["pull request", "issue", "re-run"] {
        let world = World::new().coded();
        world.repo.label(1, MAINTAINER, "cody:enabled");
        world
            .model
            .will([Say::Refusal, write("b.txt", "b"), coded("Added b.")]);
        let command = world.repo.comment(2, MAINTAINER, "/agent code: add b");
        world.handle(&command).failed("refused");
        assert_has(&world.repo.only_comment(2), &["could not be finished"]);
        assert_has(&world.labels().join(" "), &["agent:needs_human"]);

        match way {
            "pull request" => world.follow_up("/agent retry").done(),
            "issue" => world.ask("/agent retry").done(),
            _ => world.handle(&command).done(),
        };

        assert_has(&world.model.last_prompt(), &["```data\n/agent code: add b"]);
        assert_eq!(world.changed_files(), "a.txt\nb.txt", "{way}");
        assert_lacks(&world.labels().join(" "), &["agent:needs_human"]);
    }
}

#[test]
fn a_follow_up_that_finishes_the_work_ends_the_issues_wait() {
    let world = World::new().planned();
    world.repo.label(1, MAINTAINER, "cody:enabled");
    world.model.will([
        write("a.txt", "a"),
        coded("Half.").needing_a_human(),
        write("b.txt", "b"),
        coded("All."),
        coded("Sound."),
    ]);
    world.ask("/agent code").done();
    world.follow_up("/agent code: finish it").done();
    assert_lacks(&world.labels().join(" "), &["agent:needs_human"]);
    world.ask("/agent").done();
}

#[test]
fn a_follow_up_that_is_turned_down_reads_why_on_the_pull_request() {
    let world = World::new().coded();
    world.repo.unlabel(1, "agent:on");
    let command = world.repo.comment(2, MAINTAINER, "/agent code: more");
    world.handle(&command).skipped("neither");
    world.handle(&command).skipped("neither");
    assert_has(&world.repo.only_comment(2), &["nothing was done"]);
}

#[test]
fn the_label_of_passed_checks_comes_off_with_skflows_next_commit() {
    for page in [1, 2] {
        let world = World::new().coded();
        world.report_checks("success");
        world.model.will([
            coded("Nothing to do."),
            write("b.txt", "b"),
            coded("Added b."),
        ]);
        world
            .handle(&world.repo.comment(page, MAINTAINER, "/agent code: look"))
            .done();
        assert_eq!(world.repo.labels(2), ["agent:DEV_CHECKS"]);
        world
            .handle(&world.repo.comment(page, MAINTAINER, "/agent code: add b"))
            .done();
        assert!(world.repo.labels(2).is_empty());
    }
}

#[test]
fn only_the_heads_failures_reach_the_model() {
    let world = World::new().coded();
    world.model.always(|_| coded("Seen."));
    world.report_checks("failure");
    world.follow_up("/agent code: look").done();
    assert_has(&world.model.last_prompt(), &["NameError"]);

    push(&world.workspace, &world.origin(), BRANCH, "fix.txt");
    world.follow_up("/agent code: look again").done();
    assert_lacks(&world.model.last_prompt(), &["NameError"]);
    world.follow_up("/agent ask is it green?").done();
    assert_lacks(&world.model.last_prompt(), &["NameError"]);
}

#[test]
fn a_button_on_the_pull_request_is_about_its_issue() {
    let world = World::new().coded();
    let press = |label| world.handle(&world.repo.label(2, MAINTAINER, label));
    world
        .model
        .will([Say::Refusal, write("b.txt", "b"), coded("Added b.")]);
    world.follow_up("/agent code: add b").failed("refused");

    press("cody:retry").done();

    assert_eq!(world.changed_files(), "a.txt\nb.txt");
    assert_lacks(&world.labels().join(" "), &["agent:needs_human"]);

    press("cody:code").skipped("only on the issue");

    let notice = world.repo.bot_comments(2).pop().unwrap().body;
    assert_has(&notice, &["@maintainer", "`/agent code: what to change`"]);
    assert!(world.repo.labels(2).is_empty());
}

#[test]
fn a_second_pull_request_from_the_branch_is_not_taken_for_the_first() {
    let world = World::new().coded();
    git(&world.origin(), &["branch", "release", "main"]);
    let backport = world.repo.open_pull(MAINTAINER, REPO, BRANCH);
    world
        .repo
        .change_pull(backport, |pull| pull.base = "release".into());
    world.repo.comment(2, MAINTAINER, "Said on the first.");
    world.repo.comment(backport, MAINTAINER, "Of the backport.");
    world.model.will([write("b.txt", "b"), coded("Added b.")]);

    let run = world.follow_up("/agent code: add b").done();

    assert_has(&world.model.last_prompt(), &["Said on the first."]);
    assert_lacks(&world.model.last_prompt(), &["Of the backport."]);
    assert!(run.output("pr_url").ends_with("/2"));
    assert!(!world.repo.pull(backport).draft);
}
