//! What the person who dispatched sees: a live line for each step on a terminal, plain lines
//! elsewhere, and a table.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::attempt::Verdict;
use super::run::Run;
use super::setup::Setup;
use super::store::Store;
use super::{coder, log, prompt};
use crate::console::{self, PROGRESS};
use crate::dispatch::order::{Step, waves};
use crate::dispatch::schedule::Schedule;
use crate::github::runner::Outcome;
use crate::graph::{self, Status};
use crate::markdown::Safe;
use crate::text::{cut, one_line};

/// With more steps than a screen has lines, only the running ones are shown.
const SCREEN: usize = 20;

pub struct Live {
    on_terminal: bool,
    shows_all: bool,
    id_width: usize,
    /// The terminal's echo of Ctrl-C moves the view down a line, and its top line is then never
    /// erased. This is blank.
    margin: ProgressBar,
    lines: HashMap<usize, ProgressBar>,
    running_since: HashMap<usize, Instant>,
}

impl Live {
    pub fn new(steps: &[Step]) -> Self {
        let mut live = Self {
            on_terminal: std::io::stderr().is_terminal() && !PROGRESS.is_hidden(),
            shows_all: steps.len() <= SCREEN,
            id_width: id_width(steps),
            margin: new_line(),
            lines: HashMap::new(),
            running_since: HashMap::new(),
        };
        live.margin.set_message(" ");
        if live.on_terminal && live.shows_all {
            for (index, step) in steps.iter().enumerate() {
                live.draw(index, step, step.status, None, "");
            }
        }
        live
    }

    pub fn started(&mut self, index: usize, step: &Step, store: &Store) {
        if self.on_terminal {
            self.running_since.insert(index, Instant::now());
            self.draw(index, step, Status::Running, Some(Duration::ZERO), "");
        } else {
            tracing::info!(
                "{}: running; log: {}",
                step.id,
                store.log_path(&step.id).display()
            );
        }
    }

    pub fn refresh(&mut self, steps: &[Step], store: &Store) {
        for (index, since) in self.running_since.clone() {
            let output = log::last_line(&store.log_path(&steps[index].id)).unwrap_or_default();
            self.draw(
                index,
                &steps[index],
                Status::Running,
                Some(since.elapsed()),
                &output,
            );
        }
    }

    pub fn ended(&mut self, index: usize, step: &Step, verdict: &Verdict, took: Duration) {
        self.running_since.remove(&index);
        if self.on_terminal && self.shows_all {
            return self.draw(index, step, verdict.status, Some(took), &verdict.note);
        }
        self.lines.remove(&index);
        let note = if verdict.note.is_empty() {
            String::new()
        } else {
            format!(": {}", brief(&verdict.note))
        };
        tracing::info!(
            "{}: {} after {}{note}",
            step.id,
            verdict.status.name(),
            clock(took)
        );
    }

    fn draw(
        &mut self,
        index: usize,
        step: &Step,
        status: Status,
        time: Option<Duration>,
        detail: &str,
    ) {
        let line = self.lines.entry(index).or_insert_with(new_line);
        line.set_message(console::inert(&row(
            step,
            self.id_width,
            status,
            time,
            &one_line(detail),
        )));
    }
}

fn new_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    PROGRESS.add(
        ProgressBar::no_length()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear),
    )
}

fn id_width(steps: &[Step]) -> usize {
    steps
        .iter()
        .map(|step| step.id.chars().count())
        .max()
        .unwrap_or_default()
        .min(40)
}

fn row(
    step: &Step,
    id_width: usize,
    status: Status,
    time: Option<Duration>,
    detail: &str,
) -> String {
    let time = time.map(clock).unwrap_or_default();
    format!(
        "{:id_width$}  {:7}  {time:>6}  {detail}",
        step.id,
        status.name()
    )
    .trim_end()
    .to_owned()
}

fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

fn brief(note: &str) -> String {
    cut(&one_line(note), 300).into_owned()
}

pub fn tell_news(setup: &Setup) {
    for line in &setup.news {
        tracing::info!("{line}");
    }
}

pub fn count(steps: usize) -> String {
    if steps == 1 {
        "1 step".into()
    } else {
        format!("{steps} steps")
    }
}

pub fn table(run: &Run, store: &Store) -> String {
    let steps = run.schedule.steps();
    let width = id_width(steps);
    let line = |(index, step): (usize, &Step)| {
        let note = brief(&store.note(&step.id));
        let awaited = run.schedule.awaited(index);
        let detail = match step.status {
            Status::Failed => format!("{note}; log: {}", store.log_path(&step.id).display()),
            Status::Pending if !awaited.is_empty() => {
                brief(&format!("waits for {}", awaited.join(", ")))
            }
            _ => note,
        };
        row(
            step,
            width,
            step.status,
            run.durations.get(&index).copied(),
            &detail,
        )
    };
    steps
        .iter()
        .enumerate()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn rehearsal(setup: &Setup, store: &Store, schedule: &Schedule, index: usize) -> String {
    let step = &schedule.steps()[index];
    let awaited = schedule.awaited(index);
    let after = if awaited.is_empty() {
        String::new()
    } else {
        format!(", after {}", awaited.join(", "))
    };
    let command: Vec<String> = setup
        .config
        .command
        .iter()
        .map(|word| prompt::quote(word))
        .collect();
    let channel = if coder::takes_prompt_as_argument(&setup.config) {
        "{prompt}"
    } else {
        "standard input"
    };
    let mut text = format!(
        "Would run {} in {}{after}\n  command: {}\n  {channel}:\n",
        step.id,
        setup.folders[index].display(),
        command.join(" ")
    );
    for line in prompt::for_step(setup, store, schedule, index).lines() {
        text += format!("    {line}").trim_end();
        text.push('\n');
    }
    text + "\n"
}

pub fn with_diagram(outcome: Outcome, steps: &[Step]) -> Outcome {
    let waves = waves(steps);
    outcome
        .output("mermaid", graph::mermaid::draw(&waves, false))
        .summary(graph::diagram(&waves, false, usize::MAX))
}

pub fn summary(table: &str) -> Safe {
    Safe::block("text", table)
}
