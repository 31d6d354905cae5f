//! What the person who dispatched reads in the end: a table and an outcome, or a dry run's plan.

use std::time::Duration;

use anyhow::anyhow;
use serde_json::json;

use super::run::Run;
use super::setup::Setup;
use super::store::Store;
use super::{coder, prompt};
use crate::console;
use crate::dispatch::order::{Step, waves};
use crate::dispatch::schedule::Schedule;
use crate::github::runner::Outcome;
use crate::graph::{self, Anchors, Status};
use crate::markdown::Safe;
use crate::text::{cut, one_line};

/// A step's line in the table or in the live view.
pub struct Row<'a> {
    id: &'a str,
    status: Status,
    pub time: Option<Duration>,
    pub detail: String,
}

impl<'a> Row<'a> {
    pub fn new(step: &'a Step, status: Status) -> Self {
        Self {
            id: &step.id,
            status,
            time: None,
            detail: String::new(),
        }
    }

    pub fn text(&self, id_width: usize) -> String {
        let Self { id, detail, .. } = self;
        let status = self.status.name();
        let time = self.time.map(clock).unwrap_or_default();
        let text = format!("{id:id_width$}  {status:7}  {time:>6}  {detail}");
        text.trim_end().to_owned()
    }
}

pub fn id_width(steps: &[Step]) -> usize {
    let widths = steps.iter().map(|step| step.id.chars().count());
    widths.max().unwrap_or(0).min(40)
}

pub fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

pub fn shorten(note: &str) -> String {
    cut(&one_line(note), 300).into_owned()
}

pub fn log_reasons_to_run(setup: &Setup) {
    for reason in &setup.current.reasons_to_run {
        tracing::info!("{reason}");
    }
}

/// Prints the table, or with `json` the order's path and a count, and returns the run's outcome.
pub fn conclude(run: &Run, store: &Store, json: bool) -> Outcome {
    let table = table(run, store);
    if json {
        tracing::info!("\n{table}");
        print_json(store, run.dispatched);
    } else {
        console::print(&table);
    }
    let outcome = match result(run, store) {
        Ok(reason) => Outcome::done(reason),
        Err(reason) => Outcome::failed(&anyhow!(reason)),
    };
    with_diagram(outcome, run.schedule.steps()).summary(Safe::block("text", &table))
}

fn table(run: &Run, store: &Store) -> String {
    let steps = run.schedule.steps();
    let id_width = id_width(steps);
    let mut lines = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let note = shorten(&store.note(&step.id));
        let awaited = run.schedule.awaited(index);
        let mut row = Row::new(step, step.status);
        row.time = run.durations.get(&index).copied();
        row.detail = match step.status {
            Status::Failed => format!("{note}; log: {}", store.log_path(&step.id).display()),
            Status::Pending if !awaited.is_empty() => {
                shorten(&format!("waits for {}", awaited.join(", ")))
            }
            _ => note,
        };
        lines.push(row.text(id_width));
    }
    lines.join("\n")
}

/// One line that says how the run succeeded or failed.
fn result(run: &Run, store: &Store) -> Result<String, String> {
    let steps = run.schedule.steps();
    let done = run.schedule.with_status(Status::Done).count();
    let progress = format!("{done} of {} done", count_steps(steps.len()));
    let order_path = prompt::quote_path(&store.order_path);
    let resume = format!("resume with: skflow dispatch {order_path}");
    let done_path = store.done_path().display().to_string();

    if run.was_edited {
        return Err(format!(
            "the order was edited or deleted while it ran; {resume}"
        ));
    }
    if let Some(error) = &run.notify_error {
        return Err(format!(
            "{progress}, but `claude` did not take the summary in {done_path}: {error:#}"
        ));
    }
    if run.schedule.is_finished() {
        return Ok(format!("{progress}; see {done_path}"));
    }
    if let Some(cause) = run.interrupted_by {
        return Err(format!("interrupted by {cause}, with {progress}; {resume}"));
    }
    let failed = run.schedule.with_status(Status::Failed);
    let failed: Vec<&str> = failed.map(|index| steps[index].id.as_str()).collect();
    if failed.is_empty() {
        return Err(format!("{progress}; {resume}"));
    }
    Err(format!(
        "{} failed, with {progress}; {resume}",
        failed.join(", ")
    ))
}

/// Prints the command and the prompt of each step that would run.
pub fn dry_run(setup: &Setup, store: &Store, json: bool) -> Outcome {
    let steps = setup.steps().iter();
    let unfinished = steps.filter(|step| step.status != Status::Done).count();
    if json {
        print_json(store, unfinished);
    } else {
        print_unfinished_steps(setup, store);
    }
    let reason = format!("dry run: {} would run", count_steps(unfinished));
    with_diagram(Outcome::done(reason), setup.steps())
}

fn print_unfinished_steps(setup: &Setup, store: &Store) {
    let schedule = Schedule::new(setup.steps().to_vec());
    for (index, step) in setup.steps().iter().enumerate() {
        if step.status != Status::Done {
            console::print(&would_run(setup, store, &schedule, index));
        }
    }
}

fn would_run(setup: &Setup, store: &Store, schedule: &Schedule, index: usize) -> String {
    let id = &schedule.steps()[index].id;
    let mut text = format!("Would run {id} in {}", setup.folders[index].display());
    let awaited = schedule.awaited(index);
    if !awaited.is_empty() {
        text += &format!(", after {}", awaited.join(", "));
    }
    text += "\n  command:";
    for word in &setup.config.command {
        text += &format!(" {}", prompt::quote(word));
    }
    if coder::takes_prompt_as_argument(&setup.config) {
        text += "\n  {prompt}:\n";
    } else {
        text += "\n  standard input:\n";
    }
    for line in prompt::for_step(setup, store, schedule, index).lines() {
        text += format!("    {line}").trim_end();
        text.push('\n');
    }
    text + "\n"
}

fn count_steps(count: usize) -> String {
    if count == 1 {
        "1 step".into()
    } else {
        format!("{count} steps")
    }
}

fn print_json(store: &Store, dispatched: usize) {
    let order = store.order_path.to_string_lossy();
    console::print(&json!({ "dispatch_order": order, "steps_dispatched": dispatched }).to_string());
}

fn with_diagram(outcome: Outcome, steps: &[Step]) -> Outcome {
    let waves = waves(steps);
    let drawn = graph::mermaid::draw(&waves, Anchors::Hidden);
    let diagram = graph::diagram(&waves, &drawn, usize::MAX);
    outcome.output("mermaid", drawn).summary(diagram)
}
