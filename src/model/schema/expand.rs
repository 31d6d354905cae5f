//! Writing out what providers take in part or not at all: references, `allOf`, and keywords that
//! stand beside a choice.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::model::json::{items, text};

/// References may repeat a definition, but not without end.
const NODE_LIMIT: usize = 5_000;
const DEPTH_LIMIT: usize = 64;

/// In the result, `anyOf` also stands for `oneOf`.
pub(super) fn expand(root: &Value) -> Result<Value> {
    Expander { root, nodes: 0 }.node(root, 0)
}

struct Expander<'a> {
    root: &'a Value,
    nodes: usize,
}

impl Expander<'_> {
    fn node(&mut self, node: &Value, depth: usize) -> Result<Value> {
        self.nodes += 1;
        ensure!(
            depth <= DEPTH_LIMIT && self.nodes <= NODE_LIMIT,
            "the schema refers to itself, or is too large for a model"
        );
        let mut result = json!({});
        for (key, value) in node.as_object().into_iter().flatten() {
            match key.as_str() {
                "properties" => {
                    let mut properties = Map::new();
                    for (name, property) in value.as_object().into_iter().flatten() {
                        properties.insert(name.clone(), self.node(property, depth + 1)?);
                    }
                    result[key] = properties.into();
                }
                "anyOf" | "oneOf" => result["anyOf"] = self.choices(node, value, depth)?,
                "items" | "additionalProperties" if value.is_object() => {
                    result[key] = self.node(value, depth + 1)?;
                }
                _ => result[key] = value.clone(),
            }
        }
        if let Some(reference) = node.get("$ref") {
            let target = text(reference)
                .strip_prefix('#')
                .and_then(|pointer| self.root.pointer(pointer))
                .with_context(|| format!("$ref {reference} is not in this file"))?;
            merge(&mut result, self.node(target, depth + 1)?);
        }
        for part in items(&node["allOf"]) {
            merge(&mut result, self.node(part, depth + 1)?);
        }
        Ok(result)
    }

    /// Vendors refuse a type beside a choice, so each of the `choices` gets its parent's.
    fn choices(&mut self, parent: &Value, choices: &Value, depth: usize) -> Result<Value> {
        let mut expanded = Vec::new();
        for choice in items(choices) {
            let mut choice = self.node(choice, depth + 1)?;
            if choice["type"].is_null() && !parent["type"].is_null() {
                choice["type"] = parent["type"].clone();
            }
            if choice["type"] == "array" && parent["items"].is_object() {
                merge(
                    &mut choice,
                    json!({ "items": self.node(&parent["items"], depth + 1)? }),
                );
            }
            expanded.push(choice);
        }
        Ok(expanded.into())
    }
}

fn merge(into: &mut Value, from: Value) {
    let (Value::Object(into), Value::Object(from)) = (into, from) else {
        return;
    };
    for (key, value) in from {
        match into.get_mut(&key) {
            Some(Value::Array(required)) if key == "required" => {
                required.extend_from_slice(items(&value));
            }
            Some(present) => merge(present, value),
            None => {
                into.insert(key, value);
            }
        }
    }
}
