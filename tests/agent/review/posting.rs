//! What one review holds.

use std::time::Duration;

use super::*;

#[test]
fn a_review_is_one_write_with_each_finding_on_its_line() {
    let world = World::with_a_pull(&[]);
    let mut miscounted = on_the_mean();
    miscounted["line"] = 22.into();
    miscounted["severity"] = "blocker".into();
    miscounted["suggestion"] = format!("{MEAN} if items else 0  # ```").into();
    let outside = finding(
        CART,
        2,
        "RATE_2 = 2",
        "Not for @maintainer:\n```suggestion\nx\n```",
    );
    world.model.will([reviewed(&[outside, miscounted])]);

    let run = world.follow_up("/agent review").done();

    assert_has(&world.model.last_prompt(), &[&format!("24\t+{MEAN}")]);
    let mut writes = world.github.writes();
    writes.retain(|write| !write.ends_with("/reactions"));
    assert_eq!(writes.len(), 1, "{writes:?}");
    let review = &world.reviews()[0];
    assert_eq!(review.state, "COMMENTED");
    assert_eq!(review.commit, world.repo.head("mean"));
    assert_has(run.output("comment_url"), &["#pullrequestreview-"]);
    assert_eq!(world.anchors(), ["src/cart.py:24"]);
    let shown = |body: &str| {
        body.split_once("\n\n")
            .unwrap()
            .1
            .replace(&review.commit[..7], "HEAD")
    };
    insta::assert_snapshot!(format!(
        "{}\n\n----\n\n{}",
        shown(&review.body),
        shown(&world.line_comments()[0].body)
    ));
}

#[test]
#[ignore = "runs with the peers"]
fn a_suggestion_for_several_lines_can_be_applied_only_within_one_hunk() {
    let world = World::with_a_pull(&[]);
    let range = |start: u64, mut finding: Value| {
        finding["start_line"] = start.into();
        finding["suggestion"] = "replaced".into();
        finding
    };
    let too_wide = finding(CART, 23, "def mean(items):", "Too wide.");
    let findings = [range(23, on_the_mean()), range(2, too_wide)];
    world.model.will([reviewed(&findings)]);

    world.follow_up("/agent review").done();

    let comments = world.line_comments();
    assert_eq!(world.anchors(), ["src/cart.py:24", "src/cart.py:23"]);
    assert_eq!(comments[0].start_line, Some(23));
    assert_has(&comments[0].body, &["```suggestion\nreplaced\n```"]);
    assert_eq!(comments[1].start_line, None);
    assert_has(&comments[1].body, &["by hand:\n\n```\nreplaced\n```"]);
}

#[test]
fn a_wrong_quote_goes_back_once_and_is_then_dropped() {
    let start = World::with_a_pull(&[]);
    let wrong = finding(CART, 23, "def average(items):", "Misnamed.");
    let nowhere = finding("src/none.py", 1, "x", "Nowhere.");
    let first = reviewed(&[on_the_mean(), wrong.clone(), nowhere]);
    let mended = finding(CART, 23, "def mean(items):", "Misnamed.");
    for (second, anchors, dropped) in [
        (reviewed(&[on_the_mean(), mended]), 2, None),
        (reviewed(&[on_the_mean(), wrong]), 1, Some("their file: 1.")),
        (Say::Refusal, 1, Some("their file: 2.")),
    ] {
        let world = start.copy();
        world.model.will([first.clone(), second]);

        world.follow_up("/agent review").done();

        assert_has(
            &world.model.requests()[1].text(),
            &[
                "src/cart.py:23: no line of the file",
                "src/none.py:1: after",
            ],
        );
        assert_eq!((world.model.calls(), world.anchors().len()), (2, anchors));
        match dropped {
            Some(words) => assert_has(&world.last_review(), &[words]),
            None => assert_lacks(&world.last_review(), &["left out"]),
        }
    }
}

#[test]
fn an_answer_whose_repair_fails_is_credited_to_the_stand_in_that_gave_it() {
    let providers = r#"{"providers": {"default": "codex", "fallback_order": ["claude"]}}"#;
    let world = World::with_a_pull(&[(CODY, providers)]);
    let wrong = finding(CART, 23, "def average(items):", "Misnamed.");
    world.model.will([
        Say::error(401, json!({})),
        reviewed(&[on_the_mean(), wrong]),
        Say::Refusal,
    ]);

    let run = world.follow_up("/agent review").done();

    assert_eq!(world.anchors(), ["src/cart.py:24"]);
    assert_eq!(run.output("provider"), "claude");
}

#[test]
fn every_kind_of_file_is_anchored_or_named() {
    let moved = cart("moved\n");
    let world = World::with_a_pull(&[
        (".gitattributes", "api/** linguist-generated\n"),
        ("old.py", &moved),
        ("same.py", "only its name changes\n"),
        ("gone.py", "gone\n"),
    ]);
    let long = String::from_iter((1..=900).map(|number| format!("line {number} of many\n")));
    world.push(&[
        ("old.py", None),
        ("new.py", Some(&format!("{moved}more\n"))),
        ("same.py", None),
        ("other.py", Some("only its name changes\n")),
        ("gone.py", None),
        ("logo.png", Some("\0png")),
        ("windows.txt", Some("a\r\nb\r\nlast")),
        ("long.txt", Some(&long)),
        ("huge.txt", Some(&long.repeat(4))),
        ("Cargo.lock", Some("locked words\n")),
        ("api/client.py", Some("generated words\n")),
    ]);
    world.model.will([reviewed(&[
        finding("new.py", 22, "more", "One."),
        finding("windows.txt", 3, "last", "Two."),
        finding("long.txt", 900, "line 900 of many", "Three."),
        finding("huge.txt", 3600, "line 900 of many", "Four."),
    ])]);

    world.follow_up("/agent review").done();

    let prompt = world.model.last_prompt();
    assert_has(
        &prompt,
        &[
            "new.py (renamed from old.py)",
            "gone.py (removed)\n@@\n\t-gone",
            "900\t+line 900 of many",
            "huge.txt (added): too long, lines 1-3600",
        ],
    );
    assert_lacks(&prompt, &["locked words", "generated words"]);
    assert_eq!(
        world.anchors(),
        [
            "new.py:22",
            "windows.txt:3",
            "long.txt:900",
            "huge.txt:3600"
        ]
    );
    assert_has(
        &world.last_review(),
        &[
            "generated: `Cargo.lock`, `api/client.py`.",
            "too large: `logo.png`.",
            "limits: `huge.txt`.",
        ],
    );
}

#[test]
#[ignore = "runs with the peers"]
fn three_thousand_files_give_a_review_that_fits_and_says_what_it_lacks() {
    let world = World::with_a_pull(&[]);
    world.repo.change_pull(2, |pull| {
        let patch = format!("@@ -0,0 +1,9 @@{}", "\n+a line of some length".repeat(9));
        for number in 1..3_000 {
            let name = format!("vendor/library/file_{number}.py");
            let file = json!({ "filename": name, "status": "added", "patch": patch });
            pull.files.push(file);
        }
    });
    world.model.will([reviewed(&[on_the_mean()])]);

    let run = world
        .follow_up("/agent review: vendor/library/file_2999.py")
        .done();

    let prompt = world.model.last_prompt();
    assert!(prompt.len() < 80_000, "{}", prompt.len());
    assert_has(&prompt, &["=== vendor/library/file_2999.py"]);
    assert_has(&world.last_review(), &[" more\n", "lists only 3,000"]);
    assert_has(&run.summary, &["file_2998.py"]);
    assert_eq!(world.anchors().len(), 1);
}

#[test]
#[ignore = "runs with the peers"]
fn a_change_of_lock_files_alone_costs_nothing() {
    let world = World::with_a_pull(&[]);
    world.push(&[(CART, Some(&cart(TOTAL))), ("uv.lock", Some("x\n"))]);
    world.follow_up("/agent review").done();
    assert_has(&world.last_review(), &["`uv.lock`", "no model was needed"]);
}

#[test]
#[ignore = "runs with the peers"]
fn max_comments_keeps_the_others_in_the_text() {
    let config = r#"{"conversation": {"start": true}, "review": {"max_comments": 1}}"#;
    let world = World::with_a_pull(&[(CONFIG, config)]);
    let mut nit = finding(CART, 23, "def mean(items):", "No docstring.");
    nit["severity"] = "nit".into();
    world.model.will([reviewed(&[nit, on_the_mean()])]);
    world.follow_up("/agent review").done();
    assert_eq!(world.anchors(), ["src/cart.py:24"]);
    assert_has(&world.last_review(), &["**Nit** at `src/cart.py:23`"]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_dry_run_prints_the_review() {
    let world = World::with_a_pull(&[]);
    world.model.will([reviewed(&[on_the_mean()])]);
    let arguments = [
        "agent",
        "--issue=acme/shop#2",
        "--comment=/agent review",
        "--dry-run",
    ];
    let run = world
        .skflow(&arguments)
        .with_keys()
        .with_token()
        .run()
        .done();
    assert_has(
        &run.stdout,
        &["It adds the mean.", "src/cart.py:24", "by zero"],
    );
    assert_eq!(world.github.writes(), [""; 0]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_command_that_cannot_be_served_is_told_why() {
    let world = World::with_a_pull(&[(CONFIG, "{}")]);
    world.follow_up("/agent review").skipped("has neither");
    world.repo.label(1, MAINTAINER, "agent:on");
    world.ask("/agent review").skipped("only a pull request");
    assert_has(&world.thread(), &["Comment `/agent review` on one."]);
}

#[test]
#[ignore = "runs with the peers"]
fn a_hundred_files_and_their_issue_take_six_round_trips() {
    let world = World::with_a_pull(&[]);
    world.repo.edit_issue(2, "Add the mean", "Closes #1");
    world.repo.change_pull(2, |pull| {
        let file = |number| json!({ "filename": format!("{number}.png"), "status": "added" });
        pull.files.extend((1..100).map(file));
    });
    let command = world.repo.comment(2, MAINTAINER, "/agent review");
    // This makes skflow ask when the issue's text was last edited.
    world.repo.comment(1, STRANGER, "Any news?");
    world.model.will([reviewed(&[on_the_mean()])]);
    world.github.delay(Duration::from_millis(400));

    world.handle(&command).done();

    assert_has(&world.model.last_prompt(), &[TITLE]);
    let round_trips = world.github.round_trips();
    assert!(round_trips <= 6, "{round_trips}");
}
