//! `skflow checks`: runs every command to its end, and keeps the results on disk true at every moment.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, join_all};
use tokio::process::Command;

use super::results::{DETAILS_FILE, Details, Entry, RESULTS_FILE, Row};
use super::{Check, capture, comment};
use crate::console;
use crate::error::invalid;
use crate::github::Event;
use crate::github::runner::{self, Outcome};
use crate::process::{self, Ending, Tree, interruption};
use crate::secrets::{self, Child};

/// How long output may keep coming after a check's processes were ended. Only one that got away holds its pipe open.
const LAST_OUTPUT: Duration = Duration::from_secs(3);

pub struct Options {
    pub out: PathBuf,
    /// For each check.
    pub timeout: Option<Duration>,
    pub parallel: bool,
}

struct Job<'a> {
    checks: &'a [Check],
    options: &'a Options,
    pull_request: Option<u64>,
    /// A check counts as failed until it has passed, so a job that is killed leaves no green results.
    rows: RefCell<Vec<Row>>,
    /// The logs of the checks that have ended, held open so that they outlast their folder.
    logs: RefCell<Vec<(PathBuf, File)>>,
    interrupted: Shared<LocalBoxFuture<'static, &'static str>>,
}

pub async fn run(checks: &[Check], options: &Options) -> Result<Outcome> {
    let rows = checks.iter().map(|check| Row {
        name: check.name.clone(),
        passed: false,
        took: None,
    });
    let job = Job {
        checks,
        options,
        pull_request: Event::load(None)
            .ok()
            .and_then(|event| Some(event.pull_request?.number)),
        rows: RefCell::new(rows.collect()),
        logs: RefCell::default(),
        interrupted: interruption()?.boxed_local().shared(),
    };
    job.prepare().map_err(|error| {
        invalid!(
            "cannot write the results to {}: {error:#}",
            options.out.display()
        )
    })?;
    name_withheld_variables();
    secrets::erase_own_copies(Child::Check);
    if options.parallel {
        grouped(
            "Checks",
            join_all((0..checks.len()).map(|index| job.run_one(index))),
        )
        .await;
    } else {
        for (index, check) in checks
            .iter()
            .enumerate()
            .take_while(|_| job.interrupted.peek().is_none())
        {
            grouped(&check.name, job.run_one(index)).await;
        }
    }
    job.save()
        .with_context(|| format!("cannot write the results to {}", options.out.display()))?;
    Ok(job.outcome())
}

async fn grouped(title: &str, work: impl Future) {
    runner::command("group", title);
    work.await;
    runner::command("endgroup", "");
}

impl Job<'_> {
    fn prepare(&self) -> Result<()> {
        if self
            .options
            .out
            .to_string_lossy()
            .contains(['|', '\n', '\r'])
        {
            bail!("{RESULTS_FILE} cannot hold a path with a `|` or a line break");
        }
        self.save()?;
        Ok(self
            .checks
            .iter()
            .try_for_each(|check| fs::write(self.log_path(check), "skflow: did not start\n"))?)
    }

    fn log_path(&self, check: &Check) -> PathBuf {
        self.options.out.join(&check.log)
    }

    async fn run_one(&self, index: usize) {
        let check = &self.checks[index];
        tracing::info!("{}: {}", check.name, check.command);
        let spinner = console::spinner(check.name.clone());
        let started = Instant::now();
        let result = self.run_logged(check).await;
        self.rows.borrow_mut()[index] = Row {
            name: check.name.clone(),
            passed: result.is_ok(),
            took: Some(started.elapsed()),
        };
        drop(spinner);
        if let Err(error) = result {
            tracing::warn!("{}: {error:#}", check.name);
        }
        if let Err(error) = self.save() {
            tracing::warn!("cannot write the results so far: {error:#}");
        }
    }

    /// The log of a failed check ends with how it ended, since the command itself may have said nothing.
    async fn run_logged(&self, check: &Check) -> Result<()> {
        let path = self.log_path(check);
        let created = fs::create_dir_all(&self.options.out).and_then(|()| {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(true)
                .open(&path)
        });
        let mut log = created.context("cannot write the log")?;
        let result = self.execute(check, log.try_clone()?).await;
        self.logs.borrow_mut().push((path, log.try_clone()?));
        if let Err(error) = &result {
            writeln!(log, "\nskflow: {error:#}")?;
        }
        result
    }

    async fn execute(&self, check: &Check, log: File) -> Result<()> {
        let (output, writer) = io::pipe()?;
        let tree = Tree::spawn(bash(&check.command, writer)?).context("cannot start bash")?;
        let prefix = if self.options.parallel {
            format!("[{}] ", check.name)
        } else {
            String::new()
        };
        let copying = tokio::task::spawn_blocking(move || capture::copy(output, log, &prefix));
        let result = self.wait(tree).await;
        if let Ok(copied) = tokio::time::timeout(LAST_OUTPUT, copying).await {
            copied?.context("cannot write the log")?;
        }
        result
    }

    async fn wait(&self, tree: Tree) -> Result<()> {
        let limit = self.options.timeout.unwrap_or(Duration::MAX);
        match tree.finish(limit, self.interrupted.clone()).await? {
            Ending::Stopped(signal) => bail!("interrupted by {signal}"),
            Ending::TimedOut => bail!("timed out after {} s", limit.as_secs_f64()),
            Ending::Exited(status) => match status.code() {
                Some(0) => Ok(()),
                Some(code) => bail!("exited with code {code}"),
                None => bail!("ended by {status}"),
            },
        }
    }

    fn save(&self) -> Result<()> {
        let (out, rows) = (&self.options.out, self.rows.borrow());
        let line = |(check, row): (&Check, &Row)| {
            format!(
                "{}\n",
                Entry {
                    name: &row.name,
                    passed: row.passed,
                    log: &with_slashes(&self.log_path(check))
                }
            )
        };
        let milliseconds = rows
            .iter()
            .filter_map(|row| Some((row.name.clone(), row.took?.as_millis() as u64)));
        let details = Details {
            pull_request: self.pull_request,
            milliseconds: milliseconds.collect(),
        };
        // A check such as `git clean` may have removed the folder.
        fs::create_dir_all(out)?;
        for (path, log) in self
            .logs
            .borrow_mut()
            .iter_mut()
            .filter(|(path, _)| !path.exists())
        {
            log.rewind()?;
            io::copy(log, &mut File::create(path)?)?;
        }
        fs::write(
            out.join(RESULTS_FILE),
            self.checks.iter().zip(&*rows).map(line).collect::<String>(),
        )?;
        Ok(fs::write(
            out.join(DETAILS_FILE),
            serde_json::to_string_pretty(&details)? + "\n",
        )?)
    }

    fn outcome(&self) -> Outcome {
        let rows = self.rows.borrow();
        console::print(&comment::plain_table(&rows));
        let failed: Vec<&str> = rows
            .iter()
            .filter(|row| !row.passed)
            .map(|row| row.name.as_str())
            .collect();
        let tally = comment::tally(failed.len(), rows.len());
        let outcome = match self.interrupted.peek() {
            Some(signal) => Outcome::failed(&anyhow!("interrupted by {signal}")),
            None if failed.is_empty() => Outcome::done(tally.as_str()),
            None => Outcome::failed(&anyhow!(
                "{tally}: {}; see {}",
                failed.join(", "),
                self.options.out.display()
            )),
        };
        outcome.summary(comment::table(&rows, rows.len()))
    }
}

fn bash(script: &str, output: io::PipeWriter) -> io::Result<Command> {
    let mut command = process::bash(script);
    secrets::withhold(&mut command, Child::Check);
    // One pipe for both keeps errors next to the output that they belong to.
    command.stderr(output.try_clone()?).stdout(output);
    Ok(command)
}

/// A check that misses one of them fails in a way that does not point here.
fn name_withheld_variables() {
    let names = secrets::withheld_names(Child::Check);
    if !names.is_empty() {
        tracing::info!("withheld as keys or tokens: {}", names.join(" "));
    }
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
