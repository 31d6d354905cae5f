//! Reviews that a workflow subscribes to.

use super::*;

#[test]
#[ignore = "runs with the peers"]
fn a_writers_pull_request_needs_no_switch_and_each_head_is_paid_once() {
    let world = World::with_a_pull(&[(CONFIG, "{}")]);
    let event = |action| {
        world
            .repo
            .event_about("pull_request", action, 2, MAINTAINER)
    };
    world.model.always(|_| reviewed(&[on_the_mean()]));

    world.handle(&event("opened")).done();
    world
        .handle(&event("ready_for_review"))
        .skipped("reviewed already");
    world.push(&[("a.txt", Some("a\n"))]);
    let overtaken = event("synchronize");
    let head = world.push(&[("a.txt", Some("b\n"))]);
    world.handle(&overtaken).done();
    world
        .handle(&event("synchronize"))
        .skipped("reviewed already");

    assert_eq!(world.reviews()[1].commit, head);
    assert_eq!((world.model.calls(), world.anchors().len()), (2, 1));
    assert!(world.repo.issue(2).comments.is_empty() && world.repo.labels(2).is_empty());
}

#[test]
fn none_starts_for_a_draft_a_fork_a_bot_or_anybody_who_cannot_write() {
    let world = World::with_a_pull(&[(CONFIG, r#"{"allowed_bots": ["github-actions"]}"#)]);
    world
        .handle(&world.pushed_by(TRIAGER))
        .skipped("no write access");
    world.handle(&world.pushed_by(BOT)).skipped("a bot");

    let before_the_draft = world.pushed_by(MAINTAINER);
    world.repo.change_pull(2, |pull| pull.draft = true);
    world.handle(&before_the_draft).skipped("a draft");
    let of_the_draft = world.pushed_by(MAINTAINER);
    world.repo.change_pull(2, |pull| pull.draft = false);
    world.handle(&of_the_draft).skipped("a draft");

    world.repo.change(2, |pull| pull.author = STRANGER.into());
    world
        .handle(&world.pushed_by(MAINTAINER))
        .skipped("author has no write");

    world.github.add_repo("maintainer/shop");
    world
        .repo
        .change_pull(2, |pull| pull.head_repo = "maintainer/shop".into());
    world.handle(&world.pushed_by(MAINTAINER)).skipped("a fork");

    assert_eq!(world.model.calls(), 0);
    assert!(world.repo.issue(2).comments.is_empty());
}

#[test]
#[ignore = "runs with the peers"]
fn failures_share_one_reply_which_a_success_corrects() {
    let world = World::with_a_pull(&[]);
    world
        .model
        .will([Say::Refusal, Say::Refusal, reviewed(&[])]);
    for _ in 0..2 {
        world.handle(&world.pushed_by(MAINTAINER)).failed("");
        assert_has(
            &world.repo.only_comment(2),
            &["`REVIEW` could not be finished"],
        );
    }
    world.handle(&world.pushed_by(MAINTAINER)).done();
    assert_has(&world.repo.only_comment(2), &["has been posted since"]);
    assert!(world.repo.labels(2).is_empty());
}

#[test]
#[ignore = "runs with the peers"]
fn a_review_under_a_persons_token_is_no_trigger_whatever_it_says() {
    let world = World::with_a_pull(&[]);
    world.github.add_token("ghp_personal", MAINTAINER, &[REPO]);
    let run = |event: &Event| {
        let step = world.step(event, &["agent"]);
        step.env("GITHUB_TOKEN", "ghp_personal").run()
    };
    let call = "/agent code: mend it";
    let answer = reviewed(&[finding(CART, 24, MEAN, call)]).with("summary", call.into());
    world.model.will([answer]);
    run(&world.pushed_by(MAINTAINER)).done();

    let posted = &world.repo.pull(2).reviews[0];
    run(&world.repo.review_event(2, posted)).skipped("no trigger phrase");
}
