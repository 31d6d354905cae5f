//! Coding where no sandbox can be had. tests/peers has the stories with a real one.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use super::*;

fn with_sandbox(sandbox: Value) -> World {
    World::with_files(&[(CONFIG, &json!({ "sandbox": sandbox }).to_string())])
}

/// Handles a comment on a machine whose `bwrap` is refused. Gives whether that was tried.
fn ask_without_sandbox(world: &World, comment: &str) -> (Run, bool) {
    let script = "#!/bin/sh\n: >\"$0.tried\"\necho 'bwrap: No permissions' >&2\nexit 1\n";
    let bwrap = world.write("../programs/bwrap", script);
    std::fs::set_permissions(&bwrap, std::fs::Permissions::from_mode(0o755)).unwrap();
    let programs = bwrap.parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let event = world.repo.comment(1, MAINTAINER, comment);
    let step = world.step(&event, &["agent"]).env("PATH", path);
    let run = step.run();
    step.assert_no_temporary_folder();
    (run, bwrap.with_extension("tried").exists())
}

#[test]
fn the_model_is_offered_no_command_and_the_pull_request_says_why_it_is_not_tested() {
    let world = with_sandbox(json!({ "checks": ["Tests: false"] })).planned();
    world.model.will([write("a.txt", "a"), coded("Added a.")]);

    let (run, was_tried) = ask_without_sandbox(&world, "/agent code");

    run.done();
    let request = world.model.requests().last().unwrap().json();
    assert_has(&request["tools"].to_string(), &["\"write_file\""]);
    assert_lacks(&request.to_string(), &["\"run\"", "\"proof\""]);
    let body = world.repo.issue(2).body;
    assert_has(&body, &["Closes #1", "is not tested"]);
    if cfg!(target_os = "linux") {
        assert!(was_tried);
        assert_has(&body, &["refuses unprivileged user namespaces"]);
    }
}

#[test]
fn where_one_is_required_nothing_is_paid_and_a_person_is_asked() {
    let world = with_sandbox(json!({ "required": true })).planned();
    let calls = world.model.calls();

    let (run, _) = ask_without_sandbox(&world, "/agent code");

    run.failed("sandbox.required is set");
    assert_eq!(world.model.calls(), calls);
    assert_has(&world.labels().join(" "), &["agent:needs_human"]);
    assert!(!world.has_branch());
}

#[test]
fn an_event_that_does_not_code_looks_for_no_sandbox() {
    let world = with_sandbox(json!({ "required": true })).with_issue(&["agent:on"]);
    world.model.will([answer("It rounds twice.", "PLANNING")]);
    let (run, was_tried) = ask_without_sandbox(&world, "/agent");
    run.done();
    assert!(!was_tried);
}

#[test]
fn settings_that_make_no_sense_are_named() {
    for (sandbox, fault) in [
        (json!({ "timeout_minutes": -1 }), "sandbox.timeout_minutes"),
        (json!({ "timeout_minutes": 1e300 }), "at most 1440"),
        (json!({ "read_only": ["tools"] }), "must start with `/`"),
        (json!({ "setup": [" "] }), "sandbox.setup"),
        (json!({ "checks": ["cargo test"] }), "is not a check"),
        (json!({}), "has no sandbox.checks"),
    ] {
        let world = with_sandbox(sandbox);
        world.skflow(&["sandbox"]).run().invalid(fault);
    }
}
