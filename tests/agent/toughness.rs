//! Every fault at every request: nothing is doubled, and no answer is lost.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::server::Request;
use super::*;

/// The answers and the labels. Token counts may differ, since a killed run cannot record what it spent.
fn issue_as_read(world: &World) -> (Vec<String>, Vec<String>) {
    let is_content =
        |line: &&str| !line.starts_with("<!--") && !line.starts_with('*') || line.starts_with("**");
    let comments = world.repo.bot_comments(1);
    let lines = comments
        .iter()
        .flat_map(|comment| comment.body.lines().filter(is_content));
    (
        lines
            .map(|line| line.replace(world.github.url(), ""))
            .collect(),
        world.labels(),
    )
}

#[test]
fn a_run_of_two_states() {
    let start = World::new().with_issue(&["agent:PLANNING", "cody:enabled"]);
    let story = || {
        let world = start.copy();
        world
            .model
            .always(|_| answer("Seen.", "READY_TO_CODE").with("labels_add", json!(["cap:ci"])));
        let step = world.step(&world.repo.label(1, MAINTAINER, "cody:retry"), &["agent"]);
        (world, step)
    };
    sweep(story, issue_as_read);
}

#[test]
fn a_question() {
    let start = switched_on();
    let story = || {
        let world = start.copy();
        world.model.always(|_| Say::Text("Because.".into()));
        let step = world.step(
            &world.repo.comment(1, MAINTAINER, "/agent ask why?"),
            &["agent"],
        );
        (world, step)
    };
    sweep(story, issue_as_read);
}

fn add_a_file(request: &Request) -> Say {
    if request.text().contains("Wrote b.txt") {
        coded("Added.")
    } else {
        write("b.txt", "b")
    }
}

/// The issue, the pull request and the commits.
fn work_as_read(world: &World) -> impl PartialEq + std::fmt::Debug + Sync + use<> {
    let pulls = world.repo.issues().into_iter().skip(1);
    let pulls: Vec<_> = pulls
        .map(|pull| (pull.body, pull.labels, pull.comments.len()))
        .collect();
    let log = ["log", "--branches", "--topo-order", "--format=%D %T"];
    (issue_as_read(world), pulls, git(&world.origin(), &log))
}

#[test]
fn coding() {
    let planned = World::new().planned();
    let story = || {
        let world = planned.copy();
        world.model.always(add_a_file);
        let step = world.step(
            &world.repo.comment(1, MAINTAINER, "/agent code"),
            &["agent"],
        );
        (world, step)
    };
    sweep(story, work_as_read);
    sweep_signals_at_the_model(story, add_a_file, work_as_read);
}

/// The workspace lacks the branch, so this one also reaches the git server.
#[test]
fn a_follow_up() {
    let coded = World::new().coded();
    let story = || {
        let world = coded.copy();
        world.model.always(add_a_file);
        let command = world.repo.comment(2, MAINTAINER, "/agent code: add b");
        let step = world.step(&command, &["agent"]);
        (world, step)
    };
    let (world, step) = story();
    step.run().done();
    assert!(world.github.git_requests() > 0);
    sweep(story, work_as_read);
}

/// Writes whichever of two files it has not been told of, and then answers.
fn add_two_files(request: &Request) -> Say {
    let prompt = model::prompt(request);
    for file in ["a.txt", "b.txt"] {
        if !prompt.contains(&format!("Wrote {file}")) && !prompt.contains(&format!("b/{file}")) {
            return write(file, file);
        }
    }
    coded("Added both.")
}

/// The fault lasts for the rest of the run. Whatever was edited before it is then in a commit.
#[test]
fn every_provider_fault_at_every_request_of_coding_keeps_the_edits_for_a_retry() {
    // As in `sweep`, the faults take turns at the requests unless a whole sweep is asked for.
    let mut cases = Vec::new();
    for (turn, (name, fault)) in model::faults().into_iter().enumerate() {
        for (index, kept) in ["", "a.txt", "a.txt\nb.txt"].into_iter().enumerate() {
            if is_whole_sweep() || index == turn % 3 {
                cases.push((name, fault.clone(), index, kept));
            }
        }
    }
    let planned = World::new().planned();
    for_each_case(cases, |(name, fault, index, kept)| {
        let world = planned.copy();
        let count = AtomicUsize::new(0);
        world.model.always(move |request| {
            if count.fetch_add(1, Ordering::SeqCst) < index {
                add_two_files(request)
            } else {
                fault.clone()
            }
        });

        let run = world.ask("/agent code: add both").failed("");

        let case = format!("{name} from request {index} on:\n{}", run.stderr);
        let committed = if world.has_branch() {
            world.changed_files()
        } else {
            String::new()
        };
        assert_eq!(committed, kept, "{case}");

        // This model writes only what the commit lacks, so the retry must start from that.
        let lacking = ["a.txt", "b.txt"]
            .into_iter()
            .filter(|file| !kept.contains(file));
        world.model.will(
            lacking
                .map(|file| write(file, file))
                .chain([coded("Added both.")]),
        );
        world.ask("/agent retry").done();
        assert_eq!(world.changed_files(), "a.txt\nb.txt", "{case}");
        assert_has(&world.repo.issue(2).body, &["\nCloses #1\n", "Added both."]);
        assert_has(&world.model.last_prompt(), &["/agent code: add both"]);
    });
}
