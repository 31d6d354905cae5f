//! Errors in the words that real servers use for them.

use super::*;

fn raw(status: u16, body: Value) -> Say {
    Say::Raw(Reply::json(status, &body))
}

/// The bodies of a turn whose first request gets `error`.
fn bodies_around(world: &World, provider: &str, error: Say) -> [Value; 2] {
    let earlier = world.model.calls();
    world.model.will([error, good()]);
    world.turn(provider).run().done();
    [earlier, earlier + 1].map(|at| world.model.requests()[at].json())
}

#[test]
fn an_error_is_read_for_what_it_says() {
    let world = World::new();
    let on_hold = json!({ "details": { "error_code": "organization_on_hold" } });
    let upstream =
        json!({ "message": "Provider returned error", "metadata": { "raw": "No pies" } });
    for (error, cause) in [
        (
            raw(400, json!({ "object": "error", "message": "Bad role" })),
            "refused (HTTP 400: Bad role)",
        ),
        (
            raw(422, json!({ "detail": [{ "msg": "Field required" }] })),
            "Field required",
        ),
        (
            raw(400, json!([{ "error": { "message": "In a list" } }])),
            "In a list",
        ),
        (
            raw(404, json!({ "detail": "Not Found" })),
            "check ANTHROPIC_BASE_URL",
        ),
        (Say::error(400, upstream), "No pies"),
        (
            refusing(400, "`top_k` is deprecated for this model"),
            "the request was refused",
        ),
        (
            refusing(400, "The model `claude-sonnet-5-6` has been deprecated"),
            "unknown or retired",
        ),
        (refusing(400, "Upstream said no"), "the request was refused"),
        (Say::error(400, on_hold), "the account is on hold"),
    ] {
        let earlier = world.model.calls();
        world.model.will([error]);
        world.turn("claude").run().failed(cause);
        assert_eq!(world.model.calls(), earlier + 1, "{cause}");
    }
}

#[test]
fn an_account_on_hold_fails_over() {
    let world = World::new();
    let choice = json!({ "providers": { "default": "claude", "fallback_order": ["codex"] } });
    world.write(".github/ai/cody.json", choice.to_string());
    let on_hold = json!({ "details": { "error_code": "organization_on_hold" } });
    world.model.will([Say::error(400, on_hold), good()]);
    let run = world.with_models(&["--context", CONTEXT]).run().done();
    assert_eq!(run.output("provider"), "codex");
}

#[test]
fn the_server_may_say_whether_to_retry() {
    let world = World::new();
    let told = |status, verdict| {
        Say::Raw(Reply::json(status, &json!({ "error": {} })).header("x-should-retry", verdict))
    };
    world
        .model
        .will([told(400, "true"), told(503, "false"), good()]);
    world.turn("codex").run().failed("HTTP 503");
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn every_wording_of_a_prompt_that_is_too_long_is_understood() {
    let world = World::new();
    for error in [
        Say::Raw(Reply::bytes(413, "<html>Request Entity Too Large")),
        Say::error(
            400,
            json!({ "type": "exceed_context_size_error", "n_ctx": 512 }),
        ),
        refusing(400, "Input is too long for requested model."),
        refusing(
            400,
            "It exceeds the maximum number of tokens allowed (1024).",
        ),
        refusing(400, "Range of input length should be [1, 1024]"),
        refusing(429, "Request too large for m on tokens per min (TPM)"),
        refusing(500, "Context size has been exceeded."),
    ] {
        world.model.always(move |_| error.clone());
        world
            .turn("local")
            .run()
            .failed("the prompt is too long for this model");
    }
}

#[test]
fn a_refused_cap_is_lowered() {
    for (provider, message, lowered) in [
        (
            "local",
            "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
            4_096,
        ),
        (
            "codex",
            "Invalid 'max_output_tokens': integer above maximum value",
            15_500,
        ),
        (
            "claude",
            "max_tokens: 31000 > 8192, the most for claude-old-20240307",
            8_192,
        ),
        (
            "gemini",
            "maxOutputTokens of 31000: the range is 1 to 8193 (exclusive)",
            8_192,
        ),
    ] {
        let world = World::new();
        world.model.will([refusing(400, message), Say::CutOff]);
        world
            .turn(provider)
            .run()
            .failed("the model or its context window allows no more");
        assert_eq!(caps(&world)[1..], [lowered]);
    }
}

#[test]
fn a_refused_feature_is_left_out() {
    let world = World::new();
    world.write(
        CONFIG,
        r#"{"providers": {"local": {"reasoning_effort": "low"}}}"#,
    );
    let forbidden = json!([{ "type": "extra_forbidden", "loc": ["body", "stream_options"] }]);
    for (provider, error, place) in [
        (
            "local",
            refusing(400, "This response_format type is unavailable now"),
            "/response_format",
        ),
        (
            "local",
            raw(422, json!({ "message": { "detail": forbidden } })),
            "/stream_options",
        ),
        (
            "local",
            refusing(400, "\"tiny\" does not support thinking"),
            "/reasoning_effort",
        ),
        (
            "local",
            refusing(
                400,
                "'max_tokens' is not supported. Use 'max_completion_tokens'.",
            ),
            "/max_tokens",
        ),
        (
            "claude",
            refusing(400, "cache_control: Extra inputs are not permitted"),
            "/cache_control",
        ),
        (
            "claude",
            refusing(400, "output_config.format: not permitted"),
            "/output_config/format",
        ),
        (
            "codex",
            refusing(
                400,
                "Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'",
            ),
            "/input/0/content/0/prompt_cache_breakpoint",
        ),
    ] {
        let [refused, accepted] = bodies_around(&world, provider, error);
        assert!(refused.pointer(place).is_some(), "{place}");
        assert!(accepted.pointer(place).is_none(), "{place}");
        assert_has(
            &accepted.to_string(),
            &["comment_markdown", "READY_TO_CODE"],
        );
    }
    let unverified = refusing(
        400,
        "Your organization must be verified to stream this model.",
    );
    let bodies = bodies_around(&world, "codex", unverified);
    assert_eq!(bodies.map(|body| body["stream"] == true), [true, false]);
}

#[test]
fn a_server_without_response_formats_still_gets_its_repairs() {
    let world = World::new();
    world.model.will([
        refusing(400, "response_format is not supported"),
        Say::Text("Sure!".into()),
        good(),
    ]);
    world.turn("local").run().done();
    assert!(
        world.model.requests()[2]
            .json()
            .get("response_format")
            .is_none()
    );
}
