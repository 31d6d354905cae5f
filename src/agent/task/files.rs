//! What a step reads from the default branch. All of it may run git, and so blocks.

use anyhow::Result;

use crate::agent::{contract, prompt};
use crate::brief;
use crate::config::{Document, Step};
use crate::graph::Recipes;
use crate::plan;
use crate::repo::{Commit, Project};

/// What all steps of a job share, so that it is read once.
#[derive(Clone)]
pub struct SharedFiles {
    /// The guides and the map.
    pub briefing: String,
    pub schema: Document,
}

pub struct StepFiles {
    pub shared: SharedFiles,
    pub template: Document,
    pub recipes: Option<Recipes>,
}

impl StepFiles {
    /// `commit` is the one that the tools will read.
    pub fn read(
        project: &Project,
        commit: Option<&Commit>,
        step: Step,
        needs_recipes: bool,
        shared: Option<SharedFiles>,
    ) -> Result<Self> {
        let files = project.files();
        let shared = match shared {
            Some(shared) => shared,
            None => SharedFiles {
                briefing: brief::repository_briefing(files, commit),
                schema: contract::schema_document(files)?,
            },
        };
        let recipes = if needs_recipes {
            Some(plan::project_recipes(files)?)
        } else {
            None
        };
        Ok(Self {
            shared,
            template: prompt::template_document(files, step)?,
            recipes,
        })
    }
}
