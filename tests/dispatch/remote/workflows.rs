//! How dispatch meets the agent: in the ticket's repository, and downstream.

use super::*;
use crate::support::{REPO, Say, answer, assert_has};

#[test]
fn the_agent_dispatches_where_it_has_the_token_and_no_other_workflow_does() {
    let world = organisation();
    // Another ticket's runs have a queue of their own, and could be opening its next step now.
    let other = "downstream_bundles: [{repo: acme/web, goal: A}, \
        {repo: acme/docs, goal: B, depends_on: acme/web}]";
    world.dispatch(world.ticket(other)).done();
    world.complete("A");
    let command = world.command(world.ticket(DIAMOND));
    world
        .step(&command, &["agent"])
        .env("SKFLOW_DISPATCH_TOKEN", APP_TOKEN)
        .run()
        .done();
    assert_eq!(world.opened(), ["A", "Serve unit_price"]);
}

#[test]
fn beside_the_dispatch_workflow_the_agent_leaves_the_command_alone() {
    let world = organisation();
    let command = world.command(world.ticket(DIAMOND));
    world
        .handle(&command)
        .invalid("nothing was dispatched: this job has no SKFLOW_DISPATCH_TOKEN");

    world.commit(&[(
        ".github/workflows/renamed.yml",
        include_str!("../../../examples/workflows/ai-dispatch.yml"),
    )]);
    let agent = world
        .step(&command, &["agent"])
        .env("SKFLOW_DISPATCH_TOKEN", APP_TOKEN);
    agent
        .without_checkout()
        .run()
        .skipped(".github/workflows/renamed.yml, handles this");
    assert!(world.github.requests().is_empty());
    world.chain(&command).run().done();
    assert_eq!(world.opened(), ["Serve unit_price"]);
}

#[test]
fn downstream_plans_the_dispatched_issue_and_only_its_own_maintainer_has_it_coded() {
    let upstream = organisation();
    upstream.dispatch(upstream.ticket(DIAMOND)).done();
    let dispatched = upstream.find("Serve unit_price").1;

    let world = World::new();
    let number = world.github.state().open(REPO, dispatched.clone());
    let labeled = world.repo.label(number, APP, &dispatched.labels[0]);
    world.handle(&labeled).skipped("is not in allowed_bots");

    world.commit(&[(
        ".github/ai/agent.config.json",
        r#"{"allowed_bots": ["dispatcher[bot]"]}"#,
    )]);
    world.model.will([
        answer("Understood.", "PLANNING"),
        answer("Rename it in one place.", "READY_TO_CODE"),
        answer("Ready.", "READY_TO_CODE"),
    ]);
    world.handle(&labeled).done();
    assert_has(
        &world.model.requests()[0].text(),
        &["Serve unit_price", "Rename the price field"],
    );
    assert_has(
        &world.repo.only_comment(number),
        &["Rename it in one place."],
    );

    let calls = world.model.calls();
    world
        .handle(&world.repo.label(number, APP, "cody:code"))
        .skipped("bot");
    world
        .handle(&world.repo.comment(number, APP, "/agent code"))
        .skipped("bot");
    world
        .github
        .state()
        .repo(REPO)
        .permissions
        .remove(MAINTAINER);
    world
        .handle(&world.repo.comment(number, MAINTAINER, "/agent code"))
        .skipped("access");
    assert_eq!((world.model.calls(), world.repo.issues().len()), (calls, 1));

    world
        .github
        .state()
        .repo(REPO)
        .permissions
        .insert("owner".into(), "admin".into());
    let edit = Say::tool(
        "write_file",
        json!({ "path": "price.txt", "content": "unit_price" }),
    );
    world
        .model
        .will([edit, answer("Renamed.", "READY_TO_CODE")]);
    assert_has(
        world
            .handle(&world.repo.comment(number, "owner", "/agent code"))
            .done()
            .output("pr_url"),
        &["/pull/2"],
    );
}
