//! Reading and opening issues in the steps' repositories. Only this file uses the dispatch token.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Error, Result};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::errors::{check_all, needs_a_person};
use super::home::Home;
use super::progress::{IssueState, Progress};
use super::record::{Failure, StepMarker};
use super::rules::TOKEN_VARIABLE;
use super::{lookup, wording};
use crate::error::invalid;
use crate::github::{ApiError, GitHub, Issue, IssueRef, Login, RepoName};
use crate::{console, env, secrets};

/// GitHub allows 100 requests at once.
const ISSUES_AT_ONCE: usize = 50;
/// Looking at a repository takes several requests.
const REPOS_AT_ONCE: usize = 15;

/// In characters; GitHub takes 256.
const TITLE_LIMIT: usize = 200;

pub struct Downstream<'a> {
    home: &'a Home<'a>,
    github: GitHub,
    /// The dispatch token's login. Only its issues can be steps.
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
        let check = async |repo: &RepoName| self.check_may_receive(repo).await;
        check_all(concurrently(repos, REPOS_AT_ONCE, check).await)?;
        if self.github.is_dry_run() {
            return Ok(());
        }
        let mut writable = Vec::new();
        for repo in repos {
            writable.push(self.create_label(repo).await);
        }
        check_all(writable)
    }

    async fn check_may_receive(&self, repo: &RepoName) -> Result<()> {
        let rules = self.home.rules().await?;
        let (upstream, downstream) = tokio::join!(
            self.home.github.repository(self.home.repo),
            self.github.repository(repo)
        );
        let downstream = downstream.map_err(|error| out_of_reach(repo, error))?;
        if downstream.archived || downstream.has_issues == Some(false) {
            return Err(invalid!(
                "{repo} takes no issues: it is archived, or has them switched off"
            ));
        }
        // Where GitHub does not say, the ticket counts as private and the repository as public.
        let is_ticket_private = upstream?.private.unwrap_or(true);
        let is_repo_private = downstream.private.unwrap_or(false);
        if is_ticket_private && !is_repo_private && !rules.config.allow_public {
            return Err(invalid!(
                "this ticket is private and {repo} is public; dispatch.allow_public permits that"
            ));
        }
        Ok(())
    }

    /// Any token can read a public repository, so only a write shows that it reaches one.
    async fn create_label(&self, repo: &RepoName) -> Result<()> {
        let label = json!({ "name": self.home.rules().await?.label });
        let route = format!("/repos/{repo}/labels");
        match self.github.post::<Value>(&route, &label).await {
            Ok(_) => Ok(()),
            // The label exists already.
            Err(error) if ApiError::status_of(&error) == Some(422) => Ok(()),
            Err(error) => Err(out_of_reach(repo, error)),
        }
    }

    /// Reads every step's issue, then opens those that are ready. An error with one step stops no
    /// other, so all errors are returned.
    pub async fn advance(&self, ticket: &IssueRef, progress: &mut Progress) -> Vec<Error> {
        let mut errors = Vec::new();
        let unread = self.read_issues(progress, &mut errors).await;
        let mut tried_steps = HashSet::new();
        let mut tried_repos = HashSet::new();
        // The token's issues in each repository that could be searched, by its name in lower case.
        let mut existing = HashMap::new();
        // An issue that is taken over may be closed already, which makes more steps ready.
        loop {
            let mut ready = progress.ready(&unread);
            ready.retain(|index| tried_steps.insert(*index));
            if ready.is_empty() {
                return errors;
            }

            let mut repos = distinct(ready.iter().map(|&index| &progress.repos[index]));
            repos.retain(|repo| tried_repos.insert(lower_case(repo)));
            let search = async |repo: &RepoName| self.own_issues_in(repo).await;
            let results = concurrently(&repos, REPOS_AT_ONCE, search).await;
            for (repo, result) in repos.iter().zip(results) {
                match result {
                    Ok(issues) => {
                        existing.insert(lower_case(repo), issues);
                    }
                    Err(error) => errors.push(error),
                }
            }

            for index in ready {
                let Some(issues) = existing.get(&lower_case(&progress.repos[index])) else {
                    continue;
                };
                match self.find_or_open(ticket, progress, index, issues).await {
                    Ok(Some(issue)) => progress.update(index, issue.number, IssueState::of(&issue)),
                    Ok(None) => {}
                    Err(error) => {
                        let id = &progress.step(index).id;
                        errors.push(error.context(format!("cannot open `{id}`")));
                    }
                }
            }
        }
    }

    /// Updates each step that has an issue, and returns those whose issues could not be read.
    async fn read_issues(&self, progress: &mut Progress, errors: &mut Vec<Error>) -> Vec<usize> {
        let issues = progress.issues();
        let read = async |(_, issue): &(usize, IssueRef)| self.read_state(issue).await;
        let states = concurrently(&issues, ISSUES_AT_ONCE, read).await;
        let mut unread = Vec::new();
        for ((index, issue), state) in issues.into_iter().zip(states) {
            match state {
                Ok(state) => progress.update(index, issue.number, state),
                Err(error) => {
                    unread.push(index);
                    errors.push(error);
                }
            }
        }
        unread
    }

    async fn read_state(&self, issue: &IssueRef) -> Result<IssueState> {
        let failure = match self.github.issue(issue).await {
            Ok(found) if self.was_transferred(issue, &found).await? => Failure::Moved,
            Ok(found) => return Ok(IssueState::of(&found)),
            Err(error) => match ApiError::status_of(&error) {
                Some(301) => Failure::Moved,
                Some(404) => Failure::Missing,
                Some(410) => Failure::Deleted,
                _ => return Err(error),
            },
        };
        Ok(IssueState::Failed(failure))
    }

    /// GitHub redirects to a transferred issue, but also to one whose repository was only renamed.
    async fn was_transferred(&self, asked: &IssueRef, found: &Issue) -> Result<bool> {
        let url = found.html_url.to_lowercase();
        let is_in = |repo: &str| url.ends_with(&format!("/{repo}/issues/{}", asked.number));
        if is_in(&lower_case(&asked.repo)) {
            return Ok(false);
        }
        let present_name = self.github.repository(&asked.repo).await?.full_name;
        Ok(!is_in(&present_name.to_lowercase()))
    }

    /// The issues that the token has opened in a repository that is about to get one. The settings
    /// or its visibility may have changed since the order was frozen, so both are checked again.
    async fn own_issues_in(&self, repo: &RepoName) -> Result<Vec<Issue>> {
        self.home.rules().await?.check_listed(repo)?;
        let (may_receive, issues) = tokio::join!(
            self.check_may_receive(repo),
            lookup::issues_by(&self.github, repo, &self.login)
        );
        // If both fail, this error explains more.
        may_receive?;
        issues
    }

    /// The step's issue: the one among `existing`, or else a new one. A dry run makes none.
    async fn find_or_open(
        &self,
        ticket: &IssueRef,
        progress: &Progress,
        index: usize,
        existing: &[Issue],
    ) -> Result<Option<Issue>> {
        let step = progress.step(index);
        let repo = &progress.repos[index];
        let marker = StepMarker::new(ticket, progress.goal(), step);
        if let Some(issue) = lookup::find_marked(existing, &marker)? {
            return Ok(Some(issue));
        }
        let title = step.headline(TITLE_LIMIT);
        let body = wording::step_issue(ticket, progress, index, &marker)?;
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

/// Makes a request for each item, and returns the results in the items' order.
async fn concurrently<I, T>(items: &[I], at_once: usize, request: impl AsyncFn(&I) -> T) -> Vec<T> {
    let requests = stream::iter(items).map(|item| request(item));
    requests.buffered(at_once).collect().await
}

fn lower_case(repo: &RepoName) -> String {
    repo.to_string().to_lowercase()
}

pub fn distinct<'r>(repos: impl IntoIterator<Item = &'r RepoName>) -> Vec<RepoName> {
    let mut seen = HashSet::new();
    repos
        .into_iter()
        .filter(|repo| seen.insert(lower_case(repo)))
        .cloned()
        .collect()
}
