//! `init --update`, on the workflows that 1.0.0 wrote.

use serde_json::{Value, json};

use crate::support::{World, assert_has, assert_lacks, git};
use crate::{AGENT, CI, CONFIG, DEV, DISPATCH, REPORT, SCHEDULE, changed, config, yaml};

const OLD_AGENT: &str = include_str!("1.0.0/ai-agent.yml");
const OLD_REPORT: &str = include_str!("1.0.0/ai-agent-dev-report.yml");
const OLD_DEV: &str = include_str!("1.0.0/ai-agent-dev.yml");
const OLD_DISPATCH: &str = include_str!("1.0.0/ai-dispatch.yml");

const PROJECT: [(&str, &str); 3] = [
    ("go.mod", "go 1.24"),
    ("a.go", ""),
    (CI, "name: CI\non: pull_request"),
];

fn project_with(files: &[(&str, &str)]) -> World {
    World::with_files(&[&PROJECT, files].concat())
}

/// Applies the patch, and gives the notes. After it, there is nothing more to update.
fn update(world: &World, flags: &[&str]) -> String {
    let update = world.skflow(&[&["init", "--update"], flags].concat());
    let before = changed(world);
    let run = update.run().done();
    assert_eq!(changed(world), before);

    std::fs::write(world.scratch.path().join("patch"), &run.stdout).unwrap();
    git(&world.workspace, &["apply", "../patch"]);
    assert_eq!(update.run().skipped("nothing to update").stdout, "");
    run.stderr
}

fn agent_job(world: &World) -> Value {
    yaml(world.read(AGENT))["jobs"]["agent"].clone()
}

#[test]
fn untouched_workflows_become_what_init_writes_today() {
    for flags in [&[][..], &["--app"]] {
        let old = project_with(&[
            (AGENT, OLD_AGENT),
            (DEV, OLD_DEV),
            (REPORT, OLD_REPORT),
            (DISPATCH, OLD_DISPATCH),
        ]);
        let new = project_with(&[]);
        new.skflow(&[&["init", "--dispatch"], flags].concat())
            .run()
            .done();

        let notes = update(&old, flags);

        for path in [AGENT, REPORT, DISPATCH, CONFIG] {
            assert_eq!(yaml(old.read(path)), yaml(new.read(path)), "{path}");
        }
        let [mut moved, schedule] = [&old, &new].map(|world| yaml(world.read(SCHEDULE)));
        let filter = moved["jobs"]["chain"].as_object_mut().unwrap().remove("if");
        assert_has(filter.unwrap().as_str().unwrap(), &["!= 'issue_comment'"]);
        assert_eq!(moved, schedule);
        assert_eq!(
            old.read(DEV),
            include_str!("../../examples/workflows/ai-agent-dev.yml")
        );
        assert_lacks(&old.read(AGENT), &["runs no code"]);
        assert_has(&notes, &["adds `conversation` and `sandbox`"]);
        assert_lacks(&notes, &["pins", "your own"]);
    }
}

#[test]
fn a_repositorys_own_choices_stay() {
    let own = OLD_AGENT
        .replace("ubuntu-latest", "[self-hosted, big] # ours")
        .replace("org/skflow-action@v1", "acme/skflow-action@0123abc")
        .replace("contents: write", "contents: read")
        .replace("      queue: max\n", "")
        .replace(
            "    steps:\n",
            "    env:\n      HTTPS_PROXY: http://proxy.example\n    steps:\n",
        )
        .replace(
            "    steps:\n",
            "    steps:\n      - uses: actions/setup-go@v5\n",
        )
        .replace("  ", "    ")
        .replace("- uses", "-   uses")
        .replace('\n', "\r\n");
    let path = ".github/workflows/our agent.yaml";
    let settings = r#"{"trigger_phrases": ["/bot"]}"#;
    let world = project_with(&[
        (path, &format!("\u{feff}{}", own.trim_end())),
        (CONFIG, settings),
    ]);

    let notes = update(&world, &[]);

    assert_has(&notes, &["our agent.yaml pins skflow's action"]);
    let text = world.read(path);
    assert!(!text.replace("\r\n", "").contains('\n'));
    assert_has(&text, &["[self-hosted, big] # ours"]);
    let before = &yaml(own)["jobs"]["agent"];
    let after = yaml(text.replace('\u{feff}', ""));
    assert_eq!(
        after["on"]["pull_request_review"]["types"],
        json!(["submitted"])
    );
    let after = &after["jobs"]["agent"];
    for key in ["runs-on", "env", "steps"] {
        assert_eq!(after[key], before[key]);
    }
    assert_eq!(after["permissions"]["contents"], "read");
    assert_eq!(after["permissions"]["statuses"], "read");
    assert!(after["concurrency"]["queue"].is_null());
    assert_has(
        after["if"].as_str().unwrap(),
        &["'/bot'", "pull_request_review"],
    );
    assert_eq!(config(&world)["trigger_phrases"], json!(["/bot"]));
}

#[test]
fn a_filter_or_a_queue_of_ones_own_stays_and_is_named() {
    let own = OLD_AGENT
        .replace(
            "    if: >-\n",
            "    if: >-\n      github.actor != 'intern' &&\n",
        )
        .replace("group: skflow-", "group: ours-");
    let world = project_with(&[(AGENT, &own)]);

    let notes = update(&world, &[]);

    let before = &yaml(own)["jobs"]["agent"];
    for key in ["if", "concurrency"] {
        assert_eq!(agent_job(&world)[key], before[key]);
    }
    assert_has(
        &notes,
        &[
            "The `if:` in",
            "`concurrency` in",
            "pull_requests[0].number",
        ],
    );
}

#[test]
fn a_checkout_is_held_to_the_default_branch_before_reviews_can_start_it() {
    let steps = "    steps:\n      - uses: actions/checkout@v7\n      - run: ./ours.sh\n";
    let other =
        "  other:\n    steps:\n    - uses: actions/checkout@v7\n      with:\n        lfs: true";
    let world = project_with(&[(AGENT, &(OLD_AGENT.replace("    steps:\n", steps) + other))]);

    let notes = update(&world, &["--app"]);

    let jobs = &yaml(world.read(AGENT))["jobs"];
    for job in ["agent", "other"] {
        let branch = "${{ github.event.repository.default_branch }}";
        assert_eq!(jobs[job]["steps"][0]["with"]["ref"], branch);
    }
    assert_eq!(jobs["agent"]["permissions"]["contents"], "write");
    assert_has(&notes, &["the other jobs"]);
}

#[test]
fn a_token_of_ones_own_is_not_replaced_by_an_apps() {
    let own = format!("{OLD_AGENT}          github_token: ${{{{ secrets.OURS }}}}\n");
    let world = project_with(&[(AGENT, &own)]);

    let notes = update(&world, &["--app"]);

    assert_has(&world.read(AGENT), &["secrets.OURS"]);
    assert_lacks(&world.read(AGENT), &["create-github-app-token"]);
    assert_has(&notes, &["already gives skflow a token"]);
}

#[test]
fn the_artifacts_name_changes_in_both_workflows_or_in_neither() {
    let dev = OLD_DEV.replace("name: agent-dev-logs", "name: \"${{ env.LOGS }}\"");
    let world = project_with(&[(AGENT, OLD_AGENT), (DEV, &dev), (REPORT, OLD_REPORT)]);

    update(&world, &[]);

    assert_eq!(world.read(DEV), dev);
    assert_has(
        &world.read(REPORT),
        &["name: agent-dev-logs\n", "[requested, completed]"],
    );
}

#[test]
fn later_changes_to_workflows_and_settings_reach_the_filter() {
    let world = project_with(&[]);
    world.skflow(&["init"]).run().done();
    world
        .skflow(&["init", "--update"])
        .run()
        .skipped("nothing to update");
    world.write(
        ".github/workflows/docs.yml",
        "name: Docs\non: [pull_request]",
    );
    world.write(
        ".github/ai/cody.json",
        r#"{"pull_request": {"branch_prefix": "ai/"}}"#,
    );

    update(&world, &[]);

    let runs = &yaml(world.read(AGENT))["on"]["workflow_run"];
    assert_eq!(
        runs["workflows"],
        json!(["CI", "AI agent dev checks", "Docs"])
    );
    assert_eq!(runs["branches"], json!(["ai/*"]));
    assert_has(&world.read(AGENT), &["head_branch, 'ai/')"]);

    let with_own_branch = world
        .read(AGENT)
        .replace(r#"["ai/*"]"#, r#"["ai/*", main]"#);
    world.write(AGENT, with_own_branch);
    world
        .skflow(&["init", "--update"])
        .run()
        .skipped("nothing to update");
}

#[test]
fn what_cannot_be_patched_is_named_and_no_patch_is_printed() {
    let steps = "jobs:\n  a:\n    steps:\n      - uses: org/skflow-action@v1\n";
    for (workflow, cause) in [
        (
            "on: push".to_owned(),
            "no workflow here runs skflow's agent",
        ),
        (
            format!("on: [issues]\n{steps}"),
            "cannot edit `on.pull_request_review`",
        ),
        (format!("on: [issues\n{steps}"), "ai-agent.yml"),
        (OLD_AGENT.replace('\n', "\r"), "with LF or CRLF"),
    ] {
        let world = World::with_files(&[(AGENT, &workflow)]);
        let run = world.skflow(&["init", "--update"]).run().invalid(cause);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_login_is_added_beside_the_keys_and_an_app_leaves_it_its_permission() {
    let own_providers = r#"{"providers": {"claude": {"reasoning_effort": "low"}}}"#;
    for via in ["federation", "vertex"] {
        let world = project_with(&[(AGENT, OLD_AGENT), (CONFIG, own_providers)]);
        let init = world.skflow(&["init", "--via", via]);
        init.run().invalid("With --update");

        let notes = update(&world, &["--via", via]);
        update(&world, &["--app"]);

        assert_has(
            &notes,
            &[&format!("providers.claude.via in it to \"{via}\"")],
        );
        assert_eq!(agent_job(&world)["permissions"]["id-token"], "write");
        let kept = ["secrets.ANTHROPIC_API_KEY", "vars.ANTHROPIC_"];
        assert_has(&world.read(AGENT), &kept);
    }
}

#[test]
fn a_login_gives_no_other_job_a_permission() {
    let workflow = "on:\n  issues:\npermissions:\n  contents: write\njobs:\n  agent:\n    steps:\n      \
                    - uses: org/skflow-action@v1\n  other:\n    steps: []\n";
    let world = project_with(&[(AGENT, workflow)]);

    update(&world, &["--via", "bedrock"]);

    assert_eq!(
        yaml(world.read(AGENT))["permissions"],
        json!({ "contents": "write" })
    );
    let own =
        json!({ "contents": "write", "actions": "read", "statuses": "read", "id-token": "write" });
    assert_eq!(agent_job(&world)["permissions"], own);
}
