//! `conversation.start`.

use super::*;

#[test]
fn a_question_and_a_stranger_switch_nothing_on() {
    let world = World::talking();
    world
        .hear(&world.repo.comment(1, STRANGER, "/agent code: mine"))
        .skipped("no write access");
    world.model.will([Say::Text("Because.".into())]);
    world.say(1, "/agent ask why?").done();
    assert!(world.labels().is_empty());
}

#[test]
fn a_bare_code_command_still_plans_first() {
    let world = World::talking();
    world.model.will([planned_as("Round once.")]);
    world.say(1, "/agent code").done();
    assert!(!world.has_branch());
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
}

#[test]
fn a_switch_that_is_taken_off_after_the_command_stops_it() {
    let start = World::talking();
    // The command waits in the queue while the switch goes on and off.
    let world = start.copy();
    let command = world.repo.comment(1, MAINTAINER, "/agent code: add a");
    world.repo.label(1, MAINTAINER, "agent:on");
    world.repo.unlabel(1, "agent:on");
    world.hear(&command).skipped("neither");
    assert_eq!(world.model.calls(), 0);

    // The switch that the command itself put on comes off while the model works.
    let world = start.copy();
    let repo = world.repo.clone();
    let take_it_off = move || {
        while !repo.labels(1).contains(&"cody:enabled".into()) {
            std::thread::yield_now();
        }
        repo.unlabel(1, "cody:enabled");
    };
    world
        .model
        .will([write("a.txt", "a"), coded("Added.").after(take_it_off)]);
    world.say(1, "/agent code: add a").skipped("neither");
    assert!(!world.has_branch());
    assert!(world.labels().is_empty());

    world.model.will([write("a.txt", "a"), coded("Added.")]);
    world.say(1, "/agent code: add a after all").done();
    assert!(world.has_branch());
}

#[test]
fn without_the_keys_nothing_of_it_happens() {
    let world = World::new().with_issue(&[]);
    world.ask("/agent code: add a").skipped("neither");
    world.repo.label(1, MAINTAINER, "cody:enabled");
    world.model.will([question("Which currency?")]);
    world.ask("/agent").done();
    world
        .handle(&world.repo.comment(1, STRANGER, "Euros."))
        .skipped("no trigger phrase");
    world.ask("/agent euros").skipped("waiting");
    assert_eq!(world.repo.bot_comments(1).len(), 1);
}
