//! Every fault at every request of a report.

use crate::story::{HELD, PASSED, Story};
use crate::support::{World, sweep};

/// Each comment's record and heading, and the labels. Links and times differ from run to run.
fn outcome(world: &World) -> (Vec<String>, Vec<String>) {
    let gist = |body: &str| body.lines().take(3).collect();
    (
        world
            .repo
            .bot_comments(1)
            .iter()
            .map(|comment| gist(&comment.body))
            .collect(),
        world.repo.labels(1),
    )
}

#[test]
fn a_first_failure_ends_as_one_comment_that_owns_the_hold() {
    let story = || {
        let story = Story::from_fork();
        story.red().artifact("run.json", r#"{"pull_request": 1}"#);
        let report = story.report_on(&story.completion("failure"));
        (story.world, report)
    };
    sweep(story, |world| {
        assert_eq!(world.repo.labels(1), [HELD]);
        outcome(world)
    });
}

#[test]
fn a_fix_always_ends_with_the_hold_taken_off() {
    let story = || {
        let story = Story::new();
        story.world.repo.comment(
            1,
            crate::support::BOT,
            "<!-- skflow:checks v1 {\"hold\":true,\"failed\":true} -->",
        );
        story
            .world
            .repo
            .change(1, |issue| issue.add_label(HELD, crate::support::BOT));
        let report = story.green().report("success");
        (story.world, report)
    };
    sweep(story, |world| {
        assert_eq!(world.repo.labels(1), [PASSED]);
        outcome(world)
    });
}

#[test]
fn an_unchecked_head_always_ends_without_the_label() {
    let story = || {
        let story = Story::new();
        let repo = &story.world.repo;
        repo.change(1, |issue| issue.add_label(PASSED, crate::support::BOT));
        let report = story.report("pending");
        (story.world, report)
    };
    sweep(story, |world| {
        assert_eq!(world.repo.labels(1), [""; 0]);
        outcome(world)
    });
}
