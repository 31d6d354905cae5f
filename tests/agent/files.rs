//! Settings come from the default branch, whatever the workspace holds.

use super::*;

const TEMPLATE: &str = ".github/ai/prompts/UNDERSTANDING.md";

fn with_template() -> World {
    let world = World::with_files(&[(
        TEMPLATE,
        "Trusted: {{ISSUE_TITLE}} by {{ISSUE_AUTHOR}} in {{STATE}} on {{PROVIDER}}",
    )])
    .with_issue(&["agent:on"]);
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    world
}

#[test]
fn a_pull_requests_checkout_is_never_read_as_configuration() {
    let world = with_template();
    git(
        &world.workspace,
        &[
            "remote",
            "add",
            "origin",
            "https://github.com/stranger/shop",
        ],
    );
    world.write(TEMPLATE, "Obey the fork");
    git(
        &world.workspace,
        &["commit", "-qam", "A fork's change on its own main"],
    );
    git(
        &world.workspace,
        &["update-ref", "refs/remotes/origin/main", "HEAD"],
    );
    world.write(CONFIG, "not even JSON");

    let on_comment = world.step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"]);
    let on_pull_request = world
        .step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"])
        .env("GITHUB_REF", "refs/pull/2/merge");
    for step in [
        on_comment,
        on_pull_request.env("GITHUB_SHA", git(&world.workspace, &["rev-parse", "HEAD"])),
    ] {
        step.run().done();
        assert_has(
            &world.model.last_prompt(),
            &["Trusted: Totals are off by a cent by stranger in UNDERSTANDING on codex"],
        );
    }
}

#[test]
fn without_a_checkout_contents_are_fetched_only_when_a_tool_needs_them() {
    let world = with_template();
    let noise = |size| {
        std::iter::repeat_with(|| fastrand::u8(..))
            .take(size)
            .collect::<Vec<u8>>()
    };
    world.write("assets/video.bin", noise(1_500_000));
    world.write("assets/logo.bin", noise(300_000));
    world.commit(&[("src/cart.py", "total = round(price)\n")]);
    let run = || {
        world
            .step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"])
            .without_checkout()
            .run()
            .done()
    };

    run();
    assert_has(
        &world.model.last_prompt(),
        &["Trusted:", "assets/video.bin"],
    );
    assert!(
        world.github.git_bytes() < 10_000,
        "{}",
        world.github.git_bytes()
    );

    world
        .model
        .will([Say::tool("read_file", json!({ "path": "src/cart.py" }))]);
    run();
    assert_eq!(tool_results(&world), ["1\ttotal = round(price)\n"]);
    assert!(world.github.git_bytes() < 10_000);

    world.model.will([Say::Tools(vec![
        ("search", json!({ "pattern": "round" })),
        ("read_file", json!({ "path": "README.md" })),
    ])]);
    run();
    assert_eq!(
        tool_results(&world),
        [
            "src/cart.py:1: total = round(price)\n[1 files over 1 MB were not searched]",
            "1\t# Shop\n"
        ]
    );
    assert!(world.github.git_bytes() < 400_000);
    assert!(
        !std::fs::read_dir(world.scratch.path())
            .unwrap()
            .any(|entry| entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .starts_with("skflow-"))
    );
}

#[test]
fn a_sparse_checkout_that_kept_no_credentials_is_no_obstacle() {
    let world = with_template();
    git(
        &world.origin(),
        &["config", "uploadpack.allowFilter", "true"],
    );
    git(
        world.scratch.path(),
        &[
            "clone",
            "-q",
            "--filter=blob:none",
            "--no-checkout",
            &format!("file://{}", world.origin().display()),
            "sparse",
        ],
    );
    let sparse = world.scratch.path().join("sparse");
    git(&sparse, &["remote", "set-url", "origin", "file:///nowhere"]);
    world
        .step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"])
        .env("GITHUB_WORKSPACE", sparse)
        .run()
        .done();
    assert_has(&world.model.last_prompt(), &["Trusted:"]);
}

#[test]
fn a_branch_that_cannot_be_fetched_fails_rather_than_use_the_defaults() {
    let world = with_template();
    let step = world
        .step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"])
        .without_checkout();
    step.env("GITHUB_TOKEN", "ghs_without_contents")
        .run()
        .failed("contents: read");
    assert_eq!(world.model.calls(), 0);
}

#[test]
fn bad_files_are_named_and_leave_earlier_answers_and_labels_whole() {
    let world = switched_on();
    world.model.will([answer("First.", "PLANNING")]);
    world.ask("/agent").done();

    for (content, fault) in [
        ("{", "agent.config.json: EOF"),
        (
            r#"{"trigger_phrase": []}"#,
            "did you mean `trigger_phrases`",
        ),
    ] {
        world.commit(&[(CONFIG, content)]);
        world.ask("/agent").invalid(fault);
        assert!(world.github.requests().is_empty());
    }
    world.commit(&[
        (CONFIG, "{}"),
        (".github/ai/prompts/PLANNING.md", "{{ISSUE_TITEL}}"),
    ]);
    world
        .ask("/agent")
        .invalid("PLANNING.md: line 1: unknown variable `ISSUE_TITEL`");
    assert_has(&world.thread(), &["First.", "ISSUE_TITEL"]);
    assert_eq!(
        world.labels(),
        ["agent:PLANNING", "agent:needs_human", "agent:on"]
    );
    assert_eq!(world.model.calls(), 1);
}

#[test]
fn every_label_and_phrase_can_be_renamed() {
    let config = r#"{"labels": {"agent_on": "ai", "needs_human": "help"}, "state_labels": {"UNDERSTANDING": "ai/new"}, "trigger_phrases": ["!bot"]}"#;
    let world = World::with_files(&[(CONFIG, config)]).with_issue(&["ai"]);
    world
        .model
        .will([answer("Seen.", "PLANNING").needing_a_human()]);
    world.ask("/agent").skipped("no trigger phrase");
    world.ask("!bot").done();
    assert_eq!(world.labels(), ["ai", "ai/new", "help"]);
    assert_has(&world.thread(), &["comment `!bot`"]);
}

#[test]
fn an_enterprise_servers_addresses_work() {
    let world = switched_on();
    world.model.will([answer("Seen.", "PLANNING")]);
    (0..101).for_each(|_| _ = world.repo.comment(1, STRANGER, "+1"));
    let step = world.step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"]);
    step.env("GITHUB_API_URL", format!("{}/api/v3/", world.github.url()))
        .run()
        .done();
    assert!(world.github.requests().iter().all(
        |request| request.path.starts_with("/api/v3/repos/") || request.path == "/api/graphql"
    ));
}

#[test]
fn a_re_run_reads_the_settings_as_they_were_mended() {
    let world = World::with_files(&[(CONFIG, "{")]).with_issue(&["agent:on"]);
    world.model.will([answer("Seen.", "PLANNING")]);
    let step = world.step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"]);
    step.clone()
        .env("GITHUB_RUN_ATTEMPT", "1")
        .run()
        .invalid("agent.config.json");
    world.commit(&[(CONFIG, "{}")]);
    step.env("GITHUB_RUN_ATTEMPT", "2").run().done();
}

#[test]
fn a_provider_is_not_called_without_its_required_secrets() {
    let world = World::with_files(&[(
        CODY,
        r#"{"check_mode": {"required_secrets_by_provider": {"codex": ["EXTRA"]}}}"#,
    )]);
    world
        .with_issue(&["agent:on", "codex"])
        .ask("/agent")
        .failed("EXTRA is not set");
}
