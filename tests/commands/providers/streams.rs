//! Streams that end badly, and usage that is missing or absurd.

use std::time::Duration;

use super::*;
use crate::support::model::{Break, Tokens};
use crate::support::server::Then;

#[test]
fn a_whole_reply_and_a_stream_give_the_same() {
    let world = World::new();
    for provider in PROVIDERS {
        world.model.will([good(), good().whole()]);
        let [streamed, whole] = [(); 2].map(|()| {
            let run = world.turn(provider).run().done();
            (run.outputs, world.result())
        });
        assert_eq!(streamed, whole);
        assert_eq!(whole.0["output_tokens"], "10");
    }
}

#[test]
fn a_stream_may_come_as_a_list_or_without_its_last_empty_line() {
    let world = World::new();
    let text = good_text();
    let (start, rest) = text.split_at(9);
    let with = |text| json!({ "content": { "parts": [{ "text": text }] } });
    let mut events = [start, rest].map(|text| json!({ "candidates": [with(text)] }));
    events[1]["candidates"][0]["finishReason"] = "STOP".into();
    let pieces = vec![
        format!("\u{feff}data:{}\r\r", events[0]),
        format!("data: {}", events[1]),
    ];
    for reply in [
        Reply::json(200, &json!(events)),
        Reply::events(pieces, Then::End),
    ] {
        world.model.will([Say::Raw(reply)]);
        world.turn("gemini").run().done();
    }
}

#[test]
fn a_stream_that_breaks_is_retried_and_counted_and_then_named() {
    let world = World::new();
    for provider in PROVIDERS {
        let breaks = [Break::End, Break::Cut, Break::Error, Break::Garbage];
        world
            .model
            .will(breaks.map(|how| answer("Half.", "PLANNING").broken(how)));
        world.model.will([good()]);
        let run = world.turn(provider).run().done();
        assert_eq!(world.result()["comment_markdown"], "Fine.");
        assert!(run.output("input_tokens").parse::<u64>().unwrap() >= 500);
        assert_has(&run.summary, &["estimated"]);
    }
    world.model.always(|_| good().broken(Break::End));
    world.turn("claude").run().failed("the reply broke off");
    assert_eq!(world.model.calls(), 4 * 5 + 5);
}

#[test]
fn a_failed_response_is_an_error_like_any_other() {
    let world = World::new();
    let failed = |code| {
        let response = json!({ "status": "failed", "error": { "code": code, "message": "No" } });
        let event = json!({ "type": "response.failed", "response": response });
        Say::Raw(Reply::events(vec![format!("data: {event}\n\n")], Then::End))
    };
    world
        .model
        .will([failed("server_error"), failed("invalid_prompt")]);
    world.turn("codex").run().failed("safety filter");
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn the_time_out_is_for_silence_and_the_time_budget_ends_a_drip() {
    let world = World::new();
    world.model.will([good().broken(Break::Silence)]);
    world.model.always(|_| good());
    let run = world
        .turn("claude")
        .env("SKFLOW_MODEL_TIMEOUT", "0.3")
        .run()
        .done();
    assert_has(&run.stderr, &["did not answer in time"]);

    world.write(CONFIG, r#"{"budget": {"max_minutes": 0.01}}"#);
    world.model.always(|_| good().broken(Break::Drip));
    world.turn("claude").run().failed("budget.max_minutes");
}

#[test]
fn a_stream_without_end_is_stopped_by_its_size() {
    let world = World::new();
    let words = json!({ "choices": [{ "delta": { "content": "word ".repeat(20_000) } }] });
    let comment = format!(": {}\n\n", "a".repeat(100_000));
    let endless = |piece| {
        Say::Raw(Reply::events(
            Vec::new(),
            Then::Repeat(piece, Duration::ZERO),
        ))
    };
    for (say, cause) in [
        (good().broken(Break::Flood), "larger than 10 MB"),
        (endless(format!("data: {words}\n\n")), "larger than 10 MB"),
        (endless(comment), "goes on and on"),
    ] {
        world.model.will([say]);
        world.turn("local").run().failed(cause);
    }
}

#[test]
fn usage_that_is_missing_or_absurd_is_estimated_and_said_to_be() {
    let world = World::new();
    let absurd = [
        json!(0),
        json!(-5),
        json!("many"),
        json!(1e30),
        json!(u64::MAX),
    ];
    let cases = absurd
        .map(Tokens::Absurd)
        .into_iter()
        .chain([const { Tokens::Missing }; 4]);
    for (tokens, provider) in cases.zip(PROVIDERS.into_iter().cycle()) {
        world.model.will([good().counting(tokens)]);
        let run = world.turn(provider).run().done();
        let sent = world.model.requests().pop().unwrap().body.len();
        assert_eq!(run.output("input_tokens"), sent.div_ceil(4).to_string());
        assert!((20..100).contains(&run.output("output_tokens").parse::<u64>().unwrap()));
        assert_has(&run.summary, &["estimated"]);
    }
}

/// The peak memory of a turn that gets `reply`, in bytes, as it asks the next provider or again.
#[cfg(target_os = "linux")]
fn peak_after(reply: Say) -> usize {
    use std::sync::mpsc;

    let world = World::new();
    let choice = json!({ "providers": { "default": "local", "fallback_order": ["codex"] } });
    world.write(".github/ai/cody.json", choice.to_string());
    let (asked, is_asked) = mpsc::channel();
    let waiting = Say::Raw(Reply::Hang).after(move || asked.send(()).unwrap());
    world.model.will([reply, waiting]);
    let mut command = world.with_models(&["--context", CONTEXT]).command();
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let waited = is_asked.recv_timeout(Duration::from_secs(120));
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    waited.unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap()
        * 1024
}

#[cfg(target_os = "linux")]
#[test]
fn a_reply_takes_at_most_ten_times_its_size_in_memory() {
    const SIZE: usize = 1_500_000;
    let many = format!("[{}{{}}]", "{},".repeat(SIZE / 3));
    let usual = peak_after(Say::Text("Sure!".into()));
    for (shape, reply) in [
        (
            "body",
            Say::Raw(Reply::bytes(200, format!(r#"{{"choices": {many}}}"#))),
        ),
        (
            "event",
            Say::Raw(Reply::events(vec![format!("data: {many}\n\n")], Then::End)),
        ),
        ("text", Say::Text("word ".repeat(SIZE / 5))),
        ("answer", Say::Text(format!(r#"{{"labels_add": {many}}}"#))),
        (
            "arguments",
            Say::tool("search", format!(r#"{{"a": {many}}}"#).into()).whole(),
        ),
    ] {
        let added = peak_after(reply).saturating_sub(usual);
        assert!(added < 10 * SIZE, "{shape}: {added}");
    }
}
