use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::config::{CapField, GeminiVersion};
use crate::model::feature::Features;
use crate::testing::seeded;

const CHAT: ChatCompletions = ChatCompletions {
    cap_field: CapField::MaxTokens,
};
const GEMINI: GenerateContent = GenerateContent {
    version: Some(GeminiVersion::V1),
};

fn folded(wire: &dyn Wire, events: impl IntoIterator<Item = Value>) -> Reply {
    let mut body = Value::Null;
    for event in events {
        wire.fold(&mut body, event).unwrap();
    }
    wire.reply(body, &Features::default()).unwrap()
}

fn chat(deltas: impl IntoIterator<Item = Value>) -> Reply {
    folded(
        &CHAT,
        deltas
            .into_iter()
            .map(|delta| json!({ "choices": [{ "delta": delta }] })),
    )
}

fn piece(index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value) -> Value {
    let function = json!({ "name": name, "arguments": arguments });
    json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
}

#[test]
fn two_calls_stay_two_however_a_server_splits_them() {
    let first = || json!(r#"{"n":1}"#);
    let second = || json!(r#"{"n":2}"#);
    let ways = [
        (
            "interleaved",
            vec![
                piece(Some(0), Some("a"), Some("f"), json!("")),
                piece(Some(1), Some("b"), Some("f"), json!("{\"n\"")),
                piece(Some(0), None, None, first()),
                piece(Some(1), Some(""), Some(""), json!(":2}")),
            ],
        ),
        (
            "one index for all",
            vec![
                piece(Some(0), Some("a"), Some("f"), first()),
                piece(Some(0), Some("b"), Some("f"), second()),
            ],
        ),
        (
            "neither index nor id",
            vec![
                piece(None, None, Some("f"), first()),
                piece(None, None, Some("f"), second()),
            ],
        ),
        (
            "id and name repeated",
            vec![
                piece(Some(1), Some("a"), Some("f"), json!("{\"n\"")),
                piece(Some(1), Some("a"), Some("f"), json!(":1}")),
                piece(Some(2), Some("b"), Some("f"), second()),
            ],
        ),
        (
            "objects",
            vec![
                piece(Some(0), Some("a"), Some("f"), json!({ "n": 1 })),
                piece(Some(1), Some("b"), Some("f"), json!({ "n": 2 })),
            ],
        ),
    ];
    for (way, deltas) in ways {
        let reply = chat(deltas);
        let replayed = reply.items[0]["tool_calls"].as_array().unwrap();
        assert_eq!(reply.calls.len(), 2, "{way}");
        assert_ne!(reply.calls[0].id, reply.calls[1].id, "{way}");
        for (place, arguments) in [first(), second()].into_iter().enumerate() {
            let id = reply.calls[place].id.as_ref().unwrap();
            let function = json!({ "name": "f", "arguments": arguments });
            let expected = json!({ "id": id, "type": "function", "function": function });
            assert_eq!(replayed[place], expected, "{way}");
        }
    }
}

#[test]
fn reasoning_is_joined_and_sent_back_and_empty_fields_are_not() {
    let detail = |text, signature| {
        json!([{
            "type": "reasoning.text", "index": 0, "text": text, "signature": signature,
        }])
    };
    let reply = chat([
        json!({
            "role": "assistant",
            "reasoning_content": "a",
            "reasoning_details": detail("a", None),
        }),
        json!({
            "role": "assistant",
            "reasoning_content": "b",
            "reasoning_details": detail("b", Some("s")),
        }),
        json!({
            "content": "Done",
            "reasoning_content": null,
            "tool_calls": [],
            "annotations": [],
        }),
    ]);
    let expected = json!({
        "role": "assistant",
        "content": "Done",
        "reasoning_content": "ab",
        "reasoning_details": detail("ab", Some("s")),
    });
    assert_eq!(reply.items, [expected]);
}

#[test]
fn thoughts_are_no_part_of_the_answer_but_words_about_their_tags_are() {
    let parts = json!([
        { "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }] },
        { "type": "text", "text": "Yes" },
    ]);
    for (content, answer) in [
        (json!("<think>Hm</think>\nYes"), "Yes"),
        (json!("Hm</think>Yes"), "Yes"),
        (json!("[THINK]Hm[/THINK]Yes"), "Yes"),
        (json!("<think>Hm, and on"), ""),
        (parts, "Yes"),
        (json!("Strip `</think>` first"), "Strip `</think>` first"),
        (
            json!("From <think> to </think>."),
            "From <think> to </think>.",
        ),
        (
            json!(r#"{"a": "a </think> b"}"#),
            r#"{"a": "a </think> b"}"#,
        ),
    ] {
        assert_eq!(chat([json!({ "content": content })]).text, answer);
    }
}

#[test]
fn a_signature_in_a_last_empty_part_is_kept() {
    let event = |part| json!({ "candidates": [{ "content": { "parts": [part] } }] });
    let signed = json!({ "text": "", "thoughtSignature": "s" });
    let parts = [
        json!({ "text": "a" }),
        json!({ "text": "b" }),
        signed.clone(),
    ];
    let reply = folded(&GEMINI, parts.map(event));
    assert_eq!(reply.items[0]["parts"], json!([{ "text": "ab" }, signed]));
}

#[test]
fn items_that_the_last_event_does_not_repeat_are_kept() {
    let item = json!({ "type": "message", "content": [{ "text": "Yes" }] });
    let events = [
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "output": [] } }),
    ];
    assert_eq!(folded(&Responses, events).text, "Yes");
}

/// JSON in the formats' own words, in any arrangement.
fn jumble() -> impl Strategy<Value = Value> {
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "type", "delta", "index", "message", "content", "content_block", "usage", "choices",
        "tool_calls", "function", "candidates", "parts", "text", "response", "output", "item",
    ];
    #[rustfmt::skip]
    const TYPES: &[&str] = &[
        "message_start", "content_block_start", "content_block_delta", "message_delta",
        "text_delta", "response.completed", "response.output_item.done", "function_call", "tool_use",
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        Just(json!(0)),
        Just(json!("a")),
        Just(json!({}))
    ];
    leaf.prop_recursive(5, 60, 6, |inner| {
        let fields = prop::collection::vec((prop::sample::select(KEYS), inner.clone()), 0..8);
        let object = (prop::sample::select(TYPES), fields).prop_map(|(kind, fields)| {
            fields
                .into_iter()
                .chain([("type", kind.into())])
                .collect::<Value>()
        });
        prop_oneof![3 => object, 1 => prop::collection::vec(inner, 1..3).prop_map(Value::from)]
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_events_give_an_error_or_a_reply_whose_calls_can_be_answered(
        events in prop::collection::vec(jumble(), 1..6),
    ) {
        let messages = Messages::default();
        for wire in [&Responses as &dyn Wire, &messages, &GEMINI, &CHAT] {
            let mut body = Value::Null;
            for event in &events {
                let _ = wire.fold(&mut body, event.clone());
            }
            if let Ok(reply) = wire.reply(body, &Features::default()) {
                prop_assert!(reply.calls.iter().all(|call| call.replayed_arguments().is_object()));
            }
        }
    }

    #[test]
    fn arguments_are_the_same_wherever_they_are_split(
        text in "[{}\"\\\\é a]{0,12}",
        size in 1_usize..6,
    ) {
        let arguments = json!({ "a": { "b": text }, "c": {} });
        let characters: Vec<char> = arguments.to_string().chars().collect();
        let pieces: Vec<String> = characters.chunks(size).map(String::from_iter).collect();

        let reply = chat(pieces.iter().map(|part| piece(None, None, Some("f"), json!(part))));
        prop_assert_eq!(&reply.calls[0].arguments, &arguments);

        let block = json!({ "type": "tool_use", "id": "a", "name": "f", "input": {} });
        let mut events = vec![json!({ "type": "content_block_start", "content_block": block })];
        for part in pieces {
            let delta = json!({ "type": "input_json_delta", "partial_json": part });
            events.push(json!({ "type": "content_block_delta", "index": 0, "delta": delta }));
        }
        let reply = folded(&Messages::default(), events);
        prop_assert_eq!(&reply.items[0]["content"][0]["input"], &arguments);
    }
}
