//! The plan that is shown is whole, and is the plan that the coder gets.

use super::*;

fn planning() -> World {
    World::new().with_issue(&["agent:on", "agent:PLANNING"])
}

fn plan_of(tasks: Vec<Value>) -> Value {
    json!({ "waves": [{ "name": "All", "parallel": false, "tasks": tasks }] })
}

fn task(id: &str, description: &str, depends_on: &[&str]) -> Value {
    json!({
        "id": id, "name": id, "agent_type": "build", "description": description,
        "depends_on": depends_on, "verification": "It works",
    })
}

fn long_plan(tasks: usize) -> Value {
    let description = |number| format!("{}end of {number}.", "word ".repeat(98));
    plan_of(
        (0..tasks)
            .map(|number| task(&format!("t{number}"), &description(number), &[]))
            .collect(),
    )
}

#[test]
fn every_task_of_a_long_plan_reaches_the_coder() {
    let world = planning();
    world
        .model
        .will([coded("Many.").with("plan", long_plan(42)), coded("Done.")]);
    world.ask("/agent").done();
    world.ask("/agent code").done();
    for number in 0..42 {
        assert_has(&world.model.last_prompt(), &[&format!("end of {number}.")]);
    }
}

#[test]
fn a_plan_that_does_not_fit_goes_back_to_be_shortened() {
    for too_long in [
        coded("Many.").with("plan", long_plan(70)),
        coded(&"word ".repeat(8_000)),
    ] {
        let world = planning();
        world
            .model
            .will([too_long, coded("Short.").with("plan", plan())]);
        world.ask("/agent").done();
        assert_has(
            &world.model.last_prompt(),
            &["has room for 32,000; shorten"],
        );
        assert_has(&world.thread(), &["Short."]);
    }
}

#[test]
fn a_plan_that_a_person_has_made_too_long_is_refused_and_not_cut() {
    let world = World::new().planned();
    let edited = world.thread().replace("Round once", &"word ".repeat(8_000));
    world.repo.edit_comment(world.thread_id(), &edited);
    world.ask("/agent code").failed("shorten it");
    assert_eq!(world.thread(), edited);
}

#[test]
fn paths_types_and_code_are_shown_and_coded_as_they_were_written() {
    let names =
        r"Move __init__.py, tests/test_*.py and docs/*.md; take Option<String> & C:\_x, $a$ @me";
    let code = "Use this:\n\n```python\ndef total(*items):\n    return sum(items)\n```";
    let tasks = vec![task("first", names, &[]), task("second", code, &["first"])];
    let world = planning();
    world.model.will([
        coded("Return Vec<T>.").with("plan", plan_of(tasks)),
        coded("Done."),
    ]);
    world.ask("/agent").done();

    let mut read = String::new();
    for event in pulldown_cmark::Parser::new(&world.thread()) {
        if let pulldown_cmark::Event::Text(text) = event {
            read += &text.replace('\u{200b}', "");
        }
    }
    assert_has(
        &read,
        &[names, "def total(*items):\n    return sum(items)\n"],
    );

    world.ask("/agent code").done();
    assert_has(
        &world.model.last_prompt(),
        &[
            names,
            "Return Vec<T>.",
            "  ```python\n  def total(*items):\n      return sum(items)\n  ```",
            "**first** (`first`)",
            "After: `first`",
        ],
    );
}

#[test]
fn a_question_is_no_plan_and_erases_none() {
    let question = answer("Which rate?", "PLANNING").needing_a_human();
    let world = planning();
    world.model.will([question.clone(), coded("Use 20%.")]);
    world.ask("/agent").done();
    world.ask("/agent code").done();
    assert_has(&world.model.last_prompt(), &["Your task: PLANNING"]);
    assert_lacks(&world.thread(), &["Which rate?"]);

    for no_plan in [question, answer("Which rate?", "UNDERSTANDING")] {
        let world = World::new().planned();
        world.model.will([no_plan, coded("Done.")]);
        world.press("agent:PLANNING").done();
        assert_has(
            &world.thread(),
            &["### Open question", "Which rate?", "Round the sum"],
        );
        world.ask("/agent code").done();
        assert_has(
            &world.model.last_prompt(),
            &["The approved plan\n```data\nRound once"],
        );
    }
}

#[test]
fn a_summary_that_quotes_a_diff_does_not_disturb_a_dry_runs_patch() {
    let quoted = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new";
    let world = World::with_files(&[("notes.txt", "old\n")]).planned();
    let edit = json!({ "path": "notes.txt", "old": "old", "new": "new" });
    world.model.will([
        Say::tool("edit_file", edit),
        coded(&format!("Like this:\n\n```\n{quoted}\n```")),
    ]);
    let arguments = [
        "agent",
        "--issue",
        "acme/shop#1",
        "--comment",
        "/agent code",
        "--dry-run",
    ];
    let run = world
        .skflow(&arguments)
        .with_keys()
        .with_token()
        .run()
        .done();

    world.write("change.patch", &run.stdout);
    git(&world.workspace, &["apply", "change.patch"]);
    assert_eq!(world.read("notes.txt"), "new\n");
}
