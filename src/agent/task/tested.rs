//! A coding turn's sandbox: starting it, and what its checks mean for the answer.

use anyhow::{Context, Result};

use crate::agent::contract::Contract;
use crate::agent::record::Progress;
use crate::agent::situation::Situation;
use crate::evidence::{Commits, Evidence, Job, Workbench};
use crate::markdown::{Safe, safe};
use crate::model::Meter;
use crate::repo::{Project, Sha};
use crate::tools::Toolbox;

/// Absent unless the settings have `sandbox`. The code that `toolbox` reads will be run, so it must
/// not be a fork's.
pub async fn start<'a>(
    project: &Project,
    situation: Situation<'a>,
    toolbox: &'a Toolbox,
    merge_base: &Sha,
    meter: &Meter,
) -> Result<Option<Workbench<'a>>> {
    let Some(config) = &situation.settings.agent.sandbox else {
        return Ok(None);
    };
    let trusted = project.commit().context("the default branch is unknown")?;
    let branch = situation.snapshot.branch.as_ref();
    let last_commit = branch.and_then(|branch| branch.last_trailers());
    let job = Job {
        config,
        commits: Commits {
            trusted: trusted.clone(),
            merge_base: merge_base.clone(),
            origin: project.origin().clone(),
        },
        deadline: meter.deadline(),
        resumes_work: last_commit.is_some_and(|it| it.progress != Progress::Finished),
    };
    Workbench::start(toolbox, job).await.map(Some)
}

/// Gives the evidence for an accepted answer. If that leaves the work unfinished, so is the answer.
pub fn conclude(workbench: &Workbench<'_>, contract: &mut Contract) -> Option<Evidence> {
    let evidence = workbench.evidence()?;
    let failing = evidence.failing();
    let shortfall = match &evidence {
        Evidence::NotTested(untested) if workbench.is_required() => safe!(
            "it is not tested, and `sandbox.required` is set: {}",
            Safe::text(&untested.reason)
        ),
        _ if failing.is_empty() => return Some(evidence),
        _ => safe!(
            "skflow ran the checks, and these fail: {}",
            Safe::join(failing.into_iter().map(Safe::code), ", ")
        ),
    };
    contract.mark_as_unfinished(shortfall.as_str());
    Some(evidence)
}
