//! The figures in the Markdown of `docs/performance.md`.

use indicatif::HumanCount;

use crate::cases::Mode;
use crate::goals::Goal;
use crate::measure::Figures;

pub const MODES_HEADER: &str = "\
    | Mode | Input | CLI, ms | Action, ms | Round trips | Peak, MB | Sent, kB |\n\
    |---|---|--:|--:|--:|--:|--:|";

pub fn mode_row(mode: &Mode, figures: &[Figures]) -> String {
    let cell = |value: fn(&Figures) -> f64| range(figures.iter().map(value));
    let input = match mode.unit {
        "" => String::new(),
        unit => format!("{} {unit}", range(mode.sizes.iter().map(|it| *it as f64))),
    };
    let cells = [
        mode.name.to_owned(),
        input,
        cell(|it| it.cli),
        cell(|it| it.action),
        cell(|it| it.round_trips as f64),
        cell(|it| it.peak / 1e6),
        cell(|it| it.all_prompts as f64 / 1e3),
    ];
    format!("| {} |", cells.join(" | "))
}

/// What the page has no room for. Unlike wall time, these hold on a busy machine.
pub fn counts(figures: &Figures) -> String {
    format!(
        "{} ms CPU, {} API requests, {} to git, {} to the model, the first of {} bytes",
        figures.cpu,
        figures.requests,
        figures.git_requests,
        figures.model_requests,
        figures.first_prompt
    )
}

/// From the usual input's figure to the large one's. It is empty if there is nothing to count.
fn range(values: impl Iterator<Item = f64>) -> String {
    let counts = values.map(|it| HumanCount(it.round() as u64));
    let mut ends: Vec<String> = counts.map(|it| it.to_string()).collect();
    ends.dedup();
    if ends == ["0"] {
        return String::new();
    }
    ends.join("–")
}

pub fn goals(goals: &[Goal]) -> String {
    let mut table = "| Goal | Measured | At most |\n|---|--:|--:|".to_owned();
    for goal @ Goal(name, measured, most) in goals {
        let scale = if *measured < 10.0 { 100.0 } else { 10.0 };
        let measured = (measured * scale).round() / scale;
        let verdict = if goal.is_met() { "" } else { ", **missed**" };
        table += &format!("\n| {name} | {measured}{verdict} | {most} |");
    }
    table
}
