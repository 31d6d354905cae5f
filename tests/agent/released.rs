//! What release 1.0.0 left behind carries on.
//!
//! Each sample is what the fake GitHub held after that release's binary had run against it. The
//! samples never change.

use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct Sample {
    clock: i64,
    issues: Vec<github::Issue>,
    commits: Vec<SampleCommit>,
    last_event: SampleEvent,
}

#[derive(Deserialize)]
struct SampleCommit {
    message: String,
    path: String,
    content: String,
}

#[derive(Deserialize)]
struct SampleEvent {
    name: String,
    payload: Value,
}

/// The world of a sample, and the last event that 1.0.0 handled in it.
fn restored(name: &str, files: &[(&str, &str)]) -> (World, Event) {
    let path = format!(
        "{}/tests/fixtures/1.0.0/{name}.json",
        env!("CARGO_MANIFEST_DIR")
    );
    let sample: Sample = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let world = World::with_files(files);
    for commit in &sample.commits {
        world.write(&commit.path, &commit.content);
        git(&world.workspace, &["add", "-A"]);
        git(&world.workspace, &["commit", "-qm", &commit.message]);
        let branch = format!("HEAD:refs/heads/{BRANCH}");
        git(
            &world.workspace,
            &["push", "-q", world.origin().to_str().unwrap(), &branch],
        );
    }
    let mut state = world.github.state();
    for issue in sample.issues {
        state.repo(REPO).issues.insert(issue.number, issue);
    }
    while state.tick() < sample.clock {}
    drop(state);
    let SampleEvent { name, payload } = sample.last_event;
    let name = if name == "issues" {
        "issues"
    } else {
        "issue_comment"
    };
    let event = world.repo.event(name, MAINTAINER, payload);
    (world, event)
}

#[test]
fn a_thread_and_its_pull_request_keep_their_plan_answers_spent_triggers_and_budget() {
    // Its six calls were charged 420 tokens, and each further one is charged 70.
    let budget = r#"{"budget": {"max_tokens_per_issue": 550}}"#;
    let (world, last_follow_up) = restored("pull-request", &[(CONFIG, budget)]);
    world.handle(&last_follow_up).skipped("handled already");
    assert!(world.github.writes().is_empty());

    world.model.will([write("c.txt", "c"), coded("Added c.")]);
    world.follow_up("/agent code: add c").done();
    assert_eq!(world.changed_files(), "a.txt\nb.txt\nc.txt");
    assert_has(
        &world.model.last_prompt(),
        &[
            "The approved plan",
            "Round once",
            "with euros too",
            "Because each item",
        ],
    );

    world.ask("/agent").failed("budget");
    assert_has(
        &world.repo.bot_comments(1)[0].body,
        &[
            "thread v2",
            "Round once",
            "- [ ] **Round the sum**",
            "Added b.",
        ],
    );
}

#[test]
fn a_run_that_was_killed_after_its_commit_ends_without_the_model() {
    let (world, approval) = restored("killed-after-its-commit", &[]);
    world.handle(&approval).done();
    assert_has(&world.repo.issue(2).body, &["Closes #1", "Added a."]);
    assert_eq!(world.model.calls(), 0);
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "agent:on"]);
}

#[test]
fn a_retry_of_failed_coding_has_its_request() {
    let (world, _) = restored("failed-coding", &[]);
    world.model.will([write("a.txt", "a"), coded("Renamed.")]);
    world.ask("/agent retry").done();
    assert_has(
        &world.model.last_prompt(),
        &["request, by maintainer\n```data\n/agent code: rename foo"],
    );
    assert_eq!(world.changed_files(), "a.txt");
}

#[test]
fn a_retry_finishes_work_that_a_button_approved() {
    let (world, _) = restored("unfinished-coding", &[]);
    world.model.will([write("b.txt", "b"), coded("All of it.")]);
    world.ask("/agent retry").done();
    assert_eq!(world.changed_files(), "a.txt\nb.txt");
    assert_has(&world.repo.issue(2).body, &["\nCloses #1\n"]);
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "agent:on"]);
}

#[test]
fn cody_goes_on_with_the_state_that_it_had_reached() {
    let (world, switch) = restored("killed-between-states", &[]);
    world.model.will([coded("A plan."), coded("Sound.")]);
    world.handle(&switch).done();
    assert_has(
        &world.thread(),
        &["rounded one by one", "A plan.", "Sound."],
    );
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
}

#[test]
fn a_question_that_was_stored_as_the_plan_cannot_be_approved() {
    let (world, _) = restored("question", &[]);
    world.model.will([coded("A plan.")]);
    world.ask("/agent code").done();
    assert_has(
        &world.model.last_prompt(),
        &["Your task: PLANNING", "Which rate?"],
    );
}
