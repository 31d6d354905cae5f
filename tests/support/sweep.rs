//! Every fault, at every request of a run.

use std::fmt::Debug;
use std::sync::Mutex;

use super::{Fault, Skflow, World};

/// `story` sets a world up and gives the run to disturb; its model must answer through `always`.
/// A passing fault may not even turn the job red. After a signal the job is run again. Either way `outcome` must be
/// what it is without any fault.
pub fn sweep<T: PartialEq + Debug + Sync>(
    story: impl Fn() -> (World, Skflow) + Sync,
    outcome: impl Fn(&World) -> T + Sync,
) {
    let (world, skflow) = story();
    skflow.run().done();
    let (expected, requests) = (outcome(&world), world.github.requests().len());
    assert!(requests > 0, "the run makes no request");
    let faults = [
        ("a 502", Fault::Status(502)),
        ("a lost reply", Fault::LostReply),
        ("a rate limit", Fault::RateLimit),
        ("a hang", Fault::Hang),
        ("a cut connection", Fault::Cut),
        ("SIGINT", Fault::Signal("INT")),
        ("kill -9", Fault::Signal("KILL")),
    ];
    let cases = Mutex::new(
        faults
            .iter()
            .flat_map(|fault| (0..requests).map(move |index| (fault, index))),
    );
    let try_cases = || {
        while let Some(((name, fault), index)) = { cases.lock().unwrap().next() } {
            let (world, skflow) = story();
            let mut seen = 0..;
            world
                .github
                .fail_when(move |_| seen.next() == Some(index), 1, fault.clone());
            let timeout = if matches!(fault, Fault::Hang) {
                "0.6"
            } else {
                "30"
            };
            let run = skflow.clone().env("SKFLOW_GITHUB_TIMEOUT", timeout).run();
            let case = format!(
                "{name} at {:?}:\n{}",
                world
                    .github
                    .requests()
                    .get(index)
                    .map(|request| request.line()),
                run.stderr
            );
            if run.code != Some(0) {
                assert!(
                    matches!(fault, Fault::Signal(_)),
                    "the job failed after {case}"
                );
                assert!(
                    run.code.is_none() || run.output("reason").contains("SIGINT"),
                    "the job does not say why after {case}"
                );
                world.github.heal();
                let again = skflow.run();
                assert_eq!(
                    again.code,
                    Some(0),
                    "the re-run failed after {case}\n{}",
                    again.stderr
                );
            }
            assert_eq!(outcome(&world), expected, "after {case}");
        }
    };
    // Most of a case is waiting, so there are more threads than cores.
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(try_cases)));
}
