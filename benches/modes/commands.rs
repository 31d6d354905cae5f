//! The cases of every command but `agent`.

use std::io::Write;

use serde_json::{Value, json};

use crate::case::{Case, binary, released};
use crate::inputs::{CONFIG, project, prose, python_project, waves, words};
use crate::pulls::with_change;
use crate::support::*;

pub fn review(files: usize) -> Case {
    Case {
        inputs: None,
        ..Case::command(with_change(files), &["review", "main"], &[])
    }
}

pub fn locate(files: usize, bytes_each: usize) -> Case {
    let issue = format!("{}\n{}", prose(1, 8), prose(2, 200));
    Case {
        inputs: None,
        ..Case::command(python_project(files, bytes_each), &["locate", &issue], &[])
    }
}

/// Python and Node.js projects of 100 files each, in a repository that has no workflow yet.
pub fn init(projects: usize) -> Case {
    let world = World::new();
    for number in 0..projects {
        let (name, manifest) = match number % 2 {
            0 => ("pyproject.toml", "[project]\nname = 'a'\n[tool.ruff]\n"),
            _ => ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        };
        world.write(&format!("p{number}/{name}"), manifest);
        for file in 0..100 {
            let path = format!("p{number}/tests/test_{file}.py");
            world.write(&path, words(file, 50));
        }
    }
    world.commit(&[]);
    let case = Case::new(world, &[], |world| {
        git(&world.workspace, &["clean", "-fdq"]);
        world.skflow(&["init"])
    });
    Case {
        inputs: None,
        ..case
    }
}

pub fn preflight() -> Case {
    Case::command(World::new(), &["--check"], &[("mode", "check")])
}

pub fn plan_by_recipe() -> Case {
    let inputs = [("mode", "plan"), ("goal", "Fix the cart")];
    Case::command(World::new(), &["plan", "Fix the cart"], &inputs)
}

pub fn one_turn(comments: usize) -> Case {
    let world = project(0);
    let comments: Value = (0..comments)
        .map(|seed| json!({ "id": seed, "user": STRANGER, "body": words(seed, 60) }))
        .collect();
    world.write(
        "context.json",
        json!({ "title": "Totals are off", "body": words(2, 200), "comments": comments })
            .to_string(),
    );
    Case::command(
        world,
        &["--context", "context.json"],
        &[("mode", "run"), ("context", "context.json")],
    )
}

pub fn plan_by_model(tasks: usize) -> Case {
    let world = project(200);
    let proposal = Say::json(&json!({ "waves": waves(tasks) }));
    world.model.always(move |_| proposal.clone());
    Case::command(
        world,
        &["plan", "Tune the oven"],
        &[("mode", "plan"), ("goal", "Tune the oven")],
    )
}

pub fn visualize(tasks: usize) -> Case {
    let world = World::new();
    world.write(
        "plan.yaml",
        serde_saphyr::to_string(&json!({ "waves": waves(tasks) })).unwrap(),
    );
    Case::command(
        world,
        &["visualize", "plan.yaml"],
        &[("mode", "visualize"), ("file", "plan.yaml")],
    )
}

pub fn list_recipes(count: usize) -> Case {
    let world = World::new();
    for name in (0..count).map(|number| format!("recipe-{number}")) {
        world.write(
            &format!("recipes/{name}.yaml"),
            serde_saphyr::to_string(&json!({ "name": name, "waves": waves(10) })).unwrap(),
        );
    }
    Case::command(world, &["list-recipes"], &[("mode", "list-recipes")])
}

pub fn checks(count: usize) -> Case {
    let checks: Vec<String> = (0..count)
        .map(|number| format!("Check {number}: true"))
        .collect();
    let arguments: Vec<&str> = ["checks"]
        .into_iter()
        .chain(checks.iter().map(String::as_str))
        .collect();
    Case {
        yardstick: &["bash", "-c", "true"],
        ..Case::command(
            World::new(),
            &arguments,
            &[("mode", "checks"), ("checks", &checks.join("\n"))],
        )
    }
}

pub fn sandbox(files: usize, count: usize) -> Case {
    let world = project(files);
    let checks: Vec<String> = (0..count)
        .map(|number| format!("Check {number}: true"))
        .collect();
    let config = json!({ "sandbox": { "checks": checks } }).to_string();
    world.commit(&[(CONFIG, &config)]);
    Case {
        inputs: None,
        yardstick: &["bash", "-c", "true"],
        ..Case::command(world, &["sandbox"], &[])
    }
}

pub fn report(megabytes: usize) -> Case {
    let world = project(200);
    world.write(
        "logs/results.txt",
        "Tests|failure|artifacts/agent-dev/Tests.log\n",
    );
    let mut log = std::fs::File::create(world.workspace.join("logs/Tests.log")).unwrap();
    let block = words(3, 13_000);
    for _ in 0..(megabytes * 1_000_000).div_ceil(block.len()) {
        log.write_all(block.as_bytes()).unwrap();
    }
    log.write_all(b"\nerror: the cause is at the very end\n")
        .unwrap();
    Case::new(
        world,
        &[
            ("mode", "report"),
            ("results", "logs"),
            ("job_result", "failure"),
        ],
        |world| {
            let event = world.repo.event_about(
                "pull_request_target",
                "opened",
                world.repo.open_pull(STRANGER, REPO, "change"),
                STRANGER,
            );
            world.step(
                &event,
                &["report", "--results", "logs", "--job-result", "failure"],
            )
        },
    )
}

pub fn dispatch(steps: usize) -> Case {
    let world = World::new();
    let coder = [
        "sh",
        "-c",
        r#"exec "$SKFLOW_BIN" chain "$SKFLOW_ORDER" "$SKFLOW_STEP""#,
    ];
    world.write(
        "config/workflow.yaml",
        json!({ "dispatch": { "command": coder } }).to_string(),
    );
    let step = |number: usize| {
        world.write(&format!("p{}/README.md", number % 10), "");
        let depends_on: Vec<String> = number
            .checked_sub(7)
            .map(|earlier| format!("s{earlier}"))
            .into_iter()
            .collect();
        json!({
            "id": format!("s{number}"), "project": format!("p{}", number % 10),
            "goal": words(number, 8), "depends_on": depends_on,
        })
    };
    let steps: Value = (0..steps).map(step).collect();
    let bundle = json!({ "goal": "Rename it", "downstream_bundles": steps });
    let bundle = serde_saphyr::to_string(&bundle).unwrap();
    Case::new(
        world,
        &[("mode", "dispatch"), ("bundle", "bundle")],
        move |world| {
            let _ = std::fs::remove_dir_all(world.workspace.join("bundle"));
            world.write("bundle/bundle.yaml", &bundle);
            world
                .skflow(&["dispatch", "bundle"])
                .env("SKFLOW_BIN", binary())
        },
    )
}

/// An order whose steps are all running.
pub fn chain(steps: usize) -> Case {
    let world = World::with_files(&[("config/workflow.yaml", "dispatch: {repos: [acme/api]}")]);
    world.github.add_repo("acme/api");
    world
        .github
        .add_token("ghs_dispatch_token", "dispatcher[bot]", &["acme/api"]);
    let run = |world: &World, event: &Event| {
        world
            .step(event, &["chain"])
            .env("SKFLOW_DISPATCH_TOKEN", "ghs_dispatch_token")
    };
    if steps > 0 {
        let entries: String = (0..steps)
            .map(|number| format!("- {{id: s{number}, repo: acme/api, goal: Part {number}}}\n"))
            .collect();
        let ticket = world.repo.open_issue(
            "Rename it",
            &format!("```yaml\ndownstream_bundles:\n{entries}```"),
            &["agent:on"],
        );
        let command = world.repo.comment(ticket, MAINTAINER, "/agent dispatch");
        released(run(&world, &command)).run().done();
    }
    Case::new(world, &[("mode", "chain")], move |world| {
        run(world, &world.repo.event("schedule", MAINTAINER, json!({})))
    })
}
