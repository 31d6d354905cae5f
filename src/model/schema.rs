//! A JSON Schema that answers must meet: reduced to what a provider accepts, and checked here in full.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value, json};

use super::conversation::{items, text};
use crate::text::cut;

/// References may repeat a definition, but not without end.
const NODE_LIMIT: usize = 5_000;
const DEPTH_LIMIT: usize = 64;
const BOUNDS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
const OTHER_RULES: [&str; 7] = [
    "pattern",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "uniqueItems",
];
/// llama.cpp spells a bound out in its grammar, and refuses large ones.
const GRAMMAR_BOUND: u64 = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Types, properties and enums only.
    Plain,
    /// OpenAI's strict mode: every key is required, so an optional one may be null.
    AllRequired,
    /// The same with small bounds kept, which stops a small model from rambling.
    Grammar,
}

pub struct Schema {
    /// Without references.
    expanded: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self> {
        let expanded = expand(schema, schema, 0, &mut 0)?;
        let validator = jsonschema::validator_for(schema).map_err(|error| {
            anyhow!(
                "not a valid JSON Schema at `{}`: {error}",
                error.instance_path()
            )
        })?;
        Ok(Self {
            expanded,
            validator,
        })
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.expanded["properties"].get(name).is_some()
    }

    pub(super) fn for_dialect(&self, dialect: Dialect) -> Value {
        adapt(&self.expanded, dialect)
    }

    /// The answer in a model's text, or what is wrong with it. A fence or a sentence around the JSON does no harm.
    pub fn read(&self, text: &str) -> Result<Value, Vec<String>> {
        let start = text
            .find("```json")
            .or(text.find("```"))
            .filter(|_| !text.trim_start().starts_with('{'))
            .unwrap_or(0);
        let from_brace = |start: usize| {
            serde_json::Deserializer::from_str(&text[start + text[start..].find('{')?..])
                .into_iter()
                .next()
        };
        let parsed = from_brace(start)
            .filter(Result::is_ok)
            .or_else(|| from_brace(0))
            .ok_or_else(|| vec!["it holds no JSON object".to_owned()])?;
        let mut answer: Value =
            parsed.map_err(|error| vec![format!("it is not valid JSON: {error}")])?;
        undo_dialect(&mut answer, &self.expanded);
        // Masked, because the errors may be posted and the invalid answer must not be.
        let describe = |error: jsonschema::ValidationError<'_>| {
            cut(
                &format!("at `{}`: {}", error.instance_path(), error.masked()),
                200,
            )
            .into_owned()
        };
        let faults: Vec<String> = self
            .validator
            .iter_errors(&answer)
            .take(10)
            .map(describe)
            .collect();
        if faults.is_empty() {
            Ok(answer)
        } else {
            Err(faults)
        }
    }
}

/// Writes out local references and `allOf`, which providers take in part or not at all.
fn expand(node: &Value, root: &Value, depth: usize, count: &mut usize) -> Result<Value> {
    *count += 1;
    ensure!(
        depth <= DEPTH_LIMIT && *count <= NODE_LIMIT,
        "the schema refers to itself, or is too large for a model"
    );
    let Some(fields) = node.as_object() else {
        return Ok(json!({}));
    };
    let mut inner = |node| expand(node, root, depth + 1, count);
    let mut result = Map::new();
    for (key, value) in fields {
        let value = match key.as_str() {
            "properties" => value
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, node)| Ok((name.clone(), inner(node)?)))
                .collect::<Result<_>>()?,
            "anyOf" | "oneOf" => items(value).iter().map(&mut inner).collect::<Result<_>>()?,
            "items" => inner(value)?,
            _ => value.clone(),
        };
        result.insert(key.clone(), value);
    }
    let target = fields.get("$ref").map(|reference| {
        text(reference)
            .strip_prefix('#')
            .and_then(|pointer| root.pointer(pointer))
            .with_context(|| format!("$ref {reference} is not in this file"))
    });
    let mut result = Value::Object(result);
    for part in target.transpose()?.into_iter().chain(items(&node["allOf"])) {
        merge(&mut result, inner(part)?);
    }
    Ok(result)
}

fn merge(into: &mut Value, from: Value) {
    let (Value::Object(into), Value::Object(from)) = (into, from) else {
        return;
    };
    for (key, value) in from {
        match into.get_mut(&key) {
            Some(Value::Array(required)) if key == "required" => {
                required.extend_from_slice(items(&value))
            }
            Some(present) => merge(present, value),
            None => _ = into.insert(key, value),
        }
    }
}

fn is_required(object: &Value, name: &str) -> bool {
    items(&object["required"])
        .iter()
        .any(|required| required == name)
}

/// Keeps the keywords that every provider takes, and says the other rules in words.
pub(super) fn adapt(node: &Value, dialect: Dialect) -> Value {
    let is_kept_bound = |key: &str| {
        dialect == Dialect::Grammar
            && BOUNDS.contains(&key)
            && node[key]
                .as_u64()
                .is_some_and(|bound| bound <= GRAMMAR_BOUND)
    };
    let kept = ["type", "enum"]
        .into_iter()
        .chain(BOUNDS.into_iter().filter(|key| is_kept_bound(key)));
    let mut result: Value = kept
        .filter_map(|key| Some((key, node.get(key)?.clone())))
        .collect();
    if let Some(constant) = node.get("const") {
        result["enum"] = json!([constant]);
    }
    if result["type"].is_null() && result["enum"][0].is_string() {
        result["type"] = "string".into();
    }
    let rules = BOUNDS
        .iter()
        .chain(&OTHER_RULES)
        .filter(|key| !is_kept_bound(key))
        .filter_map(|key| Some(format!("({key}: {})", node.get(key)?)));
    let description: Vec<String> = node["description"]
        .as_str()
        .map(str::to_owned)
        .into_iter()
        .chain(rules)
        .collect();
    if !description.is_empty() {
        result["description"] = description.join(" ").into();
    }
    if let Some(item) = node.get("items") {
        result["items"] = adapt(item, dialect);
    }
    if let Some(choices) = node
        .get("anyOf")
        .or(node.get("oneOf"))
        .filter(|_| node.get("properties").is_none())
    {
        result["anyOf"] = items(choices)
            .iter()
            .map(|choice| adapt(choice, dialect))
            .collect();
    }
    if node["type"] == "object" || node.get("properties").is_some() {
        adapt_object(node, dialect, &mut result);
    }
    result
}

fn adapt_object(node: &Value, dialect: Dialect, result: &mut Value) {
    let properties = || node["properties"].as_object().into_iter().flatten();
    let must_be_sent = |name: &str| dialect != Dialect::Plain || is_required(node, name);
    let property = |(name, property): (&String, &Value)| {
        let adapted = adapt(property, dialect);
        (
            name.clone(),
            if must_be_sent(name) && !is_required(node, name) {
                json!({ "anyOf": [adapted, { "type": "null" }] })
            } else {
                adapted
            },
        )
    };
    result["type"] = node.get("type").cloned().unwrap_or_else(|| "object".into());
    result["properties"] = properties().map(property).collect();
    result["required"] = properties()
        .map(|(name, _)| name.as_str())
        .filter(|name| must_be_sent(name))
        .collect();
    result["additionalProperties"] = false.into();
}

/// Drops the nulls that stand for absent keys, and restores the case of enum values, which Anthropic may change.
fn undo_dialect(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || is_required(schema, name));
            fields
                .iter_mut()
                .for_each(|(name, value)| undo_dialect(value, &schema["properties"][name]));
        }
        Value::Array(list) => list
            .iter_mut()
            .for_each(|item| undo_dialect(item, &schema["items"])),
        Value::String(word) => {
            let choices = items(&schema["enum"]).iter().filter_map(Value::as_str);
            if let Some(choice) = choices
                .filter(|choice| choice.eq_ignore_ascii_case(word))
                .max_by_key(|choice| choice == word)
            {
                *word = choice.to_owned();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Schema {
        Schema::new(&json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$defs": { "level": { "enum": ["Low", "High"] } },
            "type": "object",
            "properties": { "tags": { "type": "array", "items": { "type": "string" }, "maxItems": 1, "additionalItems": false } },
            "allOf": [{ "properties": { "level": { "$ref": "#/$defs/level" } }, "required": ["level"] }],
        }))
        .unwrap()
    }

    #[test]
    fn each_dialect_gets_only_what_it_accepts() {
        let level = json!({ "enum": ["Low", "High"], "type": "string" });
        let tags = json!({ "type": "array", "description": "(maxItems: 1)", "items": { "type": "string" } });
        let object = |tags, required| json!({ "type": "object", "properties": { "tags": tags, "level": level }, "required": required, "additionalProperties": false });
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
        assert_eq!(
            schema().for_dialect(Dialect::Grammar)["properties"]["tags"]["anyOf"][0]["maxItems"],
            1
        );
    }

    #[test]
    fn an_answer_is_found_restored_and_checked_in_full() {
        for text in [
            r#"{"level": "LOW", "tags": null}"#,
            "Given {this}:\n```json\n{\"level\": \"Low\"}\n```\nDone {ok}",
        ] {
            assert_eq!(schema().read(text), Ok(json!({ "level": "Low" })));
        }
        let faults = schema()
            .read(r#"{"level": "Low", "tags": ["private", "b"]}"#)
            .unwrap_err();
        assert_eq!(faults, ["at `/tags`: value has more than 1 item"]);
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
}
