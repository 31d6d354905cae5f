//! Gathering what one step needs, and having it thought through. Nothing here writes.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::coding::{self, Branch};
use super::contract::{self, Contract};
use super::job::Job;
use super::labels;
use super::prompt::{self, Discussion};
use super::think::{Question, Thought};
use crate::brief::{self, data};
use crate::config::{State, Step, WorkflowConfig};
use crate::github::{ApiError, ChangedFile};
use crate::model::{Answer, Meter};
use crate::repo::{Commit, Overlay, Protection};
use crate::tools::Toolbox;

pub struct Work {
    pub thought: Thought,
    /// For coding: the branch, and the changes unless an earlier run has committed them.
    pub code: Option<(Branch, Option<Arc<Overlay>>)>,
}

impl Job<'_> {
    pub(super) async fn work(&self, step: Step, state: State, meter: &Meter) -> Result<Work> {
        if step == Step::Code {
            return self.code(state, meter).await;
        }
        let diff = match &self.snapshot.changed_files {
            None if self.seen.is_pull_request() => {
                match self.github.changed_files(self.issue).await {
                    Err(error) if ApiError::status_of(&error) == Some(422) => {
                        Some("[… GitHub cannot give this pull request's diff]".into())
                    }
                    files => self.diff(&files?),
                }
            }
            files => self.diff(files.as_deref().unwrap_or_default()),
        };
        let commit = self.project.commit();
        let tools = commit.cloned().map(Toolbox::for_reading);
        let thought = self
            .think(
                step,
                state,
                commit.map(Arc::as_ref),
                tools.as_ref(),
                diff.into_iter().collect(),
                meter,
            )
            .await?;
        Ok(Work {
            thought,
            code: None,
        })
    }

    fn diff(&self, files: &[ChangedFile]) -> Option<String> {
        prompt::diff(files, self.settings.agent.context.max_diff_chars)
    }

    async fn code(&self, state: State, meter: &Meter) -> Result<Work> {
        let (origin, settings) = (self.project.origin(), self.settings);
        let base = origin
            .default_branch
            .as_deref()
            .context("the event does not name the default branch")?;
        let branch = Branch::read(
            self.github,
            self.issue,
            base,
            self.trigger,
            &self.snapshot.thread.record,
            settings,
        )
        .await?;
        if let Some(committed) = &branch.committed {
            tracing::info!(
                "this command's commit is on {} already; going on from there",
                branch.name
            );
            let contract = Contract {
                comment_markdown: committed.summary.clone(),
                needs_human: !committed.is_finished,
                ..Contract::default()
            };
            return Ok(Work {
                thought: Thought {
                    contract,
                    answer: Answer::default(),
                },
                code: Some((branch, None)),
            });
        }
        let feedback = match &branch.pull {
            Some(pull) => {
                coding::feedback(
                    self.github,
                    &self.issue.repo.issue(pull.number),
                    &self.snapshot,
                    self.trigger,
                    &settings.agent.context,
                )
                .await?
            }
            None => Vec::new(),
        };
        let commit = match self
            .project
            .commit()
            .filter(|commit| commit.id.as_str() == branch.parent)
        {
            Some(commit) => commit.clone(),
            None => Arc::new(origin.commit(&crate::repo::Sha::new(&branch.parent))?),
        };
        let recipes_dir = WorkflowConfig::load(self.project.files())?.recipes_dir;
        let tools = Toolbox::for_coding(
            commit.clone(),
            Protection::new(
                &commit,
                &recipes_dir,
                &settings.cody.pull_request.protected_paths,
            )?,
        );
        let thought = self
            .think(
                Step::Code,
                state,
                Some(&commit),
                Some(&tools),
                feedback,
                meter,
            )
            .await?;
        Ok(Work {
            thought,
            code: Some((branch, Some(tools.overlay()))),
        })
    }

    async fn think(
        &self,
        step: Step,
        state: State,
        commit: Option<&Commit>,
        tools: Option<&Toolbox>,
        after: Vec<String>,
        meter: &Meter,
    ) -> Result<Thought> {
        let (files, labels) = (self.project.files(), &self.snapshot.issue.labels);
        let named = self.trigger.provider.as_deref().or(labels::provider_label(
            self.newest_provider.as_deref(),
            labels,
            self.settings,
        ));
        let candidates = brief::choose(self.settings, step, named)?;
        let earlier = self
            .snapshot
            .thread
            .answers()
            .into_iter()
            .map(|(heading, text)| {
                let is_approved =
                    step == Step::Code && heading == super::wording::heading(Step::Planning);
                let heading = if is_approved {
                    "The approved plan".to_owned()
                } else {
                    format!("Your earlier answer: {heading}")
                };
                data(&heading, &crate::markdown::visible(text.as_str()))
            });
        let question = Question {
            step,
            state,
            discussion: &Discussion::new(
                self.issue.to_string(),
                &self.seen,
                &self.snapshot,
                self.trigger,
            ),
            labels,
            settings: self.settings,
            files,
            template: prompt::template_document(files, step)?,
            schema: contract::schema_document(files)?,
            takes_plan: true,
            before: Some(brief::repository_briefing(files, commit)),
            after,
            background: earlier.collect(),
            tools,
        };
        question.put_to(&candidates, meter).await
    }
}
