//! Every fault, at every request of a run: to GitHub's API, to its git server and to the model.

use std::fmt::Debug;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::server::{Reply, Request};
use super::{Fault, Run, Say, Skflow, World};

const THREADS: usize = 6;
/// A whole sweep takes minutes, so `.ci/run` asks for it. Otherwise one case in this many is tried.
/// It is a prime, so that the faults take turns.
const QUICK_STEP: usize = 17;

#[derive(Clone, Copy, Debug)]
enum Server {
    Api,
    Git,
}

pub fn is_whole_sweep() -> bool {
    std::env::var_os("SKFLOW_WHOLE_SWEEP").is_some()
}

/// Every `step`th case, unless a whole sweep is asked for.
fn thinned<T>(cases: Vec<T>, step: usize) -> Vec<T> {
    if is_whole_sweep() {
        return cases;
    }
    cases.into_iter().step_by(step).collect()
}

/// Runs `try_case` for each of the cases. Most of a case is waiting, so there are more threads than
/// cores.
pub fn for_each_case<T: Send>(cases: Vec<T>, try_case: impl Fn(T) + Sync) {
    assert!(!cases.is_empty(), "there is nothing to try");
    let cases = Mutex::new(cases.into_iter());
    let next = || cases.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                while let Some(case) = next() {
                    try_case(case);
                }
            });
        }
    });
}

/// `story` sets a world up and gives the run to disturb; its model must answer through `always`.
///
/// A passing fault may not even turn the job red. After a signal the job is run again. Either way,
/// `outcome` must be what it is without any fault.
pub fn sweep<T: PartialEq + Debug + Sync>(
    story: impl Fn() -> (World, Skflow) + Sync,
    outcome: impl Fn(&World) -> T + Sync,
) {
    let (world, skflow) = story();
    skflow.run().done();
    let expected = outcome(&world);

    let mut cases = Vec::new();
    for index in 0..world.github.requests().len() {
        for (name, fault) in [
            ("a 502", Fault::Status(502)),
            ("a lost reply", Fault::LostReply),
            ("a rate limit", Fault::RateLimit),
            ("a hang", Fault::Hang),
            ("a cut connection", Fault::Cut),
            ("SIGINT", Fault::Signal("INT")),
            ("kill -9", Fault::Signal("KILL")),
        ] {
            cases.push((Server::Api, index, name, fault));
        }
    }
    for index in 0..world.github.git_requests() {
        for (name, fault) in [
            ("a 502", Fault::Status(502)),
            ("a rate limit", Fault::Status(429)),
            ("a cut connection", Fault::Cut),
            ("SIGINT", Fault::Signal("INT")),
            ("kill -9", Fault::Signal("KILL")),
        ] {
            cases.push((Server::Git, index, name, fault));
        }
    }
    for_each_case(
        thinned(cases, QUICK_STEP),
        |(server, index, name, fault)| {
            let (world, skflow) = story();
            let mut count = 0..;
            let is_due = move |_: &_| count.next() == Some(index);
            match server {
                Server::Api => world.github.fail_when(is_due, 1, fault.clone()),
                Server::Git => world.github.fail_git_when(is_due, 1, fault.clone()),
            }
            let timeout = if matches!(fault, Fault::Hang) {
                "0.6"
            } else {
                "30"
            };
            let run = skflow.clone().env("SKFLOW_GITHUB_TIMEOUT", timeout).run();
            let case = format!("{name} at request {index} to {server:?}:\n{}", run.stderr);
            if run.code != Some(0) {
                assert!(
                    matches!(fault, Fault::Signal(_)),
                    "the job failed after {case}"
                );
                re_run_after_signal(&world, &skflow, &run, &case);
            }
            assert_eq!(outcome(&world), expected, "after {case}");
        },
    );
}

/// The same with a signal at each request to the model. The provider's own faults need a story that
/// knows what is left of the work, so they are not here.
pub fn sweep_signals_at_the_model<T: PartialEq + Debug + Sync>(
    story: impl Fn() -> (World, Skflow) + Sync,
    respond: impl Fn(&Request) -> Say + Copy + Send + Sync + 'static,
    outcome: impl Fn(&World) -> T + Sync,
) {
    let (world, skflow) = story();
    let earlier_calls = world.model.calls();
    skflow.run().done();
    let expected = outcome(&world);
    let mut cases = Vec::new();
    for index in 0..world.model.calls() - earlier_calls {
        cases.extend([(index, "INT"), (index, "KILL")]);
    }
    for_each_case(thinned(cases, 3), |(index, signal)| {
        let (world, skflow) = story();
        let github = world.github.clone();
        let stop = Say::Raw(Reply::Hang).after(move || github.signal(signal));
        let count = AtomicUsize::new(0);
        world.model.always(move |request| {
            if count.fetch_add(1, Ordering::SeqCst) == index {
                stop.clone()
            } else {
                respond(request)
            }
        });
        let run = skflow.run();
        let case = format!(
            "SIG{signal} at request {index} to the model:\n{}",
            run.stderr
        );
        re_run_after_signal(&world, &skflow, &run, &case);
        assert_eq!(outcome(&world), expected, "after {case}");
    });
}

fn re_run_after_signal(world: &World, skflow: &Skflow, run: &Run, case: &str) {
    let says_why = run.code.is_none() || run.output("reason").contains("SIGINT");
    assert!(says_why, "the job does not say why after {case}");
    world.github.heal();
    let again = skflow.run();
    assert_eq!(
        again.code,
        Some(0),
        "the re-run failed after {case}\n{}",
        again.stderr
    );
}
