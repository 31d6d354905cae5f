//! A DAG file. Doc comments here become the descriptions in its schema.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Wave, validate};
use crate::config::{Document, Version1, or_default};

/// A plan for one goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Dag {
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(default)]
    pub schema_version: Version1,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub goal: String,
    #[serde(default, deserialize_with = "or_default")]
    pub created_at: String,
    pub waves: Vec<Wave>,
}

impl Dag {
    pub fn parse(document: &Document) -> Result<Self> {
        let dag: Self = document.yaml()?;
        validate::check_file(document, &dag.waves, None)?;
        Ok(dag)
    }
}
