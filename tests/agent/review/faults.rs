//! What can go wrong on the way to a review.

use std::sync::Arc;

use super::*;
use crate::support::server::Reply;

const POST: &str = "POST /repos/acme/shop/pulls/2/reviews";

#[test]
#[ignore = "runs with the peers"]
fn every_fault_at_every_request_ends_in_one_review() {
    let start = World::with_a_pull(&[]);
    let command = start.repo.comment(2, MAINTAINER, "/agent review: the mean");
    let story = || {
        let world = start.copy();
        world.model.always(|_| reviewed(&[on_the_mean()]));
        let step = world.step(&command, &["agent"]);
        (world, step)
    };
    let outcome = |world: &World| {
        let mut replies = world.repo.bot_comments(2).into_iter();
        let says_it_failed = replies.any(|it| it.body.contains("could not be finished"));
        (world.reviews().len(), world.anchors(), says_it_failed)
    };
    sweep(story, outcome);
    sweep_signals_at_the_model(story, |_| reviewed(&[on_the_mean()]), outcome);
}

#[test]
fn a_button_that_retries_a_review_comes_off() {
    let world = World::with_a_pull(&[]);
    world.model.will([Say::Refusal, reviewed(&[])]);
    world.follow_up("/agent review").failed("refused");

    world
        .handle(&world.repo.label(2, MAINTAINER, "cody:retry"))
        .done();

    assert_eq!(world.reviews().len(), 1);
    assert!(world.repo.labels(2).is_empty());
}

#[test]
fn a_replay_that_needs_the_pull_request_names_the_missing_token() {
    let world = World::with_a_pull(&[]);
    for event in [
        world.pushed_by(MAINTAINER),
        world.repo.comment(2, MAINTAINER, "/agent review"),
        world.repo.comment(2, MAINTAINER, "/agent code: guard it"),
        world.repo.review(2, MAINTAINER, CART, "/agent code"),
    ] {
        let file = world.write("../event.json", event.payload.to_string());
        let replay = world.skflow(&["agent", "--dry-run", "--event", file.to_str().unwrap()]);
        replay.run().skipped("needs GITHUB_TOKEN");
    }
}

#[test]
fn a_lost_reply_posts_no_second_review() {
    let world = World::with_a_pull(&[]);
    world.model.will([reviewed(&[on_the_mean()])]);
    world.github.fail(POST, 1, Fault::LostReply);
    world.follow_up("/agent review").done();
    assert_eq!((world.reviews().len(), world.anchors().len()), (1, 1));
}

#[test]
#[ignore = "runs with the peers"]
fn a_head_that_moves_during_the_turn_gets_its_review_on_the_commit_that_was_read() {
    let world = World::with_a_pull(&[]);
    let read = world.repo.head("mean");
    let repo = world.repo.clone();
    let push = move || {
        repo.push("mean", &[(CART, Some("rewritten\n"))]);
        repo.list_real_files(2);
    };
    world.model.will([reviewed(&[on_the_mean()]).after(push)]);
    world.follow_up("/agent review").done();
    assert_eq!(world.reviews()[0].commit, read);
    assert_eq!(world.anchors(), ["src/cart.py:24"]);
}

#[test]
#[ignore = "runs with the peers"]
fn the_diff_of_a_later_head_is_not_taken_for_this_ones() {
    let world = World::with_a_pull(&[]);
    let repo = world.repo.clone();
    let push = move || {
        repo.push("mean", &[(CART, Some("rewritten\n"))]);
        repo.list_real_files(2);
    };
    let files = "GET /repos/acme/shop/pulls/2/files";
    world.github.fail(files, 1, Fault::Before(Arc::new(push)));
    world.follow_up("/agent review").failed("was pushed to");
    assert_eq!(world.model.calls(), 0);
}

#[test]
#[ignore = "runs with the peers"]
fn findings_whose_lines_are_refused_go_into_the_text() {
    let world = World::with_a_pull(&[]);
    // The base takes the change over, so that the line is in no diff any more.
    let origin = world.origin();
    let take_over = move || _ = git(&origin, &["branch", "--force", "main", "mean"]);
    world
        .model
        .will([reviewed(&[on_the_mean()]).after(take_over)]);

    world.follow_up("/agent review").done();

    assert_eq!((world.reviews().len(), world.anchors().len()), (1, 0));
    assert_has(&world.last_review(), &["at `src/cart.py:24`"]);
}

#[test]
#[ignore = "runs with the peers"]
fn the_text_that_a_refusal_leaves_behind_is_completed() {
    let world = World::with_a_pull(&[]);
    world.model.will([reviewed(&[on_the_mean()])]);
    let repo = world.repo.clone();
    let leaves_its_text = move |request: &server::Request| {
        let is_review = request.method == "POST" && request.path.ends_with("/reviews");
        if is_review {
            let body = request.json()["body"].as_str().unwrap().to_owned();
            repo.submit_review(2, BOT, "COMMENTED", &body, &[]);
        }
        is_review
    };
    let refusal = Reply::json(422, &json!({ "errors": ["Line could not be resolved"] }));
    world
        .github
        .fail_when(leaves_its_text, 1, Fault::Reply(refusal));

    world.follow_up("/agent review").done();

    assert_eq!(world.reviews().len(), 1);
    assert_has(&world.last_review(), &["at `src/cart.py:24`"]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_review_that_cannot_be_posted_is_kept_in_the_job_summary() {
    let world = World::with_a_pull(&[]);
    world.model.will([reviewed(&[on_the_mean()])]);
    world.github.fail(POST, 1, Fault::Status(403));
    let run = world.follow_up("/agent review").failed("403");
    assert_has(&run.summary, &["src/cart.py:24", "divides by zero"]);
    assert_has(&world.repo.only_comment(2), &["could not be finished"]);
}
