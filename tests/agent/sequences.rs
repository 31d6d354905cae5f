//! Random histories: events repeated, out of order and from outsiders, and any answers.

use std::sync::Mutex;

use proptest::prelude::*;

use super::*;

const STATES: [&str; 3] = ["UNDERSTANDING", "PLANNING", "READY_TO_CODE"];
const ACTS: [&str; 12] = [
    "/agent",
    "/agent",
    "/agent retry",
    "/agent clarify",
    "/agent ask why",
    "claude",
    "agent:PLANNING",
    "agent:UNDERSTANDING",
    "cody:retry",
    "cody:clarify",
    "cody:ask",
    "cody:enabled",
];

fn states(world: &World) -> Vec<usize> {
    (0..3)
        .filter(|state| {
            world
                .labels()
                .contains(&format!("agent:{}", STATES[*state]))
        })
        .collect()
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_invariants_hold(
        moves in prop::collection::vec((0..ACTS.len(), prop::bool::weighted(0.2), prop::collection::vec(any::<prop::sample::Index>(), 0..3)), 4..10),
        answers in prop::collection::vec((0..3_usize, 0..6_u8), 1..8),
    ) {
        let world = switched_on();
        let answers = Mutex::new(answers.into_iter().cycle());
        world.model.always(move |_| match answers.lock().unwrap().next().unwrap() {
            (_, 0) => Say::Refusal,
            (state, mood) => answer("Seen.", STATES[state]).with("needs_human", (mood == 1).into()),
        });
        let mut events: Vec<(Event, &str, bool)> = Vec::new();
        let mut paid = Vec::new();
        for (act, by_outsider, deliveries) in moves {
            let (act, actor) = (ACTS[act], if by_outsider { TRIAGER } else { MAINTAINER });
            let event = if act.starts_with('/') { world.repo.comment(1, actor, act) } else { world.repo.label(1, actor, act) };
            events.push((event, act, by_outsider));
            for index in deliveries.iter().map(|pick| pick.index(events.len())) {
                let (event, act, by_outsider) = &events[index];
                let (calls, before, labels) = (world.model.calls(), states(&world), world.labels());
                let run = world.handle(event);
                let (has_paid, is_done) = (world.model.calls() > calls, run.output("status") == "done");

                prop_assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
                prop_assert!(!has_paid || (!by_outsider && !paid.contains(&index)), "{} was paid for", act);
                paid.extend(is_done.then_some(index));
                let threads = world.repo.bot_comments(1).iter().filter(|comment| comment.body.contains("skflow:thread")).count();
                prop_assert!(threads <= 1 && !world.labels().contains(&"agent:working".into()));
                prop_assert!(!is_done || act.contains("ask") || (threads == 1 && states(&world).len() == 1));
                let was_waiting = labels.contains(&"agent:needs_human".into());
                if was_waiting && !has_paid {
                    prop_assert!(states(&world).iter().all(|state| before.contains(state)), "{} moved a waiting issue", act);
                }
                if world.model.calls() == calls + 1 && is_done && run.output("needs_human") == "true" && !act.contains("ask") {
                    let asked = STATES.iter().position(|state| world.model.last_prompt().contains(&format!("Your task: {state}")));
                    prop_assert!(Some(states(&world)[0]) <= asked);
                }
            }
        }
    }
}
