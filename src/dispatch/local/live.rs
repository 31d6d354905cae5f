//! What a dispatcher shows while it works: a live line for each step on a terminal, and plain log
//! lines elsewhere.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::attempt::Verdict;
use super::log;
use super::store::Store;
use super::view::{Row, clock, id_width, shorten};
use crate::console::{self, PROGRESS};
use crate::dispatch::order::Step;
use crate::graph::Status;
use crate::text::one_line;

/// With more steps than a screen has lines, only the running ones are shown.
const SCREEN: usize = 20;

pub struct Live {
    on_terminal: bool,
    shows_every_step: bool,
    id_width: usize,
    /// A blank first line. The terminal's echo of Ctrl-C moves the view down by one, and its first
    /// line is then never erased.
    margin: ProgressBar,
    /// By the step's index.
    lines: HashMap<usize, ProgressBar>,
    running_since: HashMap<usize, Instant>,
}

impl Live {
    pub fn new(steps: &[Step]) -> Self {
        let on_terminal = std::io::stderr().is_terminal() && !PROGRESS.is_hidden();
        let mut live = Self {
            on_terminal,
            shows_every_step: on_terminal && steps.len() <= SCREEN,
            id_width: id_width(steps),
            margin: new_line(),
            lines: HashMap::new(),
            running_since: HashMap::new(),
        };
        live.margin.set_message(" ");
        if live.shows_every_step {
            for (index, step) in steps.iter().enumerate() {
                live.draw(index, &Row::new(step, step.status));
            }
        }
        live
    }

    pub fn started(&mut self, index: usize, step: &Step, store: &Store) {
        if !self.on_terminal {
            let log_path = store.log_path(&step.id);
            tracing::info!("{}: running; log: {}", step.id, log_path.display());
            return;
        }
        self.running_since.insert(index, Instant::now());
        let mut row = Row::new(step, Status::Running);
        row.time = Some(Duration::ZERO);
        self.draw(index, &row);
    }

    /// Shows each running step's time and last output.
    pub fn refresh(&mut self, steps: &[Step], store: &Store) {
        for (index, since) in self.running_since.clone() {
            let step = &steps[index];
            let mut row = Row::new(step, Status::Running);
            row.time = Some(since.elapsed());
            row.detail = log::last_line(&store.log_path(&step.id)).unwrap_or_default();
            self.draw(index, &row);
        }
    }

    pub fn ended(&mut self, index: usize, step: &Step, verdict: &Verdict, took: Duration) {
        self.running_since.remove(&index);
        if self.shows_every_step {
            let mut row = Row::new(step, verdict.status);
            row.time = Some(took);
            row.detail = one_line(&verdict.note);
            self.draw(index, &row);
            return;
        }
        self.lines.remove(&index);
        let status = verdict.status.name();
        let mut line = format!("{}: {status} after {}", step.id, clock(took));
        if !verdict.note.is_empty() {
            line += &format!(": {}", shorten(&verdict.note));
        }
        tracing::info!("{line}");
    }

    fn draw(&mut self, index: usize, row: &Row<'_>) {
        let line = self.lines.entry(index).or_insert_with(new_line);
        line.set_message(console::inert(&row.text(self.id_width)));
    }
}

fn new_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    let line = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    PROGRESS.add(line)
}
