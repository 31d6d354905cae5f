//! What the runs of a command mean, and what goes back to the model. Nothing here runs anything.

use std::collections::BTreeSet;

use crate::sandbox::End;

/// How often an answer may go back.
pub const REPAIRS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunResult {
    Passed,
    Failed,
    /// By its time-out or another limit, so it never said whether it passes.
    Stopped,
    /// There was no time for it, or no merge base.
    Skipped,
}

impl From<End> for RunResult {
    fn from(end: End) -> Self {
        match end {
            End::Exited(0) => Self::Passed,
            End::Exited(_) => Self::Failed,
            End::TimedOut(_) | End::Stopped(_) => Self::Stopped,
            End::OutOfTime => Self::Skipped,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Flaky,
    Failed,
    FailsOnBaseToo,
    /// It failed, but `setup` may have installed the wrong packages for it.
    OtherDependencies,
    NotRun,
}

/// What is known of one check so far.
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    pub first: RunResult,
    pub second: Option<RunResult>,
    pub on_base: Option<RunResult>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    RunAgain,
    RunOnBase,
    Done(Verdict),
}

impl Runs {
    /// A failure stands unless a further run excuses it, so a lack of time cannot hide one.
    pub fn next(self, dependencies_differ: bool) -> Next {
        match (self.first, self.second) {
            (RunResult::Passed, _) => return Next::Done(Verdict::Passed),
            (RunResult::Skipped, _) => return Next::Done(Verdict::NotRun),
            (RunResult::Failed, None) => return Next::RunAgain,
            (RunResult::Failed, Some(RunResult::Passed)) => return Next::Done(Verdict::Flaky),
            // One that was stopped is not run again, which would take the whole time-out once more.
            (RunResult::Failed, Some(_)) | (RunResult::Stopped, _) => {}
        }
        if dependencies_differ {
            return Next::Done(Verdict::OtherDependencies);
        }
        match self.on_base {
            None => Next::RunOnBase,
            Some(RunResult::Failed | RunResult::Stopped) => Next::Done(Verdict::FailsOnBaseToo),
            Some(RunResult::Passed | RunResult::Skipped) => Next::Done(Verdict::Failed),
        }
    }
}

/// What has gone back to the model in this turn.
#[derive(Default)]
pub struct Repairs {
    used: usize,
    /// The checks that it has seen as inconclusive.
    shown: BTreeSet<usize>,
}

impl Repairs {
    /// Which checks to show the model now. If none, its answer stands.
    pub fn send_back(&mut self, verdicts: &[Verdict], can_go_on: bool) -> Vec<usize> {
        let mut checks = Vec::new();
        if !can_go_on || self.used == REPAIRS {
            return checks;
        }
        for (index, verdict) in verdicts.iter().enumerate() {
            let is_due = match verdict {
                Verdict::Failed => true,
                Verdict::FailsOnBaseToo | Verdict::OtherDependencies => self.shown.insert(index),
                Verdict::Passed | Verdict::Flaky | Verdict::NotRun => false,
            };
            if is_due {
                checks.push(index);
            }
        }
        if !checks.is_empty() {
            self.used += 1;
        }
        checks
    }

    pub fn left(&self) -> usize {
        REPAIRS - self.used
    }
}

/// What the model's own test showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofResult {
    FailsBeforePassesAfter,
    NotSeparable,
    PassesBeforeToo,
    StoppedBefore,
    FailsAfter,
    NotRun,
}

/// `before` is absent if the test's files are the whole change. `has_only_tests` tells whether all
/// of them are tests or their data.
pub fn proof_result(
    before: Option<RunResult>,
    after: RunResult,
    has_only_tests: bool,
) -> ProofResult {
    match (before, after) {
        (_, RunResult::Failed | RunResult::Stopped) => ProofResult::FailsAfter,
        (_, RunResult::Skipped) | (Some(RunResult::Skipped), _) => ProofResult::NotRun,
        (Some(RunResult::Failed), RunResult::Passed) => ProofResult::FailsBeforePassesAfter,
        (Some(RunResult::Stopped), RunResult::Passed) => ProofResult::StoppedBefore,
        (Some(RunResult::Passed) | None, RunResult::Passed) if has_only_tests => {
            ProofResult::PassesBeforeToo
        }
        // The fix came along in the test's file.
        (Some(RunResult::Passed) | None, RunResult::Passed) => ProofResult::NotSeparable,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const RUNS: [RunResult; 4] = [
        RunResult::Passed,
        RunResult::Failed,
        RunResult::Stopped,
        RunResult::Skipped,
    ];

    /// The verdict on a check whose runs would end like this, and how many of them it took.
    fn verdict(
        [first, second, on_base]: [RunResult; 3],
        dependencies_differ: bool,
    ) -> (Verdict, usize) {
        let mut runs = Runs {
            first,
            second: None,
            on_base: None,
        };
        for count in 1..=3 {
            match runs.next(dependencies_differ) {
                Next::RunAgain => runs.second = Some(second),
                Next::RunOnBase => runs.on_base = Some(on_base),
                Next::Done(verdict) => return (verdict, count),
            }
        }
        panic!("no verdict after three runs");
    }

    #[test]
    fn each_kind_of_failure_is_told_apart() {
        use RunResult::{Failed, Passed, Skipped, Stopped};
        for (runs, dependencies_differ, expected) in [
            ([Passed, Failed, Failed], true, (Verdict::Passed, 1)),
            ([Skipped, Failed, Failed], true, (Verdict::NotRun, 1)),
            ([Failed, Passed, Failed], true, (Verdict::Flaky, 2)),
            ([Failed, Failed, Passed], false, (Verdict::Failed, 3)),
            ([Failed, Skipped, Skipped], false, (Verdict::Failed, 3)),
            ([Stopped, Passed, Passed], false, (Verdict::Failed, 2)),
            ([Failed; 3], false, (Verdict::FailsOnBaseToo, 3)),
            ([Failed; 3], true, (Verdict::OtherDependencies, 2)),
        ] {
            assert_eq!(verdict(runs, dependencies_differ), expected, "{runs:?}");
        }
    }

    #[test]
    fn only_a_plain_failure_and_then_a_success_is_a_proof() {
        for before in RUNS.map(Some).into_iter().chain([None]) {
            for after in RUNS {
                for has_only_tests in [true, false] {
                    assert_eq!(
                        proof_result(before, after, has_only_tests)
                            == ProofResult::FailsBeforePassesAfter,
                        before == Some(RunResult::Failed) && after == RunResult::Passed
                    );
                }
            }
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_turn_ends_and_no_failure_goes_unseen_while_a_repair_is_left(
            answers in prop::collection::vec(
                (
                    prop::array::uniform2(prop::array::uniform3(prop::sample::select(&RUNS[..]))),
                    prop::bool::weighted(0.2),
                    prop::bool::weighted(0.9),
                ),
                REPAIRS + 1,
            ),
        ) {
            let mut repairs = Repairs::default();
            let mut seen_inconclusive = BTreeSet::new();
            let mut has_ended = false;
            for (round, (checks, dependencies_differ, can_go_on)) in answers.iter().enumerate() {
                let verdicts = checks.map(|runs| verdict(runs, *dependencies_differ).0);
                let sent = repairs.send_back(&verdicts, *can_go_on);
                let may_send = *can_go_on && round < REPAIRS;
                for (index, verdict) in verdicts.into_iter().enumerate() {
                    prop_assert_eq!(verdict == Verdict::Passed, checks[index][0] == RunResult::Passed);
                    let is_due = match verdict {
                        Verdict::FailsOnBaseToo | Verdict::OtherDependencies => {
                            seen_inconclusive.insert(index)
                        }
                        other => other == Verdict::Failed,
                    };
                    prop_assert_eq!(sent.contains(&index), may_send && is_due);
                }
                if sent.is_empty() {
                    has_ended = true;
                    break;
                }
            }
            prop_assert!(has_ended);
        }
    }
}
