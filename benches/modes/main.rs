//! Times every mode as a whole process, and holds the figures against their goals. Run it with `scripts/bench.sh`.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

#[path = "../../tests/support/mod.rs"]
mod support;

mod cases;
mod code;
mod measure;

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};

use measure::{Figures, median_time};

fn main() -> ExitCode {
    let only: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!(
        "| Case | CLI, ms | Action, ms | At 100 ms, ms | Round trips | Requests | Peak, MB | Prompt, kB \
         | Cacheable, % |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut results = BTreeMap::new();
    for (name, build) in cases::ALL
        .iter()
        .filter(|(name, _)| only.is_empty() || only.iter().any(|part| name.contains(part)))
    {
        let figures = Figures::of(&build());
        println!("| {name} | {figures} |");
        results.insert(*name, figures);
    }
    if only.is_empty() && !goals_hold(&results) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

fn goals_hold(results: &BTreeMap<&str, Figures>) -> bool {
    let (event, long, lazy) = (
        &results["agent"],
        &results["agent, 1,000 comments"],
        &results["agent, 500 MB, no checkout"],
    );
    let (search, graph, log) = (
        &results["agent, 50,000 files, one search"],
        &results["visualize, 10,000 tasks"],
        &results["report, 1 GB log"],
    );
    let node = median_time(21, || measure::time(Command::new("node").args(["-e", ""])));
    let (together, again) = cases::model_calls();
    let steps = &results["dispatch, 1,000 steps"];
    let long_turn = &results["coding, 200 calls of 20 kB"];
    let ranking = &results["locate, 800 files, 16 MB"];
    let for_each_check = |one: &str, many: &str, further: f64| {
        (results[many].cli - results[one].cli) / further - results[one].yardstick
    };
    let goals = [
        (
            format!("One event, in starts of a bare `node` ({node:.1} ms)"),
            event.cli / node,
            0.5,
        ),
        (
            "One event, round trips in a row".into(),
            event.round_trips as f64,
            4.0,
        ),
        (
            "The same with 1,000 comments".into(),
            long.round_trips as f64,
            5.0,
        ),
        ("One event, peak MB".into(), event.peak, 15.0),
        (
            "One event, kB of its first request".into(),
            event.prompt_bytes as f64 / 1000.0,
            30.0,
        ),
        (
            "One event without a checkout, at 100 ms, ms".into(),
            results["agent, no checkout"].distant,
            800.0,
        ),
        (
            "Model calls for three labels added together".into(),
            together as f64,
            1.0,
        ),
        ("Model calls for a re-run".into(), again as f64, 0.0),
        (
            "Percent of a 500 MB repository fetched".into(),
            lazy.fetched as f64 / 5e6,
            1.0,
        ),
        (
            "Round trips for each further state".into(),
            (results["agent, three states"].round_trips - event.round_trips) as f64 / 2.0,
            3.0,
        ),
        (
            format!(
                "`search`, in runs of `git grep` on the commit ({:.0} ms)",
                search.yardstick
            ),
            (search.cli - results["agent, 50,000 files"].cli) / search.yardstick,
            1.5,
        ),
        (
            "A review of 100 files, round trips in a row".into(),
            results["review, 100 files"].round_trips as f64,
            6.0,
        ),
        (
            "The same, peak MB".into(),
            results["review, 100 files"].peak,
            20.0,
        ),
        ("16 MB of source ranked, ms".into(), ranking.cli, 150.0),
        ("The same, peak MB".into(), ranking.peak, 40.0),
        (
            "160 MB ranked, in runs of 16 MB".into(),
            results["locate, 8,000 files, 160 MB"].cli / ranking.cli,
            12.0,
        ),
        ("200 calls of 20 kB, peak MB".into(), long_turn.peak, 60.0),
        (
            "The same, in runs of 100 calls".into(),
            long_turn.cli / results["coding, 100 calls of 20 kB"].cli,
            2.4,
        ),
        (
            "The same, percent of the bytes that no cache can serve".into(),
            100.0 - long_turn.cacheable,
            10.0,
        ),
        (
            "A recipe plan, ms".into(),
            results["plan, by recipe"].cli,
            10.0,
        ),
        ("10,000 tasks drawn, ms".into(), graph.cli, 500.0),
        ("10,000 tasks drawn, peak MB".into(), graph.peak, 100.0),
        (
            "`checks` over its command, ms".into(),
            results["checks, 1"].cli - results["checks, 1"].yardstick,
            20.0,
        ),
        (
            "A command in the sandbox over one outside, ms".into(),
            for_each_check("sandbox, 1 check", "sandbox, 101 checks", 100.0),
            15.0,
        ),
        (
            "The same with 20,000 files, ms".into(),
            for_each_check(
                "sandbox, 20,000 files, 1 check",
                "sandbox, 20,000 files, 21 checks",
                20.0,
            ),
            100.0,
        ),
        (
            "`report`, round trips in a row".into(),
            results["report"].round_trips as f64,
            3.0,
        ),
        ("A 1 GB log reported, ms".into(), log.cli, 2_000.0),
        ("A 1 GB log reported, peak MB".into(), log.peak, 30.0),
        (
            "1,000 steps dispatched, coders included, ms".into(),
            steps.cli,
            10_000.0,
        ),
        (
            "`chain` with 50 running steps, round trips in a row".into(),
            results["chain, 50 steps"].round_trips as f64,
            5.0,
        ),
        (
            "`chain` with no open order, requests".into(),
            results["chain, no order"].requests as f64,
            1.0,
        ),
    ];
    println!("\n| Goal | Measured | At most | |\n|---|--:|--:|---|");
    for (name, measured, most) in &goals {
        println!(
            "| {name} | {} | {most} | {} |",
            (measured * 100.0).round() / 100.0,
            if measured <= most {
                "met"
            } else {
                "**missed**"
            }
        );
    }
    goals.iter().all(|(_, measured, most)| measured <= most)
}
