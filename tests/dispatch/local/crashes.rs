//! Dispatchers that are killed, interrupted, or run side by side.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

fn diamond() -> Workspace {
    Workspace::new(&[
        "{project: a}",
        "{project: b, depends_on: a, verify: sleep 0.01}",
        "{project: c, depends_on: a}",
        "{project: c, id: c2, depends_on: a}",
        "{project: d, depends_on: [b, c, c2]}",
    ])
}

#[track_caller]
fn assert_each_ran_once_in_order(workspace: &Workspace, case: &str) {
    let events = workspace.events();
    assert_eq!(
        workspace.statuses(),
        "a:done b:done c:done c2:done d:done",
        "{case}"
    );
    assert!(
        events.len() == 10 && workspace.has(DONE),
        "{case}: {events:?}"
    );
    let at = |event: String| events.iter().position(|seen| *seen == event).unwrap();
    let is_before = |first, then| at(format!("end {first}")) < at(format!("start {then}"));
    for step in ["b", "c", "c2"] {
        assert!(
            is_before("a", step) && is_before(step, "d"),
            "{case}: {events:?}"
        );
    }
    // These two share a folder, so they take turns. Neither depends on the other.
    assert!(
        is_before("c", "c2") || is_before("c2", "c"),
        "{case}: {events:?}"
    );
}

fn crash_and_resume(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let workspace = diamond();
    for project in ["a", "b", "c", "d"] {
        workspace.work(
            project,
            &format!(
                "sleep 0.0{}; finish; sleep 0.0{}",
                random.u8(..4),
                random.u8(..2)
            ),
        );
    }
    // Counting events spreads the kills over the whole run, however fast the machine is.
    let mut progress = 0;
    for _ in 0..random.usize(1..=3) {
        progress = random.usize(progress..=10);
        let mut dispatcher = workspace.start_dispatcher();
        wait_until("progress", || workspace.events().len() >= progress);
        std::thread::sleep(Duration::from_micros(random.u64(..25_000)));
        dispatcher.kill().unwrap();
        dispatcher.wait().unwrap();
        assert!(
            !workspace.has(ORDER) || workspace.statuses().split(' ').count() == 5,
            "seed {seed}"
        );
    }
    workspace.dispatch().run().done();
    assert_each_ran_once_in_order(&workspace, &format!("seed {seed}"));
}

#[test]
fn fifty_runs_are_killed_at_random_moments_and_resumed() {
    std::thread::scope(|scope| {
        for first in 0..5 {
            scope.spawn(move || (first..50).step_by(5).for_each(crash_and_resume));
        }
    });
}

#[test]
fn two_dispatchers_share_one_order() {
    let workspace = diamond();
    let dispatchers = [workspace.start_dispatcher(), workspace.start_dispatcher()];
    assert_eq!(
        dispatchers.map(|mut dispatcher| dispatcher.wait().unwrap().code()),
        [Some(0); 2]
    );
    assert_each_ran_once_in_order(&workspace, "two dispatchers");
}

/// The dispatcher is killed while the coder of `a` waits for the file `go`.
fn orphaned(then: &str) -> Workspace {
    let workspace = diamond();
    workspace.work("a", &format!("echo $$ >>\"$root/pids\"; await go; {then}"));
    workspace.orphan_the_coder();
    workspace
}

#[test]
fn a_coder_that_outlived_its_dispatcher_carries_the_chain_on_with_the_same_settings() {
    let workspace = orphaned("finish");
    workspace.write("config/workflow.yaml", "dispatch: {command: ['false']}");
    workspace.write("go", "");
    wait_until("the end of the chain", || workspace.has(DONE));
    assert_each_ran_once_in_order(&workspace, "detached");
}

#[test]
fn ctrl_c_also_ends_a_coder_of_an_earlier_dispatcher() {
    let workspace = orphaned("finish");
    let mut dispatcher = workspace.start_logged(&workspace.dispatch(), "dispatcher.log");
    workspace.wait_for_text("dispatcher.log", "outlived the last dispatcher");
    interrupt(&dispatcher);
    assert_eq!(dispatcher.wait().unwrap().code(), Some(1));
    workspace.assert_no_strays();
    assert!(workspace.statuses().starts_with("a:pending") && workspace.events() == ["start a"]);
}

#[test]
fn ctrl_c_while_waiting_stops_the_dispatcher_that_chain_started_but_a_hangup_does_not() {
    crate::support::let_children_hear_hangups();
    let workspace = orphaned("finish");
    workspace.work("b", "echo $$ >>\"$root/pids\"; touch waiting; await never");
    workspace.write("go", "");
    wait_until("the detached dispatcher's coder", || {
        workspace.has("b/waiting")
    });
    for (signal, says) in [
        (Signal::HUP, "the other dispatcher goes on"),
        (Signal::INT, "ends its coders too"),
    ] {
        let mut dispatcher = workspace.start_logged(&workspace.dispatch(), "dispatcher.log");
        workspace.wait_for_text("dispatcher.log", "another dispatcher is at work");
        assert!(
            workspace.statuses().starts_with("a:done b:running")
                && !workspace.has("B-001/dispatch-order.run/stop")
        );
        kill_process(Pid::from_child(&dispatcher), signal).unwrap();
        assert_eq!(dispatcher.wait().unwrap().code(), Some(1));
        assert!(workspace.read("dispatcher.log").contains(says));
    }
    workspace.assert_no_strays();
    wait_until("a true order", || {
        workspace.statuses().starts_with("a:done b:pending")
    });
}

#[test]
fn concurrent_reports_are_all_recorded() {
    let workspace = Workspace::new(&["{project: a}"]);
    workspace.work("a", "await go");
    let steps: String = (0..12)
        .map(|number| format!("- {{id: s{number}, project: a, prompt: p, status: failed}}\n"))
        .collect();
    workspace.write(ORDER, format!("workspace_root: ..\nsteps:\n{steps}"));
    let report = |number: usize| {
        start_quietly(&workspace.skflow(&["chain", ORDER, &format!("s{}", number % 12)]))
    };
    let calls: Vec<Child> = (0..24).map(report).collect();
    for mut call in calls {
        assert!(call.wait().unwrap().success());
    }
    wait_until("the end of the chain", || workspace.has(DONE));
    assert!(workspace.events().is_empty() && workspace.statuses().matches(":done").count() == 12);
}
