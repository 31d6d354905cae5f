//! What version 1 of each stored format looks like. These samples never change: later releases must open them.

use super::*;

#[test]
fn an_order_file() {
    let world = World::new();
    world.write("api/README.md", "");
    world.write("config/workflow.yaml", "dispatch: {command: [sh]}");
    world.write(
        "B-1/dispatch-order.yaml",
        "schema_version: 1
upstream_bundle: B-1
workspace_root: ..
steps:
- {id: first, project: api, prompt: Serve it, depends_on: [], status: done}
- {id: second, project: api, bundle: B-7, prompt: Drop the old field, depends_on: [first], verify: make check, status: failed}
",
    );
    let run = world.skflow(&["dispatch", "B-1", "--dry-run"]).run().done();
    assert_has(&run.stdout, &["Drop the old field", "B-7", "make check"]);
    assert_has(
        run.output("mermaid"),
        &[
            "first([\"api<br/>Serve it\"]):::done",
            ":::failed",
            "first --> second",
        ],
    );
}

#[test]
fn a_tickets_order_and_its_steps() {
    let world = World::with_files(&[("config/workflow.yaml", "dispatch: {repos: [acme/api]}")]);
    let api = world.github.add_repo("acme/api");
    world
        .github
        .add_token("ghs_dispatch_token", STRANGER, &["acme/api"]);
    api.close(api.open_issue("Serve it", "", &[]), "completed");
    api.open_issue(
        "Drop it",
        r#"<!-- skflow:step v1 {"ticket":"acme/shop#1","id":"b"} -->"#,
        &[],
    );
    world.repo.open_issue("Ticket", "", &["skflow:dispatching"]);
    let steps = r#"[{"id":"a","project":"acme/api","prompt":"Serve it","depends_on":[],"status":"failed"},{"id":"b","project":"acme/api","prompt":"Drop it","depends_on":["a"],"status":"pending"}]"#;
    let issues = r#"{"a":{"number":1,"failure":"closed","failures":1}}"#;
    let record = format!(
        r#"{{"trigger":"comment-5","by":"maintainer","goal":"Rename it","steps":{steps},"issues":{issues}}}"#
    );
    world.repo.comment(
        1,
        BOT,
        &format!("<!-- skflow:dispatch v1 {record} -->\n\nThe order"),
    );

    let event = world.repo.event("schedule", MAINTAINER, json!({}));
    let run = world
        .step(&event, &["chain"])
        .env("SKFLOW_DISPATCH_TOKEN", "ghs_dispatch_token")
        .run()
        .done();

    assert_has(
        run.output("mermaid"),
        &["Serve it\"]):::done", "Drop it\"]):::running"],
    );
    assert_eq!(api.issues().len(), 2);
}

#[test]
fn a_checks_report() {
    let world = World::new();
    world.repo.open_pull(STRANGER, REPO, "change");
    world.repo.label(1, BOT, "agent:needs_human");
    world.repo.comment(
        1,
        BOT,
        "<!-- skflow:checks v1 {\"hold\":true,\"failed\":true,\"head\":\"0a1b\",\"run\":7} -->\n\nRed",
    );
    world.write("logs/results.txt", "Tests|success|Tests.log\n");
    let event = world
        .repo
        .event_about("pull_request_target", "synchronize", 1, STRANGER);
    world
        .step(
            &event,
            &["report", "--results", "logs", "--job-result", "success"],
        )
        .run()
        .done();
    assert_eq!(
        (world.repo.labels(1), world.repo.bot_comments(1).len()),
        (vec!["agent:DEV_CHECKS".to_owned()], 1)
    );
}

#[test]
fn an_answer_to_a_question_and_a_commit() {
    let world = World::with_files(&[(
        ".github/ai/cody.json",
        r#"{"pull_request": {"require_plan": false}}"#,
    )]);
    world.repo.open_issue("Totals", "", &["agent:on"]);
    let [question, approval] =
        ["/agent ask why", "/agent code"].map(|text| world.repo.comment(1, MAINTAINER, text));
    let id = |event: &Event| event.payload["comment"]["id"].clone();
    let record = format!(
        r#"{{"trigger":"comment-{}","failed":false,"usage":{{"input":9,"cached":0,"output":1}}}}"#,
        id(&question)
    );
    world.repo.comment(
        1,
        BOT,
        &format!("<!-- skflow:reply v1 {record} -->\n\nBecause."),
    );
    let message = format!(
        "Totals\n\nHalf of it.\n\nSkflow-Issue: 1\nSkflow-Command: comment-{}\nSkflow-Work: unfinished",
        id(&approval)
    );
    let commit = git(
        &world.origin(),
        &["commit-tree", "main^{tree}", "-p", "main", "-m", &message],
    );
    git(&world.origin(), &["branch", "cody/issue-1", &commit]);

    world.handle(&question).skipped("handled already");
    world.handle(&approval).done();

    assert_has(&world.repo.issue(2).body, &["Half of it.", "Unfinished"]);
    assert_eq!(world.model.calls(), 0);
}
