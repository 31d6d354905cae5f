//! `/agent plan`, and words about a plan that awaits approval.

use super::*;

#[test]
fn words_that_only_agree_keep_the_plan_and_approve_nothing() {
    let world = World::new().planned();
    world
        .model
        .will([answer("Glad to hear it.", "READY_TO_CODE")]);

    world.ask("/agent looks good, go ahead").done();

    assert_has(
        &world.model.last_prompt(),
        &["Your task: PLANNING", "only agrees"],
    );
    assert_has(
        &world.thread(),
        &[
            "the plan stays as it is",
            "`/agent code`",
            "Glad to hear it.",
            "### Plan",
            "Round once",
        ],
    );
    assert!(!world.has_branch());
    world.model.will([write("a.txt", "a"), coded("Added.")]);
    world.ask("/agent code").done();
    assert_has(&world.model.last_prompt(), &["Round once"]);
    assert_lacks(&world.thread(), &["### Plan"]);
}

#[test]
fn plan_starts_anew_while_a_person_is_needed_and_draws_three_tasks() {
    let world = World::new().with_issue(&["cody:enabled"]);
    world.model.will([question("Which currency?")]);
    world.ask("/agent").done();
    let mut three = plan();
    let tasks = three["waves"][0]["tasks"].as_array_mut().unwrap();
    for id in ["test", "document"] {
        let mut task = tasks[0].clone();
        task["id"] = id.into();
        tasks.push(task);
    }
    world.model.will([
        answer("In euros.", "READY_TO_CODE").with("plan", three),
        answer("Sound.", "READY_TO_CODE"),
    ]);

    world.ask("/agent plan: assume euros").done();

    assert_has(&world.thread(), &["### Plan", "```mermaid\nflowchart TD"]);
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
}

#[test]
fn the_pull_request_keeps_the_plan_last_approved_and_the_thread_keeps_the_link() {
    let world = World::new().coded();
    world.model.will([planned_as("Rewrite it all.")]);
    world.ask("/agent plan: be bold").done();
    assert_has(&world.thread(), &["/pull/2", "The plan last approved"]);

    world.model.will([write("b.txt", "b"), coded("Added b.")]);
    world.follow_up("/agent code: add b").done();
    assert_has(&world.model.last_prompt(), &["Round once"]);
    assert_lacks(&world.model.last_prompt(), &["Rewrite it all."]);
    assert_has(
        &world.repo.only_comment(2),
        &["newer plan, which was not used"],
    );
    world.follow_up("/agent plan").skipped("on the issue");

    world.model.will([write("c.txt", "c"), coded("Added c.")]);
    world.ask("/agent code").done();
    assert_has(&world.model.last_prompt(), &["Rewrite it all."]);
    assert_lacks(&world.thread(), &["Round once"]);
}
