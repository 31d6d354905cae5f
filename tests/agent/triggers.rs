//! Who and what may call the agent.

use super::*;

#[test]
fn a_maintainers_comment_gets_an_answer_and_moves_the_state() {
    let world = switched_on();
    world
        .model
        .will([answer("The sum is rounded per item.", "PLANNING")]);

    let run = world.ask("Could you look, @Agent?").done();

    assert_has(&world.thread(), &["The sum is rounded per item."]);
    assert_eq!(world.labels(), ["agent:PLANNING", "agent:on"]);
    let outputs = [
        "state",
        "provider",
        "needs_human",
        "input_tokens",
        "cached_tokens",
        "output_tokens",
    ]
    .map(|name| run.output(name));
    assert_eq!(outputs, ["PLANNING", "codex", "false", "100", "40", "10"]);
    assert_has(
        run.output("comment_url"),
        &["/acme/shop/issues/1#issuecomment-"],
    );
    assert_has(
        &run.summary,
        &[
            "100 tokens in (40 cached), 10 out",
            run.output("comment_url"),
        ],
    );
}

#[test]
fn each_kind_of_label_is_a_trigger_in_any_case() {
    for (label, provider, state) in [
        ("Agent:ON", "codex", "UNDERSTANDING"),
        ("claude", "claude", "UNDERSTANDING"),
        ("agent:planning", "codex", "PLANNING"),
    ] {
        let world = World::new().with_issue(&["AGENT:on"]);
        world.model.will([answer("Seen.", state)]);
        assert_eq!(world.press(label).done().output("provider"), provider);
        assert_has(
            &world.model.last_prompt(),
            &[&format!("Your task: {state}")],
        );
        assert_eq!(
            world
                .labels()
                .iter()
                .filter(|label| label.eq_ignore_ascii_case(&format!("agent:{state}")))
                .count(),
            1
        );
    }
}

#[test]
fn a_manual_run_forces_the_state_and_the_provider() {
    let world = World::new().with_issue(&["agent:on", "agent:UNDERSTANDING", "claude"]);
    world.model.will([answer("A plan.", "PLANNING")]);
    let inputs =
        json!({ "target_number": "1", "force_state": "planning", "force_provider": "Gemini" });

    world
        .handle(&world.repo.run_manually(MAINTAINER, inputs))
        .done();

    assert_eq!(world.model.providers(), ["gemini"]);
    assert_eq!(world.labels(), ["agent:PLANNING", "agent:on", "claude"]);
    for (inputs, fault) in [
        (json!({ "target_number": "one" }), "target_number"),
        (
            json!({ "target_number": 1, "force_state": "DONE" }),
            "unknown state `DONE`",
        ),
        (
            json!({ "target_number": 1, "force_provider": "claud" }),
            "did you mean `claude`",
        ),
    ] {
        world
            .handle(&world.repo.run_manually(MAINTAINER, inputs))
            .invalid(fault);
        assert!(world.github.writes().is_empty());
    }
}

#[test]
fn anything_else_is_skipped_without_a_request() {
    let world = switched_on();
    let mut edited = world.repo.comment(1, MAINTAINER, "/agent");
    edited.payload["action"] = "edited".into();
    for (event, reason) in [
        (
            world
                .repo
                .comment(1, MAINTAINER, "See docs/agent and `/agent`"),
            "no trigger phrase",
        ),
        (
            world.repo.comment(1, "renovate[bot]", "/agent"),
            "not in allowed_bots",
        ),
        (
            world
                .repo
                .comment(1, MAINTAINER, "<!-- skflow:reply v1 {} -->\n\nTry /agent"),
            "skflow's marker",
        ),
        (
            world.repo.comment(
                1,
                MAINTAINER,
                "<!-- AI_MULTI_AGENT_THREAD v1 -->\nTry /agent",
            ),
            "skflow's marker",
        ),
        (
            world.repo.label(1, MAINTAINER, "bug"),
            "the label `bug` is not a trigger",
        ),
        (
            world.repo.event_about("issues", "opened", 1, MAINTAINER),
            "(opened) is not a trigger",
        ),
        (edited, "(edited) is not a trigger"),
    ] {
        let run = world.handle(&event).skipped(reason);
        assert_has(&run.stderr, &[reason]);
        assert_has(&run.summary, &["skipped"]);
        assert!(world.github.requests().is_empty());
    }
}

#[test]
fn the_actor_needs_write_access_whatever_the_payload_claims() {
    let world = switched_on();
    for event in [
        world.repo.comment(1, STRANGER, "/agent"),
        world.repo.comment(1, TRIAGER, "/agent"),
        world.repo.label(1, TRIAGER, "cody:retry"),
    ] {
        world.handle(&event).skipped("has no write access");
        assert!(world.github.writes().is_empty());
    }
    assert_eq!(world.model.calls(), 0);
}

#[test]
fn an_allowed_bot_needs_no_access() {
    let world =
        World::with_files(&[(CONFIG, r#"{"allowed_bots": ["Dispatcher"]}"#)]).with_issue(&[]);
    world.model.will([answer("Seen.", "PLANNING")]);
    world
        .handle(&world.repo.label(1, "dispatcher[bot]", "agent:on"))
        .done();
    assert_has(&world.thread(), &["**Next:** a maintainer"]);
}

#[test]
fn the_switch_and_the_open_state_count_as_they_are_now() {
    let world = World::new().with_issue(&[]);
    let event = world.repo.label(1, MAINTAINER, "agent:on");
    world.repo.unlabel(1, "agent:on");
    world
        .handle(&event)
        .skipped("neither agent:on nor cody:enabled");

    let event = world.repo.label(1, MAINTAINER, "agent:on");
    world.repo.close(1, "completed");
    world.handle(&event).skipped("closed");
    assert!(world.repo.bot_comments(1).is_empty());
}

#[test]
fn a_maintainer_who_is_turned_down_reads_why_until_the_next_answer() {
    let world = World::new().with_issue(&[]);
    let event = world.repo.comment(1, MAINTAINER, "/agent");
    world.handle(&event).skipped("neither");
    assert_has(
        &world.thread(),
        &[
            "@maintainer, nothing was done: the issue has neither agent:on",
            "Add one of these labels",
        ],
    );
    assert!(world.labels().is_empty());

    world.handle(&event).skipped("neither");
    assert!(world.github.writes().is_empty());

    world.model.will([answer("Seen.", "PLANNING")]);
    world.press("agent:on").done();
    assert_lacks(&world.thread(), &["nothing was done"]);
}

#[test]
fn an_issue_can_be_named_on_the_command_line() {
    let world = switched_on();
    world.model.will([
        answer("Tried.", "PLANNING"),
        answer("For real.", "PLANNING"),
    ]);
    let command = |extra: &[&str]| {
        world
            .skflow(&[&["agent", "--issue", "acme/shop#1"], extra].concat())
            .with_keys()
            .with_token()
    };

    let run = command(&["--dry-run"]).run().done();
    assert_has(
        &run.stdout,
        &[
            "Would comment on acme/shop#1",
            "Tried.",
            "Would add the label agent:PLANNING",
        ],
    );
    assert!(world.github.writes().is_empty());

    command(&["--provider", "claude"]).run().done();
    assert_has(&world.thread(), &["For real.", "claude · "]);
    command(&[])
        .without("GITHUB_TOKEN")
        .run()
        .invalid("GITHUB_TOKEN is not set");
}

#[test]
fn the_readmes_first_command_needs_no_key_no_token_and_no_network() {
    let world = World::new();
    let arguments = [
        "agent",
        "--event",
        "examples/event.json",
        "--provider",
        "offline",
        "--dry-run",
    ];
    let run = world
        .skflow(&arguments)
        .in_folder(env!("CARGO_MANIFEST_DIR"))
        .run()
        .done();
    insta::assert_snapshot!(run.stdout);
    assert!(world.github.requests().is_empty() && world.model.calls() == 0);
}

#[test]
fn an_event_that_is_no_event_is_refused() {
    let world = World::new();
    for (content, fault) in [
        ("{\"issue\": ", "EOF while parsing"),
        ("7", "expected a GitHub event"),
        ("", "the file is empty"),
        ("{}", "no repository.full_name"),
    ] {
        world.write("event.json", content);
        world
            .skflow(&["agent", "--event", "event.json", "--dry-run"])
            .run()
            .invalid(fault);
    }
    std::fs::File::create(world.workspace.join("event.json"))
        .unwrap()
        .set_len(10 << 30)
        .unwrap();
    world
        .skflow(&["agent", "--event", "event.json"])
        .run()
        .invalid("larger than the limit of 25 MB");
    world.skflow(&["agent"]).run().invalid("--event FILE");
}
