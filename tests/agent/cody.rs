//! Orchestration: sequences, buttons, the choice of provider, and the budget.

use super::*;

const BY_STEP: &str = r#"{
    "providers": {"default": "codex", "by_step": {"UNDERSTANDING": "gemini", "PLANNING": "claude"}, "fallback_order": ["gemini", "codex"]},
    "comment_thread": {"title": "Cody"}
}"#;

fn eager(files: &[(&str, &str)], labels: &[&str]) -> World {
    let world = World::with_files(files).with_issue(labels);
    world.model.always(|request| {
        answer(
            &format!("From {}.", model::provider(request)),
            "READY_TO_CODE",
        )
    });
    world
}

fn down() -> [Say; 5] {
    std::array::from_fn(|_| Say::error(529, json!({ "message": "Overloaded" })))
}

#[test]
fn one_label_runs_three_states_on_their_providers_into_one_comment() {
    let world = eager(&[(CODY, BY_STEP)], &[]);
    let run = world.press("cody:enabled").done();
    assert_eq!(world.model.providers(), ["gemini", "claude", "codex"]);
    assert_has(
        &world.thread(),
        &[
            "## Cody · `READY_TO_CODE`",
            "From gemini.",
            "From claude.",
            "From codex.",
            "Comment `/agent code`",
        ],
    );
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
    assert_eq!(run.output("input_tokens"), "300");
}

#[test]
fn the_flow_keys_take_effect() {
    for (workflow, calls, state, comments) in [
        (r#"{"auto_transition": false}"#, 1, "PLANNING", 1),
        (
            r#"{"default_sequence": ["UNDERSTANDING", "PLANNING"]}"#,
            2,
            "READY_TO_CODE",
            1,
        ),
        (
            r#"{"default_sequence": ["PLANNING", "READY_TO_CODE"]}"#,
            2,
            "READY_TO_CODE",
            1,
        ),
        (r#"{"single_thread_comment": false}"#, 3, "READY_TO_CODE", 3),
    ] {
        let world = eager(&[(CODY, &format!(r#"{{"workflow": {workflow}}}"#))], &[]);
        let event = world.repo.label(1, MAINTAINER, "cody:enabled");
        assert_eq!(world.handle(&event).done().output("state"), state);
        world.handle(&event).skipped("handled already");
        assert_eq!(
            (world.model.calls(), world.repo.bot_comments(1).len()),
            (calls, comments),
            "{workflow}"
        );
    }
}

#[test]
fn with_agent_on_alone_a_maintainers_comment_resumes_but_a_label_does_not() {
    let world = eager(&[], &["agent:on"]);
    world
        .model
        .will([answer("Which currency?", "PLANNING").needing_a_human()]);
    world.ask("/agent").done();
    world.press("claude").skipped("waiting for a person");
    world.ask("/agent euros").done();
    assert_eq!(world.labels(), ["agent:PLANNING", "agent:on", "claude"]);
}

#[test]
fn with_cody_only_a_retry_resumes() {
    for resume in ["/agent retry", "cody:retry", "cody:evaluate"] {
        let world = eager(&[], &[]);
        world
            .model
            .will([answer("Which currency?", "PLANNING").needing_a_human()]);
        world.press("cody:enabled").done();

        world.ask("/agent euros").skipped("waiting for a person");
        world.press("cody:clarify").skipped("waiting for a person");
        assert_has(
            &world.thread(),
            &[
                "Which currency?",
                "To go on, comment `/agent retry` or add the label `cody:retry`",
            ],
        );
        assert_eq!(world.model.calls(), 1);

        if resume.starts_with('/') {
            world.ask(resume)
        } else {
            world.press(resume)
        }
        .done();
        assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
    }
}

#[test]
fn manual_retry_labels_are_the_ones_configured() {
    let world = eager(
        &[(CODY, r#"{"workflow": {"manual_retry_labels": ["go on"]}}"#)],
        &["cody:enabled", "agent:needs_human"],
    );
    world.press("cody:retry").skipped("waiting");
    world.press("go on").done();
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
}

#[test]
fn the_checks_reports_hold_blocks_nothing_and_stays() {
    let world = eager(&[], &["cody:enabled", "agent:needs_human"]);
    world.repo.comment(
        1,
        BOT,
        "<!-- skflow:checks v1 {\"hold\":true,\"failed\":true} -->\n\nRed",
    );
    world.ask("/agent").done();
    assert_eq!(
        world.labels(),
        ["agent:READY_TO_CODE", "agent:needs_human", "cody:enabled"]
    );
}

#[test]
fn clarify_goes_back_and_a_button_is_spent_by_its_removal() {
    let world = World::new().with_issue(&["agent:on", "agent:READY_TO_CODE"]);
    world.model.always(|_| answer("Again.", "UNDERSTANDING"));
    let event = world.repo.label(1, MAINTAINER, "cody:clarify");
    world.handle(&event).done();
    assert_eq!(world.labels(), ["agent:UNDERSTANDING", "agent:on"]);
    world.handle(&event).skipped("handled already");

    let cancelled = world.repo.label(1, MAINTAINER, "cody:clarify");
    world.repo.unlabel(1, "cody:clarify");
    world.handle(&cancelled).skipped("taken off since");

    let pressed_again = world.repo.label(1, MAINTAINER, "cody:clarify");
    world.handle(&event).skipped("handled already");
    world.handle(&pressed_again).done();
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn ask_answers_in_a_comment_of_its_own_also_while_a_person_is_needed() {
    let world = World::new().with_issue(&["cody:enabled"]);
    world.model.will([
        answer("Which currency?", "UNDERSTANDING").needing_a_human(),
        Say::Refusal,
        Say::Text("In `cart.py`, @you.".into()),
        Say::Text("Yes.".into()),
    ]);
    world.ask("/agent").done();
    let (thread, labels) = (world.thread(), world.labels());

    let question = world
        .repo
        .comment(1, MAINTAINER, "/agent ask where is the sum?");
    world.handle(&question).failed("refused");
    world.handle(&question).done();
    assert!(world.model.requests()[2].json().get("text").is_none());
    world.handle(&question).skipped("handled already");
    world.press("cody:ask").done();

    let comments = world.repo.bot_comments(1);
    assert_eq!(
        (comments.len(), &comments[0].body, world.labels()),
        (3, &thread, labels)
    );
    assert_has(&comments[1].body, &["In `cart.py`, @\u{200b}you."]);
    assert_has(
        &world.model.last_prompt(),
        &["where is the sum?", "In `cart.py`"],
    );
}

#[test]
fn failover_in_the_middle_of_a_tool_loop_starts_afresh_and_is_visible() {
    let world = eager(&[(CODY, BY_STEP)], &["agent:on", "agent:PLANNING"]);
    world.model.will(
        [Say::tool("read_file", json!({ "path": "README.md" }))]
            .into_iter()
            .chain(down()),
    );
    let step = world.step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"]);

    let run = step.without("GEMINI_API_KEY").run().done();

    assert_eq!(
        (run.output("provider"), run.output("input_tokens")),
        ("codex", "200")
    );
    assert_lacks(&world.model.last_prompt(), &["sealed-thought", "# Shop"]);
    assert_has(
        &world.thread(),
        &[
            "codex · gpt-",
            "standing in for claude: the provider is overloaded",
            "gemini: GEMINI_API_KEY is not set",
        ],
    );
}

#[test]
fn a_refusal_and_a_provider_chosen_by_label_never_fail_over() {
    let world = eager(&[(CODY, BY_STEP)], &["agent:on", "agent:PLANNING"]);
    world.model.will([Say::Refusal].into_iter().chain(down()));
    world.ask("/agent").failed("claude: the model refused");
    world.repo.label(1, MAINTAINER, "claude");
    world.ask("/agent").failed("overloaded");
    assert_eq!(world.model.providers(), ["claude"; 6]);
}

#[test]
fn without_a_choice_the_first_provider_with_a_key_answers() {
    let world = eager(&[], &["agent:on"]);
    let step = world.step(&world.repo.comment(1, MAINTAINER, "/agent"), &["agent"]);
    assert_eq!(
        step.env("OPENAI_API_KEY", "")
            .run()
            .done()
            .output("provider"),
        "claude"
    );
}

#[test]
fn the_budget_is_spent_across_runs_and_a_retry_grants_a_new_one() {
    // A call is charged 70: its uncached input and its output.
    let world = eager(
        &[(CONFIG, r#"{"budget": {"max_tokens_per_issue": 200}}"#)],
        &["agent:on"],
    );
    world.ask("/agent").done();
    world.ask("/agent ask why").done();
    world.model.will([Say::tool("list_files", json!({}))]);

    world.ask("/agent").failed("budget");
    world.ask("/agent").failed("budget");

    assert_eq!(world.model.calls(), 3);
    assert_has(
        &world.repo.bot_comments(1)[0].body,
        &["Comment `/agent retry` to grant a new budget"],
    );
    assert_eq!(
        world.labels(),
        ["agent:PLANNING", "agent:needs_human", "agent:on"]
    );
    world.ask("/agent retry").done();
    world.ask("/agent").done();
}
