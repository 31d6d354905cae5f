//! Lost replies, outages and crashes open no issue twice and none too early.

use std::collections::HashSet;

use super::*;
use crate::support::{Fault, sweep};

/// All that a run leaves on GitHub, without what depends on the clock.
fn everything(world: &World) -> (Vec<String>, Vec<String>, Vec<String>) {
    (world.opened(), world.comments(1), world.repo.labels(1))
}

#[test]
fn dispatching_survives_every_fault() {
    let story = || {
        let world = organisation();
        let chain = world.chain(
            &world.command(world.ticket("downstream_bundles: [{repo: acme/api, goal: Serve}]")),
        );
        (world, chain)
    };
    sweep(story, everything);
}

#[test]
fn chaining_survives_every_fault() {
    let story = || {
        let world = organisation();
        let steps = "[{id: a, repo: acme/api, goal: A}, {id: b, repo: acme/api, goal: B}, {repo: acme/web, goal: C, depends_on: a}]";
        world
            .dispatch(world.ticket(&format!("downstream_bundles: {steps}")))
            .done();
        world.complete("A");
        world.change("B", |issue| issue.deleted = true);
        let chain = world.schedule();
        (world, chain)
    };
    sweep(story, everything);
}

#[test]
fn finishing_survives_every_fault() {
    let story = || {
        let world = organisation();
        world
            .dispatch(world.ticket("downstream_bundles: [{repo: acme/api, goal: Serve}]"))
            .done();
        world.complete("Serve");
        let chain = world.schedule();
        (world, chain)
    };
    sweep(story, everything);
}

fn simulate(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut earlier = |step: usize| -> Vec<usize> {
        (0..step.min(2))
            .map(|_| random.usize(step.saturating_sub(8)..step))
            .collect()
    };
    let dependencies: Vec<Vec<usize>> = (0..50).map(&mut earlier).collect();
    let entry = |at: usize| {
        format!(
            "- {{id: {at}, repo: {}, goal: '{at}', depends_on: {:?}}}",
            REPOS[at % 3],
            dependencies[at]
        )
    };
    let world = organisation();
    let ticket = world.ticket(&format!(
        "downstream_bundles:\n{}",
        (0..50).rev().map(entry).collect::<Vec<_>>().join("\n")
    ));

    let command = world.command(ticket);
    let mut queue = vec![command.clone(), command];
    let mut completed = HashSet::new();
    for round in 0.. {
        assert!(round < 400, "seed {seed}: the order does not end");
        world.github.heal();
        let faults = [
            Fault::LostReply,
            Fault::LostReply,
            Fault::Signal("KILL"),
            Fault::Cut,
        ];
        if let Some(fault) = faults.get(random.usize(..6)) {
            world.github.fail("POST .*/issues$", 1, fault.clone());
        }
        random.shuffle(&mut queue);
        let run = match queue.pop() {
            Some(event) => world.chain(&event).run(),
            None => world.schedule().run(),
        };
        assert!(
            matches!(run.code, Some(0) | None),
            "seed {seed}: {}",
            run.stderr
        );

        let opened: Vec<usize> = world
            .opened()
            .iter()
            .map(|title| title.parse().unwrap())
            .collect();
        assert_eq!(
            opened.iter().collect::<HashSet<_>>().len(),
            opened.len(),
            "seed {seed}: a step has two issues"
        );
        for step in &opened {
            assert!(
                dependencies[*step].iter().all(|at| completed.contains(at)),
                "seed {seed}: {step} opened too early"
            );
        }
        if world.repo.labels(ticket) == ["agent:on"] {
            break;
        }
        for step in opened {
            if random.u8(..4) > 0 && completed.insert(step) {
                world.complete(&step.to_string());
                let event = world.repo.event(
                    "repository_dispatch",
                    APP,
                    json!({ "action": "skflow-chain" }),
                );
                queue.extend(std::iter::repeat_n(event, random.usize(..=2)));
            }
        }
    }
    assert_eq!(
        (
            world.opened().len(),
            completed.len(),
            world.comments(ticket).len()
        ),
        (50, 50, 2),
        "seed {seed}"
    );
}

#[test]
fn fifty_steps_get_one_issue_each_whatever_is_lost_doubled_or_reordered() {
    std::thread::scope(|scope| {
        for seed in 0..2 {
            scope.spawn(move || simulate(seed));
        }
    });
}
