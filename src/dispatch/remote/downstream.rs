//! The steps' repositories. Only this file uses the dispatch token.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Error, Result};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::home::Home;
use super::progress::{Progress, Standing, standing};
use super::record::{Failure, StepMarker};
use super::rules::TOKEN_VARIABLE;
use super::trouble::{every_fault, needs_a_person};
use super::{lookup, wording};
use crate::error::invalid;
use crate::github::{ApiError, GitHub, Issue, IssueRef, Login, RepoName};
use crate::{console, env, secrets};

/// GitHub allows 100 requests at once.
const ISSUES_AT_ONCE: usize = 50;
/// Each takes several.
const REPOS_AT_ONCE: usize = 15;

pub struct Downstream<'a> {
    home: &'a Home<'a>,
    github: GitHub,
    /// Whose issues can be steps.
    login: Login,
}

impl<'a> Downstream<'a> {
    pub async fn connect(home: &'a Home<'a>) -> Result<Self> {
        if secrets::from_env(TOKEN_VARIABLE).is_none() {
            return Err(invalid!(
                "no token reaches the other repositories: set the input dispatch_token \
                 ({TOKEN_VARIABLE})"
            ));
        }
        let github = GitHub::with_token(TOKEN_VARIABLE, home.github.is_dry_run())?;
        let login = github
            .token_login()
            .await
            .context("the dispatch token does not work")?;
        Ok(Self {
            home,
            github,
            login,
        })
    }

    /// Fails, naming each repository at fault, unless an issue may and can be opened in all of
    /// them.
    pub async fn check_reach(&self, repos: &[RepoName]) -> Result<()> {
        let fit = together(repos, REPOS_AT_ONCE, async |repo| {
            self.check_fit(repo).await
        });
        every_fault(fit.await)?;
        if self.github.is_dry_run() {
            return Ok(());
        }
        let mut writable = Vec::new();
        for repo in repos {
            writable.push(self.provide_label(repo).await);
        }
        every_fault(writable)
    }

    async fn check_fit(&self, repo: &RepoName) -> Result<()> {
        let rules = self.home.rules().await?;
        let (own, found) = tokio::join!(
            self.home.github.repository(self.home.repo),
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
        let label = json!({ "name": self.home.rules().await?.label });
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

    /// Reads every step's issue, then opens those that are ready. One step's trouble stops no
    /// other.
    pub async fn advance(&self, ticket: &IssueRef, progress: &mut Progress) -> Vec<Error> {
        let mut troubles = Vec::new();
        let unread = self.observe(progress, &mut troubles).await;
        let mut tried = HashSet::new();
        // Each repository's issues, or `None` where they could not be read.
        let mut known: HashMap<String, Option<Vec<Issue>>> = HashMap::new();
        // An issue that is taken over may be closed already, which makes more steps ready.
        loop {
            let mut ready = progress.ready(&unread);
            ready.retain(|index| tried.insert(*index));
            if ready.is_empty() {
                return troubles;
            }
            let mut repos = distinct(ready.iter().map(|&index| &progress.repos[index]));
            repos.retain(|repo| !known.contains_key(&key(repo)));
            let surveys =
                together(&repos, REPOS_AT_ONCE, async |repo| self.survey(repo).await).await;
            for (repo, survey) in repos.iter().zip(surveys) {
                let issues = match survey {
                    Ok(issues) => Some(issues),
                    Err(error) => {
                        troubles.push(error);
                        None
                    }
                };
                known.insert(key(repo), issues);
            }
            for index in ready {
                let Some(issues) = &known[&key(&progress.repos[index])] else {
                    continue;
                };
                match self.open(ticket, progress, index, issues).await {
                    Ok(Some(issue)) => progress.observe(index, issue.number, standing(&issue)),
                    Ok(None) => {}
                    Err(error) => {
                        let id = &progress.step(index).id;
                        troubles.push(error.context(format!("cannot open `{id}`")));
                    }
                }
            }
        }
    }

    /// Gives the steps whose issues could not be read. Nothing may build on those.
    async fn observe(&self, progress: &mut Progress, troubles: &mut Vec<Error>) -> Vec<usize> {
        let issues = progress.issues();
        let read = async |(_, issue): &(usize, IssueRef)| self.standing(issue).await;
        let standings = together(&issues, ISSUES_AT_ONCE, read).await;
        let mut unread = Vec::new();
        for ((index, issue), standing) in issues.into_iter().zip(standings) {
            match standing {
                Ok(standing) => progress.observe(index, issue.number, standing),
                Err(error) => {
                    unread.push(index);
                    troubles.push(error);
                }
            }
        }
        unread
    }

    async fn standing(&self, issue: &IssueRef) -> Result<Standing> {
        let found = match self.github.issue(issue).await {
            Ok(found) => found,
            Err(error) => {
                return match ApiError::status_of(&error) {
                    Some(301) => Ok(Standing::Failed(Failure::Moved)),
                    Some(404) => Ok(Standing::Failed(Failure::Missing)),
                    Some(410) => Ok(Standing::Failed(Failure::Deleted)),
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
        // A redirect leads to a transferred issue, but also to one whose repository was only
        // renamed.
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
            Standing::Failed(Failure::Moved)
        })
    }

    /// The list or a repository's visibility may have changed since the order was frozen, so both
    /// are checked again.
    async fn survey(&self, repo: &RepoName) -> Result<Vec<Issue>> {
        self.home
            .rules()
            .await?
            .check_listed(std::slice::from_ref(repo))?;
        let issues = lookup::issues_by(&self.github, repo, &self.login);
        let (fit, issues) = tokio::join!(self.check_fit(repo), issues);
        fit.and(issues)
    }

    /// The step's issue: the one among `known`, or else a new one. A dry run makes none.
    async fn open(
        &self,
        ticket: &IssueRef,
        progress: &Progress,
        index: usize,
        known: &[Issue],
    ) -> Result<Option<Issue>> {
        let step = progress.step(index);
        let repo = &progress.repos[index];
        let marker = StepMarker::new(ticket, progress.goal(), step);
        if let Some(issue) = lookup::marked(known, &marker)? {
            return Ok(Some(issue));
        }
        let (title, body) = wording::step_issue(ticket, progress, index, &marker)?;
        if self.github.is_dry_run() {
            console::print(&format!("Would open an issue in {repo}: {title}"));
            return Ok(None);
        }
        self.home.pace().await;
        let label = &self.home.rules().await?.label;
        let request = json!({ "title": title, "body": body.as_str(), "labels": [label] });
        let lag = env::seconds("SKFLOW_GITHUB_LAG", 10)?;
        let look =
            async || lookup::after_lost_reply(&self.github, repo, &self.login, &marker, lag).await;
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

fn out_of_reach(repo: &RepoName, error: Error) -> Error {
    if !needs_a_person(&error) {
        return error;
    }
    invalid!(
        "{repo} is out of the dispatch token's reach, which must include writing issues there \
         ({error})"
    )
}

async fn together<I, T>(items: &[I], at_once: usize, request: impl AsyncFn(&I) -> T) -> Vec<T> {
    let requests = stream::iter(items).map(|item| request(item));
    requests.buffered(at_once).collect().await
}

fn key(repo: &RepoName) -> String {
    repo.to_string().to_lowercase()
}

pub fn distinct<'r>(repos: impl IntoIterator<Item = &'r RepoName>) -> Vec<RepoName> {
    let mut seen = HashSet::new();
    repos
        .into_iter()
        .filter(|repo| seen.insert(key(repo)))
        .cloned()
        .collect()
}
