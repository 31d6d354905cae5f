//! Which workflows start skflow's own when they end.

use anyhow::Result;
use globset::{Glob, GlobBuilder, GlobSet};
use serde::Deserialize;
use serde_json::Value;

use crate::config;
use crate::github::runner;
use crate::process::in_background;
use crate::repo::Project;

#[derive(Clone, Debug)]
pub enum Subscriptions {
    Unknown,
    None,
    /// GitHub reads the names as patterns.
    Named(GlobSet),
}

impl Subscriptions {
    pub async fn read(project: &Project) -> Self {
        let project = project.clone();
        in_background(move || read(&project))
            .await
            .unwrap_or_else(|error| {
                tracing::debug!("the workflow's triggers are unknown: {error:#}");
                Self::Unknown
            })
    }

    /// If not, a person must be told to watch a commit's checks.
    pub fn are_known_to_exist(&self) -> bool {
        matches!(self, Self::Named(_))
    }

    pub fn may_cover(&self, workflow: &str) -> bool {
        match self {
            Self::Unknown => true,
            Self::None => false,
            Self::Named(patterns) => patterns.is_match(workflow),
        }
    }
}

fn read(project: &Project) -> Result<Subscriptions> {
    #[derive(Deserialize)]
    struct Workflow {
        on: Value,
    }
    let Some(path) = runner::workflow_path() else {
        return Ok(Subscriptions::Unknown);
    };
    let Some(document) = project.files().document(&path)? else {
        return Ok(Subscriptions::Unknown);
    };
    let on = document.yaml::<Workflow>()?.on;
    let Some(trigger) = on.get("workflow_run") else {
        return Ok(Subscriptions::None);
    };
    let mut patterns = Vec::new();
    let names: Vec<String> = config::list(&trigger["workflows"])?;
    for name in names {
        patterns.push(pattern(&name)?);
    }
    Ok(Subscriptions::Named(GlobSet::new(patterns)?))
}

/// GitHub's patterns have no alternatives in braces, and a backslash escapes on any platform.
fn pattern(name: &str) -> Result<Glob> {
    let name = name.replace('{', r"\{").replace('}', r"\}");
    Ok(GlobBuilder::new(&name).backslash_escape(true).build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_covers_the_workflow_that_it_names() {
        for (written, workflow) in [
            ("Test {linux}", "Test {linux}"),
            ("Test {", "Test {"),
            (r"C\+\+ \[slow\]", "C++ [slow]"),
            ("CI*", "CI / Tests"),
        ] {
            let matcher = pattern(written).unwrap().compile_matcher();
            assert!(matcher.is_match(workflow), "{written}");
            assert!(!matcher.is_match("Test linux"), "{written}");
        }
    }
}
