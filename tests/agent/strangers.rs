//! A stranger's text reaches the model only if a writer could have seen it.

use super::*;

fn run_manually(world: &World) -> Event {
    world
        .repo
        .run_manually(MAINTAINER, json!({ "target_number": "1" }))
}

#[test]
fn a_follow_up_gets_the_issue_as_it_was_at_a_writers_last_command_there() {
    let world = World::new().planned();
    world.repo.comment(1, STRANGER, "Seen before the approval");
    let harmless = world.repo.comment(1, STRANGER, "Harmless");
    world.model.will([write("a.txt", "a"), coded("Added a.")]);
    world.ask("/agent code").done();
    world.repo.comment(1, STRANGER, "Unseen comment");
    world
        .repo
        .edit_comment(harmless.comment_id(), "Unseen edit");
    world.repo.edit_issue(1, "Unseen title", "Unseen body");
    world.add_writer("colleague");
    world
        .repo
        .comment(1, "colleague", "A writer's later remark");
    world.model.always(|_| coded("Done."));

    for _ in 0..2 {
        let run = world.follow_up("/agent code: more").done();
        assert_has(
            &world.model.last_prompt(),
            &["Seen before the approval", "A writer's later remark"],
        );
        assert_lacks(&world.model.last_prompt(), &["Unseen"]);
        assert_has(&run.summary, &["did not get all of the issue's text"]);
    }
}

#[test]
fn a_manual_run_gets_nothing_that_was_written_after_it_was_started() {
    let world = switched_on();
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    world.repo.comment(1, STRANGER, "Before the start");
    let harmless = world.repo.comment(1, STRANGER, "Harmless");
    let event = run_manually(&world);
    world.repo.comment(1, STRANGER, "Unseen comment");
    world
        .repo
        .edit_comment(harmless.comment_id(), "Unseen edit");
    world.handle(&event).done();
    assert_has(
        &world.model.last_prompt(),
        &[TITLE, "Three items", "Before the start"],
    );
    assert_lacks(&world.model.last_prompt(), &["Unseen"]);

    let event = run_manually(&world);
    world.repo.edit_issue(1, "Swapped title", "Swapped body");
    world.handle(&event).done();
    assert_lacks(&world.model.last_prompt(), &["Swapped"]);

    world.handle(&run_manually(&world)).done();
    assert_has(
        &world.model.last_prompt(),
        &["Swapped title", "Swapped body"],
    );
}

#[test]
fn a_manual_run_that_may_not_ask_for_its_start_goes_on_without_strangers_comments() {
    let world = switched_on();
    world.repo.comment(1, STRANGER, "Perhaps unseen");
    world.repo.comment(1, MAINTAINER, "A writer's remark");
    world
        .github
        .fail("GET .*/actions/runs/", 1, Fault::Status(403));
    world.model.will([answer("Seen.", "PLANNING")]);

    let run = world.handle(&run_manually(&world)).done();

    assert_has(
        &world.model.last_prompt(),
        &[TITLE, "Three items", "A writer's remark"],
    );
    assert_lacks(&world.model.last_prompt(), &["Perhaps unseen"]);
    assert_has(&run.summary, &["actions: read"]);
}

#[test]
fn a_fork_that_is_pushed_to_after_the_command_gives_no_diff() {
    let world = World::new();
    world.github.add_repo("stranger/shop");
    world.repo.open_pull(STRANGER, "stranger/shop", "main");
    world.model.always(|_| answer("Seen.", "PLANNING"));
    let command = world.repo.label(1, MAINTAINER, "agent:on");
    let file = json!({ "filename": "a.py", "status": "added", "patch": "+Pushed later" });
    let now = world.repo.change(1, |issue| {
        issue.pull.as_mut().unwrap().files = vec![file];
        issue.updated_at
    });
    world.github.state().repo("stranger/shop").pushed_at = now;

    let run = world.handle(&command).done();
    assert_lacks(&world.model.last_prompt(), &["Pushed later"]);
    assert_has(&run.summary, &["the fork was pushed to"]);

    world.ask("/agent").done();
    assert_has(&world.model.last_prompt(), &["Pushed later"]);
}
