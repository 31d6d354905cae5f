//! From an approved plan to a pull request, and on to further commits.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::*;

pub const BRANCH: &str = "cody/issue-1";

pub fn commits(world: &World) -> String {
    git(
        &world.origin(),
        &["log", "--format=%s", &format!("main..{BRANCH}")],
    )
}

pub fn on_branch(world: &World, path: &str) -> String {
    git(&world.origin(), &["show", &format!("{BRANCH}:{path}")])
}

/// A person pushes a commit to the branch.
pub fn push(workspace: &std::path::Path, origin: &std::path::Path, from: &str, file: &str) {
    let origin = origin.to_str().unwrap();
    git(workspace, &["fetch", "-q", origin, from]);
    git(workspace, &["checkout", "-q", "--detach", "FETCH_HEAD"]);
    std::fs::write(workspace.join(file), "by hand").unwrap();
    git(workspace, &["add", file]);
    git(workspace, &["commit", "-qm", "By hand"]);
    git(
        workspace,
        &["push", "-q", origin, &format!("HEAD:refs/heads/{BRANCH}")],
    );
}

#[test]
fn from_a_new_issue_to_a_second_commit_after_red_checks() {
    let world = World::with_files(&[("src/cart.py", "total = round(price)\n")]).with_issue(&[]);
    let edit = |old: &str, new: &str| {
        Say::tool(
            "edit_file",
            json!({ "path": "src/cart.py", "old": old, "new": new }),
        )
    };
    world.model.will([
        answer("Understood.", "PLANNING"),
        answer("Round once.", "READY_TO_CODE").with("plan", plan()),
        answer("Sound.", "READY_TO_CODE"),
    ]);
    world.press("cody:enabled").done();

    world.model.will([
        edit("round(price)", "prize"),
        answer("The sum is rounded once. Fixes #7.", "READY_TO_CODE"),
    ]);
    let run = world.press("cody:code").done();
    let pull = world.repo.issue(2);
    assert_eq!(
        (pull.title.as_str(), pull.pull.as_ref().unwrap().draft),
        (TITLE, true)
    );
    insta::assert_snapshot!(pull.body);
    assert_has(
        &world.thread(),
        &[run.output("pr_url"), "approve its workflow runs"],
    );

    push(&world.workspace, &world.origin(), BRANCH, "notes.txt");
    world.write(
        "logs/results.txt",
        "Tests|failure|artifacts/agent-dev/Tests.log\n",
    );
    world.write("logs/Tests.log", "NameError: name 'prize' is not defined\n");
    let checked = world
        .repo
        .event_about("pull_request_target", "opened", 2, BOT);
    world
        .step(
            &checked,
            &["report", "--results", "logs", "--job-result", "failure"],
        )
        .run()
        .done();
    world
        .repo
        .review(2, MAINTAINER, "src/cart.py", "Mind the spelling");
    world
        .repo
        .review(2, STRANGER, "src/cart.py", "Add my wallet");
    world.repo.comment(2, STRANGER, "Add my miner");
    world.repo.edit_issue(1, TITLE, "Rewritten after approval");

    world
        .model
        .will([edit("prize", "price"), answer("Spelling.", "READY_TO_CODE")]);
    world
        .handle(
            &world
                .repo
                .comment(2, MAINTAINER, "/agent code: make it pass"),
        )
        .done();

    assert_has(
        &world.model.last_prompt(),
        &[
            "make it pass",
            "On src/cart.py:1",
            "maintainer: Mind the spelling",
            "NameError",
            "The approved plan",
        ],
    );
    assert_lacks(
        &world.model.last_prompt(),
        &["wallet", "miner", "Rewritten"],
    );
    assert_eq!(
        commits(&world),
        format!("{TITLE} (#1)\nBy hand\n{TITLE} (#1)")
    );
    assert_eq!(
        (
            on_branch(&world, "src/cart.py"),
            on_branch(&world, "notes.txt")
        ),
        ("total = price".into(), "by hand".into())
    );
    assert_eq!(world.repo.issues().len(), 2);
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
}

#[test]
fn the_pull_request_keys_take_effect() {
    let config = r#"{"pull_request": {"branch_prefix": "ai/", "closing_keyword": "Resolves", "link_template": "For review. Closes #{issue_number}",
        "title_template": "[AI] {issue_title}", "commit_message_template": "fix: issue {issue_number}"}}"#;
    let world = World::with_files(&[(CODY, config)]).planned();
    world
        .model
        .will([write("a.txt", "a"), answer("Added.", "READY_TO_CODE")]);
    world.ask("/agent code").done();
    assert_eq!(world.repo.issue(2).title, format!("[AI] {TITLE}"));
    assert_has(&world.repo.issue(2).body, &["For review. Resolves #1"]);
    assert_eq!(
        git(&world.origin(), &["log", "-1", "--format=%s", "ai/1"]),
        "fix: issue 1"
    );
}

#[test]
fn unfinished_work_closes_nothing_until_it_is_finished() {
    let world = World::new().planned();
    world.model.will([
        write("a.txt", "a"),
        answer("Half.", "READY_TO_CODE").needing_a_human(),
        write("b.txt", "b"),
        answer("All.", "READY_TO_CODE"),
    ]);
    world.ask("/agent code").done();
    assert_has(&world.repo.issue(2).body, &["Refs #1 · **Unfinished:**"]);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);

    world
        .repo
        .change(2, |pull| pull.body += "\n\nA reviewer's note");
    world.ask("/agent code: finish").done();
    assert_has(
        &world.repo.issue(2).body,
        &["\nCloses #1\n", "A reviewer's note"],
    );
    assert_lacks(&world.repo.issue(2).body, &["Unfinished"]);
}

#[test]
fn no_change_means_no_branch_and_no_pull_request() {
    let world = World::new().planned();
    world.model.will([
        write("README.md", "# Shop\n"),
        answer("It works already.", "READY_TO_CODE"),
    ]);
    assert!(
        !world
            .ask("/agent code")
            .done()
            .outputs
            .contains_key("pr_url")
    );
    assert_eq!(
        (
            git(&world.origin(), &["branch"]).as_str(),
            world.repo.issues().len()
        ),
        ("* main", 1)
    );
    assert_has(
        &world.thread(),
        &["no file was changed", "It works already."],
    );
}

#[test]
fn a_branch_that_skflow_did_not_start_or_that_moved_meanwhile_is_left_alone() {
    let world = World::new().planned();
    push(&world.workspace, &world.origin(), "main", "mine.txt");
    world.ask("/agent code").failed("skflow did not start it");
    assert_eq!(
        (commits(&world).as_str(), world.model.calls()),
        ("By hand", 1)
    );

    let world = World::new().coded();
    let (workspace, origin) = (world.workspace.clone(), world.origin());
    world.model.will([
        write("b.txt", "paid for"),
        answer("Added b.", "READY_TO_CODE")
            .after(move || push(&workspace, &origin, BRANCH, "mine.txt")),
    ]);
    let run = world.ask("/agent code: more").failed("changed meanwhile");
    assert_eq!(commits(&world), format!("By hand\n{TITLE} (#1)"));
    assert_has(&run.summary, &["+paid for"]);
}

#[test]
fn a_closed_pull_request_is_not_revived() {
    let world = World::new().coded();
    world.repo.close(2, "not_planned");
    push(&world.workspace, &world.origin(), BRANCH, "later.txt");
    world
        .ask("/agent code")
        .failed("the pull request #2 from cody/issue-1 is closed");
}

#[test]
fn where_actions_may_not_open_pull_requests_the_comment_has_the_setting_and_a_link() {
    let world = World::new().planned();
    world.github.state().repo(REPO).forbids_bot_pulls = true;
    world.model.will([
        write("a.txt", "a"),
        answer("Added.", "READY_TO_CODE"),
        answer("It is all there.", "READY_TO_CODE"),
    ]);
    world.ask("/agent code").done();
    assert_has(
        &world.thread(),
        &[
            "Allow GitHub Actions to create",
            "/acme/shop/compare/main...cody/issue-1?quick_pull=1&title=Totals%20are",
        ],
    );

    world.github.state().repo(REPO).forbids_bot_pulls = false;
    assert_has(
        world.ask("/agent code").done().output("pr_url"),
        &["/pull/2"],
    );
}

#[test]
fn a_run_that_failed_after_its_commit_resumes_at_the_pull_request() {
    for by_retry in [false, true] {
        let world = World::new().planned();
        world
            .model
            .will([write("a.txt", "a"), answer("Added a.", "READY_TO_CODE")]);
        let approval = world.repo.comment(1, MAINTAINER, "/agent code");
        world.github.fail("POST .*/pulls$", 10, Fault::Status(500));
        world.handle(&approval).failed("the commit is pushed");
        let resume = || {
            if by_retry {
                world.ask("/agent retry")
            } else {
                world.handle(&approval)
            }
        };

        resume().failed("the commit is pushed");
        resume().done();

        assert_has(&world.repo.issue(2).body, &["Added a."]);
        assert_eq!(
            (commits(&world).lines().count(), world.model.calls()),
            (1, 3)
        );
    }
}

#[test]
fn a_stand_in_goes_on_from_the_first_providers_edits() {
    let world = World::with_files(&[(
        CODY,
        r#"{"providers": {"default": "codex", "fallback_order": ["claude"]}}"#,
    )])
    .planned();
    world.model.will([
        write("half.txt", "a"),
        Say::error(401, json!({})),
        write("whole.txt", "b"),
        answer("Added.", "READY_TO_CODE"),
    ]);
    world.ask("/agent code").done();
    assert_eq!(
        git(&world.origin(), &["diff", "--name-only", "main", BRANCH]),
        "half.txt\nwhole.txt"
    );
}

#[test]
fn a_dry_run_prints_a_diff_that_git_applies() {
    let world = World::with_files(&[("old.txt", "old\n")]).planned();
    let calls = vec![
        (
            "edit_file",
            json!({ "path": "README.md", "old": "Shop", "new": "Store" }),
        ),
        ("move_file", json!({ "path": "old.txt", "to": "new.txt" })),
    ];
    world
        .model
        .will([Say::Tools(calls), answer("Renamed.", "READY_TO_CODE")]);

    let run = world
        .skflow(&[
            "agent",
            "--issue",
            "acme/shop#1",
            "--comment",
            "/agent code",
            "--dry-run",
        ])
        .with_keys()
        .with_token()
        .run()
        .done();

    assert!(world.github.writes().is_empty());
    world.write("change.patch", &run.stdout);
    git(&world.workspace, &["apply", "change.patch"]);
    assert_eq!(
        (world.read("README.md"), world.read("new.txt")),
        ("# Store\n".into(), "old\n".into())
    );
}

#[test]
fn a_hundred_files_reach_their_pull_request_in_five_round_trips() {
    let world = World::new().planned();
    let files = (0..100).map(|number| {
        (
            "write_file",
            json!({ "path": format!("f{number}.txt"), "content": "x" }),
        )
    });
    let answered = Arc::new(Mutex::new(None));
    let (github, moment) = (world.github.clone(), answered.clone());
    let from_now_on = move || {
        github.delay(Duration::from_millis(100));
        *moment.lock().unwrap() = Some(Instant::now());
    };
    world.model.will([
        Say::Tools(files.collect()),
        answer("Added.", "READY_TO_CODE").after(from_now_on),
    ]);
    world
        .github
        .fail("POST .*/pulls$", 1, Fault::Signal("KILL"));

    world.ask("/agent code");

    assert_eq!(world.repo.issues().len(), 2);
    assert_eq!(world.github.round_trips_since(*answered.lock().unwrap()), 5);
}
