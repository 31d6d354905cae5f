//! The cases of `agent` on a pull request.

use serde_json::json;

use crate::case::{Case, released};
use crate::inputs::{CONFIG, path, project, words};
use crate::issues::{edits, on_comment, open_issue, write};
use crate::support::github::APP_TOKEN;
use crate::support::*;

const WORKFLOW: &str = ".github/workflows/ai-agent.yml";

struct Pull {
    number: u64,
    branch: String,
}

/// A project with the settings that `init --app` writes.
pub fn with_conversation() -> World {
    let world = project(200);
    let keys = json!({ "start": true, "follow_up": true, "resume": true, "notify": true });
    world.commit(&[
        (CONFIG, &json!({ "conversation": keys }).to_string()),
        (WORKFLOW, "on:\n  workflow_run:\n    workflows: ['CI*']\n"),
    ]);
    world
}

pub fn as_app(world: &World, event: &Event) -> Skflow {
    let workflow = format!("{REPO}/{WORKFLOW}@refs/heads/main");
    world
        .step(event, &["agent"])
        .env("GITHUB_TOKEN", APP_TOKEN)
        .env("GITHUB_WORKFLOW_REF", workflow)
}

/// Has skflow open a pull request, with the edits of one round of calls.
fn coded(world: &World, edits: Say) -> Pull {
    let issue = open_issue(world, &[], 10);
    world.model.will([edits]);
    let command = world.repo.comment(issue, MAINTAINER, "/agent code: rename");
    released(as_app(world, &command)).run().done();
    Pull {
        number: issue + 1,
        branch: world.repo.pull(issue + 1).head,
    }
}

/// A review requests changes, and the model makes one and replies to each remark.
pub fn follow_up(remarks: usize) -> Case {
    Case::agent(with_conversation(), "A remark", move |world| {
        let pull = coded(world, edits(1));
        let file = path(0);
        let text = format!("A remark: {}", words(7, 30));
        let comments = vec![(file.as_str(), 1, text.as_str()); remarks];
        let state = "CHANGES_REQUESTED";
        let review = world
            .repo
            .submit_review(pull.number, MAINTAINER, state, "", &comments);
        let threads = world.repo.threads(pull.number).into_iter();
        let replies =
            threads.map(|it| json!({ "comment_id": it.id, "text": "Done.", "resolved": true }));
        world.model.will([
            write("new.txt", "New\n"),
            answer("Done.", "READY_TO_CODE").with("replies", replies.collect()),
        ]);
        as_app(world, &review)
    })
}

pub fn repair(megabytes: usize) -> Case {
    let passed = "tests/test_cart.py::test_sum PASSED [ 50%] and no warning of any kind\n";
    let log = passed.repeat(megabytes * 10_000) + "FAILED test_total - AssertionError: 0.31";
    Case::agent(with_conversation(), "AssertionError: 0.31", move |world| {
        let pull = coded(world, edits(1));
        world.github.state().repo(REPO).runs.clear();
        world.model.will([write("new.txt", "New\n")]);
        let ended = world.repo.run_workflow("CI", &pull.branch, "failure", &log);
        as_app(world, &ended)
    })
}

/// The last of so many workflows passes, and the draft becomes ready.
pub fn ready(workflows: usize) -> Case {
    Case::new(with_conversation(), &[], move |world| {
        let pull = coded(world, edits(1));
        world.github.state().repo(REPO).runs.clear();
        let pass = |name: &str| world.repo.run_workflow(name, &pull.branch, "success", "");
        for number in 1..workflows {
            pass(&format!("CI {number}"));
        }
        as_app(world, &pass("CI"))
    })
}

/// The default branch has changed each file that the pull request changes.
pub fn conflict(files: usize) -> Case {
    Case::agent(with_conversation(), "# Conflicts", move |world| {
        let commit = |text: &str| {
            for number in 0..files {
                world.write(&path(number), format!("{text}\n{}", words(number, 300)));
            }
            world.commit(&[]);
        };
        commit("cart");
        let pull = coded(world, edits(files));
        commit("trolley");
        let resolve = |number| {
            let arguments = json!({ "path": path(number), "content": words(number, 300) });
            ("write_file", arguments)
        };
        let resolutions = Say::Tools((0..files).map(resolve).collect());
        world.model.will([resolutions]);
        let command = world
            .repo
            .comment(pull.number, MAINTAINER, "/agent code: merge");
        as_app(world, &command)
    })
}

/// A clone on the branch `change`, which adds so many files of 5 kB. The model has ten findings.
pub fn with_change(files: usize) -> World {
    let world = project(200);
    let run = |arguments: &[&str]| git(&world.workspace, arguments);
    run(&["switch", "--create", "change"]);
    for number in 0..files {
        let text = format!("first\n{}", words(number, 700));
        world.write(&format!("new/{number}.py"), text);
    }
    run(&["add", "--all"]);
    run(&["commit", "--quiet", "--message=Change"]);
    run(&["push", "--quiet", "github", "change"]);
    let findings = (0..10).map(|number| {
        json!({
            "path": format!("new/{number}.py"), "line": 1, "quote": "first", "severity": "nit",
            "body": words(number, 60),
        })
    });
    let answer = json!({ "summary": words(1, 60), "findings": Vec::from_iter(findings) });
    world.model.always(move |_| Say::json(&answer));
    world
}

pub fn review(files: usize) -> Case {
    let world = with_change(files);
    let number = world.repo.open_pull(MAINTAINER, REPO, "change");
    world.repo.list_real_files(number);
    world.repo.label(number, MAINTAINER, "agent:on");
    Case::agent(world, "new/0.py", move |world| {
        world.repo.change_pull(number, |pull| pull.reviews.clear());
        world.repo.change(number, |pull| pull.comments.clear());
        on_comment(world, number, "/agent review")
    })
}
