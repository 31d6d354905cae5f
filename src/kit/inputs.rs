//! The files and choices of `skflow --check` and of one turn.

use anyhow::Result;

use crate::agent::{contract, prompt};
use crate::config::{Document, Settings, Source, State, Step};

pub struct Inputs<'a> {
    pub files: &'a dyn Source,
    pub settings: Settings,
    pub provider: Option<&'a str>,
    pub state: Option<State>,
    /// From `--template`, in place of the repository's.
    pub template: Option<Document>,
    /// From `--schema`, likewise.
    pub schema: Option<Document>,
}

impl Inputs<'_> {
    pub(super) fn template_for(&self, step: Step) -> Result<Document> {
        match &self.template {
            Some(template) => Ok(template.clone()),
            None => prompt::template_document(self.files, step),
        }
    }

    pub(super) fn contract(&self) -> Result<Document> {
        match &self.schema {
            Some(schema) => Ok(schema.clone()),
            None => contract::schema_document(self.files),
        }
    }
}
