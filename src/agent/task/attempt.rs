//! One attempt at a task, which keeps its edits and its spend however it ends.

use std::cell::OnceCell;

use anyhow::Result;

use super::ask::{Asker, Offer};
use super::code::{self, Edits};
use super::job::Job;
use super::merging::Resolving;
use super::workplace::Workplace;
use super::{review, tested};
use crate::agent::decide::{Start, start_of_coding};
use crate::agent::situation::Situation;
use crate::agent::turn::{Answer, Assignment, Cancelled, Task};
use crate::brief;
use crate::model::{Inspector, Meter, Spend, Tools};
use crate::process::Cancel;
use crate::tools::{Places, Toolbox};

pub struct Attempt {
    pub result: Result<Answer>,
    /// Absent if no file was changed.
    pub edits: Option<Edits>,
    pub spend: Spend,
    /// What the model had before it, for later steps to start with.
    pub places: Places,
    /// The review threads that the model was shown, and so may reply in.
    pub threads: Vec<u64>,
    /// What it could not be given, each with its cure.
    pub notes: Vec<String>,
}

impl Attempt {
    pub fn not_begun(error: anyhow::Error) -> Self {
        Self {
            result: Err(error),
            edits: None,
            spend: Spend::default(),
            places: Places::default(),
            threads: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// Attempts the tasks of one job.
pub struct Worker<'a> {
    job: Job<'a>,
    asker: Asker<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(job: Job<'a>) -> Self {
        Self {
            job,
            asker: Asker::new(job),
        }
    }

    pub async fn attempt(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        cancel: &Cancel,
    ) -> Attempt {
        let charged = situation.snapshot.spend().total().charge();
        let meter = brief::meter(situation.settings, charged.since(assignment.grant.charged));
        // A cancel drops `work`. The workplace is kept outside it, so that the edits survive.
        let workplace = OnceCell::new();
        let mut notes = Vec::new();
        let job = self.job;
        let work = async {
            let prepared = match &assignment.task {
                Task::State(_) | Task::Ask => {
                    job.workplace_for_reading(assignment, situation).await?
                }
                Task::Review => {
                    return review::attempt(job, assignment, situation, &meter, &mut notes).await;
                }
                Task::Code(approval) => match start_of_coding(approval, situation)? {
                    Start::From(parent) => {
                        job.workplace_for_coding(parent, approval, situation)
                            .await?
                    }
                    Start::Committed(commit) => {
                        tracing::info!("the work is in commit {} already", commit.sha);
                        return Ok(code::answer_in(commit));
                    }
                },
            };
            let workplace = workplace.get_or_init(|| prepared);
            self.ask(assignment, situation, workplace, &meter).await
        };
        let result = tokio::select! {
            biased;
            signal = cancel.wait() => Err(Cancelled(signal).into()),
            result = work => result,
        };
        let workplace = workplace.into_inner().unwrap_or_default();
        Attempt {
            result,
            edits: workplace.edits(),
            spend: meter.spend(),
            places: workplace
                .tools
                .as_ref()
                .map(Toolbox::places)
                .unwrap_or_default(),
            threads: workplace.threads,
            notes: [notes, workplace.notes].concat(),
        }
    }

    /// Coding gets a sandbox, if the settings have one. It lasts until the answer is checked.
    async fn ask(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        workplace: &Workplace,
        meter: &Meter,
    ) -> Result<Answer> {
        let mut workbench = None;
        if let (Some(toolbox), Some(merge_base)) = (&workplace.tools, &workplace.merge_base) {
            let project = self.job.project;
            workbench = tested::start(project, situation, toolbox, merge_base, meter).await?;
        }
        let mut tools = workplace.tools.as_ref().map(|tools| tools as &dyn Tools);
        let mut inspector: Option<&dyn Inspector> = None;
        let mut appendix = workplace.appendix.clone();
        let mut extra_fields = workplace.extra_fields();
        if let Some(workbench) = &workbench {
            tools = Some(workbench);
            inspector = Some(workbench);
            appendix.push(workbench.briefing());
            extra_fields.extend(workbench.proof_field());
        }
        let resolving;
        if let Some(merge) = &workplace.merge
            && let Some(toolbox) = &workplace.tools
        {
            resolving = Resolving::new(inspector, toolbox, merge.clone());
            inspector = Some(&resolving);
        }
        let offer = Offer {
            commit: workplace.commit.as_ref(),
            inspector,
            tools,
            toolbox: workplace.tools.as_ref(),
            appendix: &appendix,
            extra_fields,
        };
        let mut answer = self.asker.ask(assignment, situation, offer, meter).await?;
        if let Some(workbench) = &workbench {
            answer.evidence = tested::conclude(workbench, &mut answer.contract);
        }
        // No check can run among conflict markers, so the model's word alone finishes nothing there.
        if workplace.merge.is_some()
            && workplace.edits().is_none()
            && continues_earlier_work(assignment, situation)
        {
            let why = "the branch's conflicts with its base are not resolved";
            answer.contract.mark_as_unfinished(why);
        }
        Ok(answer)
    }
}

/// Whether the branch has unfinished commits for the same request.
fn continues_earlier_work(assignment: &Assignment, situation: Situation<'_>) -> bool {
    match (assignment.task.approval(), &situation.snapshot.branch) {
        (Some(approval), Some(branch)) => branch.has_work_under(approval),
        _ => false,
    }
}
