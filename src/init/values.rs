//! Reads other tools' JSON and YAML, whose shape nothing has checked. A value of the wrong kind
//! counts as an empty one.

use serde_json::Value;

/// The items of a list.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// The keys of a map, each with its value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list of strings, or one string in place of a list.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(one) => vec![one],
        _ => items(value).iter().filter_map(Value::as_str).collect(),
    }
}
