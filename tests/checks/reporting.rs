//! What the report does to a pull request, and when it leaves one alone.

use std::time::Duration;

use crate::story::{FORK, HELD, PASSED, Story};
use crate::support::{BOT, Fault, MAINTAINER, REPO, STRANGER, World, assert_has, assert_lacks};

const AGENT_WAITS: &str = "<!-- m -->\n<!-- skflow:thread v1 {\"hold\":true} -->\n\nWhich price?";
const OWN_PULL: &str = "<!-- skflow:pull v1 {} -->\n\nRenames the price.";

#[test]
fn a_failure_is_explained_and_its_fix_updates_the_same_comment() {
    let story = Story::new();
    let run = story
        .red()
        .artifact("run.json", r#"{"milliseconds": {"Tests": 61500}}"#)
        .report("failure")
        .run()
        .done();
    assert_has(&story.comment(), &[r#"{"hold":true,"failed":true,"#]);
    let visible = story.comment().split_once("\n\n").unwrap().1.to_owned();
    assert!(run.summary.contains(&visible));
    let link = regex::Regex::new(r"http://\S+/acme/shop/actions/runs/\d+").unwrap();
    insta::assert_snapshot!(link.replace(&visible, "RUN"), @r"
    ### ❌ Dev checks failed

    1 of 1 check failed on `aaaaaaa` ([run and full logs](RUN)). Push a fix or re-run the checks, and this comment is updated.

    | Check | Result | Time |
    |---|---|--:|
    | Tests | ❌ failed | 1 min 1 s |

    #### ❌ Tests

    ```text
    error: no such price
    ```
    ");
    assert_eq!(story.labels(), [HELD]);
    assert_eq!(run.output("needs_human"), "true");
    assert_has(run.output("comment_url"), &["#issuecomment-"]);

    story.push("b");
    let fixed = story.green().report("success");
    assert_eq!(fixed.run().done().output("needs_human"), "false");
    assert_has(
        &story.comment(),
        &[
            r#"{"hold":false,"failed":false,"#,
            "1 check passed on `bbbbbbb`",
        ],
    );
    assert_lacks(&story.comment(), &["no such price"]);
    assert_eq!(story.labels(), [PASSED]);

    fixed.run().done();
    assert_eq!(story.world.github.writes(), [""; 0]);
    story.red().report("failure").run().done();
    assert_eq!(story.labels(), [HELD]);
}

#[test]
fn a_hold_that_a_person_set_outlasts_a_failure_and_its_fix() {
    let story = Story::new();
    story
        .world
        .repo
        .label(story.pull, MAINTAINER, "Agent:Needs_Human");
    story.red().report("failure").run().done();
    story.green().report("success").run().done();
    assert_eq!(story.labels(), ["Agent:Needs_Human", PASSED]);
}

#[test]
fn a_hold_that_a_person_sets_after_the_fix_stays_too() {
    let story = Story::new();
    story.red().report("failure").run().done();
    story.green().report("success").run().done();
    story.world.repo.label(story.pull, MAINTAINER, HELD);
    story.green().report("success").run().done();
    assert_eq!(story.labels(), [PASSED, HELD]);
}

#[test]
fn the_hold_stays_while_the_agent_waits_but_not_for_a_stranger_who_poses_as_it() {
    for (author, expected) in [
        (BOT, &[PASSED, HELD][..]),
        ("shop-app[bot]", &[PASSED, HELD]),
        (STRANGER, &[PASSED]),
    ] {
        let story = Story::new();
        story.red().report("failure").run().done();
        story.red().report("failure").run().done();
        story.world.repo.comment(story.pull, author, AGENT_WAITS);
        story.green().report("success").run().done();
        assert_eq!(story.labels(), expected, "{author}");
        assert_has(
            &story.world.repo.bot_comments(story.pull)[0].body,
            &[r#""hold":false"#],
        );
    }
}

#[test]
fn a_strangers_copy_of_the_report_is_neither_edited_nor_believed() {
    let story = Story::new();
    story.world.repo.label(story.pull, MAINTAINER, HELD);
    story.world.repo.comment(
        story.pull,
        STRANGER,
        "<!-- skflow:checks v1 {\"hold\":true} -->",
    );
    story.green().report("success").run().done();
    assert_has(&story.comment(), &["passed"]);
    assert_eq!(story.labels(), [PASSED, HELD]);
}

#[test]
fn results_for_an_outdated_head_are_skipped() {
    let story = Story::new();
    let reports = [
        story.green().report("success"),
        story.report_on(&story.completion("success")),
    ];
    story.push("b");
    for report in reports {
        report.run().skipped("outdated head");
        assert_eq!(story.world.github.writes(), [""; 0]);
    }
}

#[test]
fn another_base_branch_and_a_closed_pull_request_are_skipped() {
    let story = Story::new();
    story.world.repo.change(story.pull, |issue| {
        issue.pull.as_mut().unwrap().base = "release".into()
    });
    story
        .red()
        .report("failure")
        .run()
        .skipped("`release`, not for the default branch");
    story.world.repo.close(story.pull, "completed");
    story.report("failure").run().skipped("closed");
    story
        .report_on(&story.completion("failure"))
        .run()
        .skipped("no open pull request");
    assert!(story.labels().is_empty());
}

#[test]
fn a_draft_is_skipped_unless_skflow_opened_it() {
    for (story, body, reported) in [
        (Story::new(), "", false),
        (Story::from_fork(), OWN_PULL, false),
        (Story::new(), OWN_PULL, true),
    ] {
        story.world.repo.change(story.pull, |issue| {
            issue.body = body.into();
            issue.pull.as_mut().unwrap().draft = true;
        });
        let run = story.red().report("failure").run();
        let _ = if reported {
            run.done()
        } else {
            run.skipped("draft")
        };
        assert_eq!(story.labels() == [HELD], reported);
    }
}

#[test]
fn a_forks_pull_request_is_found_by_its_head_whatever_the_artifact_claims() {
    let story = Story::from_fork();
    story.world.github.add_repo("stranger/other");
    let namesake = story
        .world
        .repo
        .open_pull(STRANGER, "stranger/other", "fix/a&b");
    for claim in [namesake, 999] {
        story
            .green()
            .artifact("run.json", format!(r#"{{"pull_request": {claim}}}"#));
        story
            .report_on(&story.completion("success"))
            .without_checkout()
            .in_folder(&story.world.workspace)
            .run()
            .done();
        assert_has(
            &story.comment(),
            &["(https://github.example/acme/shop/actions/runs/7)"],
        );
        assert_eq!(story.labels(), [PASSED]);
    }
    assert!(story.world.repo.issue(namesake).comments.is_empty());
}

#[test]
fn a_run_for_a_backport_does_not_speak_for_the_pull_request_with_the_same_head() {
    let mut story = Story::from_fork();
    story.pull = story.world.repo.open_pull(STRANGER, FORK, "fix/a&b");
    story.world.repo.change(story.pull, |issue| {
        issue.pull.as_mut().unwrap().base = "release".into()
    });
    story
        .check("Tests: true")
        .report_on(&story.completion("success"))
        .run()
        .skipped("`release`");
}

#[test]
fn a_cancelled_run_that_reports_late_does_not_undo_the_run_that_replaced_it() {
    let story = Story::new();
    let cancelled = story.completion("cancelled");
    let replacement = story.completion("success");
    story.green().report_on(&replacement).run().done();
    story
        .report_on(&cancelled)
        .run()
        .skipped("a newer one has reported");
    assert_eq!(story.labels(), [PASSED]);
}

#[test]
fn a_run_that_awaits_approval_is_no_failure() {
    let story = Story::from_fork();
    story
        .report_on(&story.completion("action_required"))
        .run()
        .skipped("awaits a maintainer's approval");
    assert_eq!(story.world.github.writes(), [""; 0]);
}

#[test]
fn a_run_that_no_pull_request_started_is_skipped_without_a_request() {
    let story = Story::new();
    let mut event = story.completion("success");
    event.payload["workflow_run"]["event"] = "push".into();
    story
        .green()
        .report_on(&event)
        .run()
        .skipped("no pull request");
    assert!(story.world.github.requests().is_empty());
}

#[test]
fn green_results_prove_nothing_without_the_jobs_own_result() {
    let story = Story::new();
    story
        .green()
        .report_on(&story.event("pull_request_target"))
        .run()
        .invalid("${{ needs.checks.result }}");
    assert!(story.labels().is_empty());
}

#[test]
fn label_names_come_from_the_default_branch_and_not_from_the_workspace() {
    let config = ".github/ai/agent.config.json";
    let story = Story::in_world(World::with_files(&[(
        config,
        r#"{"labels": {"dev_checks": "ci/green"}}"#,
    )]));
    story
        .world
        .write(config, r#"{"labels": {"dev_checks": "automerge"}}"#);
    story.green().report("success").run().done();
    assert_eq!(story.labels(), ["ci/green"]);
}

#[test]
fn a_dry_run_shows_the_comment_and_the_label_even_without_a_token() {
    let story = Story::new();
    let mut report = story.red().report("failure");
    report.arguments.push("--dry-run".into());
    for report in [report.clone(), report.without("GITHUB_TOKEN")] {
        let label = format!("Would add the label {HELD} to {REPO}#1");
        assert_has(
            &report.run().done().stdout,
            &["error: no such price", &label],
        );
        assert_eq!(story.world.github.writes(), [""; 0]);
    }
}

#[test]
fn a_report_that_cannot_be_posted_is_a_red_job_with_the_report_in_its_summary() {
    let story = Story::new();
    story
        .world
        .github
        .fail("POST .*/comments", 1, Fault::Status(403));
    assert_has(
        &story
            .red()
            .report("failure")
            .run()
            .failed("`permissions`")
            .summary,
        &["error: no such price"],
    );
    assert!(story.labels().is_empty());
}

#[test]
fn a_report_takes_three_round_trips_after_either_event() {
    let story = Story::from_fork();
    story.world.github.delay(Duration::from_millis(400));
    story
        .check("Tests: false")
        .report_on(&story.completion("failure"))
        .run()
        .done();
    assert_eq!(
        (story.world.github.round_trips(), story.labels()),
        (3, vec![HELD.into()])
    );
    story.check("Tests: true").report("success").run().done();
    assert_eq!(
        (story.world.github.round_trips(), story.labels()),
        (3, vec![PASSED.into()])
    );
}
