//! What several events cost together, in requests to the model and in a maintainer's attention.

use serde_json::json;

use crate::case::released;
use crate::inputs::{project, waves};
use crate::issues::{edits, open_issue};
use crate::pulls::{as_app, with_conversation};
use crate::support::*;

pub struct Journey {
    pub model_requests: usize,
    pub commands: usize,
}

/// From an issue without a label, by way of a plan, to a pull request that is ready. The model
/// calls a tool only to edit.
pub fn issue_to_pull_request() -> Journey {
    let world = with_conversation();
    let issue = open_issue(&world, &[], 10);
    world.model.will([
        answer("It is the sum.", "PLANNING"),
        answer("Round once.", "READY_TO_CODE").with("plan", json!({ "waves": waves(5) })),
        answer("It is sound.", "READY_TO_CODE"),
        edits(1),
    ]);
    let handle = |event: Event| released(as_app(&world, &event)).run().done();
    handle(world.repo.comment(issue, MAINTAINER, "/agent"));
    let mut commands = 1;
    while world.repo.issues().iter().all(|it| it.pull.is_none()) {
        assert!(commands < 10, "no pull request comes of it");
        handle(world.repo.comment(issue, MAINTAINER, "/agent code"));
        commands += 1;
    }
    let branch = world.repo.pull(issue + 1).head;
    handle(world.repo.run_workflow("CI", &branch, "success", ""));
    assert!(!world.repo.pull(issue + 1).draft);
    Journey {
        model_requests: world.model.calls(),
        commands,
    }
}

/// The requests to the model for three labels that are added together, and a re-run of the first.
pub fn repeated_triggers() -> usize {
    let world = project(1);
    let number = open_issue(&world, &[], 0);
    let labels = ["agent:on", "claude", "agent:PLANNING"];
    let events = labels.map(|label| world.repo.label(number, MAINTAINER, label));
    for event in events.iter().chain(&events[..1]) {
        let step = released(world.step(event, &["agent"]));
        step.run().done_or_skipped();
    }
    world.model.calls()
}
