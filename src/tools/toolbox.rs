//! The tools of one turn, what they have read, and the changes that they have made.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::future::{LocalBoxFuture, try_join_all};
use serde_json::Value;

use super::editing::{DeleteFile, EditFile, MoveFile, WriteFile};
use super::finding::FindCode;
use super::reading::{ListFiles, ReadFile};
use super::searching::Search;
use super::tool::{Done, Runner, Tool};
use super::{Guides, Place, Places, view};
use crate::model::{ToolResult, ToolSpec, Tools};
use crate::process::in_background;
use crate::repo::{Commit, GitError, Overlay, Protection};
use crate::secrets;
use crate::text::{cut, one_line};

const READS_AT_ONCE: usize = 8;
const REFUSAL_LIMIT: usize = 10_000;

pub struct Toolbox {
    overlay: RefCell<Arc<Overlay>>,
    specs: Vec<ToolSpec>,
    /// One for each of `specs`.
    runners: Vec<Runner>,
    protection: Option<Arc<Protection>>,
    prompted: RefCell<Prompted>,
    /// Knows the guides that this conversation has had.
    guides: RefCell<Guides>,
    /// Oldest first.
    read: RefCell<Vec<Place>>,
}

/// What the prompt has shown the model of the repository.
#[derive(Default)]
pub struct Prompted {
    pub guides: Guides,
    /// The most important first.
    pub places: Vec<Place>,
}

impl Toolbox {
    pub fn for_reading(commit: Arc<Commit>) -> Self {
        let mut toolbox = Self {
            overlay: RefCell::new(Arc::new(Overlay::new(commit))),
            specs: Vec::new(),
            runners: Vec::new(),
            protection: None,
            prompted: RefCell::default(),
            guides: RefCell::default(),
            read: RefCell::default(),
        };
        toolbox.add(Tool::reading::<ListFiles>());
        toolbox.add(Tool::reading::<FindCode>());
        toolbox.add(Tool::reading::<Search>());
        toolbox.add(ReadFile::tool());
        toolbox
    }

    pub fn for_coding(commit: Arc<Commit>, protection: Protection) -> Self {
        let protection = Arc::new(protection);
        let mut toolbox = Self::for_reading(commit);
        toolbox.add(Tool::editing::<WriteFile>(&protection));
        toolbox.add(Tool::editing::<EditFile>(&protection));
        toolbox.add(Tool::editing::<MoveFile>(&protection));
        toolbox.add(Tool::editing::<DeleteFile>(&protection));
        toolbox.protection = Some(protection);
        toolbox
    }

    fn add(&mut self, tool: Tool) {
        self.specs.push(tool.spec);
        self.runners.push(tool.runner);
    }

    pub fn overlay(&self) -> Arc<Overlay> {
        self.overlay.borrow().clone()
    }

    /// Takes over changes that were made elsewhere, and have passed the rules for writing.
    pub fn set_overlay(&self, overlay: Arc<Overlay>) {
        self.overlay.replace(overlay);
    }

    /// The rules for writing. Absent if the tools only read.
    pub fn protection(&self) -> Option<Arc<Protection>> {
        self.protection.clone()
    }

    pub fn start_from(&self, prompted: Prompted) {
        self.guides.replace(prompted.guides.clone());
        self.prompted.replace(prompted);
    }

    /// What a later step should start with. A model reads its way towards what matters, so its
    /// last reading comes first, and what the prompt showed comes last.
    pub fn places(&self) -> Places {
        let read = self.read.borrow();
        let prompted = self.prompted.borrow();
        Places::new(read.iter().rev().chain(&prompted.places).cloned())
    }

    fn runner(&self, name: &str) -> Option<&Runner> {
        let index = self.specs.iter().position(|spec| spec.name == name)?;
        Some(&self.runners[index])
    }

    /// Reads that follow each other run together. An edit runs alone, in its turn.
    async fn run_round(&self, calls: &[(&str, &Value)]) -> Result<Vec<ToolResult>> {
        let is_read = |name| matches!(self.runner(name), Some(Runner::Reading(_)));
        let mut results = Vec::new();
        for group in calls.chunk_by(|a, b| is_read(a.0) && is_read(b.0)) {
            for batch in group.chunks(READS_AT_ONCE) {
                let running = batch
                    .iter()
                    .map(|(name, arguments)| self.run_call(name, arguments));
                for outcome in try_join_all(running).await? {
                    results.push(match outcome {
                        Ok(done) => Ok(self.keep(done).await?),
                        Err(mistake) => Err(refusal(&mistake)),
                    });
                }
            }
        }
        Ok(results)
    }

    /// The inner error is the model's mistake.
    async fn run_call(&self, name: &str, arguments: &Value) -> Result<Result<Done>> {
        log(name, arguments);
        let Some(runner) = self.runner(name).cloned() else {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name).collect();
            let names = names.join(", ");
            return Ok(Err(anyhow!(
                "there is no tool `{name}`; the tools are {names}"
            )));
        };
        let arguments = arguments.clone();
        let overlay = self.overlay();
        match in_background(move || Ok(runner.run(arguments, &overlay))).await? {
            Err(error) if error.is::<GitError>() => Err(error),
            outcome => Ok(outcome),
        }
    }

    /// Takes in what a call did, and gives the model its report.
    async fn keep(&self, done: Done) -> Result<String> {
        let report = match done {
            Done::Found(report) => report,
            Done::Changed(report, overlay) => {
                self.overlay.replace(Arc::new(overlay));
                report
            }
            Done::Read(mut report, place) => {
                for guide in self.new_guides_for(place.path.clone()).await? {
                    report.extend(["\n\n", &guide]);
                }
                self.read.borrow_mut().push(place);
                report
            }
        };
        Ok(view::without_secrets(&report).into_owned())
    }

    async fn new_guides_for(&self, file: String) -> Result<Vec<String>> {
        if !self.guides.borrow().has_new_above(&file) {
            return Ok(Vec::new());
        }
        let mut guides = self.guides.borrow().clone();
        let read = move || Ok((guides.of_folders_above(&file), guides));
        let (parts, guides) = in_background(read).await?;
        self.guides.replace(guides);
        Ok(parts)
    }
}

fn refusal(mistake: &anyhow::Error) -> String {
    let reason = format!("{mistake:#}");
    cut(&view::without_secrets(&reason), REFUSAL_LIMIT).into_owned()
}

fn log(name: &str, arguments: &Value) {
    let subject = ["path", "pattern", "query", "glob"]
        .iter()
        .find_map(|key| arguments[key].as_str());
    let subject = one_line(&secrets::redact(subject.unwrap_or_default()));
    tracing::info!("tool: {} {}", cut(name, 40), cut(&subject, 120));
}

impl Tools for Toolbox {
    fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    fn run<'a>(
        &'a self,
        calls: &'a [(&'a str, &'a Value)],
    ) -> LocalBoxFuture<'a, Result<Vec<ToolResult>>> {
        Box::pin(self.run_round(calls))
    }

    fn start_over(&self) {
        self.guides.replace(self.prompted.borrow().guides.clone());
    }

    fn changes(&self) -> LocalBoxFuture<'_, Result<String>> {
        let overlay = self.overlay();
        Box::pin(in_background(move || overlay.diff()))
    }
}
