//! The folder that `skflow checks` writes. It is kept up to date after each check, since the job
//! may be killed at any moment.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::check::Check;
use super::log::Log;
use super::results::{DETAILS_FILE, Entry, Provenance, RESULTS_FILE, Row, RunDetails};
use crate::files;

pub struct ResultsFolder<'a> {
    path: &'a Path,
    checks: &'a [Check],
    provenance: Provenance,
    /// A check counts as failed until it has passed, so a killed job leaves no green results.
    rows: Vec<Row>,
    /// The logs of the checks that have ended, held open in case a later check deletes them.
    logs: Vec<Arc<Log>>,
}

impl<'a> ResultsFolder<'a> {
    /// Replaces the results of an earlier run by failures.
    pub fn create(path: &'a Path, checks: &'a [Check], provenance: Provenance) -> Result<Self> {
        if path.to_string_lossy().contains(['|', '\n', '\r']) {
            bail!("{RESULTS_FILE} cannot hold a path with a `|` or a line break");
        }
        let rows = checks.iter().map(|check| Row {
            name: check.name.clone(),
            passed: false,
            took: None,
        });
        let folder = Self {
            path,
            checks,
            provenance,
            rows: rows.collect(),
            logs: Vec::new(),
        };
        folder.save_all()?;
        for check in checks {
            let log = folder.log_path(check);
            fs::write(&log, "skflow: did not start\n")
                .with_context(|| files::cannot_write(&log))?;
        }
        Ok(folder)
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn log_path(&self, check: &Check) -> PathBuf {
        self.path.join(&check.log)
    }

    pub fn keep_log(&mut self, log: Arc<Log>) {
        self.logs.push(log);
    }

    pub fn record(&mut self, index: usize, passed: bool, took: Duration) {
        self.rows[index].passed = passed;
        self.rows[index].took = Some(took);
    }

    pub fn save_results(&self) -> Result<()> {
        // A check such as `git clean` may have removed the folder.
        fs::create_dir_all(self.path)?;
        for log in &self.logs {
            log.restore()?;
        }
        let mut results = String::new();
        for (check, row) in self.checks.iter().zip(&self.rows) {
            let log = self.log_path(check);
            let entry = Entry {
                name: &row.name,
                passed: row.passed,
                log: &log.to_string_lossy().replace(MAIN_SEPARATOR, "/"),
            };
            results.push_str(&format!("{entry}\n"));
        }
        files::write(&self.path.join(RESULTS_FILE), results)
    }

    pub fn save_all(&self) -> Result<()> {
        self.save_results()?;
        let mut details = RunDetails {
            provenance: self.provenance.clone(),
            ..RunDetails::default()
        };
        for row in &self.rows {
            if let Some(took) = row.took {
                let milliseconds = took.as_millis() as u64;
                details.milliseconds.insert(row.name.clone(), milliseconds);
            }
        }
        let details = serde_json::to_string_pretty(&details)? + "\n";
        files::write(&self.path.join(DETAILS_FILE), details)
    }
}
