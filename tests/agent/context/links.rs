//! The issues that an issue refers to.

use super::*;

fn asked_for(world: &World, number: u64) -> bool {
    let line = format!("GET /repos/{REPO}/issues/{number}");
    world.github.requests().iter().any(|it| it.line() == line)
}

#[test]
fn three_issues_of_this_repository_come_along_cut_short() {
    let world = World::new();
    let other = world.github.add_repo("acme/private");
    other.open_issue("PRIVATE", "PRIVATE", &[]);
    let url = world.github.url();
    let body = format!(
        "Colour #333, #1, acme/private#1, #2 and {url}/{REPO}/issues/3. `#7` <!-- #7 --> #4 #5"
    );
    world.repo.open_issue(TITLE, &body, &["agent:on"]);
    world.repo.open_issue("Moved", "", &[]);
    world.repo.change(2, |issue| {
        issue.transferred_to = Some(("acme/private".into(), 1));
    });
    let long = format!("Start<!-- HIDDEN --> {}", "x".repeat(9_000));
    for number in 3..=7 {
        world.repo.open_issue(&format!("No. {number}"), &long, &[]);
    }
    world.repo.close(3, "completed");

    let prompt = prompt_for(&world, "/agent see #6");

    assert_in_order(
        &prompt,
        &[
            "Linked issue #6, open, by stranger (not a writer)",
            "Linked issue #3, closed",
            "Title: No. 3\n\nStart xxx",
            "[… 7006 more characters cut]",
            "Linked issue #4",
            "[… 1 more linked issues cut]",
        ],
    );
    assert_lacks(&prompt, &["PRIVATE", "HIDDEN", "No. 5", "Linked issue #1"]);
    assert!(!asked_for(&world, 7));
}

#[test]
fn a_linked_issue_comes_only_as_a_writer_could_have_seen_it() {
    let world = World::new();
    world
        .repo
        .open_issue(TITLE, "#2 #3 #4 #5 #6", &["agent:on"]);
    for title in ["Edited", "Commented on", "A writer's", "Unreadable"] {
        world.repo.open_issue(title, "As it was", &[]);
    }
    world
        .repo
        .change(4, |issue| issue.author = MAINTAINER.into());
    let trigger = world.repo.comment(1, MAINTAINER, "/agent");
    world.repo.edit_issue(2, "Edited", "UNSEEN");
    world.repo.comment(3, STRANGER, "UNSEEN, and #7");
    world.repo.edit_issue(4, "A writer's", "Reworded");
    world.repo.open_issue("UNSEEN", "UNSEEN", &[]);
    world.repo.comment(1, STRANGER, "And #7");
    world.github.fail("GET .*/issues/5$", 1, Fault::Status(403));
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    world.handle(&trigger).done();

    let prompt = world.model.last_prompt();
    assert_has(
        &prompt,
        &[
            "#2 is left out: it was written or edited after",
            "Title: Commented on\n\nAs it was",
            "Reworded",
            "#5 is left out: it could not be read",
            "#6 is left out: it was written or edited after",
        ],
    );
    assert_lacks(&prompt, &["UNSEEN"]);
    assert!(!asked_for(&world, 7));
}
