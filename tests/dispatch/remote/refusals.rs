//! Tickets that may not, or cannot, be dispatched.

use super::*;
use crate::support::{REPO, STRANGER, TRIAGER, assert_has};

#[track_caller]
fn assert_refused(world: &World, ticket: u64, cause: &str) {
    world.dispatch(ticket).invalid(cause);
    assert_has(
        &world.repo.only_comment(ticket),
        &["@maintainer, no issue was opened", cause],
    );
    assert!(world.opened().is_empty() && world.repo.labels(ticket) == ["agent:on"]);
}

#[test]
fn a_ticket_that_cannot_run_says_why_and_opens_nothing() {
    let world = organisation();
    let cases = [
        (
            DIAMOND.replace("verify: cargo test", "depends_on: drop"),
            "dependency cycle: api -> drop -> ",
        ),
        (
            DIAMOND.replace("acme/docs", "acme/dogs"),
            "acme/dogs is not under dispatch.repos",
        ),
        (
            DIAMOND.replace("acme/docs", "acme/../x"),
            "`acme/../x` is not a repository",
        ),
        (
            DIAMOND.replace("repo: acme/web", "project: web"),
            "entry 2: expected `repo: OWNER/NAME`",
        ),
        (
            DIAMOND.replace("downstream_bundles", "downstream_bundle"),
            "did you mean `downstream_bundles`",
        ),
        (
            DIAMOND.replace("Drop price", &"word ".repeat(12_000)),
            "a comment holds 65,536",
        ),
        (
            format!("{DIAMOND}\n```\n\n```yml\n{DIAMOND}"),
            "2 blocks with `downstream_bundles`",
        ),
    ];
    for (yaml, cause) in cases {
        assert_refused(&world, world.ticket(&yaml), cause);
    }
    for body in [
        "Only words.".into(),
        format!("<!--\n\n```yaml\n{DIAMOND}\n```\n\n-->"),
    ] {
        assert_refused(
            &world,
            world.repo.open_issue("No block", &body, &["agent:on"]),
            "no YAML block",
        );
    }
}

#[test]
fn a_repository_out_of_reach_is_found_before_any_issue_opens() {
    let world = organisation();
    let ticket = world.ticket(DIAMOND);
    world.github.add_token(APP_TOKEN, APP, &REPOS[..2]);
    assert_refused(
        &world,
        ticket,
        "acme/docs is out of the dispatch token's reach",
    );
    world.github.state().repo("acme/docs").private = true;
    assert_refused(
        &world,
        ticket,
        "acme/docs is out of the dispatch token's reach",
    );
    world.github.state().tokens.remove(APP_TOKEN);
    assert_refused(&world, ticket, "the dispatch token does not work");
    world
        .chain(&world.command(ticket))
        .without("SKFLOW_DISPATCH_TOKEN")
        .run()
        .invalid("set the input dispatch_token");

    world.github.add_token(APP_TOKEN, APP, &REPOS);
    world.dispatch(ticket).done();
    assert_has(
        &world.repo.only_comment(ticket),
        &["0 of 4 done, 1 running"],
    );
}

#[test]
fn a_private_ticket_feeds_a_public_repository_only_where_that_is_allowed() {
    let world = organisation();
    let set_private = |name, private| world.github.state().repo(name).private = private;
    for name in [REPO, "acme/api", "acme/docs"] {
        set_private(name, true);
    }
    let ticket = world.ticket(DIAMOND);
    assert_refused(
        &world,
        ticket,
        "this ticket is private and acme/web is public",
    );

    set_private("acme/web", true);
    world.dispatch(ticket).done();
    set_private("acme/web", false);
    world.complete("Serve unit_price");
    world.schedule().run().invalid("acme/web is public");
    assert_eq!(world.opened(), ["Describe unit_price", "Serve unit_price"]);

    world.commit(&[(
        "config/workflow.yaml",
        &CONFIG.replace('}', ", allow_public: true}"),
    )]);
    world.schedule().run().done();
    assert_eq!(world.opened().len(), 3);
}

#[test]
fn only_a_maintainer_dispatches_and_only_with_the_agent_switched_on() {
    let world = organisation();
    let ticket = world.ticket(DIAMOND);
    let comments = [
        (STRANGER, "/agent dispatch"),
        (TRIAGER, "/agent dispatch"),
        (APP, "/agent dispatch"),
        (MAINTAINER, "/agent dispatch later"),
    ];
    for (author, comment) in comments {
        world
            .chain(&world.repo.comment(ticket, author, comment))
            .run()
            .skipped("");
        assert_eq!(world.github.writes(), [""; 0]);
    }
    world.repo.unlabel(ticket, "agent:on");
    world.dispatch(ticket).skipped("");
    assert_has(&world.repo.only_comment(ticket), &["agent:on"]);
    assert!(world.opened().is_empty());
}
