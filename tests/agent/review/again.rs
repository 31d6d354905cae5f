//! A further review of one pull request.

use super::*;

fn reviewed_once() -> World {
    let world = World::with_a_pull(&[]);
    world.push(&[("notes.txt", Some("notes\n"))]);
    world.model.will([reviewed(&[on_the_mean()])]);
    world.follow_up("/agent review").done();
    world
}

#[test]
fn nothing_is_repeated_after_a_push_or_a_force_push() {
    let start = reviewed_once();
    for is_forced in [false, true] {
        let world = start.copy();
        if is_forced {
            git(&world.origin(), &["branch", "--force", "mean", "main"]);
            git(&world.origin(), &["prune", "--expire=now"]);
        }
        let shifted = format!("import math\n{}", cart_with_mean());
        world.push(&[(CART, Some(&shifted)), ("notes.txt", Some("notes\n"))]);
        world.model.will([reviewed(&[
            finding(CART, 25, MEAN, "With no items, this raises."),
            finding(CART, 1, "import math", "This shadows a module."),
        ])]);

        world.follow_up("/agent review").done();

        assert_has(
            &world.model.last_prompt(),
            &[
                "src/cart.py:24 (should fix): An empty cart divides by zero.",
                "src/cart.py (changed; new to you as it is now)",
                "notes.txt (added; you have reviewed it as it is)",
            ],
        );
        assert_eq!(world.anchors(), ["src/cart.py:24", "src/cart.py:1"]);
        assert_has(&world.last_review(), &["an earlier review has them: 1."]);
        assert_lacks(&world.last_review(), &["With no items"]);
    }
}

#[test]
#[ignore = "runs with the peers"]
fn an_unchanged_head_costs_nothing_without_a_focus() {
    let world = reviewed_once();
    world.follow_up("/agent review").skipped("reviewed already");
    assert_has(&world.repo.only_comment(2), &["#pullrequestreview-"]);

    world.model.will([reviewed(&[])]);
    let focus = world
        .repo
        .comment(2, MAINTAINER, "/agent review: the rounding");
    world.handle(&focus).done();
    world.handle(&focus).skipped("handled already");

    assert_has(&world.model.last_prompt(), &["the rounding"]);
    assert_eq!((world.model.calls(), world.reviews().len()), (2, 2));
}

#[test]
#[ignore = "runs with the peers"]
fn a_further_review_reaches_the_files_that_did_not_fit() {
    let config = r#"{"conversation": {"start": true}, "context": {"max_diff_chars": 400}}"#;
    let world = World::with_a_pull(&[(CONFIG, config)]);
    world.push(&[("a.txt", Some(&"a".repeat(300)))]);
    world.model.will([reviewed(&[]), reviewed(&[])]);

    world.follow_up("/agent review").done();
    assert_has(&world.last_review(), &["limits: `src/cart.py`"]);
    world.follow_up("/agent review: the rest").done();

    assert_has(&world.model.last_prompt(), &[MEAN]);
    assert_lacks(&world.last_review(), &["limits"]);
}

#[test]
#[ignore = "runs with the peers"]
fn reviews_use_up_the_budget_and_a_retry_reviews_on_a_new_one() {
    let config = r#"{"conversation": {"start": true}, "budget": {"max_tokens_per_issue": 1}}"#;
    let world = World::with_a_pull(&[(CONFIG, config)]);
    world.model.will([reviewed(&[]), reviewed(&[])]);
    world.follow_up("/agent review").done();

    let command = world
        .repo
        .comment(2, MAINTAINER, "/agent review: the rounding");
    world.handle(&command).failed("budget");
    assert_has(&world.repo.only_comment(2), &["`/agent retry`"]);
    world.follow_up("/agent retry").done();

    assert_has(&world.model.last_prompt(), &["the rounding"]);
    world.handle(&command).skipped("handled already");
    world.follow_up("/agent ask why?").failed("budget");
    assert_eq!((world.reviews().len(), world.repo.labels(2).len()), (2, 0));
}

#[test]
#[ignore = "runs with the peers"]
fn a_record_of_version_1_is_read_and_a_newer_one_is_refused() {
    let world = World::with_a_pull(&[]);
    let record = r#"{"answers":["comment-1"],"head":"0123","spend":{},
        "grant":{"asked_at":null,"charged":{"tokens":0,"micro_usd":0}},
        "has_findings_in_body":false,"memory":{"findings":[{"path":"src/cart.py","line":9,
        "quote":"0123456789abcdef","twins_above":0,"severity":"nit","gist":"Said before."}],
        "files":["0123456789abcdefABCDEF"]}}"#
        .replace('\n', "");
    let post = |version: u32| {
        let body = format!("<!-- skflow:review v{version} {record} -->\n\nText.");
        world.repo.submit_review(2, BOT, "COMMENTED", &body, &[]);
    };
    post(1);
    world.model.will([reviewed(&[])]);
    world.follow_up("/agent review").done();
    assert_has(
        &world.model.last_prompt(),
        &["cart.py:9 (nit): Said before."],
    );
    post(2);
    world
        .follow_up("/agent review: more")
        .failed("upgrade skflow");
}
