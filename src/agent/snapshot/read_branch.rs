//! Reading the branch that coding commits to, and what has happened on its pull request.

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};

use super::{Activity, Branch, BranchCommit, OwnReview, Page, PullPage, Reader};
use crate::agent::record::Trailers;
use crate::checks::Ci;
use crate::github::{OwnLogins, Pull};
use crate::repo::{Project, Sha};

impl Reader<'_> {
    fn branch_name(&self) -> String {
        let prefix = &self.settings.cody.pull_request.branch_prefix;
        format!("{prefix}{}", self.issue.number)
    }

    /// For a dry run without a token, which cannot ask GitHub: the issue's branch is taken to be
    /// new, and to start from the default branch as the clone has it.
    pub fn assumed_branch(&self, project: &Project) -> Option<Branch> {
        Some(Branch {
            name: self.branch_name(),
            base: self.default_branch?.to_owned(),
            base_head: Some(project.commit()?.id.clone()),
            ..Branch::default()
        })
    }

    /// The branch without its contents, and the pull requests from it. `None` if the default branch
    /// is unknown.
    pub(super) async fn heads(&self) -> Result<Option<(Branch, Vec<Pull>)>> {
        let Some(base) = self.default_branch else {
            return Ok(None);
        };
        let repo = &self.issue.repo;
        let name = self.branch_name();
        let folders: Vec<&str> = name
            .match_indices('/')
            .map(|(end, _)| &name[..end])
            .collect();
        let (base_head, head, pulls, folder_heads) = tokio::join!(
            self.github.branch_head(repo, base),
            self.github.branch_head(repo, &name),
            self.github.pulls_from_branch(repo, &name),
            join_all(folders.iter().map(|it| self.github.branch_head(repo, it))),
        );
        let mut in_the_way = None;
        for (folder, head) in folders.into_iter().zip(folder_heads) {
            // This only saves paying for a turn that could not be pushed, so an error is ignored.
            if let Ok(Some(_)) = head {
                in_the_way = Some(folder.to_owned());
            }
        }
        let branch = Branch {
            name,
            base: base.to_owned(),
            base_head: base_head?,
            head: head?,
            in_the_way,
            ..Branch::default()
        };
        let mut pulls = pulls?;
        self.put_in_order(&mut pulls, base);
        Ok(Some((branch, pulls)))
    }

    /// The issue's branch with its commits, and the comments on its pull requests.
    pub(super) async fn with_contents(
        &self,
        mut branch: Branch,
        pulls: &[Pull],
        own: &OwnLogins,
    ) -> Result<Branch> {
        let pages = pulls.iter().map(async |pull| {
            let comments = self
                .github
                .comments(&self.issue.repo.issue(pull.number))
                .await?;
            anyhow::Ok(PullPage {
                pull: pull.clone(),
                page: Page::of(comments, own)?,
            })
        });
        let ((), pages) = tokio::try_join!(self.add_commits(&mut branch), try_join_all(pages))?;
        branch.pulls = pages;
        Ok(branch)
    }

    /// The branch of somebody else's pull request, which is not from a fork.
    pub(super) async fn branch_of(&self, pull: &Pull, page: &Page) -> Result<Branch> {
        let repo = &self.issue.repo;
        let name = &pull.head.name;
        let mut branch = Branch {
            name: name.clone(),
            base: pull.base.name.clone(),
            head: Some(pull.head.sha.clone()),
            pulls: vec![PullPage {
                pull: pull.clone(),
                page: page.clone(),
            }],
            ..Branch::default()
        };
        let commits = async {
            // The pull request's own `base.sha` trails the branch.
            branch.base_head = self.github.branch_head(repo, &pull.base.name).await?;
            self.add_commits(&mut branch).await
        };
        let ((), is_protected, is_a_base) = tokio::try_join!(
            commits,
            self.github.is_protected(repo, name),
            self.github.is_base_of_a_pull(repo, name),
        )?;
        branch.is_protected = is_protected || self.default_branch == Some(name);
        branch.is_a_base = is_a_base;
        Ok(branch)
    }

    async fn add_commits(&self, branch: &mut Branch) -> Result<()> {
        let (Some(base), Some(head)) = (&branch.base_head, &branch.head) else {
            return Ok(());
        };
        let comparison = self.github.compare(&self.issue.repo, base, head).await?;
        branch.merge_base = Some(comparison.merge_base);
        for listed in comparison.commits {
            let mut commit = BranchCommit {
                sha: listed.sha,
                trailers: None,
                summary: String::new(),
            };
            if let Some((trailers, summary)) = Trailers::read(&listed.message)?
                && trailers.issue == self.issue.number
            {
                commit.trailers = Some(trailers);
                commit.summary = summary;
            }
            branch.commits.push(commit);
        }
        Ok(())
    }

    /// skflow's reviews of these pull requests, in one round trip.
    pub(super) async fn own_reviews(
        &self,
        pulls: impl Iterator<Item = u64>,
        own: &OwnLogins,
    ) -> Result<Vec<OwnReview>> {
        let lists = pulls.map(async |number| {
            let pull = self.issue.repo.issue(number);
            OwnReview::among(self.github.bare_reviews(&pull).await?, number, own)
        });
        Ok(try_join_all(lists).await?.concat())
    }

    /// One round trip.
    pub(super) async fn activity(
        &self,
        pull: &Pull,
        head: &Sha,
        base_head: Option<&Sha>,
    ) -> Result<Activity> {
        let repo = &self.issue.repo;
        let number = repo.issue(pull.number);
        let base_ci = async {
            match base_head {
                Some(base_head) if self.trigger.is_checks() => {
                    Ci::read(self.github, repo, base_head).await
                }
                _ => Ok(Ci::default()),
            }
        };
        // A list of pull requests does not tell of conflicts, so this one is asked for by itself.
        let (reviews, ci, base_ci, whole) = tokio::try_join!(
            self.github.reviews(&number),
            Ci::read(self.github, repo, head),
            base_ci,
            self.github.pull(&number),
        )?;
        Ok(Activity {
            reviews,
            ci,
            base_ci,
            has_conflict: whole.mergeable == Some(false),
        })
    }
}
