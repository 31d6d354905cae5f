//! `action/launch.sh` with the input `binary`. Downloads need curl, so tests/peers/test_action.py has those.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Skflow, World, assert_has, assert_lacks};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The action's one step, with these inputs.
fn action(world: &World, inputs: &[(&str, &str)]) -> Skflow {
    let mut step = world
        .skflow(&[&format!("{ROOT}/action/launch.sh")])
        .env("GITHUB_ACTION_PATH", ROOT);
    let binary = std::mem::replace(&mut step.program, "bash".into());
    let step = step
        .env("SKFLOW_INPUT_BINARY", binary)
        .env("GITHUB_ACTIONS", "true");
    inputs.iter().fold(step, |step, (name, value)| {
        step.env(&format!("SKFLOW_INPUT_{}", name.to_uppercase()), value)
    })
}

/// Written by a child, so that no other test's fork holds it open for writing when it is run.
fn write_program(world: &World, name: &str, text: &str) {
    let make = r#"printf '%s\n' "$1" > "$0"; chmod +x "$0""#;
    std::process::Command::new("bash")
        .args(["-c", make, name, text])
        .current_dir(&world.workspace)
        .status()
        .unwrap();
}

/// Runs the step with a script in skflow's place, and gives what that printed.
fn seen_by(script: &str, world: &World, step: Skflow) -> (u32, String) {
    write_program(world, "probe", &format!("#!/bin/sh\n{script}"));
    let mut command = step.env("SKFLOW_INPUT_BINARY", "probe").command();
    let child = command
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    (
        child.id(),
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(),
    )
}

#[test]
fn an_input_wins_over_the_environment_unless_it_is_empty() {
    let world = World::new();
    let step = action(
        &world,
        &[
            ("openai_api_key", "from-input"),
            ("gemini_api_key", ""),
            ("dispatch_token", "far"),
        ],
    );
    let step = step
        .env("OPENAI_API_KEY", "from-env")
        .env("GEMINI_API_KEY", "kept")
        .env("SKFLOW_JOB_TOKEN", "job");

    let (_, environment) = seen_by("env", &world, step.clone());
    let expected = [
        "\nOPENAI_API_KEY=from-input",
        "\nGEMINI_API_KEY=kept",
        "\nSKFLOW_DISPATCH_TOKEN=far",
    ];
    assert_has(&format!("\n{environment}"), &expected);
    assert_lacks(
        &environment,
        &[
            "SKFLOW_INPUT_OPENAI",
            "SKFLOW_JOB_TOKEN",
            "ANTHROPIC_API_KEY",
        ],
    );

    let token = |step: &Skflow| seen_by("echo $GITHUB_TOKEN", &world, step.clone()).1;
    assert_eq!(token(&step), "job\n");
    let step = step.env("GITHUB_TOKEN", "env");
    assert_eq!(token(&step), "env\n");
    assert_eq!(
        token(&step.env("SKFLOW_INPUT_GITHUB_TOKEN", "input")),
        "input\n"
    );
}

/// Every value that says `planted` is a secret or holds one; those that say `kept` are not.
fn with_secrets(mut step: Skflow) -> Skflow {
    for name in [
        "OPENAI_API_KEY",
        "OPENAI_APIKEY",
        "npm-x_token",
        "TOKEN",
        "A_PAT",
        "A_ACCESS_KEY",
        "A_SECRET_KEY",
        "AZURE_CLIENT_SECRET",
        "AWS_BEARER_TOKEN_BEDROCK",
        "ACTIONS_RUNTIME_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    ] {
        step = step.env(name, "planted");
    }
    for name in ["COMPAT", "TOKEN_FILE", "SECRETS", "CACHE_KEY", "A_PASSWORD"] {
        step = step.env(name, "ghp_kept");
    }
    step.env("A_PRIVATE_KEY", "planted\nlines")
        .env("SSH", "-----BEGIN PRIVATE KEY-----\nplanted0line\n-----END")
        .env("PATTERN", "-----BEGIN PRIVATE KEY----- is kept")
        .env("GH_PAT", "planted-pat\n")
        .env("URL", "http://planted-pat@b")
        .env("OAUTH", format!("x:ghp_{}@b", "planted".repeat(5)))
}

#[test]
fn in_mode_checks_no_secret_is_within_reach_and_each_is_still_masked() {
    let world = World::new();
    world.write("file", "planted-pat");
    let checks = "Own: env > own; cat file\nParent: cat /proc/$PPID/environ > parent || true";
    let inputs = [
        ("mode", "checks"),
        ("checks", checks),
        ("github_token", "planted"),
        ("gemini_api_key", ""),
        ("mirror", "http://a:planted@b"),
    ];

    let run = with_secrets(action(&world, &inputs)).run().done();

    assert_lacks(&(world.read("own") + &world.read("parent")), &["planted"]);
    assert_eq!(world.read("own").matches("kept").count(), 6);
    assert_eq!(world.read("artifacts/agent-dev/Own.log"), "***");
    assert_has(&run.stderr, &["withheld as keys or tokens: ACTIONS_ID_"]);
    assert_lacks(&run.stderr, &["SKFLOW_"]);
}

#[test]
fn a_build_is_kept_from_the_same_variables_as_a_check() {
    let world = World::new();
    // A copy of the action that pins no release must build.
    let common = std::fs::read(format!("{ROOT}/action/common.sh")).unwrap();
    world.write("copy/action/common.sh", common);
    world.write("copy/action/release.txt", "");
    let build = action(&world, &[("mirror", "http://a:planted@b")])
        .without("SKFLOW_INPUT_BINARY")
        .env("GITHUB_ACTION_PATH", world.workspace.join("copy"))
        .env("RUNNER_TEMP", world.scratch.path());
    let path = format!(
        "{}:{}",
        world.workspace.display(),
        std::env::var("PATH").unwrap()
    );
    write_program(
        &world,
        "cargo",
        "#!/usr/bin/env bash\nenv > ../build; exit 1",
    );

    with_secrets(build)
        .env("PATH", path)
        .run()
        .failed("cargo could not build");
    let check = action(&world, &[("mode", "checks"), ("checks", "a: env > check")]);
    with_secrets(check).run().done();

    let given = |file| {
        let environment = world.read(file);
        let lines = environment.lines().map(String::from);
        let given = lines.filter(|line| line.contains("planted") || line.ends_with("kept"));
        given.collect::<BTreeSet<_>>()
    };
    assert_eq!(given("build"), given("check"));
    assert_eq!(given("build").len(), 6);
}

#[test]
fn skflow_takes_over_the_process_that_the_runner_signals() {
    let world = World::new();
    for mode in ["agent", "checks"] {
        let (started, printed) = seen_by("echo $$ $@", &world, action(&world, &[("mode", mode)]));
        assert_eq!(printed, format!("{started} action\n"));
    }
}

#[test]
fn a_binary_that_cannot_run_is_named_as_text() {
    let world = World::new();
    let file = world.write("skflow", "");
    std::fs::set_permissions(file, PermissionsExt::from_mode(0o644)).unwrap();

    let run = action(&world, &[("binary", "skflow")])
        .run()
        .failed("names no executable file: skflow");
    assert_eq!(
        run.summary,
        "### skflow: failed\n\n    the input 'binary' names no executable file: skflow\n"
    );
    let run = action(
        &world,
        &[(
            "binary",
            "$(touch ran)\n::add-mask::x ##[group]\nstatus=done",
        )],
    )
    .run();

    assert_eq!(run.clone().failed("$(touch ran)").stdout.lines().count(), 1);
    assert_lacks(&run.stdout, &["##["]);
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn a_goal_with_quotes_lines_and_substitutions_arrives_as_typed() {
    let world = World::new();
    let goal = "--out=ran \"a\" 'b' $(touch ran)\n`touch ran`";

    let run = action(
        &world,
        &[("mode", "plan"), ("goal", goal), ("recipe", "feature-flow")],
    )
    .run()
    .done();

    let planned = crate::yaml(run.output("dag").to_owned());
    assert_eq!(
        skflow::internals::one_line(planned["goal"].as_str().unwrap()),
        goal.replace('\n', " ")
    );
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn wrong_inputs_stop_the_step_with_their_cause() {
    let world = World::new();
    let cases: [(&[(&str, &str)], &str); 8] = [
        (
            &[("mode", "plna")],
            "unknown mode `plna` (did you mean `plan`?)",
        ),
        (
            &[("mode", "checks "), ("checks", "a: true")],
            "unknown mode",
        ),
        (&[("mode", "init")], "unknown mode"),
        (
            &[("goal", "Add carts")],
            "the mode `agent` takes no input `goal`; it is for plan",
        ),
        (
            &[
                ("mode", "checks"),
                ("checks", "a: true"),
                ("dry_run", "true"),
            ],
            "takes no input `dry_run`",
        ),
        (
            &[("dry_run", "yes")],
            "`dry_run` must be true or false, not `yes`",
        ),
        (
            &[("mode", "plan"), ("goal", " ")],
            "the mode `plan` needs the input `goal`",
        ),
        (
            &[("mode", "chain"), ("step", "api")],
            "the mode `chain` needs the input `order`",
        ),
    ];
    for (inputs, cause) in cases {
        action(&world, inputs).run().invalid(cause);
    }
}

#[test]
fn every_file_in_the_binary_is_in_the_source_digest() {
    let script = r#"source "$0/action/common.sh"; printf '%s\n' "${skflow_sources[@]}""#;
    let listed = std::process::Command::new("bash")
        .args(["-c", script, ROOT])
        .output()
        .unwrap()
        .stdout;
    let listed: Vec<_> = String::from_utf8(listed)
        .unwrap()
        .lines()
        .map(|path| Path::new(ROOT).join(path))
        .collect();
    let include = regex::Regex::new(r#"include_(?:str|bytes)!\(\s*"([^"]+)""#).unwrap();

    let (mut folders, mut embedded) = (vec![Path::new(ROOT).join("src")], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                folders.push(path);
            } else if !path.ends_with("tests.rs") {
                let code = std::fs::read_to_string(path).unwrap();
                let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
                embedded.extend(
                    include
                        .captures_iter(code)
                        .map(|found| folder.join(&found[1]).canonicalize().unwrap()),
                );
            }
        }
    }

    assert!(embedded.iter().any(|file| file.ends_with("ai-agent.yml")));
    embedded.retain(|file| {
        !listed
            .iter()
            .any(|source| file.starts_with(source.canonicalize().unwrap_or(source.clone())))
    });
    assert_eq!(
        embedded,
        [] as [&Path; 0],
        "add these to skflow_sources in action/common.sh"
    );
}
