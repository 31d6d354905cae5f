//! Every fault at every request: nothing is doubled, and no answer is lost.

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
    let story = || {
        let world = World::new().with_issue(&["agent:PLANNING", "cody:enabled"]);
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
    let story = || {
        let world = switched_on();
        world.model.always(|_| Say::Text("Because.".into()));
        let step = world.step(
            &world.repo.comment(1, MAINTAINER, "/agent ask why?"),
            &["agent"],
        );
        (world, step)
    };
    sweep(story, issue_as_read);
}

#[test]
fn coding() {
    let story = || {
        let world = World::new().planned();
        world.model.always(|request| {
            if request.text().contains("Wrote a.txt") {
                answer("Added.", "READY_TO_CODE")
            } else {
                write("a.txt", "a")
            }
        });
        let step = world.step(
            &world.repo.comment(1, MAINTAINER, "/agent code"),
            &["agent"],
        );
        (world, step)
    };
    sweep(story, |world| {
        let pulls: Vec<String> = world
            .repo
            .issues()
            .into_iter()
            .skip(1)
            .map(|pull| pull.body)
            .collect();
        (
            issue_as_read(world),
            pulls,
            git(
                &world.origin(),
                &["log", "--branches", "--topo-order", "--format=%D %T"],
            ),
        )
    });
}
