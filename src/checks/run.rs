//! `skflow checks`: runs every command to its end, without secrets.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::future::join_all;

use super::check::Check;
use super::comment;
use super::display::{Display, Message, UnprintedOutput};
use super::folder::ResultsFolder;
use super::log::Log;
use super::results::Provenance;
use crate::env;
use crate::error::invalid;
use crate::github::Event;
use crate::github::runner::Outcome;
use crate::process::{self, Cancel, Ending, LAST_OUTPUT, Tree};
use crate::secrets::{self, Child};

pub struct Options {
    pub out: PathBuf,
    /// For each check.
    pub timeout: Option<Duration>,
    pub parallel: bool,
}

struct Checker<'a> {
    checks: &'a [Check],
    options: &'a Options,
    folder: RefCell<ResultsFolder<'a>>,
    display: Display,
    cancel: Cancel,
    /// When the latest check started, which says when its time-out falls.
    last_start: Cell<Instant>,
}

pub async fn run(checks: &[Check], options: &Options) -> Result<Outcome> {
    let cancel = Cancel::listen()?;
    let cannot_write = format!("cannot write the results to {}", options.out.display());
    let folder = match ResultsFolder::create(&options.out, checks, provenance()) {
        Ok(folder) => folder,
        Err(error) if is_disk_full(&error) => return Err(error.context(cannot_write)),
        Err(error) => return Err(invalid!("{cannot_write}: {error:#}")),
    };
    let withheld = secrets::withheld_names(Child::Check);
    if !withheld.is_empty() {
        // A check that needs one of them would fail without any hint that skflow is the cause.
        tracing::info!("withheld as keys or tokens: {}", withheld.join(" "));
    }
    secrets::erase_own_copies(Child::Check);

    let checker = Checker {
        checks,
        options,
        folder: RefCell::new(folder),
        display: Display::start(),
        cancel,
        last_start: Cell::new(Instant::now()),
    };
    checker.run_all().await;
    let saved = checker.folder.borrow().save_all();
    checker.finish_printing().await;
    saved.context(cannot_write)?;
    Ok(checker.outcome())
}

fn provenance() -> Provenance {
    let mut provenance = Provenance {
        attempt: env::number("GITHUB_RUN_ATTEMPT"),
        ..Provenance::default()
    };
    if let Ok(event) = Event::load(None)
        && let Some(pull) = event.pull_request
    {
        provenance.pull_request = Some(pull.number);
        provenance.head = Some(pull.head.sha);
    }
    provenance
}

fn is_disk_full(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(
        kind,
        Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
    )
}

impl Checker<'_> {
    async fn run_all(&self) {
        if self.options.parallel {
            self.display.show(Message::Group("Checks".into()));
            join_all((0..self.checks.len()).map(|index| self.run_one(index))).await;
            self.display.show(Message::EndGroup);
            return;
        }
        for (index, check) in self.checks.iter().enumerate() {
            if self.cancel.signal().is_some() {
                break;
            }
            self.display.show(Message::Group(check.name.clone()));
            self.run_one(index).await;
            self.display.show(Message::EndGroup);
        }
    }

    async fn run_one(&self, index: usize) {
        let check = &self.checks[index];
        let name = &check.name;
        self.display.show(Message::Started {
            name: name.clone(),
            command: check.command.clone(),
        });
        let started = Instant::now();
        self.last_start.set(started);
        let result = self.run_logged(check).await;

        let mut folder = self.folder.borrow_mut();
        folder.record(index, result.is_ok(), started.elapsed());
        self.display.show(Message::Ended { name: name.clone() });
        if let Err(error) = result {
            self.warn(format!("{name}: {error:#}"));
        }
        if let Err(error) = folder.save_results() {
            self.warn(format!("cannot write the results so far: {error:#}"));
        }
    }

    fn warn(&self, warning: String) {
        self.display.show(Message::Warning(warning));
    }

    async fn run_logged(&self, check: &Check) -> Result<()> {
        let path = self.folder.borrow().log_path(check);
        let log = Arc::new(Log::create(&path).context("cannot write the log")?);
        let result = self.execute(check, Arc::clone(&log)).await;
        if let Err(error) = &result {
            // The command itself may have said nothing. If the disk is too full for this line, the
            // warning that follows still tells the cause.
            let _ = log.append(format!("\nskflow: {error:#}\n").as_bytes());
        }
        self.folder.borrow_mut().keep_log(log);
        result
    }

    async fn execute(&self, check: &Check, log: Arc<Log>) -> Result<()> {
        // One pipe for both keeps errors next to the output that they belong to.
        let (output, writer) = io::pipe()?;
        let mut command = process::bash(&check.command);
        command.stderr(writer.try_clone()?).stdout(writer);
        secrets::withhold(&mut command, Child::Check);
        let tree = Tree::spawn(command).context("cannot start bash")?;

        let prefix = if self.options.parallel {
            format!("[{}] ", check.name)
        } else {
            String::new()
        };
        let unprinted = UnprintedOutput::new(Arc::clone(&log), prefix);
        let display = self.display.clone();
        let copying = tokio::task::spawn_blocking(move || {
            secrets::read_masked(output, |lines| {
                log.append(lines)?;
                display.show_output(&unprinted, lines.len());
                Ok(())
            })
        });

        let limit = self.options.timeout.unwrap_or(Duration::MAX);
        let ending = tree.finish(limit, self.cancel.wait()).await?;
        // A process that got away may hold the pipe open for good, so this wait is limited.
        if let Ok(copied) = tokio::time::timeout(LAST_OUTPUT, copying).await {
            copied?.context("cannot write the log")?;
        }
        match ending {
            Ending::Stopped(signal) => bail!("interrupted by {signal}"),
            Ending::TimedOut => bail!("timed out after {} s", limit.as_secs_f64()),
            Ending::Exited(status) => match status.code() {
                Some(0) => Ok(()),
                Some(code) => bail!("exited with code {code}"),
                None => bail!("ended by {status}"),
            },
        }
    }

    /// A reader such as `less` is waited for, but not beyond the last check's time-out.
    async fn finish_printing(&self) {
        let table = comment::plain_table(self.folder.borrow().rows());
        self.display.show(Message::Table(table));
        if let Some(limit) = self.options.timeout
            && let Some(deadline) = self.last_start.get().checked_add(limit)
        {
            self.display.give_up_on_reader_after(deadline);
        }
        self.display.flush().await;
    }

    fn outcome(&self) -> Outcome {
        let folder = self.folder.borrow();
        let rows = folder.rows();
        let failed: Vec<&str> = rows
            .iter()
            .filter(|row| !row.passed)
            .map(|row| row.name.as_str())
            .collect();
        let tally = comment::tally(failed.len(), rows.len());
        let outcome = match self.cancel.signal() {
            Some(signal) => Outcome::failed(&anyhow!("interrupted by {signal}")),
            None if failed.is_empty() => Outcome::done(tally.as_str()),
            None => Outcome::failed(&anyhow!(
                "{tally}: {}; see {}",
                failed.join(", "),
                self.options.out.display()
            )),
        };
        outcome.summary(comment::table(rows, rows.len()))
    }
}
