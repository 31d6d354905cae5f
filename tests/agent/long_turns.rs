//! Turns that outgrow a window, meet mishaps on their way, or near a budget.

use std::sync::Mutex;

use super::model::{Break, Tokens, has_tools_off};
use super::server::{Reply, Request};
use super::*;

const PROVIDERS: [&str; 4] = ["codex", "claude", "gemini", "local"];
const BRANCH: &str = "cody/issue-1";
const NOTES: &str = "I have read up to here.";

/// Issue 1 in a repository that needs no plan. The first of `providers` answers, and the others
/// stand in for it.
fn project(providers: &[&str], config: &Value) -> World {
    let cody = json!({
        "providers": { "default": providers[0], "fallback_order": providers[1..] },
        "pull_request": { "require_plan": false },
    });
    let long_file = format!("{}\n", "x".repeat(195)).repeat(99);
    let files = [
        (CONFIG, &*config.to_string()),
        (CODY, &cody.to_string()),
        ("long.txt", &long_file),
    ];
    World::with_files(&files).with_issue(&["agent:on"])
}

fn run(world: &World, command: &str) -> Run {
    world
        .step(&world.repo.comment(1, MAINTAINER, command), &["agent"])
        .env("LOCAL_BASE_URL", format!("{}/v1", world.model.url()))
        .env("LOCAL_MODEL", "tiny")
        .run()
}

fn code(world: &World) -> Run {
    run(world, "/agent code")
}

fn committed(world: &World) -> Vec<String> {
    let names = git(&world.origin(), &["diff", "--name-only", "main", BRANCH]);
    names.lines().map(String::from).collect()
}

fn done() -> Say {
    answer("Added.", "READY_TO_CODE")
}

/// Its result has 20 kB.
fn read_long() -> Say {
    Say::tool("read_file", json!({ "path": "long.txt" }))
}

fn tokens_in(request: &Request) -> u64 {
    request.body.len() as u64 / 4
}

fn counting(say: Say, input: u64, cached: u64, written: u64, output: u64) -> Say {
    say.counting(Tokens::Counted {
        input,
        cached,
        written,
        output,
    })
}

/// Has the model make `calls` calls and then answer, unless `refusal` has one for a request. The
/// first and the last call write a file, and the others read 20 kB.
fn work(
    world: &World,
    calls: usize,
    refusal: impl Fn(&Request) -> Option<Say> + Send + Sync + 'static,
) {
    let made = Mutex::new(0);
    world.model.always(move |request| {
        if let Some(refusal) = refusal(request) {
            return refusal;
        }
        let mut made = made.lock().unwrap();
        let say = if *made == calls {
            done()
        } else if has_tools_off(request) {
            Say::Text(NOTES.into())
        } else {
            *made += 1;
            match *made {
                1 => write("first.txt", "the first edit"),
                last if last == calls => write("last.txt", "the last edit"),
                _ => read_long(),
            }
        };
        let input = tokens_in(request);
        counting(say, input, input * 19 / 20, 0, 50)
    });
}

fn too_long() -> Say {
    Say::error(400, json!({ "code": "context_length_exceeded" }))
}

fn holds(request: &Request, text: &str) -> bool {
    memchr::memmem::find(&request.body, text.as_bytes()).is_some()
}

/// A request up to the end of its history.
fn through_history(request: &Request) -> &[u8] {
    let ends = [r#"],"max_"#, r#"],"generationConfig""#];
    let end = ends
        .iter()
        .find_map(|end| memchr::memmem::rfind(&request.body, end.as_bytes()));
    &request.body[..end.unwrap()]
}

/// `tests/peers/test_long_turns.py` makes all 200 calls, also in a window of 200,000 tokens.
#[test]
fn a_turn_goes_on_in_new_conversations_from_its_notes_and_edits() {
    for provider in PROVIDERS {
        let config = json!({ "providers": { provider: { "context_window": 32_000 } } });
        let world = project(&[provider], &config);
        work(&world, 12, |_| None);

        code(&world).done();

        assert_eq!(committed(&world), ["first.txt", "last.txt"]);
        let requests = world.model.requests();
        let mut handovers = 0;
        for (earlier, later) in requests.iter().zip(&requests[1..]) {
            assert!(tokens_in(later) < 32_000);
            if has_tools_off(earlier) {
                handovers += 1;
                assert_has(&model::prompt(later), &[TITLE, NOTES, "+the first edit"]);
                assert!(!holds(later, "sealed-thought"));
            } else {
                assert!(
                    later.body.starts_with(through_history(earlier)),
                    "{provider}"
                );
            }
        }
        assert_eq!(handovers, 2, "{provider}");
    }
}

#[test]
fn a_window_that_nobody_told_is_learned_from_one_refusal() {
    let world = project(&["claude"], &json!({}));
    work(&world, 20, |request| {
        if tokens_in(request) > 32_000 {
            Some(too_long())
        } else {
            None
        }
    });

    code(&world).done();

    assert_eq!(committed(&world), ["first.txt", "last.txt"]);
    let requests = world.model.requests();
    let refused: Vec<usize> = (0..requests.len())
        .filter(|at| tokens_in(&requests[*at]) > 32_000)
        .collect();
    assert_eq!(refused.len(), 1);
    let next = &requests[refused[0] + 1];
    assert!(holds(next, "+the first edit") && !holds(next, NOTES));
    assert!(holds(requests.last().unwrap(), NOTES));
}

#[test]
fn a_small_window_that_counts_the_cap_gets_a_lower_one() {
    let world = project(&["local"], &json!({}));
    work(&world, 8, |request| {
        let cap = request.json()["max_tokens"].as_u64().unwrap();
        let input = tokens_in(request);
        if input + cap <= 16_384 {
            return None;
        }
        let message = format!(
            "This model's maximum context length is 16384 tokens. However, you requested {} \
             tokens ({input} in the messages, {cap} in the completion).",
            input + cap
        );
        Some(Say::Raw(Reply::json(
            400,
            &json!({ "object": "error", "message": message }),
        )))
    });

    let run = code(&world).done();

    assert_eq!(committed(&world), ["first.txt", "last.txt"]);
    assert_eq!(
        run.stderr.matches("does not fit").count(),
        1,
        "{}",
        run.stderr
    );
}

#[test]
fn a_round_that_would_overflow_is_cut_and_its_edits_are_kept() {
    let world = project(
        &["local"],
        &json!({ "providers": { "local": { "context_window": 8_000 } } }),
    );
    let mut round = vec![("read_file", json!({ "path": "long.txt" })); 3];
    round.push(("write_file", json!({ "path": "a.txt", "content": "a" })));
    // This server cannot switch tools off, so it sends a call where notes were asked for.
    world
        .model
        .will([Say::Tools(round), write("b.txt", "b"), done()]);

    code(&world).done();

    assert_eq!(committed(&world), ["a.txt", "b.txt"]);
    let full = &world.model.requests()[1];
    assert!(tokens_in(full) < 8_000 && holds(full, "cut to fit the context window"));
    let body = full.json();
    let roles: Vec<&Value> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(roles[roles.len() - 3..], ["tool", "assistant", "user"]);
}

#[test]
fn a_window_that_fills_during_a_reply_starts_a_new_conversation() {
    let exceeded = json!({ "content": [], "stop_reason": "model_context_window_exceeded" });
    let short = || counting(Say::CutOff, 30_000, 0, 0, 90);
    for (provider, signs) in [
        ("claude", vec![Say::Raw(Reply::json(200, &exceeded))]),
        ("local", vec![short(), short()]),
    ] {
        let world = project(&[provider], &json!({}));
        world.model.will([write("a.txt", "an edit")]);
        world.model.will(signs);
        world.model.will([done()]);
        code(&world).done();
        assert_has(
            &world.model.last_prompt(),
            &["earlier conversation", "+an edit"],
        );
    }
}

#[test]
fn only_mishaps_in_a_row_end_a_turn_and_none_takes_the_tools_away() {
    let as_text = r#"<tool_call>{"name": "write_file", "arguments": {}}</tool_call>"#;
    for provider in PROVIDERS {
        let world = project(&[provider], &json!({}));
        for name in ["a.txt", "b.txt", "c.txt"] {
            world.model.will([
                Say::Text(String::new()),
                Say::CutOff,
                Say::Text("Now I will edit.".into()),
                Say::Text(as_text.into()),
                write("stray.txt", "").broken(Break::Cut),
                write(name, "text"),
            ]);
        }
        world.model.will([done()]);

        code(&world).done();

        assert_eq!(committed(&world), ["a.txt", "b.txt", "c.txt"]);
        assert!(
            !world.model.requests().iter().any(has_tools_off),
            "{provider}"
        );
        assert_has(
            &world.model.last_prompt(),
            &["smaller edits", "came as text"],
        );
    }
}

#[test]
fn a_model_that_only_writes_its_calls_as_text_fails_and_is_not_posted() {
    let world = project(&["local"], &json!({}));
    let call = r#"{"name": "read_file", "arguments": {"path": "README.md"}}"#;
    world
        .model
        .always(move |_| Say::Text(format!("Let me look.\n```json\n{call}\n```")));
    code(&world).failed("tool calls as text");
    run(&world, "/agent ask why").failed("tool calls as text");
}

#[test]
fn thoughts_are_not_posted_as_a_reply() {
    let world = project(&["local"], &json!({}));
    world.model.will([Say::Text(
        "Perhaps a draft? No.</think>It rounds twice.".into(),
    )]);
    run(&world, "/agent ask why").done();
    let posted: String = world
        .repo
        .bot_comments(1)
        .iter()
        .map(|comment| &*comment.body)
        .collect();
    assert_has(&posted, &["It rounds twice."]);
    assert_lacks(&posted, &["Perhaps"]);
}

#[test]
fn broken_arguments_are_not_sent_back() {
    for provider in ["codex", "claude", "local"] {
        let world = project(&[provider], &json!({}));
        let broken = Say::tool(
            "write_file",
            json!(r#"{"path": "a.txt", "content": "half a str"#),
        );
        world.model.will([broken, write("a.txt", "a"), done()]);
        code(&world).done();
        assert_has(&world.model.last_prompt(), &["Error: "]);
        assert_lacks(&world.model.last_prompt(), &["half a str"]);
    }
}

#[test]
fn gemini_gets_the_schema_only_once_its_tools_are_off() {
    let world = project(&["gemini"], &json!({}));
    world.model.will([
        Say::Text("It rounds twice.".into()),
        answer("Seen.", "PLANNING"),
    ]);
    run(&world, "/agent").done();
    let sent = world.model.requests().into_iter().map(|request| {
        let body = request.json();
        let has_schema = body["generationConfig"]["responseJsonSchema"].is_object();
        json!([
            body["toolConfig"]["functionCallingConfig"]["mode"],
            has_schema
        ])
    });
    assert_eq!(
        sent.collect::<Value>(),
        json!([["VALIDATED", false], ["NONE", true]])
    );
}

#[test]
fn a_server_without_tools_answers_but_does_not_code() {
    let world = project(&["local"], &json!({}));
    world
        .model
        .always(|request| match request.json().get("tools") {
            Some(_) => Say::error(
                400,
                json!({ "message": "library/tiny does not support tools" }),
            ),
            None => answer("Seen.", "PLANNING"),
        });
    run(&world, "/agent").done();
    code(&world).failed("editing needs a model that takes tools");
}

#[test]
fn a_server_that_refuses_its_own_reasoning_gets_a_conversation_without_it() {
    let world = project(&["local"], &json!({}));
    work(&world, 3, |request| {
        let refusal = json!({ "message": "property 'reasoning_content' is unsupported" });
        if holds(request, "reasoning_content") {
            Some(Say::error(400, refusal))
        } else {
            None
        }
    });
    code(&world).done();
    assert_eq!(committed(&world), ["first.txt", "last.txt"]);
}

#[test]
fn overload_gets_more_than_five_tries_after_a_good_reply() {
    let world = project(&["claude"], &json!({}));
    let overloaded = Reply::json(529, &json!({ "error": {} })).header("retry-after", "0");
    world.model.will([write("a.txt", "a")]);
    world.model.will(vec![Say::Raw(overloaded); 5]);
    world.model.will([done()]);
    code(&world).done();
    assert_eq!(committed(&world), ["a.txt"]);
}

#[test]
fn a_stand_in_goes_on_from_the_edits_and_each_request_is_priced_by_its_model() {
    let world = project(&["claude", "gemini"], &json!({}));
    world.model.will([
        counting(
            write("half.txt", "the first half"),
            50_000,
            0,
            48_000,
            2_000,
        ),
        counting(write("more.txt", "more"), 60_000, 48_000, 11_000, 1_000),
        Say::error(402, json!({})),
        counting(write("rest.txt", "the rest"), 40_000, 0, 0, 4_000),
        counting(done(), 44_000, 40_000, 0, 600),
    ]);

    let run = code(&world).done();

    assert_eq!(committed(&world), ["half.txt", "more.txt", "rest.txt"]);
    assert_has(
        &model::prompt(&world.model.requests()[3]),
        &["+the first half"],
    );
    // In dollars for a million tokens: fresh input, cache reads, cache writes and output.
    let claude = 3_000.0 * 2.0 + 48_000.0 * 0.1 + 59_000.0 * 2.5 + 3_000.0 * 10.0;
    let gemini = 44_000.0 * 1.5 + 40_000.0 * 0.075 + 4_600.0 * 7.5;
    let dollars = (claude + gemini) / 1e6;
    assert_eq!(run.output("cost_usd"), format!("{dollars:.6}"));
    // Markdown's escapes are no part of what a reader sees.
    for shown in [world.thread(), run.summary] {
        assert_has(&shown.replace('\\', ""), &[&format!("about ${dollars:.2}")]);
    }
}

#[test]
fn a_model_shows_a_price_only_if_it_has_one() {
    let prices = json!({ "input": 3, "cached": 1, "output": 20 });
    for (local, cost) in [(json!({}), ""), (json!({ "prices": prices }), "0.000420")] {
        let world = project(&["local"], &json!({ "providers": { "local": local } }));
        world.model.will([answer("Seen.", "PLANNING")]);
        assert_eq!(run(&world, "/agent").done().output("cost_usd"), cost);
        assert_eq!(world.thread().contains("about"), !cost.is_empty());
    }
}

#[test]
fn near_a_limit_the_model_is_told_to_wind_up_and_at_it_the_turn_ends() {
    // A request is charged 70 tokens and 224 millionths of a dollar.
    for (budget, limit, end) in [
        (
            json!({ "max_tokens_per_issue": 700 }),
            "tokens",
            "budget.max_tokens_per_issue",
        ),
        (
            json!({ "max_cost_per_issue": 0.0022 }),
            "money",
            "budget.max_cost_per_issue",
        ),
        (
            json!({ "max_tool_calls": 10 }),
            "tool calls",
            "budget.max_tool_calls",
        ),
    ] {
        let world = project(&["codex"], &json!({ "budget": budget }));
        world.model.always(|_| Say::tool("list_files", json!({})));
        run(&world, "/agent").failed(end);
        let requests = world.model.requests();
        let warning = format!("nearly out of {limit}");
        assert!(!holds(&requests[7], &warning), "{limit}");
        assert_eq!(requests[9].text().matches(&warning).count(), 1, "{limit}");
    }
}

#[test]
fn every_fault_ends_a_turn_quickly_and_by_name_when_it_lasts() {
    let world = project(&["local"], &json!({}));
    for (name, fault) in model::faults() {
        let earlier = world.model.calls();
        world.model.will([Say::tool("list_files", json!({}))]);
        world.model.always(move |_| fault.clone());
        run(&world, "/agent").failed("local: ");
        assert!((2..=8).contains(&(world.model.calls() - earlier)), "{name}");
    }
}
