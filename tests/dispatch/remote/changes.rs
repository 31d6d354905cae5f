//! What is on record gives way to what is true now.

use super::*;
use crate::support::server::Reply;
use crate::support::{Fault, assert_has, assert_lacks};

const ONE_STEP: &str = "downstream_bundles:\n- {repo: acme/api, goal: Serve}";
const LINE: &str = "downstream_bundles:
- {id: a, repo: acme/api, goal: A}
- {id: b, repo: acme/web, goal: B, depends_on: a}
- {id: c, repo: acme/docs, goal: C, depends_on: b}";

/// The next `times` lists of the repository's issues are empty.
fn lag(world: &World, times: usize) {
    let empty = Fault::Reply(Reply::json(200, &json!([])));
    world
        .github
        .fail("GET /repos/acme/api/issues$", times, empty);
}

#[test]
fn a_step_that_was_done_and_is_then_closed_as_not_planned_holds_back_all_after_it() {
    let world = organisation();
    let ticket = world.ticket(LINE);
    world.dispatch(ticket).done();
    world.complete("A");
    world.schedule().run().done();

    world.change("A", |issue| issue.closed_as = Some("not_planned".into()));
    world.complete("B");
    let run = world.schedule().run().done();

    assert_eq!(run.output("reason"), "ticket #1: 1 of 3 done, 1 failed");
    assert_eq!(world.opened(), ["A", "B"]);
    assert_has(
        &world.comments(ticket)[1],
        &["The step `a`", "not as completed"],
    );

    world.complete("A");
    world.schedule().run().done();
    assert_eq!(world.opened(), ["A", "B", "C"]);
}

#[test]
fn a_step_that_was_done_stays_so_when_its_issue_is_deleted() {
    let world = organisation();
    world.dispatch(world.ticket(LINE)).done();
    world.complete("A");
    world.schedule().run().done();

    world.change("A", |issue| issue.deleted = true);
    world.complete("B");

    assert_eq!(
        world.schedule().run().done().output("reason"),
        "ticket #1: 2 of 3 done, 1 running"
    );
}

#[test]
fn a_step_is_opened_once_although_the_lists_do_not_show_it_yet() {
    for fault in [Fault::LostReply, Fault::Signal("KILL")] {
        let world = organisation();
        let api = world.github.repo("acme/api");
        for number in 1..=5 {
            api.open_issue("Somebody else's", "", &[]);
            api.change(number, |issue| issue.deleted = number < 4);
        }
        lag(&world, usize::MAX);
        world.github.fail("POST /repos/acme/api/issues$", 1, fault);
        let ticket = world.ticket(ONE_STEP);

        world.dispatch(ticket);
        world.schedule().run().done();

        assert_eq!(world.opened(), ["Serve"]);
        assert_has(&world.comments(ticket)[0], &["acme/api/issues/6"]);
    }
}

#[test]
fn after_a_lost_reply_the_lists_get_time_where_the_numbers_tell_nothing() {
    let world = organisation();
    // Two lists before the issue is opened, and two just after.
    lag(&world, 4);
    world.github.fail(
        r"GET /repos/acme/api/issues/\d+$",
        usize::MAX,
        Fault::Status(404),
    );
    world
        .github
        .fail("POST /repos/acme/api/issues$", 1, Fault::LostReply);

    world.dispatch(world.ticket(ONE_STEP)).done();

    assert_eq!(world.opened(), ["Serve"]);
}

#[test]
fn a_step_that_is_added_to_the_ticket_is_not_passed_over_in_silence() {
    let world = organisation();
    let ticket = world.ticket(ONE_STEP);
    world.dispatch(ticket).done();
    world.repo.change(ticket, |issue| {
        issue.body = issue
            .body
            .replace("Serve}", "Serve}\n- {repo: acme/web, goal: Read}");
    });
    world.complete("Serve");

    assert_eq!(world.schedule().run().done().output("needs_human"), "true");
    assert_has(
        &world.comments(ticket)[1],
        &["the edit is not dispatched", "Every step is done"],
    );
    world.dispatch(ticket).invalid("the edit is not dispatched");

    world.forget_order(ticket);
    world.dispatch(ticket).done();
    assert_eq!(world.opened(), ["Read", "Serve"]);
}

#[test]
fn a_closed_issue_does_not_complete_a_step_that_now_asks_for_something_else() {
    let world = organisation();
    let ticket = world.ticket(ONE_STEP);
    world.dispatch(ticket).done();
    world.complete("Serve");
    world.repo.change(ticket, |issue| {
        issue.body = issue.body.replace("Serve", "Remove")
    });
    world.forget_order(ticket);

    let run = world.dispatch(ticket).done();

    assert_eq!(run.output("reason"), "ticket #1: 0 of 1 done, 1 running");
    assert_eq!(world.opened(), ["Remove", "Serve"]);
    assert_lacks(&world.comments(ticket).concat(), &["Every step is done"]);
}
