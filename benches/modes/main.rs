//! Times every mode as a whole process, and holds the figures against their goals. Run it with
//! `scripts/bench.sh`. It prints the tables of `docs/performance.md`, and all else that it has
//! measured goes to standard error.

#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]

#[path = "../../tests/support/mod.rs"]
mod support;

mod case;
mod cases;
mod commands;
mod costs;
mod goals;
mod inputs;
mod issues;
mod measure;
mod pulls;
mod tables;

use std::process::ExitCode;

use goals::{Goal, Results};
use measure::Figures;

fn main() -> ExitCode {
    let mut only: Vec<String> = std::env::args().skip(1).collect();
    only.retain(|argument| argument != "--bench");

    println!("{}", tables::MODES_HEADER);
    let mut results = Results::new();
    for mode in cases::MODES {
        if !only.is_empty() && !only.iter().any(|word| mode.name.contains(word)) {
            continue;
        }
        let mut of_sizes = Vec::new();
        for size in mode.sizes {
            let figures = Figures::of(&(mode.case)(*size));
            eprintln!("{}, {size}: {}", mode.name, tables::counts(&figures));
            of_sizes.push(figures);
        }
        println!("{}", tables::mode_row(mode, &of_sizes));
        results.insert(mode.name, of_sizes);
    }
    if !only.is_empty() {
        return ExitCode::SUCCESS;
    }

    let main_goals = goals::main_goals(&results);
    let further_goals = goals::further_goals(&results);
    println!("\n{}", tables::goals(&main_goals));
    eprintln!("\n{}", tables::goals(&further_goals));
    if main_goals.iter().chain(&further_goals).all(Goal::is_met) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
