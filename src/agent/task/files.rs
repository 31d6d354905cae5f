//! What a step reads from the repository. All of it may run git, and so blocks.

use anyhow::Result;

use crate::agent::{contract, prompt};
use crate::brief::{Briefing, Focus};
use crate::config::{Document, Step};
use crate::graph::Recipes;
use crate::plan;
use crate::repo::Project;
use crate::tools::Place;

/// What all steps of a job share, so that it is read once.
#[derive(Clone)]
pub struct SharedFiles {
    pub briefing: Briefing,
    pub schema: Document,
}

/// What to read for one step.
pub struct Wanted {
    pub step: Step,
    pub needs_recipes: bool,
    pub focus: Option<Focus>,
    pub places: Vec<Place>,
}

pub struct StepFiles {
    pub shared: SharedFiles,
    /// The shared one, with this step's places.
    pub briefing: Briefing,
    pub template: Document,
    pub recipes: Option<Recipes>,
}

impl StepFiles {
    pub fn read(project: &Project, wanted: &Wanted, shared: Option<SharedFiles>) -> Result<Self> {
        let files = project.files();
        let shared = match shared {
            Some(shared) => shared,
            None => SharedFiles {
                schema: contract::schema_document(files)?,
                briefing: Briefing::new(files, project.commit().cloned(), wanted.focus.as_ref()),
            },
        };
        let recipes = if wanted.needs_recipes {
            Some(plan::project_recipes(files)?)
        } else {
            None
        };
        Ok(Self {
            template: prompt::template_document(files, wanted.step)?,
            briefing: shared.briefing.clone().with_places(&wanted.places),
            shared,
            recipes,
        })
    }
}
