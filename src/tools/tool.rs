//! What a tool is: a type for its arguments, whose doc comments tell the model how to use it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Place;
use crate::model::ToolSpec;
use crate::repo::{Overlay, Protection, check_filters};
use crate::text::one_line;

/// The arguments of a tool that changes nothing.
pub trait Reading: DeserializeOwned + JsonSchema {
    const NAME: &str;

    fn run(self, overlay: &Arc<Overlay>) -> Result<String>;
}

/// The arguments of a tool that changes files.
pub trait Editing: DeserializeOwned + JsonSchema {
    const NAME: &str;

    fn run(self, draft: &mut Draft<'_>) -> Result<String>;
}

/// A copy of the overlay for one call to change. It is kept only if the call succeeds.
pub struct Draft<'a> {
    pub overlay: Overlay,
    protection: &'a Protection,
    touched: Vec<String>,
}

impl Draft<'_> {
    /// The path to change, if that is allowed. Every path of an edit must pass here.
    pub fn admit(&mut self, path: &str) -> Result<String> {
        let path = self.protection.admit(&self.overlay.base, path)?;
        self.touched.push(path.clone());
        Ok(path)
    }
}

/// Runs a tool of any type on arguments as the model sent them.
#[derive(Clone)]
pub enum Runner {
    Reading(fn(Value, &Arc<Overlay>) -> Result<Done>),
    Editing(fn(Value, &mut Draft<'_>) -> Result<String>, Arc<Protection>),
}

/// What a successful call gives. Each starts with the report for the model.
pub enum Done {
    Found(String),
    Read(String, Place),
    Changed(String, Overlay),
}

pub struct Tool {
    pub spec: ToolSpec,
    pub runner: Runner,
}

impl Tool {
    pub fn reading<T: Reading>() -> Self {
        Self {
            spec: spec::<T>(T::NAME),
            runner: Runner::Reading(|arguments, overlay| {
                parse::<T>(arguments)?.run(overlay).map(Done::Found)
            }),
        }
    }

    pub fn editing<T: Editing>(protection: &Arc<Protection>) -> Self {
        Self {
            spec: spec::<T>(T::NAME),
            runner: Runner::Editing(
                |arguments, draft| parse::<T>(arguments)?.run(draft),
                protection.clone(),
            ),
        }
    }
}

impl Runner {
    /// It waits for git, so it belongs in the background.
    pub fn run(&self, arguments: Value, overlay: &Arc<Overlay>) -> Result<Done> {
        match self {
            Self::Reading(read) => read(arguments, overlay),
            Self::Editing(edit, protection) => {
                let mut draft = Draft {
                    overlay: Overlay::clone(overlay),
                    protection,
                    touched: Vec::new(),
                };
                let report = edit(arguments, &mut draft)?;
                check_filters(&draft.overlay, &draft.touched)?;
                Ok(Done::Changed(report, draft.overlay))
            }
        }
    }
}

pub fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    ensure!(arguments.is_object(), "the arguments are not a JSON object");
    serde_json::from_value(arguments).context("the arguments do not fit")
}

/// Of the derived schema, only what every vendor's strict mode takes is kept: one type and a
/// description for each argument. An optional argument is one that is not required.
pub fn spec<T: JsonSchema>(name: &'static str) -> ToolSpec {
    let derived = schemars::schema_for!(T).to_value();
    let description_of = |node: &Value| one_line(node["description"].as_str().unwrap_or_default());
    let mut properties = Map::new();
    for (name, property) in derived["properties"].as_object().into_iter().flatten() {
        // An `Option` is derived as `[TYPE, "null"]`.
        let kind = property["type"].get(0).unwrap_or(&property["type"]);
        let plain = json!({ "type": kind, "description": description_of(property) });
        properties.insert(name.clone(), plain);
    }
    ToolSpec {
        name,
        description: description_of(&derived),
        parameters: json!({
            "type": "object",
            "properties": properties,
            "required": derived.get("required").unwrap_or(&json!([])),
            "additionalProperties": false,
        }),
    }
}
