//! What the figures must stay within.

use std::collections::BTreeMap;

use crate::measure::{Figures, at_a_distance, median};
use crate::{costs, issues};

/// For each mode, the figures of its sizes.
pub type Results = BTreeMap<&'static str, Vec<Figures>>;

/// What is measured, its figure, and the most that this may be.
pub struct Goal(pub &'static str, pub f64, pub f64);

impl Goal {
    pub fn is_met(&self) -> bool {
        self.1 <= self.2
    }
}

/// Those that `docs/performance.md` shows.
#[rustfmt::skip]
pub fn main_goals(results: &Results) -> Vec<Goal> {
    let turn = &results["Turn"][0];
    let journey = costs::issue_to_pull_request();
    let no_checkout = issues::without_checkout(1);
    let distant = median(|| at_a_distance(&no_checkout, 100.0));
    let fetched = results["Turn, beside assets"][0].fetched as f64;
    vec![
        Goal("Issue to pull request, model requests", journey.model_requests as f64, 6.0),
        Goal("The same, a maintainer's commands", journey.commands as f64, 3.0),
        Goal("Three labels and a re-run, model requests", costs::repeated_triggers() as f64, 1.0),
        Goal("Turn, first request in kB", turn.first_prompt as f64 / 1e3, 30.0),
        Goal("Turn, in starts of `node`", turn.cli / turn.yardstick, 0.5),
        Goal("Turn, round trips", turn.round_trips as f64, 4.0),
        Goal("Turn, peak MB", turn.peak / 1e6, 15.0),
        Goal("No checkout, 100 ms from GitHub, ms", distant, 800.0),
        Goal("500 MB repository, percent fetched", fetched / 5e6, 1.0),
        Goal("16 MB ranked, ms", results["`locate`"][0].cli, 150.0),
    ]
}

/// Those that keep a mode from getting slower unnoticed.
#[rustfmt::skip]
pub fn further_goals(results: &Results) -> Vec<Goal> {
    let usual = |mode: &str| &results[mode][0];
    let large = |mode: &str| &results[mode][1];
    let growth = |mode: &str| large(mode).cli / usual(mode).cli;
    let per_check = |mode: &str, further: f64| {
        (large(mode).cli - usual(mode).cli) / further - usual(mode).yardstick
    };
    let search = large("Turn, one search");
    let long = large("Coding, long");
    let uncached = 100.0 - 100.0 * long.cacheable as f64 / long.all_prompts as f64;
    let checks = usual("`checks`");
    vec![
        Goal("1,000 comments, round trips", large("Turn").round_trips as f64, 5.0),
        Goal("Three states, round trips", usual("Three states").round_trips as f64, 10.0),
        Goal("A turn with a search, in runs of `git grep`", search.cli / search.yardstick, 1.5),
        Goal("A review of 100 files, round trips", usual("Review").round_trips as f64, 6.0),
        Goal("The same, peak MB", usual("Review").peak / 1e6, 20.0),
        Goal("16 MB ranked, peak MB", usual("`locate`").peak / 1e6, 40.0),
        Goal("160 MB ranked, in runs of 16 MB", growth("`locate`"), 12.0),
        Goal("200 calls of 20 kB, peak MB", long.peak / 1e6, 60.0),
        Goal("The same, in runs of 100 calls", growth("Coding, long"), 2.4),
        Goal("The same, percent that no cache can serve", uncached, 10.0),
        Goal("A recipe plan, ms", usual("`plan`, recipe").cli, 10.0),
        Goal("10,000 tasks drawn, ms", large("`visualize`").cli, 500.0),
        Goal("The same, peak MB", large("`visualize`").peak / 1e6, 100.0),
        Goal("`checks` over its command, ms", checks.cli - checks.yardstick, 20.0),
        Goal("A sandboxed command over a bare one, ms", per_check("`sandbox`", 100.0), 15.0),
        Goal("The same with 20,000 files", per_check("`sandbox`, 20,000 files", 20.0), 100.0),
        Goal("`report`, round trips", usual("`report`").round_trips as f64, 3.0),
        Goal("A 1 GB log reported, ms", large("`report`").cli, 2_000.0),
        Goal("The same, peak MB", large("`report`").peak / 1e6, 30.0),
        Goal("1,000 steps dispatched, ms", large("`dispatch`").cli, 10_000.0),
        Goal("`chain` with 50 steps, round trips", large("`chain`").round_trips as f64, 5.0),
        Goal("`chain` with no order, requests", usual("`chain`").requests as f64, 1.0),
    ]
}
