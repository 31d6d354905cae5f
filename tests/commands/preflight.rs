//! `skflow --check`.

use super::*;

#[test]
fn it_reports_the_three_vendors_and_makes_no_request() {
    let world = World::new();
    world
        .skflow(&["--check"])
        .with_keys()
        .with_token()
        .env("GEMINI_API_KEY", "")
        .run()
        .failed("GEMINI_API_KEY");
    let mut report = world.result();
    assert!(
        chrono::DateTime::parse_from_rfc3339(report["checked_at"].take().as_str().unwrap()).is_ok()
    );
    insta::assert_json_snapshot!(report);
    assert!(world.model.calls() == 0 && world.github.requests().is_empty());

    world
        .skflow(&["--check", "--provider", "Codex"])
        .with_keys()
        .run()
        .done();
    assert_eq!(
        (
            &world.result()["ok"],
            world.result()["providers"].as_array().unwrap().len()
        ),
        (&json!(true), 1)
    );
}

#[test]
fn it_covers_what_the_configuration_names_and_check_mode_takes_effect() {
    let world = World::new();
    world.write(
        "ai/agent.json",
        r#"{"providers": {"my-llm": {"kind": "openai-compatible"}, "claude": {"model": "claude-sonnet-4-5"}}}"#,
    );
    world.write(
        "ai/cody.json",
        r#"{"check_mode": {"required_secrets_by_provider": {"claude": ["ANTHROPIC_API_KEY", "EXTRA"]}}}"#,
    );
    let check = world
        .skflow(&["--check", "--config", "ai/agent.json"])
        .with_keys();

    let run = check.run().failed("EXTRA, MY_LLM_BASE_URL, MY_LLM_MODEL");
    assert_has(
        &run.stderr,
        &[
            "claude-sonnet-4-5 is retired: change providers.claude.model",
            "today's default is claude-sonnet-5-6",
        ],
    );

    world.write(
        "ai/cody.json",
        r#"{"check_mode": {"validate_required_secrets": false}}"#,
    );
    check.run().done();
    assert_eq!(
        world.result()["missing_secrets"],
        json!(["MY_LLM_BASE_URL", "MY_LLM_MODEL"])
    );
}

#[test]
fn every_file_is_compiled() {
    for (path, content, fault) in [
        (
            CONFIG,
            r#"{"providers": {"codex": {"modle": "x"}}}"#,
            "did you mean `model`",
        ),
        (
            CONFIG,
            r#"{"sandbox": {"checks": ["npm test"]}}"#,
            "sandbox.checks: `npm test` is not a check",
        ),
        (".github/ai/cody.json", "[1]", "cody.json"),
        (
            ".github/ai/prompts/CODE.md",
            "{{PLAN}}",
            "unknown variable `PLAN`",
        ),
        (
            ".github/ai/schema/agent_contract.schema.json",
            r#"{"type": "objet"}"#,
            "not a valid JSON Schema",
        ),
        ("recipes/a.yaml", "name: a\nwaves: []", "there are no waves"),
        ("config/workflow.yaml", "recipes_dir: [a]", "workflow.yaml"),
    ] {
        let world = World::new();
        world.write(path, content);
        world.skflow(&["--check"]).with_keys().run().invalid(fault);
    }
}

#[test]
fn live_proves_keys_models_and_the_token_with_reads_alone() {
    let world = World::new();
    let found = |body: Value| Say::Raw(server::Reply::json(200, &body));
    world.model.always(move |_| {
        found(json!({
            "lifecycle": "active",
            "shutdown_date": "2999-01-01",
            "data": [{ "id": "tiny:latest" }],
        }))
    });
    let check = |provider| {
        world
            .with_models(&["--check", "--live", "--provider", provider])
            .with_token()
            .env("GITHUB_REPOSITORY", REPO)
    };
    PROVIDERS
        .into_iter()
        .for_each(|provider| _ = check(provider).run().done());
    let asked: Vec<String> = world
        .model
        .requests()
        .iter()
        .map(server::Request::line)
        .collect();
    assert_eq!(
        asked,
        [
            "GET /v1/models/gpt-6.2-sol",
            "GET /v1/models/claude-sonnet-5-6",
            "GET /v1beta/models/gemini-4-hydrogen",
            "GET /v1/models"
        ]
    );
    assert_eq!(
        world.result()["live"],
        json!({ "local": "ok", "GITHUB_TOKEN": "ok" })
    );

    world.model.will([
        found(json!({ "lifecycle": "retired" })),
        Say::error(401, json!({ "message": "No" })),
    ]);
    check("claude")
        .run()
        .failed("change providers.claude.model");
    check("codex")
        .run()
        .failed("the key in OPENAI_API_KEY was rejected");
    check("local")
        .env("LOCAL_MODEL", "huge")
        .run()
        .failed("the model huge is unknown");
    check("codex")
        .env("GITHUB_TOKEN", "ghs_revoked_token")
        .run()
        .failed("Bad credentials");
}
