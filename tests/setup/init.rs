use serde_json::json;

use crate::support::{Fault, REPO, World, assert_has, assert_lacks, git};
use crate::{
    AGENT, CI, CONFIG, DEV, DISPATCH, REPORT, SCHEDULE, changed, config, dev_checks, yaml,
};

const TESTS: &str = "name: CI\non: pull_request\njobs: {a: {steps: [{uses: actions/checkout@v7}]}}";

fn with_remote(url: &str) -> World {
    let world = World::new();
    git(&world.workspace, &["remote", "add", "origin", url]);
    world
}

fn labels(world: &World) -> Vec<String> {
    world.github.state().repos[REPO].labels.clone()
}

#[test]
fn init_writes_the_workflows_at_the_root_and_says_what_is_still_needed() {
    let world = World::with_files(&[("src/lib.c", "")]);

    let run = world
        .skflow(&["init"])
        .in_folder(world.workspace.join("src"))
        .run()
        .done();

    assert_eq!(
        changed(&world),
        [".github/ai/README.md", CONFIG, REPORT, DEV, AGENT]
    );
    let conversation = json!({ "start": true, "follow_up": true, "resume": true, "notify": true });
    assert_eq!(config(&world), json!({ "conversation": conversation }));
    assert_has(
        &run.stdout,
        &[
            "ANTHROPIC_API_KEY",
            "create and approve pull requests",
            "No tests were found",
            "not tested before it is proposed",
            "comment `/agent code: WHAT TO DO`",
        ],
    );
    assert!(world.github.requests().is_empty());
}

#[test]
fn with_ci_of_its_own_a_repository_gets_dev_checks_only_on_request() {
    let world = World::with_files(&[(CI, TESTS)]);

    let run = world.skflow(&["init"]).run().done();

    assert_eq!(changed(&world), [".github/ai/README.md", CONFIG, AGENT]);
    assert_eq!(
        world.read(AGENT),
        include_str!("../../examples/workflows/ai-agent.yml")
    );
    assert_has(&run.stdout, &["skflow init --dev-checks"]);

    world.commit(&[]);
    let add = world.skflow(&["init", "--dev-checks"]);
    add.run().done();
    assert_eq!(changed(&world), [REPORT, DEV]);
    assert_eq!(yaml(world.read(DEV))["name"], "AI agent dev checks");
    add.run().skipped("already has");

    let world = World::with_files(&[(CI, TESTS)]);
    world.skflow(&["init", "--dev-checks"]).run().done();
    assert_has(&changed(&world).join(" "), &[AGENT, DEV, REPORT]);
}

#[test]
fn every_workflow_that_runs_for_the_agents_branch_is_listened_to() {
    let world = World::new();
    for (file, text) in [
        (
            "a.yml",
            "name: C++ [fast]\non: {pull_request: }\njobs: {a: {steps: [{run: x}]}}",
        ),
        (
            "b.yaml",
            "on: push\njobs: {a: {steps: [{uses: actions/checkout@v7}]}}",
        ),
        ("c.yml", "name: Labels\non: [pull_request_target]"),
        ("d.yml", "name: Deploy\non: {push: {branches: [main]}}"),
        (
            "e.yml",
            "name: Release\non: {push: {tags: [v*]}, schedule: []}",
        ),
        (
            "f.yml",
            "name: Backport\non: {pull_request: {types: [closed]}}",
        ),
    ] {
        world.write(&format!(".github/workflows/{file}"), text);
    }

    world.skflow(&["init"]).run().done();

    let names = [
        r"C\+\+ \[fast\]",
        ".github/workflows/b.yaml",
        "Labels",
        "AI agent dev checks",
    ];
    assert_eq!(
        yaml(world.read(AGENT))["on"]["workflow_run"]["workflows"],
        json!(names)
    );
    // None of them tests a pull request that is opened with the job's token.
    assert!(world.workspace.join(DEV).exists());
}

#[test]
fn an_app_gets_the_jobs_permissions_and_the_job_keeps_none() {
    let world = World::new();

    let run = world.skflow(&["init", "--app"]).run().done();

    let job = &yaml(world.read(AGENT))["jobs"]["agent"];
    assert_eq!(job["permissions"], json!({}));
    let inputs = json!({
        "client-id": "${{ vars.SKFLOW_AGENT_CLIENT_ID }}",
        "private-key": "${{ secrets.SKFLOW_AGENT_PRIVATE_KEY }}",
        "permission-actions": "read",
        "permission-contents": "write",
        "permission-issues": "write",
        "permission-pull-requests": "write",
        "permission-statuses": "read",
    });
    assert_eq!(job["steps"][0]["with"], inputs);
    assert_eq!(
        job["steps"][1]["with"]["github_token"],
        "${{ steps.app.outputs.token }}"
    );
    assert_has(&world.read(REPORT), &["vars.SKFLOW_APP_LOGIN"]);
    assert_has(
        &run.stdout,
        &["SKFLOW_APP_LOGIN", "This trusts the model's code"],
    );
    world
        .skflow(&["init", "--app"])
        .run()
        .invalid("init --update --app");
}

#[test]
fn without_tests_the_one_check_passes_but_can_still_fail() {
    let world = World::with_files(&[("git's guide.md", "<<<<<<< HEAD\n")]);
    world.skflow(&["init"]).run().done();
    let checks = world.skflow(&["checks", "--out=../logs", &dev_checks(&world).concat()]);

    world.commit(&[]);
    checks.run().done();
    world.commit(&[("cart.c", "<<<<<<< ours\n")]);
    checks.run().failed("Conflict markers");
}

#[test]
fn a_repository_without_a_commit_is_enough() {
    let world = World::new();
    git(world.scratch.path(), &["init", "-q", "new"]);
    let new = world.scratch.path().join("new");

    world.skflow(&["init"]).in_folder(&new).run().done();

    assert!(new.join(AGENT).is_file());
}

#[test]
fn outside_a_repository_nothing_is_written() {
    let world = World::new();
    let init = world
        .skflow(&["init"])
        .without_checkout()
        .env("GIT_CEILING_DIRECTORIES", world.scratch.path());

    init.run().invalid("working copy of a git repository");

    assert_eq!(
        std::fs::read_dir(world.scratch.path().join("empty"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn one_file_in_the_way_stops_everything() {
    let world = World::with_files(&[(DEV, "name: Ours\n")]);

    for arguments in [
        &["init"][..],
        &["init", "--migrate"],
        &["init", "--dispatch", "--labels"],
    ] {
        world.skflow(arguments).with_token().run().invalid(DEV);
        assert!(changed(&world).is_empty() && world.github.requests().is_empty());
    }
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_not_written_through() {
    let world = World::with_files(&[(".github/workflows/ci.yml", "")]);
    let outside = world.scratch.path().join("outside");
    std::os::unix::fs::symlink(&outside, world.workspace.join(AGENT)).unwrap();

    world.skflow(&["init"]).run().invalid("never overwrites");

    assert!(!outside.exists());
}

#[test]
fn a_sparse_checkout_hides_neither_a_workflow_nor_a_manifest() {
    let world = World::with_files(&[
        (DEV, "name: Ours\n"),
        ("web/package.json", r#"{"scripts": {"test": "x"}}"#),
    ]);
    git(&world.workspace, &["sparse-checkout", "set", "src"]);
    for arguments in [&["init"][..], &["init", "--migrate"]] {
        world
            .skflow(arguments)
            .run()
            .invalid("git sparse-checkout add .github");
        assert!(!world.workspace.join(".github").exists());
    }

    git(&world.workspace, &["sparse-checkout", "add", ".github"]);
    world.skflow(&["init"]).run().invalid("never overwrites");
    std::fs::remove_file(world.workspace.join(DEV)).unwrap();
    world.skflow(&["init"]).run().done();
    assert_eq!(
        dev_checks(&world)[1],
        "npm test (web): cd web && npm run test"
    );
}

#[test]
fn the_schedule_is_apart_from_the_commands_but_does_the_same_in_the_same_queue() {
    let world = World::new();
    world.skflow(&["init", "--dispatch"]).run().done();
    let [mut commands, schedule] = [DISPATCH, SCHEDULE].map(|path| yaml(world.read(path)));

    assert!(commands["on"]["schedule"].is_null() && commands["on"]["issue_comment"].is_object());
    assert!(schedule["on"]["schedule"].is_array());
    commands["jobs"]["chain"]
        .as_object_mut()
        .unwrap()
        .remove("if");
    assert_eq!(commands["jobs"], schedule["jobs"]);
}

#[test]
fn a_later_init_adds_only_what_its_flags_name() {
    let world = World::new();
    world.skflow(&["init"]).run().done();
    std::fs::remove_file(world.workspace.join(DEV)).unwrap();
    world.commit(&[(AGENT, &(world.read(AGENT) + "# Edited\n"))]);

    world.skflow(&["init"]).run().invalid("never overwrites");
    let run = world.skflow(&["init", "--dispatch"]).run().done();

    assert_eq!(changed(&world), [SCHEDULE, DISPATCH]);
    assert_has(&run.stdout, &["SKFLOW_DISPATCH_TOKEN", "dispatch.repos"]);
    world
        .skflow(&["init", "--dispatch"])
        .run()
        .skipped("already has");
}

#[test]
fn an_agents_workflow_under_another_name_gets_no_twin() {
    let path = ".github/workflows/bot.yml";
    let world = World::with_files(&[(path, include_str!("../../examples/workflows/ai-agent.yml"))]);

    world.skflow(&["init"]).run().invalid(path);
    world
        .skflow(&["init", "--app"])
        .run()
        .invalid("bot.yml exists");
    world.skflow(&["init", "--dispatch"]).run().done();

    assert_eq!(changed(&world), [SCHEDULE, DISPATCH]);
}

#[test]
fn the_filter_lets_the_configured_phrases_and_labels_through() {
    let config = r#"{"trigger_phrases": ["/bot", "o'bot"], "labels": {"agent_on": "AI: \"on\""}}"#;
    let world = World::with_files(&[(CONFIG, config)]);

    world.skflow(&["init"]).run().done();

    let workflow = yaml(world.read(AGENT));
    let condition = workflow["jobs"]["agent"]["if"].as_str().unwrap();
    assert_has(
        condition,
        &[
            "body, '/bot')",
            "body, 'o''bot')",
            r#"'["AI: \"on\"", "cody:enabled""#,
        ],
    );
    assert_lacks(condition, &["/agent", "agent:on"]);
    assert_has(&world.read(".github/ai/README.md"), &["`/bot code`"]);
}

#[test]
fn a_broken_configuration_is_named_before_anything_is_written() {
    let world = World::with_files(&[(CONFIG, r#"{"trigger_phrase": []}"#)]);

    world
        .skflow(&["init"])
        .run()
        .invalid("did you mean `trigger_phrases`");

    assert!(changed(&world).is_empty());
}

#[test]
fn missing_labels_are_created_and_existing_ones_left_alone() {
    let world = with_remote(&format!("git@127.0.0.1:{REPO}.git"));
    world.github.state().repo(REPO).labels = vec!["Agent:ON".into()];
    let init = world.skflow(&["init", "--labels"]).with_token();

    init.run().done();

    assert_eq!(labels(&world).len(), 16);
    assert_has(
        &labels(&world).join(" "),
        &[
            "Agent:ON",
            "agent:needs_human",
            "agent:PLANNING",
            "cody:code",
            "claude",
        ],
    );
    init.run().skipped("already has");
    assert!(world.github.writes().is_empty());
}

#[test]
fn a_lost_reply_does_not_fail_or_double_a_label() {
    let world = with_remote(&format!("git@127.0.0.1:{REPO}.git"));
    world.github.fail("POST .*/labels", 1, Fault::LostReply);

    world
        .skflow(&["init", "--labels"])
        .with_token()
        .run()
        .done();

    assert_eq!(labels(&world).len(), 16);
}

#[test]
fn when_the_labels_cannot_be_made_no_file_is_either() {
    let world = with_remote(&format!("git@git.example:{REPO}.git"));
    let init = world.skflow(&["init", "--labels"]);

    init.clone()
        .with_token()
        .run()
        .invalid("Set GITHUB_REPOSITORY");
    assert!(world.github.requests().is_empty());
    let init = init.env("GITHUB_REPOSITORY", REPO);
    init.run().invalid("GITHUB_TOKEN is not set");
    world.github.fail("POST .*/labels", 1, Fault::Status(403));
    init.with_token().run().failed("403");

    assert!(changed(&world).is_empty());
}

#[test]
fn a_dry_run_changes_neither_files_nor_labels() {
    let world = with_remote(&format!("http://127.0.0.1/{REPO}"));

    let run = world
        .skflow(&["init", "--labels", "--dispatch", "--dry-run"])
        .with_token()
        .run()
        .done();

    assert_has(
        &run.stdout,
        &[
            "Would create the label agent:on",
            &format!("Would write {DISPATCH}"),
        ],
    );
    assert!(changed(&world).is_empty() && world.github.writes().is_empty());
}

#[test]
fn bash_completes_commands_and_flags() {
    let world = World::new();
    let script = world.skflow(&["completions", "bash"]).run().done().stdout;
    let ask = "COMP_WORDS=(skflow init --mi); COMP_CWORD=2; _skflow skflow --mi init; echo ${COMPREPLY[*]}";
    let file = world.write("complete.sh", format!("{script}\n{ask}\n"));

    let output = std::process::Command::new("bash")
        .arg(file)
        .output()
        .unwrap();

    assert_eq!(String::from_utf8_lossy(&output.stdout), "--migrate\n");
}

#[test]
fn with_via_the_workflow_holds_no_secret_and_gives_the_preflight_all_that_it_asks_for() {
    let mut pairs = vec![("vertex", "gemini")];
    for via in ["federation", "bedrock", "vertex", "azure"] {
        pairs.extend([(via, "claude"), (via, "codex")]);
    }
    let empty = World::new();
    for (via, provider) in pairs {
        let world = empty.copy();
        let init = world.skflow(&["init", "--via", via, "--provider", provider]);
        let run = init.run().done();

        let workflow = world.read(AGENT);
        crate::support::assert_lacks(&workflow, &["secrets.", "three keys"]);
        for rest in workflow.split("vars.").skip(1) {
            assert_has(&run.stdout, &[rest.split(' ').next().unwrap()]);
        }
        let job = yaml(workflow)["jobs"]["agent"].take();
        assert_eq!(job["permissions"]["id-token"], "write");
        // What the permission and AWS's login step add to the environment.
        let mut names = vec![
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        ];
        let steps = job["steps"].as_array().unwrap();
        if steps[0]["with"]["role-to-assume"].is_string() {
            names.extend(["AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]);
        }
        let given = steps.last().unwrap()["env"].as_object();
        names.extend(given.into_iter().flatten().map(|(name, _)| name.as_str()));
        let mut check = world.skflow(&["--check"]);
        for name in names {
            let is_address = name.ends_with("_URL") || name.ends_with("_ENDPOINT");
            check = check.env(name, if is_address { world.model.url() } else { "a" });
        }
        check.run().done();
    }
    let init = empty.skflow(&["init", "--via", "azure", "--provider", "gemini"]);
    init.run().invalid("gemini with --via vertex");
}
