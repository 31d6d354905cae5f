//! The steps' repositories. Only this file uses the dispatch token.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::progress::{Progress, Standing, standing};
use super::record::{Failure, StepMarker};
use super::{Engine, wording};
use crate::config::{DispatchConfig, WORKFLOW_PATH, same_name};
use crate::error::{did_you_mean, invalid};
use crate::github::sticky::Parts;
use crate::github::{ApiError, GitHub, Issue, IssueRef, Login, RepoName, segment};
use crate::graph::Status;
use crate::{console, secrets};

pub const TOKEN_VARIABLE: &str = "SKFLOW_DISPATCH_TOKEN";

/// GitHub allows 100 requests at once.
const AT_ONCE: usize = 50;
/// GitHub asks for a second between writes where there are many.
const UNPACED: usize = 10;
const PACE: Duration = Duration::from_secs(1);

/// What the default branch says about dispatching.
#[derive(Clone)]
pub struct Rules {
    pub config: DispatchConfig,
    /// The label that has skflow plan an issue.
    pub label: String,
}

impl Rules {
    pub(super) fn check_listed(&self, repos: &[RepoName]) -> Result<()> {
        let listed = || self.config.repos.iter().map(|name| name.trim());
        let check = |repo: &RepoName| match repo.to_string() {
            name if listed().any(|entry| same_name(entry, &name)) => Ok(()),
            name => Err(invalid!(
                "{name} is not under dispatch.repos in {WORKFLOW_PATH}{}",
                did_you_mean(&name, listed())
            )),
        };
        every_fault(distinct(repos).iter().map(check))
    }
}

pub struct Downstream<'a> {
    engine: &'a Engine<'a>,
    github: GitHub,
    /// Whose issues can be steps. Anybody else's marker is a copy.
    login: Login,
}

impl<'a> Downstream<'a> {
    pub async fn connect(engine: &'a Engine<'a>) -> Result<Self> {
        if secrets::from_env(TOKEN_VARIABLE).is_none() {
            return Err(invalid!(
                "no token reaches the other repositories: set the input dispatch_token ({TOKEN_VARIABLE})"
            ));
        }
        let github = GitHub::with_token(TOKEN_VARIABLE, engine.github.is_dry_run())?;
        let login = github
            .token_login()
            .await
            .context("the dispatch token does not work")?;
        Ok(Self {
            engine,
            github,
            login,
        })
    }

    /// Fails, naming each repository at fault, unless an issue may and can be opened in all of them.
    pub async fn check_reach(&self, repos: &[RepoName]) -> Result<()> {
        let repos = distinct(repos);
        every_fault(together(&repos, async |repo| self.check_fit(repo).await).await)?;
        let mut writable = Vec::new();
        for repo in repos.iter().filter(|_| !self.github.is_dry_run()) {
            writable.push(self.provide_label(repo).await);
        }
        every_fault(writable)
    }

    async fn check_fit(&self, repo: &RepoName) -> Result<()> {
        let rules = self.engine.rules()?;
        let (own, found) = tokio::join!(
            self.engine.github.repository(self.engine.repo),
            self.github.repository(repo)
        );
        let found = found.map_err(|error| out_of_reach(repo, error))?;
        if found.archived || found.has_issues == Some(false) {
            Err(invalid!(
                "{repo} takes no issues: it is archived, or has them switched off"
            ))
        } else if own?.private != Some(false)
            && found.private != Some(true)
            && !rules.config.allow_public
        {
            Err(invalid!(
                "this ticket is private and {repo} is public; dispatch.allow_public permits that"
            ))
        } else {
            Ok(())
        }
    }

    /// Any token can read a public repository, so only a write shows that it reaches one.
    async fn provide_label(&self, repo: &RepoName) -> Result<()> {
        let label = json!({ "name": self.engine.rules()?.label });
        match self
            .github
            .post::<Value>(&format!("/repos/{repo}/labels"), &label)
            .await
        {
            Err(error) if ApiError::status_of(&error) != Some(422) => {
                Err(out_of_reach(repo, error))
            }
            _ => Ok(()),
        }
    }

    /// Reads the steps that may have changed, then opens those that are ready. One step's trouble stops no other.
    pub async fn advance(&self, ticket: &IssueRef, progress: &mut Progress) -> Vec<anyhow::Error> {
        let (mut troubles, mut held) = self.observe(progress).await;
        let mut known = HashMap::new();
        loop {
            let is_clear = |index: &usize| {
                !held.contains(index)
                    && !progress
                        .schedule
                        .dependencies(*index)
                        .iter()
                        .any(|at| held.contains(at))
            };
            let ready: Vec<usize> = progress.schedule.ready().filter(is_clear).collect();
            if ready.is_empty() {
                return troubles;
            }
            let unknown = ready
                .iter()
                .map(|&index| &progress.repos[index])
                .filter(|repo| !known.contains_key(&key(repo)));
            let unknown = distinct(unknown);
            for (repo, survey) in unknown
                .iter()
                .zip(together(&unknown, async |repo| self.survey(repo).await).await)
            {
                known.insert(key(repo), survey.map_err(|error| troubles.push(error)).ok());
            }
            for index in ready {
                held.insert(index);
                let Some(issues) = &known[&key(&progress.repos[index])] else {
                    continue;
                };
                match self.open(ticket, progress, index, issues).await {
                    Ok(Some(issue)) => {
                        held.remove(&index);
                        progress.observe(index, issue.number, standing(&issue));
                    }
                    Ok(None) => {}
                    Err(error) => troubles
                        .push(error.context(format!("cannot open `{}`", progress.step(index).id))),
                }
            }
        }
    }

    /// Also gives the finished steps that may have been reopened unseen. Nothing may build on those.
    async fn observe(&self, progress: &mut Progress) -> (Vec<anyhow::Error>, HashSet<usize>) {
        let watched: Vec<_> = progress
            .issues_of(Status::Running)
            .chain(progress.issues_of(Status::Failed))
            .collect();
        let finished: Vec<_> = progress.issues_of(Status::Done).collect();
        // One list for each repository shows which finished steps were reopened, however many there are.
        let repos = distinct(finished.iter().map(|(_, issue)| &issue.repo));
        let (standings, lists) = tokio::join!(
            together(&watched, async |(_, issue)| self.standing(issue).await),
            together(&repos, async |repo| self.own_issues(repo, "open").await),
        );
        let (mut troubles, mut doubtful) = (Vec::new(), HashSet::new());
        for ((index, issue), standing) in watched.iter().zip(standings) {
            match standing {
                Ok(standing) => progress.observe(*index, issue.number, standing),
                Err(error) => troubles.push(error),
            }
        }
        for (repo, list) in repos.iter().zip(lists) {
            let here = finished.iter().filter(|(_, issue)| issue.repo == *repo);
            match list {
                Ok(open) => here
                    .filter(|(_, issue)| open.iter().any(|it| it.number == issue.number))
                    .for_each(|(index, issue)| {
                        progress.observe(*index, issue.number, Ok(Status::Running))
                    }),
                // What was finished stays finished when its repository is gone.
                Err(error) if matches!(ApiError::status_of(&error), Some(404 | 410)) => {}
                Err(error) => {
                    doubtful.extend(here.map(|(index, _)| *index));
                    troubles.push(error);
                }
            }
        }
        (troubles, doubtful)
    }

    async fn standing(&self, issue: &IssueRef) -> Result<Standing> {
        let found = match self.github.issue(issue).await {
            Ok(found) => found,
            Err(error) => {
                return match ApiError::status_of(&error) {
                    Some(301) => Ok(Err(Failure::Moved)),
                    Some(404) => Ok(Err(Failure::Missing)),
                    Some(410) => Ok(Err(Failure::Deleted)),
                    _ => Err(error),
                };
            }
        };
        let is_in = |repo: &str| {
            found
                .html_url
                .to_lowercase()
                .ends_with(&format!("/{repo}/issues/{}", issue.number))
        };
        // A redirect leads to a transferred issue, but also to one whose repository was only renamed.
        let stayed = is_in(&key(&issue.repo))
            || is_in(
                &self
                    .github
                    .repository(&issue.repo)
                    .await?
                    .full_name
                    .to_lowercase(),
            );
        Ok(if stayed {
            standing(&found)
        } else {
            Err(Failure::Moved)
        })
    }

    /// The list or a repository's visibility may have changed since the order was frozen, so both are checked again.
    async fn survey(&self, repo: &RepoName) -> Result<Vec<Issue>> {
        self.engine
            .rules()?
            .check_listed(std::slice::from_ref(repo))?;
        let (fit, issues) = tokio::join!(self.check_fit(repo), self.own_issues(repo, "all"));
        fit.and(issues)
    }

    /// Search lags behind, so this lists.
    async fn own_issues(&self, repo: &RepoName, state: &str) -> Result<Vec<Issue>> {
        let route = format!(
            "/repos/{repo}/issues?state={state}&creator={}",
            segment(self.login.as_str())
        );
        let mut issues: Vec<Issue> = self.github.list(&route).await?;
        issues.retain(|issue| issue.user.login == self.login && !issue.is_pull_request());
        Ok(issues)
    }

    /// The step's issue: the one among `known`, or else a new one. A dry run makes none.
    async fn open(
        &self,
        ticket: &IssueRef,
        progress: &Progress,
        index: usize,
        known: &[Issue],
    ) -> Result<Option<Issue>> {
        let (step, repo) = (progress.step(index), &progress.repos[index]);
        let marker = StepMarker::new(ticket, step);
        if let Some(issue) = marked(known, &marker)? {
            return Ok(Some(issue));
        }
        let (title, body) = wording::step_issue(ticket, progress, index, &marker)?;
        if self.github.is_dry_run() {
            console::print(&format!("Would open an issue in {repo}: {title}"));
            return Ok(None);
        }
        let opened = &self.engine.issues_opened;
        if opened.replace(opened.get() + 1) >= UNPACED {
            tokio::time::sleep(PACE).await;
        }
        let request = json!({ "title": title, "body": body.as_str(), "labels": [self.engine.rules()?.label] });
        let look = async || marked(&self.own_issues(repo, "all").await?, &marker);
        let issue: Issue = self
            .github
            .create(&format!("/repos/{repo}/issues"), &request, look)
            .await?;
        tracing::info!(
            "opened {} for the step `{}`",
            repo.issue(issue.number),
            step.id
        );
        Ok(Some(issue))
    }
}

/// The oldest issue with this marker.
fn marked(issues: &[Issue], marker: &StepMarker) -> Result<Option<Issue>> {
    for issue in issues.iter().rev() {
        let found = Parts::of(&issue.body)
            .map(|parts| parts.record::<StepMarker>())
            .transpose()?
            .flatten();
        if found.as_ref() == Some(marker) {
            return Ok(Some(issue.clone()));
        }
    }
    Ok(None)
}

fn out_of_reach(repo: &RepoName, error: anyhow::Error) -> anyhow::Error {
    if super::needs_a_person(&error) {
        invalid!(
            "{repo} is out of the dispatch token's reach, which must include writing issues there ({error})"
        )
    } else {
        error
    }
}

async fn together<I, T>(items: &[I], request: impl AsyncFn(&I) -> T) -> Vec<T> {
    stream::iter(items)
        .map(|item| request(item))
        .buffered(AT_ONCE)
        .collect()
        .await
}

fn key(repo: &RepoName) -> String {
    repo.to_string().to_lowercase()
}

fn distinct<'r>(repos: impl IntoIterator<Item = &'r RepoName>) -> Vec<RepoName> {
    let mut seen = HashSet::new();
    repos
        .into_iter()
        .filter(|repo| seen.insert(key(repo)))
        .cloned()
        .collect()
}

fn every_fault(checks: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut faults: Vec<anyhow::Error> = checks.into_iter().filter_map(Result::err).collect();
    if faults.len() > 1 {
        return Err(invalid!(
            "{}",
            faults
                .iter()
                .map(|fault| format!("{fault:#}"))
                .collect::<Vec<_>>()
                .join("\n")
        ));
    }
    faults.pop().map_or(Ok(()), Err)
}
