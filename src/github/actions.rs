//! Workflow runs with their jobs and logs, and the statuses that other services set on a commit.

use std::io::Write;

use anyhow::Result;
use serde::Deserialize;

use super::{GitHub, RepoName, Timestamp, segment};
use crate::config::or_default;
use crate::http::{DownloadLimits, download};
use crate::repo::Sha;

/// A run as its latest attempt left it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: u64,
    pub run_attempt: Option<u64>,
    pub workflow_id: u64,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// The workflow's file, perhaps followed by `@` and a ref.
    pub path: String,
    #[serde(deserialize_with = "or_default")]
    pub status: String,
    pub conclusion: Option<String>,
    pub html_url: String,
    /// When the latest attempt started.
    pub run_started_at: Option<Timestamp>,
    pub repository: RunRepository,
    /// Absent once a fork is deleted.
    pub head_repository: Option<RunRepository>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct RunRepository {
    pub id: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: u64,
    pub name: String,
    pub conclusion: Option<String>,
}

/// The latest status of each context.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Statuses {
    /// It can be more than are listed.
    pub total_count: usize,
    pub statuses: Vec<Status>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub context: String,
    pub state: String,
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    #[serde(deserialize_with = "or_default")]
    pub target_url: String,
}

impl GitHub {
    /// It needs `actions: read`, as jobs and logs do.
    pub async fn runs(&self, repo: &RepoName, commit: &Sha) -> Result<Vec<Run>> {
        let query = format!("head_sha={}&exclude_pull_requests=true", segment(commit));
        self.list(&format!("/repos/{repo}/actions/runs?{query}"))
            .await
    }

    /// When a workflow run was first started, however often it was re-run.
    pub async fn run_started_at(&self, repo: &RepoName, run: u64) -> Result<Timestamp> {
        #[derive(Deserialize)]
        struct Created {
            created_at: Timestamp,
        }
        let route = format!("/repos/{repo}/actions/runs/{run}");
        Ok(self.get::<Created>(&route).await?.created_at)
    }

    /// Each job's latest attempt.
    pub async fn jobs(&self, repo: &RepoName, run: u64) -> Result<Vec<Job>> {
        self.list(&format!(
            "/repos/{repo}/actions/runs/{run}/jobs?filter=latest"
        ))
        .await
    }

    /// The API only tells where a log is stored. The token does not go there.
    pub async fn download_log(
        &self,
        repo: &RepoName,
        job: u64,
        limits: DownloadLimits,
        sink: &mut impl Write,
    ) -> Result<()> {
        let route = format!("/repos/{repo}/actions/jobs/{job}/logs");
        let url = self.location(&route).await?;
        Ok(download(&url, limits, |url| self.is_as_secure(url), sink).await?)
    }

    /// The first 100. It needs `statuses: read`.
    pub async fn statuses(&self, repo: &RepoName, commit: &Sha) -> Result<Statuses> {
        let commit = segment(commit);
        self.get(&format!(
            "/repos/{repo}/commits/{commit}/status?per_page=100"
        ))
        .await
    }
}
