//! `plan`, `visualize` and `list-recipes`.

use super::*;

const RELEASE: &str = "name: release\ndescription: Ship it\ntrigger_patterns: cut a release\nwaves:\n- tasks:\n  - {id: tag, name: 'Tag {goal}'}\n";

fn proposal(depends_on: &[&str]) -> Say {
    let task = json!({ "id": "a", "name": "Do it", "agent_type": "build", "description": "", "depends_on": depends_on, "verification": "It runs" });
    Say::json(&json!({ "waves": [{ "name": "All", "parallel": true, "tasks": [task] }] }))
}

#[test]
fn a_recipe_plans_at_no_cost_in_every_format() {
    let world = World::new();
    let plan = |extra: &[&str]| {
        world
            .with_models(&[&["plan", "Fix the \"end\" of <carts>"], extra].concat())
            .run()
            .done()
    };
    let markdown = plan(&[]);
    assert_has(
        &markdown.stderr,
        &["the phrase \"fix\" chose the recipe debug-flow"],
    );
    assert_has(
        &markdown.stdout,
        &[
            "# Plan: Fix the \"end\" of &lt;carts>",
            "```mermaid\nflowchart TD",
            "```yaml\nschema_version: 1",
        ],
    );
    assert_has(&markdown.summary, &["```mermaid"]);
    assert_has(
        markdown.output("dag"),
        &["Reduce \"Fix the \"end\" of <carts>\""],
    );

    let drawn = plan(&["--format", "mermaid"]).stdout;
    assert_eq!(markdown.output("mermaid"), drawn);
    assert_eq!(
        world
            .skflow(&["visualize", "-"])
            .input(plan(&["--format", "yaml"]).stdout)
            .run()
            .done()
            .stdout,
        drawn
    );
    assert_eq!(plan(&["--out", "out/plan.json"]).stdout, "");
    assert_eq!(
        serde_json::from_str::<Value>(&world.read("out/plan.json")).unwrap()["mermaid"],
        drawn
    );
    assert_eq!(world.model.calls(), 0);
}

#[test]
fn a_projects_recipes_lie_over_the_built_in_ones() {
    let world = World::new();
    world.write(
        "config/workflow.yaml",
        "recipes_dir: flows/\nother_tool: 1\n",
    );
    world.write("flows/release.yml", RELEASE);
    world.write(
        "flows/debug-flow.yaml",
        RELEASE.replace("release", "debug-flow"),
    );
    world.write("flows/notes.md", "Not a recipe");
    let listed: Value = serde_json::from_str(
        &world
            .skflow(&["list-recipes", "--format", "json"])
            .run()
            .done()
            .stdout,
    )
    .unwrap();
    let names: Vec<&Value> = listed["recipes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|recipe| &recipe["name"])
        .collect();
    assert_eq!(
        names,
        [
            "debug-flow",
            "feature-flow",
            "multi-agent-dispatch",
            "release"
        ]
    );
    assert_eq!(listed["recipes"][0]["description"], "Ship it");

    let from_below = world
        .skflow(&["plan", "Cut a release", "--format", "mermaid"])
        .in_folder(world.workspace.join("flows"));
    assert_has(
        &from_below.run().done().stdout,
        &["tag([\"Tag Cut a release\"])"],
    );
    world
        .skflow(&["plan", "x", "--recipe", "relase"])
        .run()
        .invalid("did you mean `release`");
    world
        .skflow(&["list-recipes", "--recipes", "nowhere"])
        .run()
        .invalid("nowhere is not a folder");
}

#[test]
fn without_a_match_the_model_plans_with_the_read_tools_and_repairs_its_graph() {
    let world = World::new();
    world.model.will([
        Say::tool("read_file", json!({ "path": "README.md" })),
        proposal(&["a"]),
        proposal(&[]),
    ]);
    let run = world
        .with_models(&[
            "plan",
            "Tune the oven",
            "--context",
            "It is gas",
            "--format",
            "mermaid",
        ])
        .run()
        .done();
    assert_has(&run.stdout, &["a([\"build<br/>Do it\"])"]);
    assert_has(
        &world.model.last_prompt(),
        &[
            "Tune the oven",
            "It is gas",
            "# Shop",
            "dependency cycle: a -> a",
        ],
    );
    assert_eq!(
        (run.output("provider"), run.output("input_tokens")),
        ("codex", "300")
    );

    world.model.always(|_| proposal(&["a"]));
    assert_eq!(
        world
            .with_models(&["plan", "Fix it", "--no-recipe"])
            .run()
            .failed("still invalid")
            .stdout,
        ""
    );
}

#[test]
fn a_named_provider_adapts_the_recipe() {
    let world = World::new();
    world.model.will([proposal(&[])]);
    world
        .with_models(&["plan", "Fix the oven", "--provider", "claude"])
        .run()
        .done();
    assert_has(
        &world.model.last_prompt(),
        &["The recipe debug-flow", "trace-history"],
    );
}

#[test]
fn with_no_match_and_no_key_the_recipes_are_listed() {
    let world = World::new();
    for extra in [
        &[][..],
        &["--provider", "offline"],
        &["--provider", "claude"],
    ] {
        world
            .skflow(&[&["plan", "Tune the oven"], extra].concat())
            .run()
            .failed("debug-flow, feature-flow, multi-agent-dispatch");
    }
    world
        .skflow(&["plan", " "])
        .run()
        .invalid("the goal must have");
}

#[test]
fn a_goal_cannot_command_the_runner_or_set_an_output() {
    let world = World::new();
    let goal = "Fix it\n::error::x\nstatus=forged\n##[group]";
    let run = world
        .skflow(&["plan", goal])
        .env("GITHUB_ACTIONS", "true")
        .run()
        .done();
    assert!(
        !run.stdout
            .lines()
            .any(|line| line.trim_start().starts_with("::") || line.contains("##[")),
        "{}",
        run.stdout
    );
    assert_has(run.output("dag"), &["status=forged"]);
}

#[test]
fn a_stored_dag_of_format_1_opens_however_it_was_saved() {
    let world = World::new();
    let clean = include_str!("../fixtures/dag-v1.yaml");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [clean.as_bytes(), windows.as_bytes(), &wide] {
        let drawn = world
            .skflow(&["visualize", "-", "--anchors"])
            .input(bytes)
            .run()
            .done()
            .stdout;
        assert_has(
            &drawn,
            &[
                "wave1[\"Wave 1: Prepare\"]",
                "([\"explore<br/>Café menu\"]):::done",
                "survey --> price",
                "flow_start --> survey",
            ],
        );
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    let world = World::new();
    let tasks = |count: usize| {
        format!(
            "waves:\n- tasks:\n{}",
            (0..count)
                .map(|number| format!("  - id: t{number}\n"))
                .collect::<String>()
        )
    };
    let visualize = |text: String| world.skflow(&["visualize", "-"]).input(text).run();
    assert_has(
        &visualize(tasks(10_000)).done().summary,
        &["Reduced diagram: 10000 tasks"],
    );
    visualize(tasks(10_001)).invalid("limit of 10,000");
    let faulty = format!(
        "waves: [{{tasks: [{{id: {}, depends_on: [{}]}}]}}]",
        "x".repeat(100_000),
        ["y"; 3_000].join(",")
    );
    assert!(visualize(faulty).invalid("unknown dependency").stderr.len() < 1_000_000);
    visualize("#".repeat(6 << 20)).invalid("limit of 5 MB");
    let bomb = format!(
        "goal: &a {}\nwaves:\n- tasks:\n  - {{id: a, skills: [{}]}}",
        "x".repeat(100_000),
        ["*a"; 1_000].join(", ")
    );
    visualize(bomb).invalid("aliases expanded");
}
