//! Thousands of generated histories of one issue, run on the pure functions.
//!
//! `github` is a GitHub made of values. `people` and the runs in `history` act on it in any order,
//! and `rules` holds each run against what really happened, which `state` notes.

mod github;
mod history;
mod people;
mod rules;
mod state;

use state::{History, Tally};

use crate::config::Settings;

const HISTORIES: u64 = 2_000;
/// `.ci/run` has the time for more.
const HISTORIES_IN_A_WHOLE_SWEEP: u64 = 10_000;
const THREADS: u64 = 2;

#[test]
fn nothing_is_committed_unapproved_no_request_is_lost_or_paid_twice_and_the_spend_adds_up() {
    // The kit's conventions, all of `conversation`, and each of its keys alone.
    let settings = &[0, 0, 15, 15, 15, 15, 1, 2, 4].map(|keys| {
        let mut settings = Settings::default();
        let conversation = &mut settings.agent.conversation;
        conversation.start = keys & 1 != 0;
        conversation.follow_up = keys & 2 != 0;
        conversation.resume = keys & 4 != 0;
        conversation.notify = keys & 8 != 0;
        settings
    });
    let histories = match std::env::var_os("SKFLOW_WHOLE_SWEEP") {
        Some(_) => HISTORIES_IN_A_WHOLE_SWEEP,
        None => HISTORIES,
    };
    let mut tally = Tally::new();
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for first in 0..THREADS {
            threads.push(scope.spawn(move || {
                let mut tally = Tally::new();
                for seed in (first..histories).step_by(THREADS as usize) {
                    History::play(seed, &settings[seed as usize % settings.len()], &mut tally);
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
        "a commit by a retry or a repair",
        "a commit for a review",
        "a commit under an earlier plan",
        "a start without a switch",
        "an outsider's answer",
        "an outsider's fourth answer",
        "a repair",
        "a repair of a repair",
        "checks that go to a person",
        "a pull request that is ready",
        "a label of its own",
        "a commit by a follow-up",
        "unfinished work committed",
        "a commit taken up without the model",
        "edits refused",
        "overlapping runs",
        "a spent trigger",
        "a lapsed approval",
        "a state after a state",
        "a review",
        "an automatic review",
        "a review by a retry",
        "a head that is reviewed already",
    ] {
        assert!(tally.get(what) >= Some(&3), "{what}: {tally:#?}");
    }
}
