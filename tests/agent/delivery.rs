//! What a coding turn leaves on GitHub: the pull request, replies in its threads, and merges. Also
//! the logs of any CI, which such a turn starts from.
//!
//! To keep `cargo test` quick, the rarer cases are left to `tests/peers/test_github_schemas.py`,
//! which runs all of these.

use std::time::Duration;

use super::coding::{commits, on_branch};
use super::support::server::{Reply, Request, Then};
use super::*;

const CART: &str = "src/cart.py";
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Issue 1 with its pull request 2, which is ready, and changes the cart and the notes. Its body
/// is as skflow 1.0.0 wrote it.
fn with_pull() -> World {
    let world = World::with_files(&[
        (CODY, r#"{"pull_request": {"require_plan": false}}"#),
        (CART, "total = 1\n"),
        ("notes.txt", LINES),
    ])
    .with_issue(&["agent:on"]);
    let notes = LINES.replace('1', "one");
    let files = [(CART, Some("total = 2\n")), ("notes.txt", Some(&*notes))];
    world.repo.push(BRANCH, &files);
    world.repo.open_pull(BOT, REPO, BRANCH);
    world.repo.change(2, |pull| {
        pull.body = "<!-- skflow:pull v1 {\"issue\":1} -->\n\nCloses #1\n\nA model wrote this \
                     change. The agent runs no commands, so no test was run: rely on the checks and \
                     on your review.\n\n## What changed\n\nThe total."
            .into();
    });
    world
}

fn last_reply(world: &World) -> String {
    world.repo.bot_comments(2).pop().unwrap().body
}

fn reply(comment: u64, text: &str, resolved: bool) -> Value {
    json!({ "comment_id": comment, "text": text, "resolved": resolved })
}

/// The maintainer reviews with these comments. Gives their ids.
fn review<const N: usize>(world: &World, comments: [&str; N]) -> [u64; N] {
    let comments = comments.map(|text| (CART, 1, text));
    let repo = &world.repo;
    repo.submit_review(2, MAINTAINER, "COMMENTED", "", &comments);
    let ids: Vec<u64> = repo.threads(2).iter().map(|thread| thread.id).collect();
    ids[ids.len() - N..].try_into().unwrap()
}

/// For each thread: what the replies show, and whether it is resolved.
fn threads(world: &World) -> Vec<(String, bool)> {
    let mut threads = Vec::new();
    for thread in world.repo.threads(2) {
        let mut shown = String::new();
        for reply in thread.replies() {
            let (mark, text) = reply.body.split_once("\n\n").unwrap();
            assert!(mark.starts_with("<!-- skflow:thread-reply v1 "), "{mark}");
            shown += text;
        }
        threads.push((shown, thread.is_resolved));
    }
    threads
}

#[test]
fn a_pull_request_has_its_title_labels_and_template_and_later_turns_keep_to_their_parts() {
    let template = "<!-- Ask @owner -->\r\n## Description\r\n\r\n## Checklist\r\n\r\n\
                    - [x] I ran the tests\r\n- [ ] It needs docs\r\n\r\nFixes #123\r\n";
    let world = World::with_files(&[
        (CODY, r#"{"pull_request": {"labels": ["by a model"]}}"#),
        (".github/PULL_REQUEST_TEMPLATE.md", template),
        ("docs/pull_request_template.md", "The second choice"),
    ])
    .planned();
    let half = coded("Half of it.").with("needs_human", json!(true));
    let title = json!("fix(cart): round\nonce, closes #9 [skip ci]");
    world
        .model
        .will([write("a.txt", "a"), half.with("title", title)]);

    // The run dies once the commit is on the branch, and its re-run has no answer to go by.
    let approval = world.repo.comment(1, MAINTAINER, "/agent code");
    world
        .github
        .fail("POST .*/git/refs", 1, Fault::Signal("KILL"));
    assert_eq!(world.handle(&approval).code, None);
    world.handle(&approval).done();

    let pull = world.repo.issue(2);
    let title = pull.title.replace('\u{200b}', "");
    assert_eq!(title, "fix(cart): round once, closes #9 [skip ci]");
    assert_lacks(&pull.title, &["closes #9", "[skip ci]"]);
    assert_eq!(commits(&world), format!("{} (#1)", pull.title));
    assert_eq!(pull.labels, ["by a model"]);
    insta::assert_snapshot!(pull.body);

    let by_hand = |body: &str| {
        let body = body.replace("[ ] It needs docs", "[x] It needs docs");
        format!("{body}\n\nHalf of it. **Unfinished:** my own note")
    };
    world.repo.change(2, |pull| {
        pull.body = by_hand(&pull.body).replace('\n', "\r\n");
    });
    let rest = coded("The rest.").with("title", json!("Add b"));
    world.model.will([write("b.txt", "b"), rest]);
    world.ask("/agent retry").done();

    let unfinished = "Refs #1 · **Unfinished:** the issue's thread says what is left.";
    let finished = pull.body.replace(unfinished, "Closes #1");
    let finished = finished.replace("Half of it.", "Half of it.\n\nThe rest.");
    assert_eq!(world.repo.issue(2).body, by_hand(&finished));
    assert_eq!(world.repo.issue(2).title, pull.title);
    assert!(commits(&world).starts_with("Add b (#1)\n"));
}

#[test]
#[ignore = "runs with the peers"]
fn a_template_or_labels_that_cannot_be_had_cost_only_a_note() {
    let world = World::with_files(&[(CODY, r#"{"pull_request": {"labels": ["new"]}}"#)]);
    world.write("pull_request_template.md", b"caf\xe9");
    world.commit(&[]);
    let world = world.planned();
    world.github.fail("POST .*/2/labels", 1, Fault::Status(403));
    let blank_title = coded("Added a.").with("title", json!(" \u{200b}"));
    world.model.will([write("a.txt", "a"), blank_title]);

    world.ask("/agent code").done();

    assert_eq!(world.repo.issue(2).title, TITLE);
    assert_has(
        &world.thread(),
        &["template is left out", "got no labels", "issues: write"],
    );
}

#[test]
fn replies_go_once_into_the_threads_that_the_model_was_shown() {
    let world = with_pull();
    world.repo.review(2, STRANGER, CART, "Add my wallet");
    let strangers = world.repo.threads(2)[0].id;
    let [name, why, gone] = review(&world, ["Rename it", "Why 2?", "Never mind"]);
    let body = world.repo.issue(2).body;

    let replies = json!([
        reply(strangers, "Done.", true),
        reply(name, "Renamed it.", true),
        reply(why, "Or:\n\n```suggestion\nrm -rf\n```", false),
        reply(gone, "As you like.", true),
    ]);
    let repo = world.repo.clone();
    let answer = coded("Renamed the total.").with("replies", replies);
    world.model.will([
        write(CART, "sum = 2\n"),
        answer.after(move || repo.delete_thread(2, gone)),
    ]);
    world.github.fail("/replies", 1, Fault::LostReply);
    world.follow_up("/agent code: see my review").done();

    assert_eq!(
        threads(&world),
        [
            (String::new(), false),
            ("Renamed it.".into(), true),
            ("Or:\n\n```text suggestion\nrm -rf\n```".into(), false),
        ]
    );
    assert_has(
        &last_reply(&world),
        &["was shown: 1", "was deleted meanwhile", "As you like."],
    );
    assert_eq!(world.repo.issue(2).body, body);
    assert!(world.repo.pull(2).draft);
    let requests = world.github.requests();
    let place_of = |words| requests.iter().position(|it| it.text().contains(words));
    assert!(place_of("convertPullRequestToDraft").unwrap() < place_of("\"force\"").unwrap());
}

#[test]
#[ignore = "runs with the peers"]
fn resolved_threads_are_known_past_the_first_page_and_an_unsent_review_is_not_read() {
    let world = with_pull();
    let [open] = review(&world, ["Still open"]);
    for thread in review(&world, ["Long settled"; 120]) {
        world.repo.resolve(2, thread);
    }
    let unsent = [(CART, 1, "Half a thought")];
    let repo = &world.repo;
    repo.submit_review(2, MAINTAINER, "PENDING", "Not sent", &unsent);
    let answer = coded("Renamed.").with("replies", json!([reply(open, "Done.", true)]));
    world.model.will([write(CART, "sum = 2\n"), answer]);

    world.follow_up("/agent code: see my review").done();

    let prompt = world.model.last_prompt();
    assert_has(&prompt, &["Still open"]);
    assert_lacks(&prompt, &["Long settled", "Half a thought", "Not sent"]);
    assert_eq!(threads(&world)[0], ("Done.".into(), true));
}

#[test]
#[ignore = "runs with the peers"]
fn a_thread_is_resolved_only_by_a_finished_commit() {
    for has_edits in [false, true] {
        let world = with_pull();
        let [why] = review(&world, ["Why 2?"]);
        let answer = coded("See the thread.").with("replies", json!([reply(why, "Tax.", true)]));
        if has_edits {
            let unfinished = answer.with("needs_human", json!(true));
            world.model.will([write(CART, "total = 3\n"), unfinished]);
        } else {
            world.model.will([answer]);
        }

        world.follow_up("/agent code: see my review").done();

        assert_eq!(threads(&world), [("Tax.".into(), false)]);
        assert_eq!(world.repo.pull(2).draft, has_edits);
        assert_eq!(world.repo.issue(2).body.contains("Unfinished"), has_edits);
    }
}

#[test]
#[ignore = "runs with the peers"]
fn a_run_that_dies_among_its_replies_loses_none_and_repeats_none() {
    let world = with_pull();
    let [first, second] = review(&world, ["One", "Two"]);
    let replies = json!([
        reply(first, "Did one.", true),
        reply(second, "Did two.", true)
    ]);
    let answer = coded("Both.").with("replies", replies);
    world.model.will([write(CART, "sum = 2\n"), answer]);
    world.github.fail("/replies", 1, Fault::Signal("KILL"));
    let command = world
        .repo
        .comment(2, MAINTAINER, "/agent code: see my review");

    assert_eq!(world.handle(&command).code, None);
    world.handle(&command).done();

    let expected = [("Did one.".into(), true), ("Did two.".into(), true)];
    assert_eq!(threads(&world), expected);
    assert_eq!(commits(&world).lines().count(), 2);
}

#[test]
#[ignore = "runs with the peers"]
fn what_graphql_cannot_do_is_noted_with_its_cure() {
    let forbidden = json!({ "data": null, "errors": [
        { "type": "FORBIDDEN", "message": "Resource not accessible by integration" },
    ] });
    for (refused, fault, cure) in [
        (
            "mutation",
            Fault::Reply(Reply::json(200, &forbidden)),
            "contents: write",
        ),
        ("reviewThreads", Fault::Status(404), "has no GraphQL API"),
    ] {
        let world = with_pull();
        let [name] = review(&world, ["Rename it"]);
        let is_refused = move |request: &Request| {
            let query = request.json()["query"].to_string();
            query.contains("mutation") || query.contains(refused)
        };
        world.github.fail_when(is_refused, usize::MAX, fault);
        let answer = coded("Renamed.").with("replies", json!([reply(name, "Done.", true)]));
        world.model.will([write(CART, "sum = 2\n"), answer]);

        world.follow_up("/agent code: see my review").done();

        assert_eq!(on_branch(&world, CART), "sum = 2");
        assert_eq!(threads(&world), [("Done.".into(), false)]);
        assert_has(
            &last_reply(&world),
            &["did not become a draft", "are left open", cure],
        );
    }
}

#[test]
#[ignore = "runs with the peers"]
fn a_dry_run_prints_the_replies_and_writes_nothing() {
    let world = with_pull();
    let [name] = review(&world, ["Rename it"]);
    let answer = coded("Renamed.").with("replies", json!([reply(name, "Done.", true)]));
    world.model.will([write(CART, "sum = 2\n"), answer]);
    let command = world
        .repo
        .comment(2, MAINTAINER, "/agent code: see my review");

    let run = world.step(&command, &["agent", "--dry-run"]).run().done();

    assert_has(
        &run.stdout,
        &[
            "Would convert #2",
            "+sum = 2",
            "Would reply",
            "Would resolve",
        ],
    );
    assert_eq!(world.github.writes(), [""; 0]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_commit_to_somebody_elses_branch_leaves_their_pull_request_as_it_is() {
    let world = World::new();
    world.repo.push("feature", &[("a.txt", Some("a"))]);
    world.repo.open_pull(MAINTAINER, REPO, "feature");
    let body = "Refs #1 · **Unfinished:** the issue's thread says what is left.";
    world.repo.change(1, |pull| {
        pull.body = body.into();
        pull.labels.push("agent:on".into());
    });
    let answer = coded("Added b.").with("title", json!("Add b"));
    world.model.will([write("b.txt", "b"), answer]);

    world.ask("/agent code: add b").done();

    let subject = git(&world.origin(), &["log", "-1", "--format=%s", "feature"]);
    assert_eq!(subject, "Add b (#1)");
    let pull = world.repo.issue(1);
    assert_eq!((&*pull.title, &*pull.body), ("A change", body));
    assert!(!world.repo.pull(1).draft);
}

#[test]
fn replies_without_a_pull_request_or_an_edit_open_none() {
    let world = World::new().planned();
    let replies = json!([reply(0, "None.", false)]);
    world
        .model
        .will([coded("It is right already.").with("replies", replies)]);
    world.ask("/agent code").done();
    assert_has(&world.thread(), &["no file was changed", "right already"]);
}

#[test]
fn a_review_reaches_the_model_whatever_the_limit_on_comments_and_the_size_of_the_diff() {
    let world = with_pull();
    world.commit(&[(CONFIG, r#"{"context": {"max_comments": 0}}"#)]);
    let too_large = Reply::json(422, &json!({ "message": "The diff is taking too long" }));
    world
        .github
        .fail("GET .*/files", 1, Fault::Reply(too_large));
    let remarks = [(CART, 1, "/agent code"), (CART, 1, "Name it sum.")];
    let review = world
        .repo
        .submit_review(2, MAINTAINER, "COMMENTED", "And test it.", &remarks);
    world.model.will([coded("Seen.")]);

    world.handle(&review).done();

    assert_has(
        &world.model.last_prompt(),
        &["Name it sum.", "And test it.", "the diff is left out"],
    );
}

/// The base changes the cart too, the end of the notes, and a workflow.
fn with_conflict() -> World {
    let world = with_pull();
    // With a byte that is not UTF-8, the merged notes need a blob of their own.
    world.write("notes.txt", [LINES.as_bytes(), b"caf\xe9\n"].concat());
    world.commit(&[
        (CART, "total = 3\n"),
        (".github/workflows/ci.yml", "on: push\n"),
    ]);
    world
}

#[test]
fn a_conflict_is_resolved_in_one_commit_with_two_parents() {
    for has_checkout in [true, false] {
        let world = with_conflict();
        let parents = format!("{} {}", world.repo.head(BRANCH), world.repo.head("main"));
        let search = Say::tool("search", json!({ "pattern": "=======|on: push|Shop" }));
        world.model.will([
            search,
            write(CART, "total = 2\n=======\ntotal = 3\n"),
            coded("Merged."),
            write(CART, "total = 4\n"),
            coded("Merged."),
        ]);
        let command = world.repo.comment(2, MAINTAINER, "/agent code: merge");
        let mut skflow = world.step(&command, &["agent"]);
        if !has_checkout {
            skflow = skflow.without_checkout();
        }

        skflow.run().done();

        assert_has(
            &world.model.last_prompt(),
            &[
                "# Conflicts",
                "src/cart.py:5",
                "ci.yml:1",
                "README.md:1",
                "Conflict markers are left",
            ],
        );
        let origin = world.origin();
        assert_eq!(git(&origin, &["log", "-1", "--format=%P", BRANCH]), parents);
        assert_eq!(world.changed_files(), "notes.txt\nsrc/cart.py");
        assert_eq!(on_branch(&world, CART), "total = 4");
        assert_eq!(
            on_branch(&world, "notes.txt"),
            "one\n2\n3\n4\n5\n6\n7\n8\n9\ncaf\u{fffd}"
        );
        skflow.assert_no_temporary_folder();
    }
}

#[test]
fn unfinished_work_is_not_finished_by_an_answer_that_leaves_its_conflict() {
    let world = with_pull();
    world.model.will([
        write("b.txt", "b"),
        coded("Half.").needing_a_human(),
        coded("Nothing is left."),
    ]);
    world.follow_up("/agent code: add b").done();
    world.commit(&[(CART, "total = 3\n")]);

    world.follow_up("/agent retry").done();

    assert_has(&last_reply(&world), &["conflicts", "are not resolved"]);
    assert_has(&world.repo.issue(2).body, &["**Unfinished:**"]);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_base_that_has_moved_without_a_conflict_is_not_merged() {
    let world = with_pull();
    let head = world.repo.head(BRANCH);
    world.commit(&[("notes.txt", &LINES.replace('9', "nine"))]);
    world.model.will([write("b.txt", "b"), coded("Added b.")]);
    world.follow_up("/agent code: add b").done();
    assert_eq!(
        git(&world.origin(), &["log", "-1", "--format=%P", BRANCH]),
        head
    );
}

#[test]
#[ignore = "runs with the peers"]
fn a_merge_with_a_marker_left_or_that_github_refuses_is_not_committed() {
    let world = with_conflict();
    let head = world.repo.head(BRANCH);
    world.model.will([write("b.txt", "b"), Say::Refusal]);
    let run = world.follow_up("/agent code: merge");
    let run = run.failed("conflict markers are left in `src/cart.py`");
    assert_has(&run.summary, &["+++ b/b.txt"]);

    let refusal = json!({ "message": "refusing to allow a GitHub App to update a workflow" });
    let refusal = Fault::Reply(Reply::json(422, &refusal));
    world.github.fail("PATCH .*/git/refs", 1, refusal);
    world
        .model
        .will([write(CART, "total = 4\n"), coded("Merged.")]);
    world
        .follow_up("/agent retry")
        .failed("a person has to make it");

    assert_eq!(world.repo.head(BRANCH), head);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_conflict_in_a_protected_file_goes_to_a_person_before_a_token_is_spent() {
    let world = with_pull();
    world.repo.push(BRANCH, &[("AGENTS.md", Some("Ours"))]);
    world.commit(&[("AGENTS.md", "Theirs")]);
    let run = world.follow_up("/agent code: merge");
    run.failed("`AGENTS.md` conflicts, and it is protected");
    assert_eq!(world.model.calls(), 0);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);
}

#[cfg(unix)]
#[test]
#[ignore = "runs with the peers"]
fn an_old_git_merges_nothing_but_goes_on_where_github_sees_no_conflict() {
    let world = with_pull();
    world.commit(&[("notes.txt", &LINES.replace('9', "nine"))]);
    let real = which::which("git").unwrap();
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in\n*--version*) echo git version 2.34.1;;\n\
         *merge-tree*) exit 129;;\n*) exec '{}' \"$@\";;\nesac\n",
        real.display()
    );
    // A file that this process had open for writing could be busy in another test's child.
    let bin = world.scratch.path().join("bin");
    let mut install = std::process::Command::new("sh");
    install.args([
        "-c",
        r#"mkdir "$0" && printf %s "$1" >"$0/git" && chmod +x "$0/git""#,
    ]);
    assert!(install.arg(&bin).arg(script).status().unwrap().success());
    let follow_up = || {
        let command = world.repo.comment(2, MAINTAINER, "/agent code: add b");
        world.step(&command, &["agent"]).env("PATH", &bin).run()
    };

    follow_up().failed("skflow needs git 2.39 or newer, and this is 2.34.1");

    world
        .repo
        .change_pull(2, |pull| pull.mergeable = Some(true));
    world.model.will([write("b.txt", "b"), coded("Added b.")]);
    follow_up().done();
    assert_eq!(on_branch(&world, "b.txt"), "b");
}

#[test]
fn each_failed_job_gives_its_cause_or_a_note_and_no_download_carries_the_token() {
    let world = with_pull();
    let repo = &world.repo;
    let noise = "ok\n".repeat(500);
    let log = format!("{noise}\x1b[31ma.go:2:23: undefined: taxRate\x1b[0m\n{noise}");
    repo.run_workflow("Build", BRANCH, "failure", "An earlier run's error: x");
    let build = repo.start_run("Build", BRANCH);
    repo.add_job(build, "lint", "success", "A passing job's error: x");
    repo.end_run(build, "failure", &log);
    let expired = repo.run_workflow("Old", BRANCH, "failure", "").ended_run();
    repo.change_run(expired, |run| run.jobs[0].log = None);
    let hostile = repo.run_workflow("Odd", BRANCH, "failure", "").ended_run();
    let odd_log = [
        b"\xff\0`````\nerror: \x1b]0;title\x07",
        ANTHROPIC_KEY.as_bytes(),
    ]
    .concat();
    repo.change_run(hostile, |run| run.jobs[0].log = Some(odd_log));
    repo.run_workflow("Broken", BRANCH, "startup_failure", "");
    repo.set_status(BRANCH, "ci/coverage", "failure", "Down by 3%");

    let huge = repo.start_run("Huge", BRANCH);
    let job = repo.add_job(huge, "test", "failure", "");
    repo.change_run(huge, |run| run.conclusion = Some("failure".into()));
    let endless = Then::Repeat("a".repeat(1 << 20), Duration::ZERO);
    let endless = Reply::events(Vec::new(), endless);
    world.github.serve(&format!("/stored-logs/{job}"), endless);

    // This one is kept at the API's own origin.
    let nearby = repo.start_run("Nearby", BRANCH);
    let job = repo.add_job(nearby, "test", "failure", "error: it is nearby");
    repo.change_run(nearby, |run| run.conclusion = Some("timed_out".into()));
    let address = format!(
        "{}/stored-logs/{job}?sig=planted-signature",
        world.github.url()
    );
    let redirect = Reply::bytes(302, "").header("location", &address);
    let route = format!("/repos/{REPO}/actions/jobs/{job}/logs");
    world.github.serve(&route, redirect);

    world.model.will([coded("I see.")]);
    let run = world.follow_up("/agent code: make it pass").done();

    let prompt = world.model.last_prompt();
    assert_has(
        &prompt,
        &[
            "Build / test",
            "\na.go:2:23: undefined: taxRate\n",
            "it is nearby",
            "Down by 3%",
        ],
    );
    assert_lacks(
        &prompt,
        &[
            "earlier run's",
            "passing job's",
            "Post job",
            "2020-",
            "\x1b",
            "\0",
            ANTHROPIC_KEY,
        ],
    );
    assert!(prompt.matches("ok\n").count() < 50);
    assert_has(
        &last_reply(&world),
        &[
            "Old / test was not read: it has expired or was deleted; re-run the job",
            "Huge / test was not read: it is larger than 64 MB; have the job print less",
            "Broken failed without a failed job",
        ],
    );
    assert_lacks(&format!("{run:?}"), &["planted-signature"]);
    let mut downloads = world.github.requests();
    downloads.retain(|request| request.path.starts_with("/stored-logs/"));
    assert_eq!(downloads.len(), 4);
    assert!(
        downloads
            .iter()
            .all(|it| it.header("authorization").is_empty())
    );
}

#[test]
#[ignore = "runs with the peers"]
fn checks_that_the_token_may_not_read_are_noted_with_the_permission() {
    let world = with_pull();
    world.repo.run_workflow("CI", BRANCH, "failure", "error: x");
    world.repo.deny("actions: read");
    world.repo.deny("statuses: read");
    world.model.will([write("b.txt", "b"), coded("Added b.")]);
    world.follow_up("/agent code: add b").done();
    assert_has(&last_reply(&world), &["actions: read", "statuses: read"]);
}
