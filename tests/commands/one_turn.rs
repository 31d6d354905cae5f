//! One model turn, from a context file to a contract.

use super::*;

#[test]
fn the_contract_is_written_with_the_rules_applied_and_github_is_not_touched() {
    let world = World::new();
    let say = answer("Ask @ada.", "READY_TO_CODE")
        .with("labels_add", json!(["cap:ci", "bug"]))
        .with("labels_remove", json!(["agent:on"]));
    world.model.will([say]);

    let run = world
        .with_models(&[
            "--provider",
            "CLAUDE",
            "--context",
            CONTEXT,
            "--out",
            "out/answer.json",
        ])
        .with_token()
        .run()
        .done();

    let expected = json!({
        "comment_markdown": "Ask @\u{200b}ada.",
        "labels_add": ["cap:ci"],
        "labels_remove": [],
        "next_state": "PLANNING",
        "needs_human": false,
    });
    assert_eq!(
        serde_json::from_str::<Value>(&world.read("out/answer.json")).unwrap(),
        expected
    );
    assert_eq!(
        (run.output("state"), run.output("provider")),
        ("PLANNING", "claude")
    );
    assert_has(
        &world.model.last_prompt(),
        &[
            "acme/shop#12, by reporter",
            "It began with the last release.",
            "/agent have a look",
        ],
    );
    assert!(world.github.requests().is_empty());
}

#[test]
fn a_failure_still_writes_a_valid_contract() {
    let world = World::new();
    world
        .turn("codex")
        .env("OPENAI_API_KEY", " \n")
        .run()
        .failed("OPENAI_API_KEY is not set, or is empty");
    let result = world.result();
    assert_eq!(
        (
            &result["needs_human"],
            &result["next_state"],
            &result["labels_add"]
        ),
        (&json!(true), &json!("PLANNING"), &json!([]))
    );
    assert_has(
        result["comment_markdown"].as_str().unwrap(),
        &["OPENAI_API_KEY"],
    );
}

#[test]
fn a_custom_template_and_a_tighter_wider_contract_take_effect() {
    let world = World::new();
    let mut schema: Value =
        serde_json::from_str(include_str!("../../schema/agent_contract.schema.json")).unwrap();
    schema["properties"]["comment_markdown"]["maxLength"] = 5.into();
    schema["properties"]["risk"] = json!({ "enum": ["low", "high"] });
    world.write("schema.json", schema.to_string());
    world.write("prompt.md", "\u{feff}See {{ISSUE_URL}}\r\n${{ secrets.X }}");
    world.model.will([
        answer("Too long", "PLANNING"),
        answer("Short", "PLANNING").with("risk", "low".into()),
    ]);

    world
        .with_models(&[
            "--context",
            CONTEXT,
            "--template",
            "prompt.md",
            "--schema",
            "schema.json",
        ])
        .run()
        .done();

    assert_has(
        &world.model.last_prompt(),
        &[
            "See https://github.com/acme/shop/issues/12\n${{ secrets.X }}",
            "longer than 5 characters",
        ],
    );
    assert_eq!(world.result()["risk"], "low");
}

#[test]
fn bad_input_exits_with_2_before_any_request() {
    let world = World::new();
    world.write("broken.json", "{\"title\": 7}");
    world.write("empty.json", "{}");
    world.write("bad.md", "{{#if}");
    for (arguments, fault) in [
        (
            &["--provider", "gpt", "--context", CONTEXT][..],
            "unknown provider `gpt`",
        ),
        (&["--provider", "codex"], "needs --context"),
        (&["--context", "missing.json"], "cannot read missing.json"),
        (
            &["--context", "broken.json"],
            "broken.json: title: invalid type",
        ),
        (&["--context", "empty.json"], "missing field `title`"),
        (
            &["--context", CONTEXT, "--template", "bad.md"],
            "bad.md: line 1: not a valid template",
        ),
        (
            &["--context", CONTEXT, "--schema", "empty.json"],
            "lacks `comment_markdown`",
        ),
        (
            &["--context", CONTEXT, "--config", "missing.json"],
            "cannot read missing.json",
        ),
    ] {
        world.with_models(arguments).run().invalid(fault);
    }
    world
        .turn("codex")
        .env("OPENAI_BASE_URL", "localhost:1")
        .run()
        .invalid("OPENAI_BASE_URL must be a URL");
    assert_eq!(world.model.calls(), 0);
}
