use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::seeded;

fn schema() -> Schema {
    let tags = json!({
        "type": "array", "items": { "type": "string" }, "maxItems": 1, "additionalItems": false,
    });
    Schema::new(&json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": { "level": { "enum": ["Low", "High"] } },
        "type": "object",
        "properties": { "tags": tags },
        "allOf": [{
            "properties": { "level": { "$ref": "#/$defs/level" } },
            "required": ["level"],
        }],
    }))
    .unwrap()
}

/// An object with one optional property, `x`.
fn with(property: Value) -> Schema {
    Schema::new(&json!({ "type": "object", "properties": { "x": property } })).unwrap()
}

#[test]
fn each_dialect_gets_only_what_it_accepts() {
    let level = json!({ "enum": ["Low", "High"], "type": "string" });
    let tags =
        json!({ "type": "array", "description": "(maxItems: 1)", "items": { "type": "string" } });
    let object = |tags, required| {
        json!({
            "type": "object",
            "properties": { "tags": tags, "level": level },
            "required": required,
            "additionalProperties": false,
        })
    };
    assert_eq!(
        schema().for_dialect(Dialect::Plain),
        object(tags.clone(), json!(["level"]))
    );
    assert_eq!(
        schema().for_dialect(Dialect::AllRequired),
        object(
            json!({ "anyOf": [tags, { "type": "null" }] }),
            json!(["tags", "level"])
        )
    );
    let grammar = schema().for_dialect(Dialect::Grammar);
    assert_eq!(grammar["properties"]["tags"]["anyOf"][0]["maxItems"], 1);
}

#[test]
fn a_type_beside_a_choice_moves_into_each_alternative() {
    let schema =
        with(json!({ "type": "string", "oneOf": [{ "const": "a" }, { "pattern": "^b" }] }));
    let expected = json!({ "anyOf": [
        { "type": "string", "enum": ["a"] },
        { "type": "string", "description": "(pattern: \"^b\")" },
    ] });
    assert!(schema.is_closed());
    assert_eq!(
        schema.for_dialect(Dialect::Plain)["properties"]["x"],
        expected
    );
    let numbers = with(json!({ "enum": [1, 2] })).for_dialect(Dialect::Plain);
    assert_eq!(numbers["properties"]["x"]["type"], "number");
}

#[test]
fn what_no_vendor_can_enforce_is_open_and_keeps_its_data() {
    let named = json!({ "a": { "type": "string" } });
    let cases = [
        (json!({ "description": "Anything" }), json!({ "a": null })),
        (json!(true), json!(null)),
        (json!({ "type": "array" }), json!([1, { "a": null }])),
        (
            json!({
                "type": "array",
                "prefixItems": [{ "type": "integer" }],
                "items": { "type": "string" },
            }),
            json!([1, "a"]),
        ),
        (json!({ "type": "object" }), json!({ "a": null, "b": 1 })),
        (
            json!({ "type": "object", "additionalProperties": { "type": "integer" } }),
            json!({ "a": 1 }),
        ),
        (
            json!({ "properties": named, "patternProperties": { "^b": {} } }),
            json!({ "a": "", "b": 1 }),
        ),
        (
            json!({ "properties": named, "required": ["b"] }),
            json!({ "a": "", "b": 1 }),
        ),
        (
            json!({ "properties": named, "anyOf": [{ "properties": { "b": {} } }] }),
            json!({ "a": "", "b": 1 }),
        ),
    ];
    for (property, value) in cases {
        let schema = with(property.clone());
        let answer = json!({ "x": value });
        assert!(!schema.is_closed(), "{property}");
        assert!(
            jsonschema::is_valid(&schema.for_dialect(Dialect::Grammar), &answer),
            "{property}"
        );
        assert_eq!(schema.read(&answer.to_string()), Ok(answer));
    }
}

#[test]
fn a_null_is_dropped_only_where_it_stands_for_an_absent_key() {
    let inner = json!({ "type": "object", "properties": { "y": { "type": "string" } } });
    let within_a_choice = with(json!({ "anyOf": [{ "type": "string" }, inner] }));
    assert_eq!(
        within_a_choice.read(r#"{"x": {"y": null}}"#),
        Ok(json!({ "x": {} }))
    );
    let nullable = with(json!({ "type": ["string", "null"] }));
    assert_eq!(nullable.read(r#"{"x": null}"#), Ok(json!({ "x": null })));
}

#[test]
fn an_answer_is_found_restored_and_checked_in_full() {
    for text in [
        r#"{"level": "LOW", "tags": null}"#,
        "Given {this}:\n```json\n{\"level\": \"Low\"}\n```\nDone {ok}",
        r#"Perhaps {"level": "High"}? No: {"level": "Low"}"#,
        r#"{"level": "Low"} The setting is {"debug": true}."#,
        "{\"level\": \"Hé\n… again: {\"level\": \"Low\"}",
    ] {
        assert_eq!(schema().read(text), Ok(json!({ "level": "Low" })), "{text}");
    }
    let faults = schema()
        .read(r#"{"level": "Low", "tags": ["private", "b"]}"#)
        .unwrap_err();
    assert_eq!(faults, ["at `/tags`: value has more than 1 item"]);
}

#[test]
fn a_draft_does_not_stand_in_for_a_broken_answer() {
    let faults = schema()
        .read(r#"{"level": "High"} Rather: {"level": "Lo"#)
        .unwrap_err();
    assert!(faults[0].contains("not valid JSON"), "{faults:?}");
}

#[test]
fn a_schema_cannot_loop_or_reach_outside() {
    for (reference, fault) in [
        ("#", "refers to itself"),
        ("file:///etc/passwd", "is not in this file"),
    ] {
        let error = Schema::new(&json!({ "properties": { "a": { "$ref": reference } } }))
            .err()
            .unwrap();
        assert!(error.to_string().contains(fault), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_is_read_and_a_final_answer_after_prose_is_found(
        noise in "[{}\\[\\]\":,é\n\\\\a 1]{0,30}",
    ) {
        let is_level = |key: &str| key == "level";
        let _ = answer::find(&noise, is_level);
        // A line break ends any string that the noise has opened.
        let found = answer::find(&format!("{noise}\nSo, finally: {{\"level\": 1}}"), is_level);
        prop_assert_eq!(found, Ok(json!({ "level": 1 })));
    }
}
