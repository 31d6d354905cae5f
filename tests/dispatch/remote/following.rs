//! An order from its first issue to its last.

use std::time::Duration;

use super::*;
use crate::support::server::Reply;
use crate::support::{BOT, Fault, STRANGER, assert_has, assert_lacks};

fn dispatched() -> (World, u64) {
    let world = organisation();
    let ticket = world.ticket(DIAMOND);
    world.dispatch(ticket).done();
    (world, ticket)
}

#[test]
fn a_diamond_runs_to_its_end_as_its_issues_are_closed() {
    let (world, ticket) = dispatched();
    assert_eq!(world.opened(), ["Serve unit_price"]);
    assert_eq!(world.find("Serve unit_price").1.labels, ["cody:enabled"]);
    assert_eq!(world.repo.labels(ticket), ["agent:on", OPEN]);
    world.schedule().run().done();
    assert_eq!(world.github.writes(), [""; 0], "nothing has changed");

    world.complete("Serve unit_price");
    world.schedule().run().done();
    insta::assert_snapshot!(
        "order",
        world
            .repo
            .only_comment(ticket)
            .replace(world.github.url(), "https://github.com")
    );

    world.complete("Read unit_price");
    world.schedule().run().done();
    assert_eq!(world.opened().len(), 3);
    world.complete("Describe unit_price");
    world.schedule().run().done();
    insta::assert_snapshot!(
        "step",
        world
            .find("Drop price")
            .1
            .body
            .replace(world.github.url(), "https://github.com")
    );

    world.complete("Drop price");
    assert_eq!(
        world.schedule().run().done().output("reason"),
        "ticket #1: 4 of 4 done"
    );
    assert_has(
        &world.comments(ticket)[1],
        &["@maintainer", "Every step is done"],
    );
    assert_eq!(world.repo.labels(ticket), ["agent:on"]);

    world
        .schedule()
        .without_checkout()
        .run()
        .skipped("no ticket has an open order");
    assert_eq!(
        (world.github.requests().len(), world.github.git_bytes()),
        (1, 0)
    );
    world.dispatch(ticket).done();
    assert_eq!(
        (world.github.writes().len(), world.comments(ticket).len()),
        (0, 2)
    );
}

#[test]
fn a_failure_is_told_once_holds_back_its_dependents_and_ends_when_the_issue_is_reopened() {
    let (world, ticket) = dispatched();
    world.change("Serve unit_price", |issue| {
        issue.closed_as = Some("not_planned".into())
    });
    assert_eq!(world.schedule().run().done().output("needs_human"), "true");
    world.schedule().run().done();
    let [order, notice] = &world.comments(ticket)[..] else {
        panic!("expected one notice")
    };
    assert_has(order, &[":::failed", "closed, but not as completed"]);
    assert_has(notice, &["@maintainer", "The step `api`", "reopened"]);

    world.change("Serve unit_price", |issue| issue.closed_as = None);
    world.schedule().run().done();
    assert_has(&world.comments(ticket)[0], &["0 of 4 done, 1 running"]);
    world.change("Serve unit_price", |issue| {
        issue.closed_as = Some("duplicate".into())
    });
    world.schedule().run().done();
    assert_eq!((world.comments(ticket).len(), world.opened().len()), (3, 1));
}

#[test]
fn a_finished_step_that_is_reopened_is_waited_for_again() {
    let (world, ticket) = dispatched();
    for title in ["Serve unit_price", "Read unit_price"] {
        world.complete(title);
        world.schedule().run().done();
    }
    world.change("Read unit_price", |issue| issue.closed_as = None);
    world.complete("Describe unit_price");
    world
        .github
        .fail("GET /repos/acme/web/issues/1$", 5, Fault::Status(502));
    world.schedule().run().failed("502");
    world.schedule().run().done();
    assert_has(&world.comments(ticket)[0], &["2 of 4 done, 1 running"]);
    assert_eq!((world.opened().len(), world.comments(ticket).len()), (3, 1));
}

#[test]
fn a_deleted_or_transferred_step_fails_and_gets_a_new_issue_only_from_a_new_order() {
    let (world, ticket) = dispatched();
    world.complete("Serve unit_price");
    world.schedule().run().done();
    let elsewhere = world.repo.open_issue("Moved here", "", &[]);
    world.repo.close(elsewhere, "completed");
    world.change("Read unit_price", |issue| issue.deleted = true);
    world.change("Describe unit_price", |issue| {
        issue.transferred_to = Some((world.repo.name.clone(), elsewhere))
    });
    world.schedule().run().done();
    for text in world.comments(ticket) {
        assert_has(
            &text,
            &["its issue was deleted", "its issue was transferred"],
        );
    }
    assert_eq!(world.opened().len(), 3);

    world.forget_order(ticket);
    world.dispatch(ticket).done();
    assert_eq!(
        world.opened(),
        [
            "Describe unit_price",
            "Describe unit_price",
            "Read unit_price",
            "Read unit_price",
            "Serve unit_price"
        ]
    );
}

#[test]
fn a_renamed_repository_is_no_transfer() {
    let (world, ticket) = dispatched();
    let issue = json!({ "number": 1, "state": "open", "html_url": "https://github.com/acme/Backend/issues/1" });
    world.github.fail(
        "GET /repos/acme/api/issues/1$",
        1,
        Fault::Reply(Reply::json(200, &issue)),
    );
    world.github.fail(
        "GET /repos/acme/api$",
        1,
        Fault::Reply(Reply::json(200, &json!({ "full_name": "acme/Backend" }))),
    );
    world.schedule().run().done();
    assert_has(&world.comments(ticket)[0], &["0 of 4 done, 1 running"]);
}

#[test]
fn the_order_is_what_the_maintainer_saw_and_stays_so() {
    let world = organisation();
    let ticket = world.ticket(DIAMOND);
    let command = world.command(ticket);
    world.repo.change(ticket, |issue| {
        issue.body = issue.body.replace("unit_price", "a backdoor")
    });
    world.chain(&command).run().done();
    world.complete("Serve unit_price");
    world.dispatch(ticket).invalid("the edit is not dispatched");
    assert_eq!(
        world.opened(),
        ["Describe unit_price", "Read unit_price", "Serve unit_price"]
    );
}

#[test]
fn forged_events_and_copied_markers_change_nothing() {
    let (world, ticket) = dispatched();
    let order = world.repo.only_comment(ticket);
    let copied = world
        .find("Serve unit_price")
        .1
        .body
        .replace(r#""id":"api""#, r#""id":"web""#);
    let web = world.github.repo("acme/web");
    web.close(
        web.open_issue("Read unit_price", &copied, &["cody:enabled"]),
        "completed",
    );
    world
        .repo
        .comment(ticket, STRANGER, &order.replace("running", "done"));
    world.repo.comment(
        world.repo.open_issue("A copy", &order, &[OPEN]),
        STRANGER,
        &order,
    );

    let payload = json!({ "action": "skflow-chain", "client_payload": { "ticket": ticket, "step": "api", "status": "done" } });
    world
        .chain(&world.repo.event("repository_dispatch", STRANGER, payload))
        .run()
        .done();
    assert_eq!(world.github.writes(), [""; 0]);

    world.complete("Serve unit_price");
    world.schedule().run().done();
    assert_has(
        &world.comments(ticket)[0],
        &["acme/web#2", "1 of 4 done, 2 running"],
    );
}

#[test]
fn one_broken_ticket_does_not_stop_the_others() {
    let world = organisation();
    let tickets = ["1", "2", "3"].map(|mark| world.ticket(&DIAMOND.replace("unit_price", mark)));
    for ticket in tickets {
        world.dispatch(ticket).done();
    }
    for title in ["Serve 1", "Serve 2", "Serve 3"] {
        world.complete(title);
    }
    for (ticket, old, new) in [
        (tickets[0], "dispatch v1", "dispatch v2"),
        (tickets[1], "\"steps\"", "steps"),
    ] {
        let comment = &world.repo.bot_comments(ticket)[0];
        world
            .repo
            .edit_comment(comment.id, &comment.body.replace(old, new));
    }
    let run = world
        .schedule()
        .run()
        .failed("a newer skflow wrote this comment");
    assert_has(
        run.output("reason"),
        &["ticket #2", "record cannot be read"],
    );
    assert_eq!(
        world.opened(),
        ["Describe 3", "Read 3", "Serve 1", "Serve 2", "Serve 3"]
    );

    world.dispatch(tickets[1]).failed("record cannot be read");
    let damaged = &world.repo.bot_comments(tickets[1])[0];
    assert_lacks(&damaged.body, &["\"steps\""]);
    world.repo.delete_comment(tickets[1], damaged.id);
    world.dispatch(tickets[1]).failed("ticket #1");
    assert_eq!(
        (world.opened().len(), world.comments(tickets[1]).len()),
        (7, 1)
    );
}

#[test]
fn a_repository_that_is_lost_midway_is_named_once_and_holds_up_only_its_steps() {
    let (world, ticket) = dispatched();
    world.complete("Serve unit_price");
    world.commit(&[(
        "config/workflow.yaml",
        "dispatch: {repos: [acme/api, acme/docs]}",
    )]);
    for _ in 0..2 {
        world
            .schedule()
            .run()
            .invalid("acme/web is not under dispatch.repos");
    }
    assert_eq!(world.opened(), ["Describe unit_price", "Serve unit_price"]);
    let [order, notice] = &world.comments(ticket)[..] else {
        panic!("expected one notice")
    };
    for text in [order, notice] {
        assert_has(text, &["Held up:", "acme/web is not under"]);
    }

    world.commit(&[("config/workflow.yaml", CONFIG)]);
    world.schedule().without_checkout().run().done();
    assert_lacks(&world.comments(ticket)[0], &["Held up"]);
    assert_eq!(world.opened().len(), 3);
}

#[test]
fn several_errors_have_the_exit_code_that_each_would_have_alone() {
    let world = organisation();
    let ticket = world.ticket(DIAMOND);
    let outage = Fault::Status(502);
    world
        .github
        .fail("GET /repos/acme/(web|docs)$", usize::MAX, outage);
    let run = world.dispatch(ticket).failed("502");
    assert_eq!(run.output("needs_human"), "false");

    world.github.heal();
    world.dispatch(ticket).done();
    world.complete("Serve unit_price");
    world.commit(&[("config/workflow.yaml", "dispatch: {repos: [acme/api]}")]);
    let run = world.schedule().run().invalid("acme/web is not under");
    assert_has(run.output("reason"), &["acme/docs is not under"]);
}

#[test]
fn a_goal_stays_text_and_each_token_keeps_to_its_side() {
    let world = organisation();
    let goal = r#"Ask @octocat --> <img src=//x.example/a>\n![a](//x.example)"#;
    let ticket = world.ticket(&format!(
        "downstream_bundles: [{{id: \"a|b @c\", repo: ACME/api, goal: \"{goal}\"}}]"
    ));
    world.dispatch(ticket).done();
    let issue = world.downstream().remove(0).1;
    for text in [issue.body, world.repo.only_comment(ticket)] {
        let outside_code: String = text.split('`').step_by(2).collect();
        assert_lacks(&outside_code, &["@octocat", "@c", "<img", "\n![a]"]);
    }
    for request in world
        .github
        .requests()
        .iter()
        .filter(|request| request.path.starts_with("/repos/"))
    {
        let is_downstream = !request.path.starts_with("/repos/acme/shop");
        assert_eq!(
            request.header("authorization").ends_with(APP_TOKEN),
            is_downstream,
            "{}",
            request.line()
        );
    }
    assert_eq!(
        (
            issue.author,
            world.repo.issue(ticket).comments[1].author.clone()
        ),
        (APP.into(), BOT.into())
    );
}

#[test]
fn a_dry_run_says_what_it_would_open_and_writes_nothing() {
    let world = organisation();
    let mut chain = world.chain(&world.command(world.ticket(DIAMOND)));
    chain.arguments.push("--dry-run".into());
    assert_has(
        &chain.run().done().stdout,
        &[
            "Would comment on acme/shop#1",
            "Would open an issue in acme/api: Serve unit_price",
        ],
    );
    assert_eq!(world.github.writes(), [""; 0]);
}

#[test]
fn fifty_running_steps_are_read_together() {
    let world = organisation();
    let entries: Vec<String> = (0..50)
        .map(|at| format!("- {{id: s{at}, repo: {}, goal: Step {at}}}", REPOS[at % 3]))
        .collect();
    let ticket = world.ticket(&format!("downstream_bundles:\n{}", entries.join("\n")));
    // Issues that exist are taken over, which spares this test the pace of opening fifty.
    for at in 0..50 {
        let body = format!(r#"<!-- skflow:step v1 {{"ticket":"acme/shop#1","id":"s{at}"}} -->"#);
        world.github.state().open(
            REPOS[at % 3],
            Issue {
                title: format!("Step {at}"),
                body,
                author: APP.into(),
                ..Issue::default()
            },
        );
    }
    world.dispatch(ticket).done();
    for at in 0..50 {
        world.complete(&format!("Step {at}"));
    }
    world.github.delay(Duration::from_millis(600));
    assert_eq!(
        world.schedule().run().done().output("reason"),
        "ticket #1: 50 of 50 done"
    );
    assert!(
        world.github.round_trips() <= 5,
        "{} round trips",
        world.github.round_trips()
    );
    assert_eq!(world.opened().len(), 50);
}

#[test]
fn after_ten_new_issues_each_waits_a_second() {
    let world = organisation();
    let entries: String = (0..12)
        .map(|at| {
            format!(
                "\n- {{id: s{at}, repo: {}, goal: Step {at}}}",
                REPOS[at % 3]
            )
        })
        .collect();
    let (sender, arrivals) = std::sync::mpsc::channel();
    world.github.fail_when(
        move |request| {
            if request.method == "POST" && request.path.ends_with("/issues") {
                sender.send(std::time::Instant::now()).unwrap();
            }
            false
        },
        1,
        crate::support::Fault::Cut,
    );

    world
        .dispatch(world.ticket(&format!("downstream_bundles:{entries}")))
        .done();

    // A busy machine can only make the gaps longer.
    let arrivals: Vec<_> = arrivals.try_iter().collect();
    assert_eq!(arrivals.len(), 12);
    assert!(
        arrivals[9..]
            .windows(2)
            .all(|pair| pair[1] - pair[0] >= Duration::from_secs(1)),
        "{arrivals:?}"
    );
}
