//! An expanded schema in the few keywords that providers accept, and an answer back from there.

use serde_json::{Map, Value, json};

use crate::model::json::items;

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
pub enum Dialect {
    /// Types, properties and enums only.
    Plain,
    /// OpenAI's strict mode: every key is required, so an optional one may be null.
    AllRequired,
    /// The same with small bounds kept, which stops a small model from rambling.
    Grammar,
}

fn properties(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["properties"].as_object().into_iter().flatten()
}

/// The alternatives that stand for a node. Beside `properties` they only add rules.
fn choices(node: &Value) -> &[Value] {
    if node["properties"].is_object() {
        &[]
    } else {
        items(&node["anyOf"])
    }
}

fn is_required(object: &Value, name: &str) -> bool {
    items(&object["required"])
        .iter()
        .any(|required| required == name)
}

fn allowed_values(node: &Value) -> &[Value] {
    match node.get("const") {
        Some(constant) => std::slice::from_ref(constant),
        None => items(&node["enum"]),
    }
}

/// The types that a node states or implies. There are none if it allows anything.
fn types(node: &Value) -> Vec<&str> {
    match &node["type"] {
        Value::String(name) => return vec![name],
        Value::Array(names) => return names.iter().filter_map(Value::as_str).collect(),
        _ if node["properties"].is_object() => return vec!["object"],
        _ => {}
    }
    let mut names = Vec::new();
    for value in allowed_values(node) {
        let name = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn allows_null(node: &Value) -> bool {
    if !choices(node).is_empty() {
        return choices(node).iter().any(allows_null);
    }
    let types = types(node);
    let values = allowed_values(node);
    (types.is_empty() || types.contains(&"null"))
        && (values.is_empty() || values.contains(&Value::Null))
}

/// Whether an object is meant to have keys that `properties` does not name.
fn has_free_keys(node: &Value) -> bool {
    let is_unnamed = |name: &str| node["properties"].get(name).is_none();
    let is_map = match &node["additionalProperties"] {
        Value::Null => !node["properties"].is_object(),
        Value::Bool(is_allowed) => *is_allowed,
        _ => true,
    };
    let mut required = items(&node["required"]).iter().filter_map(Value::as_str);
    let alternatives = items(&node["anyOf"])
        .iter()
        .chain([&node["then"], &node["else"]]);
    is_map
        || node["patternProperties"].is_object()
        || required.any(is_unnamed)
        || alternatives
            .flat_map(properties)
            .any(|(name, _)| is_unnamed(name))
}

pub(super) fn is_closed(node: &Value) -> bool {
    if !choices(node).is_empty() {
        return choices(node).iter().all(is_closed);
    }
    let types = types(node);
    if types.contains(&"array") && (!is_closed(&node["items"]) || node["prefixItems"].is_array()) {
        return false;
    }
    if types.contains(&"object") && has_free_keys(node) {
        return false;
    }
    !types.is_empty() && properties(node).all(|(_, property)| is_closed(property))
}

/// Keeps the keywords that every provider takes, and says the other rules in words.
pub fn adapt(node: &Value, dialect: Dialect) -> Value {
    let mut result = json!({});
    if choices(node).is_empty() {
        adapt_type(node, dialect, &mut result);
    } else {
        result["anyOf"] = choices(node)
            .iter()
            .map(|choice| adapt(choice, dialect))
            .collect();
    }
    let mut description: Vec<String> = Vec::new();
    description.extend(node["description"].as_str().map(str::to_owned));
    for key in BOUNDS.into_iter().chain(OTHER_RULES) {
        let Some(rule) = node.get(key) else { continue };
        let is_small_bound =
            BOUNDS.contains(&key) && rule.as_u64().is_some_and(|bound| bound <= GRAMMAR_BOUND);
        if dialect == Dialect::Grammar && is_small_bound && choices(node).is_empty() {
            result[key] = rule.clone();
        } else {
            description.push(format!("({key}: {rule})"));
        }
    }
    if !description.is_empty() {
        result["description"] = description.join(" ").into();
    }
    result
}

fn adapt_type(node: &Value, dialect: Dialect, result: &mut Value) {
    let types = types(node);
    match types[..] {
        [] => {}
        [name] => result["type"] = name.into(),
        _ => result["type"] = types.clone().into(),
    }
    if !allowed_values(node).is_empty() {
        result["enum"] = allowed_values(node).into();
    }
    if types.contains(&"array") {
        // `items` says nothing of a tuple's first places, so all are left free.
        result["items"] = if node["prefixItems"].is_array() {
            json!({})
        } else {
            adapt(&node["items"], dialect)
        };
    }
    if types.contains(&"object") {
        adapt_object(node, dialect, result);
    }
}

fn adapt_object(node: &Value, dialect: Dialect, result: &mut Value) {
    let mut adapted = Map::new();
    let mut required = Vec::new();
    for (name, property) in properties(node) {
        let mut schema = adapt(property, dialect);
        if is_required(node, name) {
            required.push(name.as_str());
        } else if dialect != Dialect::Plain {
            required.push(name);
            if !allows_null(property) {
                schema = json!({ "anyOf": [schema, { "type": "null" }] });
            }
        }
        adapted.insert(name.clone(), schema);
    }
    result["properties"] = adapted.into();
    result["required"] = required.into();
    result["additionalProperties"] = match &node["additionalProperties"] {
        values @ Value::Object(_) => adapt(values, dialect),
        _ => has_free_keys(node).into(),
    };
}

/// Drops the nulls that stand for absent keys, and restores the case of enum values, which
/// Anthropic may change.
pub(super) fn restore(value: &mut Value, node: &Value) {
    if !choices(node).is_empty() {
        if let Some(choice) = choices(node).iter().find(|choice| resembles(value, choice)) {
            restore(value, choice);
        }
        return;
    }
    match value {
        Value::Object(fields) => {
            for (name, property) in properties(node) {
                match fields.get_mut(name) {
                    Some(Value::Null) if !is_required(node, name) && !allows_null(property) => {
                        fields.shift_remove(name);
                    }
                    Some(field) => restore(field, property),
                    None => {}
                }
            }
        }
        Value::Array(list) => {
            for item in list {
                restore(item, &node["items"]);
            }
        }
        Value::String(word) => {
            if let Some(spelling) = spelling(word, node) {
                *word = spelling.to_owned();
            }
        }
        _ => {}
    }
}

/// The allowed value that `word` is, or else is but for its case.
fn spelling<'a>(word: &str, node: &'a Value) -> Option<&'a str> {
    let allowed = || allowed_values(node).iter().filter_map(Value::as_str);
    if let Some(exact) = allowed().find(|choice| *choice == word) {
        return Some(exact);
    }
    allowed().find(|choice| choice.eq_ignore_ascii_case(word))
}

/// Whether `value` seems to have been written for this one of several choices.
fn resembles(value: &Value, choice: &Value) -> bool {
    match value {
        Value::Object(fields) => fields
            .keys()
            .all(|name| choice["properties"].get(name).is_some()),
        Value::Array(_) => types(choice).contains(&"array"),
        Value::String(_) if allowed_values(choice).is_empty() => types(choice).contains(&"string"),
        Value::String(word) => spelling(word, choice).is_some(),
        _ => false,
    }
}
