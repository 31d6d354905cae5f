//! The tools of one turn, and the changes that they have made.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::{LocalBoxFuture, try_join_all};
use serde_json::Value;

use super::editing::{DeleteFile, EditFile, MoveFile, WriteFile};
use super::reading::{ListFiles, ReadFile};
use super::searching::Search;
use super::tool::{Runner, Tool};
use super::view;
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
}

impl Toolbox {
    pub fn for_reading(commit: Arc<Commit>) -> Self {
        let mut toolbox = Self {
            overlay: RefCell::new(Arc::new(Overlay::new(commit))),
            specs: Vec::new(),
            runners: Vec::new(),
        };
        toolbox.add(Tool::reading::<ListFiles>());
        toolbox.add(Tool::reading::<Search>());
        toolbox.add(Tool::reading::<ReadFile>());
        toolbox
    }

    pub fn for_coding(commit: Arc<Commit>, protection: Protection) -> Self {
        let protection = Arc::new(protection);
        let mut toolbox = Self::for_reading(commit);
        toolbox.add(Tool::editing::<WriteFile>(&protection));
        toolbox.add(Tool::editing::<EditFile>(&protection));
        toolbox.add(Tool::editing::<MoveFile>(&protection));
        toolbox.add(Tool::editing::<DeleteFile>(&protection));
        toolbox
    }

    fn add(&mut self, tool: Tool) {
        self.specs.push(tool.spec);
        self.runners.push(tool.runner);
    }

    pub fn overlay(&self) -> Arc<Overlay> {
        self.overlay.borrow().clone()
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
                results.extend(try_join_all(running).await?);
            }
        }
        Ok(results)
    }

    async fn run_call(&self, name: &str, arguments: &Value) -> Result<ToolResult> {
        log(name, arguments);
        let Some(runner) = self.runner(name).cloned() else {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name).collect();
            let names = names.join(", ");
            return Ok(refusal(&format!(
                "there is no tool `{name}`; the tools are {names}"
            )));
        };
        let arguments = arguments.clone();
        let overlay = self.overlay();
        match in_background(move || Ok(runner.run(arguments, &overlay))).await? {
            Ok(done) => {
                if let Some(changed) = done.changed {
                    self.overlay.replace(Arc::new(changed));
                }
                Ok(Ok(view::without_secrets(&done.report).into_owned()))
            }
            Err(error) if error.is::<GitError>() => Err(error),
            Err(mistake) => Ok(refusal(&format!("{mistake:#}"))),
        }
    }
}

fn refusal(reason: &str) -> ToolResult {
    Err(cut(&view::without_secrets(reason), REFUSAL_LIMIT).into_owned())
}

fn log(name: &str, arguments: &Value) {
    let subject = ["path", "pattern", "glob"]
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

    fn changes(&self) -> LocalBoxFuture<'_, Result<String>> {
        let overlay = self.overlay();
        Box::pin(in_background(move || overlay.diff()))
    }
}
