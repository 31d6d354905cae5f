//! A model's stream, an event on each line, in each of the four wire formats.

#![no_main]

use serde_json::{Value, json};
use skflow::internals::{
    CapField, ChatCompletions, Features, GenerateContent, Messages, Responses, Wire,
};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let lines = input.lines();
    let events: Vec<Value> = lines.flat_map(serde_json::from_str).collect();
    let chat = ChatCompletions {
        cap_field: CapField::MaxTokens,
    };
    the_history_has_the_calls(
        &chat,
        &events,
        |items| json!({ "choices": [{ "message": items[0] }] }),
    );
    the_history_has_the_calls(
        &GenerateContent { version: None },
        &events,
        |items| json!({ "candidates": [{ "content": items[0] }] }),
    );
    the_history_has_the_calls(&Messages::default(), &events, |items| items[0].clone());
    the_history_has_the_calls(&Responses, &events, |items| json!({ "output": items }));
});

/// A server refuses a history whose calls are not those that get results, or have broken
/// arguments. So what is sent back is read again, as the body that `as_body` makes of it.
fn the_history_has_the_calls(wire: &dyn Wire, events: &[Value], as_body: fn(&[Value]) -> Value) {
    let mut body = Value::Null;
    for event in events {
        if wire.fold(&mut body, event.clone()).is_err() {
            return;
        }
    }
    let Ok(reply) = wire.reply(body, &Features::default()) else {
        return;
    };
    if reply.calls.is_empty() {
        return;
    }
    let again = wire.reply(as_body(&reply.items), &Features::default());
    let again = again.expect("the history is readable");
    assert_eq!(again.calls.len(), reply.calls.len(), "{wire:?}");
    for (replayed, call) in again.calls.iter().zip(&reply.calls) {
        assert_eq!((&replayed.id, &replayed.name), (&call.id, &call.name));
        assert_eq!(replayed.replayed_arguments(), call.replayed_arguments());
    }
}
