//! A result belongs to one commit and one attempt of its run.

use serde_json::json;

use crate::story::{HELD, PASSED, Story};
use crate::support::{Event, Run, assert_has, assert_lacks};

const NO_LABELS: [&str; 0] = [];

/// The first head has passed, and a second one was pushed.
fn pushed_after_passing() -> Story {
    let story = Story::new();
    story.green().report("success").run().done();
    assert_eq!(story.labels(), [PASSED]);
    story.push("b");
    story
}

fn request(story: &Story) -> Event {
    let mut event = story.completion("");
    event.payload["action"] = "requested".into();
    event.payload["workflow_run"]["conclusion"] = json!(null);
    event
}

fn make_draft(story: &Story) {
    let repo = &story.world.repo;
    repo.change(story.pull, |issue| {
        issue.pull.as_mut().unwrap().draft = true
    });
}

#[test]
fn a_draft_whose_new_head_failed_loses_the_label() {
    let story = pushed_after_passing();
    make_draft(&story);
    story.red().report("failure").run().done();
    assert_eq!(story.labels(), NO_LABELS);
}

#[test]
fn a_draft_loses_the_label_when_a_later_run_fails_on_the_same_head() {
    let story = Story::new();
    story.green().report("success").run().done();
    make_draft(&story);
    story.red().report("failure").run().done();
    assert_eq!(story.labels(), NO_LABELS);
}

#[test]
fn a_head_loses_the_label_while_its_checks_have_not_run() {
    for why in ["pending", "requested", "skipped", "action_required"] {
        let story = pushed_after_passing();
        let report = match why {
            "pending" => story.report(why),
            "requested" => story.report_on(&request(&story)),
            _ => story.report_on(&story.completion(why)),
        };
        let run = report.run().done();
        assert_has(run.output("reason"), &["took agent:DEV_CHECKS off"]);
        assert_eq!(story.labels(), NO_LABELS, "{why}");
        assert_has(&story.comment(), &["passed on `aaaaaaa`"]);

        report.run().skipped("");
        assert_eq!(story.world.github.writes(), [""; 0]);
    }
}

#[test]
fn results_for_an_outdated_head_take_the_label_off_an_unchecked_one() {
    let story = Story::new();
    let outdated = story.green().report("success");
    outdated.run().done();
    story.push("b");
    outdated.run().done();
    assert_eq!(story.labels(), NO_LABELS);
}

#[test]
fn a_late_word_about_another_run_leaves_the_label_on_a_head_that_passed() {
    let story = Story::new();
    let outdated = story.red().report("failure");
    story.push("b");
    let requested = story.report_on(&request(&story));
    story.green().report("success").run().done();
    story.red();
    for report in [outdated, requested, story.report("pending")] {
        report.run().skipped("");
        assert_eq!(story.labels(), [PASSED]);
    }
}

#[test]
fn a_pull_request_for_another_branch_loses_the_label_with_its_head() {
    let story = pushed_after_passing();
    story.world.repo.change(story.pull, |issue| {
        issue.pull.as_mut().unwrap().base = "release".into()
    });
    story.report("pending").run().done();
    assert_eq!(story.labels(), NO_LABELS);
}

#[test]
fn results_of_another_commit_prove_nothing() {
    let story = Story::new();
    story.check("Tests: true").push("b");
    story.report("success").run().done();
    assert_eq!(story.labels(), [HELD]);
    assert_has(&story.comment(), &["of another commit, `aaaaaaa`"]);
    assert_lacks(&story.comment(), &["✅"]);
}

/// Runs the checks job as the first attempt of its run.
fn first_attempt(story: &Story, check: &str) -> Run {
    let arguments = ["checks", "--out", "logs", check];
    let step = story.world.step(&story.event("pull_request"), &arguments);
    step.env("GITHUB_RUN_ATTEMPT", "1").run()
}

/// The artifact is that of a first attempt, which failed.
fn after_a_failed_attempt() -> Story {
    let story = Story::new();
    first_attempt(&story, "Tests: echo error: flaky; false").failed("Tests");
    story
}

#[test]
fn a_re_run_that_passed_is_not_reported_with_the_first_attempts_failure() {
    let story = after_a_failed_attempt();
    let report = story.report("success").env("GITHUB_RUN_ATTEMPT", "2");
    report
        .run()
        .failed("`agent-dev-logs-${{ github.run_attempt }}`");
    assert_eq!(story.world.github.writes(), [""; 0]);
}

#[test]
fn a_report_that_is_re_run_alone_says_whose_results_it_shows() {
    let story = after_a_failed_attempt();
    let report = story.report("failure").env("GITHUB_RUN_ATTEMPT", "2");
    report.run().done();
    assert_eq!(story.labels(), [HELD]);
    assert_has(&story.comment(), &["error: flaky", "from attempt 1 of 2"]);
}

#[test]
fn a_re_run_that_failed_is_not_reported_with_the_first_attempts_success() {
    let story = Story::new();
    first_attempt(&story, "Tests: true").done();
    story.report("success").run().done();

    let report = story.report("failure").env("GITHUB_RUN_ATTEMPT", "2");
    report.run().done();
    assert_eq!(story.labels(), [HELD]);
    assert_has(&story.comment(), &["that of attempt 1"]);
    assert_lacks(&story.comment(), &["✅", "outside the checks"]);
}

#[test]
fn a_completed_re_run_neither_takes_nor_yields_to_the_first_attempts_artifact() {
    let story = after_a_failed_attempt();
    let mut event = story.completion("success");
    event.payload["workflow_run"]["run_attempt"] = 2.into();
    story.report_on(&event).run().failed("that of attempt 1");

    story.green().artifact("run.json", r#"{"attempt": 2}"#);
    story.report_on(&event).run().done();
    event.payload["workflow_run"]["run_attempt"] = 1.into();
    event.payload["workflow_run"]["conclusion"] = "failure".into();
    story.red().report_on(&event).run().skipped("later attempt");
    assert_eq!(story.labels(), [PASSED]);
}
