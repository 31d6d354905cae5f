//! How long GitHub keeps a maintainer waiting.

use std::time::Duration;

use super::*;

/// Long enough that requests which are sent together overlap on a busy machine too.
const DELAY: Duration = Duration::from_millis(400);

#[test]
fn a_follow_up_with_a_hundred_reviews_and_runs_reaches_the_model_in_seven() {
    let world = World::talking_on_a_pull();
    world.repo.comment(1, STRANGER, "Any news?");
    world.repo.edit_issue(1, "Totals", "Edited.");
    for number in 0..99 {
        let author = if number % 2 == 0 {
            MAINTAINER.to_owned()
        } else {
            format!("reader-{number}")
        };
        world
            .repo
            .review(2, &author, "a.txt", &format!("Remark {number}."));
        world
            .repo
            .run_workflow(&format!("Check {number}"), BRANCH, "failure", RED_LOG);
    }
    let github = world.github.clone();
    world
        .model
        .will([coded("Seen.").after(move || github.signal("KILL"))]);
    world.github.delay(DELAY);

    world.say(2, "/agent");

    assert_has(
        &world.model.last_prompt(),
        &["Remark 0.", "Remark 98.", "0.31 != 0.3"],
    );
    let round_trips = world.github.round_trips();
    assert!(round_trips <= 7, "{round_trips}");
}

#[test]
fn an_event_that_needs_nothing_takes_three() {
    let start = World::talking_on_a_pull();
    let cases: Vec<fn(&World) -> Event> = vec![
        |world| {
            world
                .repo
                .submit_review(2, MAINTAINER, "APPROVED", "Good.", &[])
        },
        |world| world.repo.comment(1, STRANGER, "Thanks!"),
        |world| world.repo.run_workflow("CI", BRANCH, "cancelled", ""),
        |world| {
            world.repo.comment(2, STRANGER, "Any news?");
            world.repo.comment(2, MAINTAINER, "/agent")
        },
    ];
    for_each_case(cases, |happen| {
        let world = start.copy();
        let event = happen(&world);
        world.github.delay(DELAY);
        world.hear(&event).skipped("");
        let round_trips = world.github.round_trips();
        assert!(round_trips <= 3, "{}: {round_trips}", event.name);
        assert_eq!(world.model.calls(), 0);
    });
}
