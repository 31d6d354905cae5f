//! `plan`, `visualize` and `list-recipes`.

use base64::prelude::{BASE64_STANDARD, Engine};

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
fn recipes_may_lie_in_the_projects_root() {
    let world = World::new();
    world.write("release.yaml", RELEASE);
    for root in ["''", ".", "./"] {
        world.write("config/workflow.yaml", format!("recipes_dir: {root}"));
        let listed = world.skflow(&["list-recipes"]).run().done().stdout;
        assert_has(&listed, &["Ship it"]);
    }
}

#[test]
fn other_tools_files_do_no_harm() {
    let world = World::new();
    world.write("recipes/release.yaml", RELEASE);
    world.write("recipes/pancakes.yaml", "name: Pancakes\nserves: 4\n");
    world.write("recipes/crepes.yml", b"name: Cr\xeapes\n");
    world.write("recipes/build.yaml", "{% set version = 1 %}\n- tasks: [");
    world.write("recipes/empty.yaml", "");
    world.write("recipes/index.yaml", "x".repeat(6 << 20));
    for foreign in [
        "- step: build\n- step: test\n",
        "a: 1\n---\nb: {{ template }\n",
        "dispatch:\n  queue: default\njobs: [build]\n",
        "on:\n  workflow_dispatch:\n    command: x\non: twice\n",
        "recipes_dir: recipes\nframework: {places: !php/const App::PLACES}\n",
    ] {
        world.write("config/workflow.yaml", foreign);
        let run = world.skflow(&["plan", "Cut a release"]).run().done();
        assert_has(&run.stdout, &["Tag Cut a release"]);
    }
    world
        .skflow(&["plan", "Eat", "--recipe", "pancakes"])
        .run()
        .invalid("a file without `waves` is none");
}

#[test]
fn a_file_that_is_meant_for_skflow_is_refused_when_it_is_wrong() {
    let world = World::new();
    let recipe = "recipes/x.yaml";
    let settings = "config/workflow.yaml";
    let cases: [(&str, &[u8], &str); 10] = [
        (recipe, b"name: x\nwaves: [", "x.yaml"),
        (recipe, b"name: x\nwave:\n- tasks: []", "mean `waves`"),
        (recipe, b"name: x\ntrigger_patterns: [x]", "waves"),
        (recipe, b"{\"name\": \"x\", \"waves\": []}", "no waves"),
        (recipe, b"name: caf\xe9\nwaves: []", "not valid UTF-8"),
        ("recipes/debug-flow.yml", b"name: debug-flow", "waves"),
        (settings, b"other: 1\ndispatch: {job: 2}", "mean `jobs`"),
        (settings, b"dispatch:\n  coder: mine", "`coder`"),
        (settings, b"other: 1\nrecipe_dir: x", "mean `recipes_dir`"),
        (settings, b"recipes_dir: x\nother: [", "workflow.yaml"),
    ];
    for (path, content, fault) in cases {
        let file = world.write(path, content);
        world.skflow(&["list-recipes"]).run().invalid(fault);
        std::fs::remove_file(file).unwrap();
    }
}

/// A clone that has none of its files' contents, and gets them from `server`.
fn blobless_clone(world: &World, server: &str) -> std::path::PathBuf {
    let origin = world.origin();
    git(&origin, &["config", "uploadpack.allowFilter", "true"]);
    let from = format!("file://{}", origin.display());
    let arguments = [
        "clone",
        "--filter=blob:none",
        "--no-checkout",
        &from,
        "lazy",
    ];
    git(world.scratch.path(), &arguments);
    let clone = world.scratch.path().join("lazy");
    let url = format!("{server}/{REPO}.git");
    git(&clone, &["remote", "set-url", "origin", &url]);
    let login = BASE64_STANDARD.encode(format!("x-access-token:{}", github::TOKEN));
    let header = format!("Authorization: Basic {login}");
    git(&clone, &["config", "http.extraHeader", &header]);
    clone
}

#[test]
fn in_a_blobless_clone_the_ranking_and_a_search_each_fetch_once() {
    let world = World::new();
    for number in 0..20 {
        world.write(&format!("src/{number}.txt"), format!("oven {number}\n"));
        world.write(&format!("src/{number}.py"), format!("tune({number})\n"));
    }
    world.commit(&[]);
    let clone = blobless_clone(&world, world.github.url());
    // A linked worktree keeps its objects elsewhere, and must be seen through too.
    git(&clone, &["worktree", "add", "--no-checkout", "../linked"]);
    world.model.will([
        Say::tool("search", json!({ "pattern": "oven 19" })),
        Say::tool("read_file", json!({ "path": "src/7.txt" })),
        proposal(&[]),
    ]);
    let plan = world.with_models(&["plan", "Tune the oven"]);
    plan.in_folder(clone.with_file_name("linked")).run().done();

    let prompt = world.model.last_prompt();
    assert_has(&prompt, &["src/19.txt:1: oven 19", "oven 7", "1\ttune(0)"]);
    // One fetch asks for the server's abilities, for its refs, and for the pack.
    assert!((2..=6).contains(&world.github.git_requests()));
}

#[cfg(unix)]
#[test]
fn a_cancel_ends_a_plan_and_its_fetch() {
    let world = World::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let clone = blobless_clone(&world, &format!("http://{}", server.local_addr().unwrap()));
    world
        .model
        .will([Say::tool("read_file", json!({ "path": "README.md" }))]);
    let plan = world.with_models(&["plan", "Tune the oven"]);
    let said = plan.in_folder(clone).cancel_while_waiting_for(&server);
    assert_has(&said, &["interrupted by SIGTERM"]);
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
    let faulty = format!(
        "waves: [{{tasks: [{{id: a, depends_on: [{}]}}]}}]",
        ["y"; 11_000].join(",")
    );
    let said = visualize(faulty).invalid("unknown dependency").stderr;
    assert_eq!(said.matches("unknown dependency").count(), 10_000);
    let repos = ["a"; 40_000].join(",");
    world.write(
        "config/workflow.yaml",
        format!("dispatch: {{repos: [{repos}]}}"),
    );
    let list = world.skflow(&["list-recipes"]);
    list.run().invalid("40,000 values");
    visualize("#".repeat(6 << 20)).invalid("limit of 5 MB");
    let bomb = format!(
        "goal: &a {}\nwaves:\n- tasks:\n  - {{id: a, skills: [{}]}}",
        "x".repeat(100_000),
        ["*a"; 1_000].join(", ")
    );
    visualize(bomb).invalid("aliases expanded");
}

#[test]
fn a_model_plans_from_the_best_files_and_lines_within_30_kb_and_without_secrets() {
    let world = World::new();
    let filler = "    total = total + item.price * item.count  # nothing of interest\n".repeat(300);
    for number in 0..12 {
        let text = format!("{filler}oven = {number}\n{filler}");
        world.write(&format!("src/part{number:02}.py"), text);
    }
    let best = format!("{filler}def tune_oven(key='{OPENAI_KEY}'):\n{filler}");
    world.commit(&[(&format!("src/oven-{OPENAI_KEY}.py"), &best)]);
    world.model.will([proposal(&[])]);
    world.with_models(&["plan", "Tune the oven"]).run().done();

    let prompt = world.model.last_prompt();
    let listed = "data\nsrc/oven-***[… secret hidden].py (601 lines, 40.3 kB): best at lines";
    assert_has(&prompt, &[listed, "301\tdef tune_oven(key='***"]);
    assert_eq!(prompt.matches("kB): best at lines").count(), 10);
    assert_lacks(&prompt, &[OPENAI_KEY]);
    let bytes = world.model.requests()[0].body.len();
    assert!(bytes < 30_000, "{bytes}");
}
