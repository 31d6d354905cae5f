//! From an issue without a label to a pull request that is ready, with an App's token. Each call
//! of `say` or `submit_review` is one action of the maintainer's.

use super::*;

const NOBODY: [&str; 0] = [];

#[test]
fn one_command_and_one_repaired_run() {
    let world = World::talking();
    world.model.will([
        write("a.txt", "wrong"),
        coded("Added a."),
        write("a.txt", "right"),
        coded("Mended a."),
    ]);

    assert_eq!(
        world.notified(|| world.say(1, "/agent code: add a.txt")),
        NOBODY
    );
    assert_eq!(world.notified(|| world.ci_ends("failure")), NOBODY);
    assert_has(
        &world.model.last_prompt(),
        &["add a.txt", "This is a repair", "0.31 != 0.3"],
    );
    assert!(world.repo.pull(2).draft);
    assert_eq!(world.notified(|| world.ci_ends("success")), [MAINTAINER]);

    assert!(!world.repo.pull(2).draft);
    assert_eq!(world.repo.pull(2).requested_reviewers, [MAINTAINER]);
    assert_eq!(world.commits(), 2);
    assert_eq!(world.model.calls(), 4);
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
    assert_has(&world.repo.issue(2).body, &["Closes #1"]);
}

#[test]
fn a_question_a_changed_plan_an_approval_and_then_a_review_with_a_conflict() {
    let world = World::talking();
    world.model.will([question("Which currency?")]);
    assert_eq!(
        world.notified(|| world.say(1, "@agent please look")),
        [STRANGER]
    );

    world.model.will(up_to_a_plan("Round each item."));
    let answered = world.repo.comment(1, STRANGER, "Euros.");
    assert_eq!(world.notified(|| world.hear(&answered)), [MAINTAINER]);
    assert_has(&world.model.last_prompt(), &["Euros."]);

    world.model.will([
        planned_as("Round once."),
        answer("Better.", "READY_TO_CODE"),
    ]);
    assert_eq!(
        world.notified(|| world.say(1, "@agent round only at the end")),
        [MAINTAINER]
    );
    let [thread, call] = &world.apps_comments(1)[..] else {
        panic!("each call replaces the last");
    };
    assert_has(&thread.body, &["### Plan", "Round once.", "Better."]);
    assert_lacks(&thread.body, &["Round each item.", "It is sound."]);
    assert_has(&call.body, &["read the plan", "`/agent code`"]);

    let rounded = "def total(items):\n    return round(sum(items), 2)\n";
    world
        .model
        .will([write("cart.py", rounded), coded("Rounded.")]);
    assert_eq!(world.notified(|| world.say(1, "/agent code")), NOBODY);
    assert_eq!(world.notified(|| world.ci_ends("success")), [MAINTAINER]);
    assert!(!world.repo.pull(2).draft);

    world.commit(&[(
        "cart.py",
        "def total(items):\n    return sum(items) + FEE\n",
    )]);
    let remarks = ["one", "two", "three", "four", "five"].map(|text| ("cart.py", 2, text));
    let review = world
        .repo
        .submit_review(2, MAINTAINER, "CHANGES_REQUESTED", "", &remarks);
    let replies = world
        .repo
        .threads(2)
        .into_iter()
        .map(|it| json!({ "comment_id": it.id, "text": "Done.", "resolved": true }));
    let merged = "def total(items):\n    return round(sum(items) + FEE, 2)\n";
    world.model.will([
        write("cart.py", merged),
        coded("Merged, and took up all five.").with("replies", replies.collect()),
    ]);
    assert_eq!(world.notified(|| world.hear(&review)), NOBODY);

    assert!(world.repo.pull(2).draft);
    for thread in world.repo.threads(2) {
        assert!(thread.is_resolved);
        assert_eq!(thread.replies().len(), 1);
    }
    let origin = world.origin();
    assert_eq!(
        git(&origin, &["show", &format!("{BRANCH}:cart.py")]),
        merged.trim()
    );
    assert_eq!(
        git(&origin, &["merge-base", "main", BRANCH]),
        world.repo.head("main")
    );
    assert_eq!(world.notified(|| world.ci_ends("success")), [MAINTAINER]);
    assert!(!world.repo.pull(2).draft);
}

#[test]
fn a_check_that_no_commit_can_mend_costs_one_turn() {
    let world = World::talking_on_a_pull();
    world.model.forget();
    world
        .model
        .always(|_| coded("The secret DEPLOY_KEY is missing. Can you add it?"));

    assert_eq!(world.notified(|| world.ci_ends("failure")), [MAINTAINER]);
    assert_has(&world.last_said(2), &["changed no file", "DEPLOY_KEY"]);
    assert!(world.labels().contains(&"agent:needs_human".into()));
    world.ci_ends("failure").skipped("waiting for a person");
    world.repo.unlabel(1, "agent:needs_human");
    world.ci_ends("failure").skipped("handled already");
    assert_eq!(world.model.calls(), 1);

    // The maintainer adds the secret, and runs the checks again.
    world.repo.label(1, MAINTAINER, "agent:needs_human");
    world.ci_ends("success").done();
    assert!(!world.repo.pull(2).draft);
    assert!(!world.labels().contains(&"agent:needs_human".into()));
    world.say(2, "/agent retry").skipped("no coding is left");
}
