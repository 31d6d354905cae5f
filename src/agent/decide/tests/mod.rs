//! Thousands of generated histories of one issue, run on the pure functions.
//!
//! `github` is a GitHub made of values. `history` lets people and runs act on it in any order, and
//! holds each run against what really happened, which it notes apart from skflow's records.

mod github;
mod history;

use history::{History, Tally};

use crate::config::Settings;

const HISTORIES: u64 = 5_000;
const THREADS: u64 = 2;

#[test]
fn nothing_is_committed_unapproved_no_request_is_lost_or_paid_twice_and_the_spend_adds_up() {
    let settings = &Settings::default();
    let mut tally = Tally::new();
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for first in 0..THREADS {
            threads.push(scope.spawn(move || {
                let mut tally = Tally::new();
                for seed in (first..HISTORIES).step_by(THREADS as usize) {
                    History::play(seed, settings, &mut tally);
                }
                tally
            }));
        }
        for thread in threads {
            for (what, count) in thread.join().unwrap() {
                *tally.entry(what).or_default() += count;
            }
        }
    });
    // A generator that stopped reaching a case would prove nothing about it.
    for what in [
        "a commit",
        "a commit by a retry",
        "a commit by a follow-up",
        "unfinished work committed",
        "a commit taken up without the model",
        "edits refused",
        "overlapping runs",
        "a spent trigger",
        "a lapsed approval",
        "a state after a state",
    ] {
        assert!(tally.get(what) >= Some(&30), "{what}: {tally:#?}");
    }
}
