//! The model's turn, in which findings whose place is wrong go back once.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::anchor::{Finding, Source, Verdict};
use super::answer::{self, Answer, Claim};
use super::diff::Diff;
use super::memory::{Memory, earlier_findings};
use super::result::Draft;
use super::scope::{self, Choice};
use crate::brief::{Brief, Briefing, Candidates};
use crate::config::{Settings, Step};
use crate::model::{self, Expected, Inspector, Meter, Schema};
use crate::process::in_background;
use crate::repo::{Commit, Mode, TEXT_FILE_LIMIT};
use crate::text::{cut, decode, one_line};
use crate::tools::Toolbox;

/// How many faults go back to the model.
const FAULT_LIMIT: usize = 30;

pub struct Request<'a> {
    pub diff: Diff,
    pub head: Arc<Commit>,
    /// The commit that says which files are generated.
    pub trusted: Option<Arc<Commit>>,
    pub briefing: &'a Briefing,
    /// The parts of the prompt that say what the change is for.
    pub purpose: Vec<String>,
    /// The step's template, filled in.
    pub instructions: String,
    /// The maintainer's words, which `purpose` has too.
    pub focus: &'a str,
    /// Oldest first.
    pub earlier: &'a [Memory],
}

/// The draft, and who gave it. No model is asked if every file is skipped.
pub async fn ask(
    request: Request<'_>,
    candidates: &Candidates,
    settings: &Settings,
    meter: &Meter,
) -> Result<(Draft, Option<model::Answer>)> {
    if candidates.first().is_offline() {
        bail!("a review needs a model, and the provider offline uses none");
    }
    let Request {
        diff,
        head,
        trusted,
        ..
    } = request;
    let (diff, generated) = find_generated(diff, trusted).await?;
    let scope = Choice {
        diff: &diff,
        head: &head,
        generated: &generated,
        focus: request.focus,
        earlier: request.earlier,
    }
    .scope();

    let mut draft = Draft {
        commit: head.id.clone(),
        diff,
        summary: String::new(),
        findings: Vec::new(),
        unplaced: 0,
        left_out: scope.left_out,
        newly_read: scope.newly_read,
    };
    if draft.left_out.skipped.len() == draft.diff.files().len() {
        draft.summary = "There is no change to review.".to_owned();
        return Ok((draft, None));
    }

    let mut task = scope.parts;
    task.extend(earlier_findings(request.earlier));
    task.extend([request.instructions, answer::RULES.to_owned()]);
    let checker = Checker {
        head: head.clone(),
        has_sent_back: Cell::new(false),
    };
    let toolbox = Toolbox::for_reading(head.clone());
    toolbox.start_from(request.briefing.prompted());
    let brief = Brief {
        step: Step::Review,
        briefing: request.briefing,
        shared: request.purpose,
        task,
        expected: Expected::Json {
            schema: &Schema::new(&answer::schema())?,
            check: &|json| Vec::from_iter(Answer::read(json).err()),
        },
        tools: Some(&toolbox),
        inspector: Some(&checker),
    };
    let answered = match brief.ask(candidates, settings, meter).await {
        Ok(answered) => answered,
        Err(mut failure) => {
            let Some(first) = failure.sent_back.take() else {
                return Err(failure.into());
            };
            // The findings that did hold are paid for.
            tracing::warn!("the first answer stands, since its repair failed: {failure}");
            *first
        }
    };

    let checked = check(&answered.value, &head).await?;
    for fault in &checked.faults {
        tracing::warn!("{fault}");
    }
    draft.summary = checked.summary;
    draft.findings = checked.findings;
    draft.unplaced = checked.unplaced;
    Ok((draft, Some(answered)))
}

/// Sends an answer back once, if its findings do not fit the files.
struct Checker {
    head: Arc<Commit>,
    has_sent_back: Cell<bool>,
}

impl Inspector for Checker {
    /// A quote can be mended without a tool, and the answer is kept in case the budget ends. So it
    /// goes back even if the model could do no further work.
    fn inspect<'a>(
        &'a self,
        answer: &'a Value,
        _can_go_on: bool,
    ) -> LocalBoxFuture<'a, Result<Option<String>>> {
        Box::pin(async move {
            if self.has_sent_back.get() {
                return Ok(None);
            }
            let mut faults = check(answer, &self.head).await?.faults;
            if faults.is_empty() {
                return Ok(None);
            }
            faults.truncate(FAULT_LIMIT);
            self.has_sent_back.set(true);
            Ok(Some(format!(
                "These findings do not fit the files:\n- {}\n\nMend each, or leave it out. Then \
                 give your whole answer again, with the other findings as they were.",
                faults.join("\n- ")
            )))
        })
    }
}

/// The diff goes to the thread that runs git, and comes back with the generated files' paths.
async fn find_generated(
    diff: Diff,
    trusted: Option<Arc<Commit>>,
) -> Result<(Diff, HashSet<String>)> {
    let Some(trusted) = trusted else {
        return Ok((diff, HashSet::new()));
    };
    in_background(move || {
        let generated = scope::generated(&diff, trusted)?;
        Ok((diff, generated))
    })
    .await
}

/// An answer that was checked against the head.
#[derive(Default)]
struct Checked {
    summary: String,
    findings: Vec<Finding>,
    unplaced: usize,
    faults: Vec<String>,
}

async fn check(json: &Value, head: &Arc<Commit>) -> Result<Checked> {
    let answer = Answer::read(json).map_err(|fault| anyhow!(fault))?;
    let head = head.clone();
    in_background(move || {
        let texts = read_files(&answer.findings, &head)?;
        let mut sources = HashMap::new();
        for (path, text) in &texts {
            sources.insert(*path, Source::new(text));
        }
        let mut checked = Checked {
            summary: answer.summary.trim().to_owned(),
            ..Checked::default()
        };
        for claim in &answer.findings {
            let verdict = match sources.get(claim.path.as_str()) {
                Some(source) => source.hold(claim),
                None => Verdict::Fails("after the change there is no such file".to_owned()),
            };
            checked.add(claim, verdict);
        }
        Ok(checked)
    })
    .await
}

impl Checked {
    fn add(&mut self, claim: &Claim, verdict: Verdict) {
        let fault = match verdict {
            Verdict::Holds(finding) => {
                self.findings.push(finding);
                return;
            }
            Verdict::HoldsInPart(finding, fault) => {
                self.findings.push(finding);
                fault
            }
            Verdict::Fails(fault) => {
                self.unplaced += 1;
                fault
            }
        };
        let path = one_line(&cut(&claim.path, 300));
        self.faults.push(format!("{path}:{}: {fault}", claim.line));
    }
}

/// The text of each file that a finding names and the head has. A link is its target's name, as in
/// the diff.
fn read_files<'a>(claims: &[Claim], head: &'a Commit) -> Result<Vec<(&'a str, String)>> {
    let paths: BTreeSet<&str> = claims.iter().map(|claim| claim.path.as_str()).collect();
    let mut files: Vec<_> = paths.iter().filter_map(|path| head.entry(path)).collect();
    files.retain(|file| file.mode != Mode::Submodule);
    let mut texts = Vec::new();
    let contents = head.read_all(&files, TEXT_FILE_LIMIT + 1)?;
    for (file, mut bytes) in files.iter().zip(contents) {
        // Half a line must not pass for the whole.
        if bytes.len() as u64 > TEXT_FILE_LIMIT {
            bytes.truncate(memchr::memrchr(b'\n', &bytes).unwrap_or(0));
        }
        texts.push((file.path, decode(&bytes).0.into_owned()));
    }
    Ok(texts)
}
