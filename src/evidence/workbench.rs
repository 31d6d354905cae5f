//! The coding tools with a sandbox beside them: `run`, and the checks that follow an answer.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::examiner::{Claim, Commits, Examined, Examiner, script_fault};
use super::intake::take_in;
use super::judge::{Repairs, Verdict};
use super::preparing::{Preparing, untested};
use super::value::{Evidence, Row, Untested};
use super::words;
use crate::checks::Check;
use crate::config::SandboxConfig;
use crate::model::{Inspector, ToolResult, ToolSpec, Tools};
use crate::process::in_background;
use crate::repo::{GitError, Overlay, Protection};
use crate::sandbox::{Options, Sandbox};
use crate::text::{cut, one_line};
use crate::tools::{self, Toolbox};

const RUN: &str = "run";

/// Run a bash script at the repository's root, on the files as you have edited them. It stops at
/// the first command that fails. Each call is a new shell without a network or input, and its
/// processes end with it; files in /tmp stay. Files that it changes or adds become your edits.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunCommand {
    /// The script
    command: String,
}

pub struct Job<'a> {
    pub config: &'a SandboxConfig,
    pub commits: Commits,
    pub deadline: Instant,
    /// Whether the commit that the tools read holds work that was left unfinished. An answer
    /// without edits then says that it is finished, and is checked like any other.
    pub resumes_work: bool,
}

/// Dropping it ends whatever runs, and deletes the sandbox. The toolbox keeps the edits.
pub struct Workbench<'a> {
    toolbox: &'a Toolbox,
    protection: Arc<Protection>,
    specs: Vec<ToolSpec>,
    config: &'a SandboxConfig,
    checks: Vec<Check>,
    resumes_work: bool,
    preparing: Preparing,
    examiner: Examiner,
    repairs: RefCell<Repairs>,
    /// The last round, if it had no clear failure. An answer on the same files is not checked anew.
    reusable: RefCell<Option<Round>>,
    evidence: RefCell<Option<Evidence>>,
}

/// `format` and the checks, run once.
struct Round {
    files: Arc<Overlay>,
    formatting: Vec<Row>,
    checks: Vec<Examined>,
}

impl<'a> Workbench<'a> {
    /// Begins `setup`, which goes on while the model reads. `toolbox` must be one for coding.
    pub async fn start(toolbox: &'a Toolbox, job: Job<'a>) -> Result<Self> {
        let checks = Check::parse_all(&job.config.checks).context("sandbox.checks")?;
        let options = Options {
            config: job.config.clone(),
            deadline: Some(job.deadline),
            prints: false,
        };
        let parent = toolbox.overlay();
        let preparing = Preparing::start(options, job.commits.trusted.clone(), parent).await;
        let mut specs = toolbox.specs().to_vec();
        match preparing.failure() {
            Some(untested) if job.config.required => return Err(required_but_missing(untested)),
            Some(_) => {}
            None => specs.push(tools::spec::<RunCommand>(RUN)),
        }
        Ok(Self {
            toolbox,
            protection: toolbox.protection().context("the tools cannot write")?,
            specs,
            config: job.config,
            checks,
            resumes_work: job.resumes_work,
            preparing,
            examiner: Examiner::new(job.commits),
            repairs: RefCell::default(),
            reusable: RefCell::default(),
            evidence: RefCell::default(),
        })
    }

    /// The part of the prompt that tells the model what is run.
    pub fn briefing(&self) -> String {
        match self.preparing.failure() {
            Some(_) => words::WITHOUT_SANDBOX.to_owned(),
            None => words::briefing(self.config, &self.checks),
        }
    }

    /// The name and schema of the answer's `proof`, if one could be run.
    pub fn proof_field(&self) -> Option<(&'static str, Value)> {
        match self.preparing.failure() {
            Some(_) => None,
            None => Some(("proof", Claim::schema())),
        }
    }

    pub fn is_required(&self) -> bool {
        self.config.required
    }

    /// About the answer that was accepted. Absent if there was nothing to check.
    pub fn evidence(&self) -> Option<Evidence> {
        self.evidence.borrow().clone()
    }

    async fn run_round(&self, calls: &[(&str, &Value)]) -> Result<Vec<ToolResult>> {
        let mut results = Vec::new();
        for group in calls.chunk_by(|a, b| a.0 != RUN && b.0 != RUN) {
            match group {
                [(RUN, arguments)] => results.push(self.run_command(arguments).await?),
                others => results.extend(self.use_toolbox(others).await?),
            }
        }
        Ok(results)
    }

    /// Where a sandbox is required, the first edit waits for it. Otherwise a failed `setup` would
    /// leave untested edits to be committed.
    async fn use_toolbox(&self, calls: &[(&str, &Value)]) -> Result<Vec<ToolResult>> {
        let before = self.toolbox.overlay();
        let results = self.toolbox.run(calls).await?;
        let after = self.toolbox.overlay();
        if self.config.required && !Arc::ptr_eq(&before, &after) {
            self.toolbox.set_overlay(before);
            self.preparing
                .sandbox()
                .await
                .map_err(required_but_missing)?;
            self.toolbox.set_overlay(after);
        }
        Ok(results)
    }

    async fn run_command(&self, arguments: &Value) -> Result<ToolResult> {
        let script = match tools::parse::<RunCommand>(arguments.clone()) {
            Ok(call) => call.command,
            Err(mistake) => return Ok(Err(format!("{mistake:#}"))),
        };
        if let Some(fault) = script_fault(&script) {
            return Ok(Err(fault.to_owned()));
        }
        let line = one_line(&tools::without_secrets(&script));
        tracing::info!("tool: {RUN} {}", cut(&line, 120));
        let sandbox = match self.preparing.sandbox().await {
            Ok(sandbox) => sandbox,
            Err(untested) if self.config.required => return Err(required_but_missing(untested)),
            Err(untested) => {
                let refusal = format!("{}. {}", untested.reason, words::WITHOUT_SANDBOX);
                return Ok(Err(tools::without_secrets(&refusal).into_owned()));
            }
        };
        self.reusable.take();
        match self.run_and_take_in(sandbox, &script).await {
            Ok(report) => Ok(Ok(tools::without_secrets(&report).into_owned())),
            Err(error) if error.is::<GitError>() => Err(error),
            Err(error) => Ok(Err(format!(
                "the sandbox failed, which says nothing of your command: {error:#}"
            ))),
        }
    }

    async fn run_and_take_in(&self, sandbox: &Sandbox, script: &str) -> Result<String> {
        let files = self.toolbox.overlay();
        // So that `git diff` shows the model its own edits.
        let parent = Arc::new(Overlay::new(files.base.clone()));
        sandbox.check_out(&parent).await?;
        let (ran, mut changes) = sandbox.run(&files, script).await?;
        let litter = std::mem::take(&mut changes.litter);
        let protection = self.protection.clone();
        let intake = in_background(move || take_in(&files, &protection, &changes)).await?;
        let report = words::after_command(&ran, &intake, &litter);
        self.toolbox.set_overlay(Arc::new(intake.overlay));
        Ok(report)
    }

    async fn inspect_answer(&self, answer: &Value, can_go_on: bool) -> Result<Option<String>> {
        self.evidence.take();
        if self.toolbox.overlay().changes().is_empty() && !self.resumes_work {
            return Ok(None);
        }
        let untested = match self.preparing.sandbox().await {
            Err(untested) => untested.clone(),
            Ok(sandbox) => match self.examine(sandbox, answer, can_go_on).await {
                Ok(remark) => return Ok(remark),
                Err(error) => untested(&error),
            },
        };
        self.evidence.replace(Some(Evidence::NotTested(untested)));
        Ok(None)
    }

    /// Gives what goes back to the model, or else notes the evidence.
    async fn examine(
        &self,
        sandbox: &Sandbox,
        answer: &Value,
        can_go_on: bool,
    ) -> Result<Option<String>> {
        let as_answered = self.toolbox.overlay();
        let round = match self.reusable.take() {
            Some(round) if Arc::ptr_eq(&round.files, &as_answered) => round,
            _ => self.format_and_check(sandbox).await?,
        };
        let verdicts: Vec<Verdict> = round.checks.iter().map(|it| it.row.verdict).collect();
        // A model that asks for a person has given up already.
        let can_go_on = can_go_on && answer["needs_human"] != true;
        let due = self.repairs.borrow_mut().send_back(&verdicts, can_go_on);
        if !due.is_empty() {
            let failed: Vec<&Examined> = due.iter().map(|index| &round.checks[*index]).collect();
            let reformatted = round.files.differences(&as_answered);
            let remark = words::failures(&failed, &reformatted, self.repairs.borrow().left());
            if !verdicts.contains(&Verdict::Failed) {
                self.reusable.replace(Some(round));
            }
            return Ok(Some(remark));
        }

        let proof = match Claim::of(answer) {
            Some(claim) => Some(self.examiner.prove(sandbox, &round.files, claim).await),
            None => None,
        };
        self.evidence.replace(Some(Evidence::Tested {
            formatting: round.formatting,
            checks: round.checks.into_iter().map(|check| check.row).collect(),
            proof,
        }));
        Ok(None)
    }

    async fn format_and_check(&self, sandbox: &Sandbox) -> Result<Round> {
        let mut round = Round {
            files: self.toolbox.overlay(),
            formatting: Vec::new(),
            checks: Vec::new(),
        };
        for command in &self.config.format {
            let protection = self.protection.clone();
            let (row, files) = Examiner::format(sandbox, round.files, protection, command).await?;
            round.formatting.push(row);
            round.files = files;
        }
        self.toolbox.set_overlay(round.files.clone());
        for check in &self.checks {
            let examined = self.examiner.check(sandbox, &round.files, check).await?;
            round.checks.push(examined);
        }
        Ok(round)
    }
}

fn required_but_missing(untested: &Untested) -> anyhow::Error {
    anyhow!(
        "sandbox.required is set, and nothing can be tested: {}",
        untested.reason
    )
}

impl Tools for Workbench<'_> {
    fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    fn run<'a>(
        &'a self,
        calls: &'a [(&'a str, &'a Value)],
    ) -> LocalBoxFuture<'a, Result<Vec<ToolResult>>> {
        Box::pin(self.run_round(calls))
    }

    fn changes(&self) -> LocalBoxFuture<'_, Result<String>> {
        self.toolbox.changes()
    }

    fn start_over(&self) {
        self.toolbox.start_over();
    }
}

impl Inspector for Workbench<'_> {
    fn inspect<'a>(
        &'a self,
        answer: &'a Value,
        can_go_on: bool,
    ) -> LocalBoxFuture<'a, Result<Option<String>>> {
        Box::pin(self.inspect_answer(answer, can_go_on))
    }
}
