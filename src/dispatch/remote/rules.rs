//! What the default branch says about dispatching. Reading it may run git.

use anyhow::{Context, Result};

use crate::config::{DispatchConfig, Settings, Source, WORKFLOW_PATH, WorkflowConfig, same_name};
use crate::error::{did_you_mean, invalid};
use crate::github::RepoName;
use crate::{secrets, text};

pub const TOKEN_VARIABLE: &str = "SKFLOW_DISPATCH_TOKEN";

pub struct Rules {
    pub config: DispatchConfig,
    /// The label that has skflow plan an issue.
    pub label: String,
}

impl Rules {
    pub fn load(files: &dyn Source) -> Result<Self> {
        Ok(Self {
            config: WorkflowConfig::load(files)?.dispatch,
            label: Settings::load(files)?.cody.labels.enabled,
        })
    }

    pub fn check_listed(&self, repo: &RepoName) -> Result<()> {
        let name = repo.to_string();
        let listed: Vec<&str> = self.config.repos.iter().map(|name| name.trim()).collect();
        if listed.iter().any(|entry| same_name(entry, &name)) {
            return Ok(());
        }
        let hint = did_you_mean(&name, listed);
        Err(invalid!(
            "{name} is not under dispatch.repos in {WORKFLOW_PATH}{hint}"
        ))
    }
}

/// Who carries out a `/agent dispatch` that arrives at `skflow agent`.
pub enum Handler {
    ThisJob,
    /// The dispatch workflow, by its path. Its runs share one queue, so no two of them open the
    /// same step's issue.
    Workflow(String),
    /// Dispatch is configured, but this job has no token for it and no workflow was found.
    Missing,
}

pub fn handler(files: &dyn Source) -> Result<Handler> {
    let repos = WorkflowConfig::load(files)?.dispatch.repos;
    let mut paths = Vec::new();
    for name in files.file_names(".github/workflows")? {
        if name.ends_with(".yml") || name.ends_with(".yaml") {
            paths.push(format!(".github/workflows/{name}"));
        }
    }
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let found = files.own_documents(&paths, &|workflow| runs_chain_on_comments(&workflow.text));
    if let Some(workflow) = found.context("cannot read the workflows")?.first() {
        return Ok(Handler::Workflow(workflow.name.clone()));
    }
    if secrets::from_env(TOKEN_VARIABLE).is_none() && !repos.is_empty() {
        return Ok(Handler::Missing);
    }
    Ok(Handler::ThisJob)
}

/// Judged by the text without its comments and quotes, so that no workflow has to parse.
fn runs_chain_on_comments(workflow: &str) -> bool {
    let code: Vec<&str> = workflow
        .lines()
        .filter_map(|line| line.split('#').next())
        .collect();
    let code = text::one_line(&code.join("\n").replace(['"', '\''], ""));
    code.contains("mode: chain") && code.contains("issue_comment")
}
