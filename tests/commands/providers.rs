//! The turn loop over each wire format.

use super::server::{Reply, Server};
use super::*;

mod errors;
mod streams;

pub(super) fn refusing(status: u16, message: &str) -> Say {
    Say::error(status, json!({ "message": message }))
}

fn good_text() -> String {
    let Say::Text(text) = good() else {
        unreachable!()
    };
    text
}

fn good() -> Say {
    answer("Fine.", "PLANNING")
}

fn caps(world: &World) -> Vec<u64> {
    let cap = |body: Value| {
        [
            "/max_output_tokens",
            "/max_tokens",
            "/generationConfig/maxOutputTokens",
        ]
        .iter()
        .find_map(|at| body.pointer(at)?.as_u64())
    };
    world
        .model
        .requests()
        .iter()
        .map(|request| cap(request.json()).unwrap())
        .collect()
}

#[test]
fn each_key_goes_trimmed_in_its_own_header_to_its_own_endpoint() {
    let world = World::new();
    world.write(
        CONFIG,
        json!({ "providers": {
        "claude": { "betas": ["a", "b"] },
        "gemini": { "api_version": "v1" },
        "local": { "max_tokens_field": "max_completion_tokens" },
    } })
        .to_string(),
    );
    world.model.always(|_| good());
    for provider in PROVIDERS {
        let padded_key = format!(" {OPENAI_KEY}\n");
        let turn = world.turn(provider).env("OPENAI_API_KEY", padded_key);
        turn.run().done();
    }

    let requests = world.model.requests();
    let sent: Vec<_> = requests
        .iter()
        .map(|request| {
            (
                request.path.as_str(),
                ["authorization", "x-api-key", "x-goog-api-key"]
                    .map(|name| request.header(name))
                    .concat(),
            )
        })
        .collect();
    let expected = [
        ("/v1/responses", format!("Bearer {OPENAI_KEY}")),
        ("/v1/messages", ANTHROPIC_KEY.into()),
        (
            "/v1/models/gemini-4-hydrogen:streamGenerateContent",
            GEMINI_KEY.into(),
        ),
        ("/v1/chat/completions", String::new()),
    ];
    assert_eq!(sent, expected);
    assert_eq!(requests[1].header("anthropic-beta"), "a,b");
    assert_eq!(requests[1].header("anthropic-version"), "2026-10-21");
    let local = requests[3].json();
    assert_eq!(local["max_completion_tokens"], 6000);
    assert_eq!(local["response_format"]["type"], "json_schema");
}

#[test]
fn a_key_follows_no_redirect_to_another_host() {
    let world = World::new();
    let elsewhere = model::Model::start();
    world.model.will([Say::Raw(
        Reply::bytes(307, "").header("location", elsewhere.url()),
    )]);
    world.turn("claude").run().failed("HTTP 307");
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn an_invalid_answer_goes_back_twice_at_most_and_a_fence_costs_nothing() {
    for provider in PROVIDERS {
        let world = World::new();
        let valid = good_text();
        world.model.will([
            Say::Text("Sure!".into()),
            good().with("next_state", "DONE".into()),
            Say::Text(format!("```json\n{valid}\n```")),
        ]);
        world.turn(provider).run().done();
        assert_has(
            &world.model.last_prompt(),
            &["no JSON object", "/next_state"],
        );

        world
            .model
            .always(|_| good().with("needs_human", "RAW".into()));
        world
            .turn(provider)
            .run()
            .failed("still invalid after 2 repairs");
        assert_eq!(world.model.calls(), 6);
        assert_lacks(&world.read("ai_result.json"), &["RAW"]);
    }
}

#[test]
fn a_cut_off_answer_is_asked_for_once_more_at_the_ceiling() {
    for provider in PROVIDERS {
        let world = World::new();
        world.write(
            CONFIG,
            format!(r#"{{"providers": {{"{provider}": {{"max_tokens_by_state": {{"PLANNING": 1200}}}}}}}}"#),
        );
        world
            .model
            .will([Say::CutOff, good(), Say::CutOff, Say::CutOff]);
        world.turn(provider).run().done();
        let [first, ceiling] = match provider {
            "local" => [1_200, 20_000],
            _ => [26_200, 64_000],
        };
        let advice = format!("cut off at {ceiling} tokens; raise max_output_tokens_ceiling");
        world.turn(provider).run().failed(&advice);
        assert_eq!(caps(&world), [first, ceiling, first, ceiling]);
    }
}

#[test]
fn passing_trouble_is_retried() {
    let world = World::new();
    let in_body = json!({ "error": { "code": 429, "details": [{ "retryDelay": "0.01s" }] } });
    let bad_gateway = Reply::bytes(502, "<html>Bad gateway").header("retry-after", "0");
    for trouble in [
        Say::error(429, json!({ "code": "rate_limit_exceeded" })),
        Say::error(529, json!({ "type": "overloaded_error" })),
        Say::error(200, json!({ "code": 502, "message": "Upstream error" })),
        Say::Raw(Reply::json(429, &in_body)),
        Say::Raw(bad_gateway),
        Say::Raw(Reply::Cut),
        Say::Text(String::new()),
    ] {
        let earlier = world.model.calls();
        world.model.will([trouble, good()]);
        let run = world.turn("gemini").run().done();
        assert_has(&run.stderr, &["again"]);
        assert_eq!(world.model.calls(), earlier + 2);
    }
}

#[test]
fn a_server_that_never_answers_is_asked_again() {
    let world = World::new();
    world.model.will([Say::Raw(Reply::Hang)]);
    // On a busy machine, a good reply may be late too.
    world.model.always(|_| good());
    let turn = world.turn("gemini").env("SKFLOW_MODEL_TIMEOUT", "0.3");
    assert_has(&turn.run().done().stderr, &["did not answer in time"]);
}

#[test]
fn lasting_trouble_is_named_and_not_retried() {
    let world = World::new();
    let huge = Reply::bytes(200, vec![b' '; 11 << 20]);
    let cases = [
        (
            "codex",
            Say::error(
                401,
                json!({ "message": format!("Incorrect key {OPENAI_KEY}") }),
            ),
            "the key in OPENAI_API_KEY was rejected",
        ),
        (
            "gemini",
            Say::error(400, json!({ "details": [{ "reason": "API_KEY_INVALID" }] })),
            "the key in GEMINI_API_KEY was rejected",
        ),
        (
            "codex",
            Say::error(429, json!({ "type": "insufficient_quota" })),
            "quota or credit is exhausted",
        ),
        (
            "claude",
            Say::error(
                429,
                json!({ "details": { "error_code": "enforced_spend_limit_reached" } }),
            ),
            "exhausted",
        ),
        (
            "gemini",
            Say::error(402, json!({ "status": "RESOURCE_EXHAUSTED" })),
            "exhausted",
        ),
        (
            "claude",
            Say::error(404, json!({ "type": "not_found_error" })),
            "change providers.claude.model in agent.config.json; today's default is claude-",
        ),
        (
            "codex",
            Say::Raw(Reply::json(429, &json!({ "error": {} })).header("retry-after", "3600")),
            "limiting requests",
        ),
        (
            "codex",
            Say::Raw(Reply::bytes(200, "<html>Sign in")),
            "with HTML; check OPENAI_BASE_URL",
        ),
        (
            "claude",
            Say::Raw(Reply::bytes(200, "")),
            "with an empty body; check ANTHROPIC_BASE_URL",
        ),
        (
            "local",
            Say::Raw(Reply::json(200, &json!({ "status": "ok" }))),
            "check LOCAL_BASE_URL",
        ),
        (
            "gemini",
            Say::Raw(Reply::json(
                200,
                &json!({ "promptFeedback": { "blockReason": "SPII" } }),
            )),
            "blocked it (SPII)",
        ),
        ("codex", Say::Raw(huge), "larger than 10 MB"),
    ];
    let refusals = PROVIDERS.map(|provider| (provider, Say::Refusal, "refused to answer"));
    for ((provider, trouble, cause), calls) in cases.into_iter().chain(refusals).zip(1..) {
        world.model.will([trouble]);
        world.turn(provider).run().failed(cause);
        assert_eq!(world.model.calls(), calls, "{cause}");
    }
}

#[test]
fn commentary_and_thoughts_are_not_the_answer() {
    let world = World::new();
    let valid = good_text();
    let message = |phase, text: &str| {
        json!({
            "type": "message",
            "phase": phase,
            "content": [{ "type": "output_text", "text": text }],
        })
    };
    let reply = json!({
        "status": "completed",
        "output": [message("final_answer", &valid), message("commentary", "{}")],
    });
    world.model.will([
        Say::Raw(Reply::json(200, &reply)),
        Say::Text(format!("<think>{{\"a\": 1}}</think>{valid}")),
    ]);
    world.turn("codex").run().done();
    world.turn("local").run().done();

    let draft = valid.replace("Fine.", "Draft.");
    world
        .model
        .will([Say::Text(format!("Perhaps {draft}? No.</think>{valid}"))]);
    world.turn("local").run().done();
    assert_eq!(world.result()["comment_markdown"], "Fine.");
}

#[test]
fn every_variable_that_a_provider_lacks_is_named() {
    let world = World::new();
    let turn = world.turn("local").without("LOCAL_BASE_URL");
    let run = turn.without("LOCAL_MODEL").run();
    run.failed("LOCAL_BASE_URL and LOCAL_MODEL are not set, or are empty");
}

#[test]
fn a_base_url_keeps_its_query() {
    let world = World::new();
    world.model.always(|_| good());
    let url = format!("{}/gate/?api-version=1", world.model.url());
    world.turn("local").env("LOCAL_BASE_URL", &url).run().done();
    world
        .turn("gemini")
        .env("GOOGLE_GEMINI_BASE_URL", &url)
        .run()
        .done();
    let requests = world.model.requests();
    assert_eq!(requests[0].path, "/gate/chat/completions");
    assert_eq!(requests[0].query, "api-version=1");
    assert_eq!(requests[1].query, "api-version=1&alt=sse");
}

#[test]
fn the_vendors_get_room_to_think_within_any_ceiling() {
    let world = World::new();
    world.model.always(|_| good());
    world.turn("codex").run().done();
    world.write(CONFIG, r#"{"max_output_tokens_ceiling": 20000}"#);
    world.turn("codex").run().done();
    assert_eq!(caps(&world), [31_000, 20_000]);
}

#[test]
fn the_shared_part_of_a_prompt_ends_at_a_cache_breakpoint() {
    let world = World::new();
    world.model.always(|_| good());
    for state in ["understanding", "planning"] {
        let arguments = [
            "--provider",
            "codex",
            "--state",
            state,
            "--context",
            CONTEXT,
        ];
        world.with_models(&arguments).run().done();
    }
    let [first, second] =
        [0, 1].map(|at| world.model.requests()[at].json()["input"][0]["content"].take());
    assert_eq!(
        first[0]["prompt_cache_breakpoint"],
        json!({ "mode": "explicit" })
    );
    assert_eq!(first[0], second[0]);
    assert_ne!(first[1], second[1]);
}

#[test]
fn a_contract_that_no_vendor_can_enforce_is_shown_and_checked_here() {
    let world = World::new();
    let mut schema: Value =
        serde_json::from_str(include_str!("../../schema/agent_contract.schema.json")).unwrap();
    schema["properties"]["hours"] =
        json!({ "type": "object", "additionalProperties": { "type": "integer" } });
    world.write(
        ".github/ai/schema/agent_contract.schema.json",
        schema.to_string(),
    );
    for provider in ["codex", "claude", "gemini"] {
        let answers = [json!({ "api": "many" }), json!({ "api": 3 })];
        world
            .model
            .will(answers.map(|hours| good().with("hours", hours)));
        world.turn(provider).run().done();
        assert_eq!(world.result()["hours"], json!({ "api": 3 }));
        assert_has(
            &world.model.last_prompt(),
            &[r#""additionalProperties":{"type":"integer"}"#],
        );
        let sent = world.model.requests().pop().unwrap().text();
        assert_lacks(&sent, &["json_schema", "responseJsonSchema"]);
    }
}

#[test]
fn the_proxy_variables_are_obeyed() {
    let world = World::new();
    let proxy = Server::start(|request| {
        Reply::json(
            400,
            &json!({ "error": { "message": format!("proxied {}", request.path) } }),
        )
    });
    let turn = world.turn("codex").env("HTTP_PROXY", &proxy.url);
    turn.run()
        .failed(&format!("proxied {}/v1/responses", world.model.url()));
    world.model.will([good()]);
    turn.env("NO_PROXY", "127.0.0.1").run().done();
}
