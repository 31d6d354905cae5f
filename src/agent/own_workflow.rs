//! What the workflow that runs skflow is subscribed to.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::env;
use crate::process::in_background;
use crate::repo::Project;

/// Whether it starts when a commit's checks end. If not, or in doubt, a person must be told to watch
/// them.
pub async fn hears_of_checks(project: &Project) -> bool {
    let project = project.clone();
    in_background(move || read(&project))
        .await
        .unwrap_or_else(|error| {
            tracing::debug!("the workflow's triggers are unknown: {error:#}");
            false
        })
}

fn read(project: &Project) -> Result<bool> {
    #[derive(Deserialize)]
    struct Workflow {
        on: Value,
    }
    // It has the form OWNER/NAME/PATH@REF.
    let reference = env::var("GITHUB_WORKFLOW_REF").unwrap_or_default();
    let place = reference.split('@').next().unwrap_or_default();
    let Some(path) = place.splitn(3, '/').nth(2) else {
        return Ok(false);
    };
    let Some(document) = project.files().document(path)? else {
        return Ok(false);
    };
    Ok(document
        .yaml::<Workflow>()?
        .on
        .get("workflow_run")
        .is_some())
}
