//! The one comment, and its record.

use super::*;

const MARKER: &str = "<!-- AI_MULTI_AGENT_THREAD v1 -->";

#[test]
fn each_states_latest_answer_stands_once_with_the_earlier_ones_folded() {
    let world = switched_on();
    world.model.will([
        answer("Which currency?", "UNDERSTANDING").needing_a_human(),
        answer("Cents are rounded per item.", "PLANNING"),
        answer("Round once, at the end.", "READY_TO_CODE").with("plan", plan()),
    ]);
    world.ask("/agent").done();
    assert_has(
        &world.thread(),
        &[
            "**Next:** @stranger, please answer below. Then, @maintainer, comment `/agent` to go on.",
        ],
    );
    world.ask("/agent euros").done();
    world.ask("/agent").done();

    // The working label races with the second snapshot, so the record's times may differ by a tick.
    let time = regex::Regex::new(r"2020-09-13T[0-9:]+Z").unwrap();
    let id = regex::Regex::new(r"3000000\d+").unwrap();
    let thread = world.thread();
    insta::assert_snapshot!(id.replace_all(&time.replace_all(&thread, "[time]"), "[id]"));
}

#[test]
fn a_stored_comment_of_format_1_opens_whole() {
    let world = World::new().with_issue(&["agent:on", "agent:READY_TO_CODE"]);
    world
        .repo
        .comment(1, BOT, include_str!("../fixtures/thread-v1.md"));
    world
        .model
        .will([answer("Nothing to change.", "READY_TO_CODE")]);

    world.ask("/agent code").done();

    assert_has(
        &world.model.last_prompt(),
        &[
            "The approved plan\n```data\nRound once, at the end.",
            "Cents are rounded per item.",
        ],
    );
    assert_has(
        &world.thread(),
        &[
            "Cents are rounded per item.",
            "```mermaid",
            "- [ ] **Round the sum**",
            r#""other":{"input":300,"cached":120,"output":30}"#,
        ],
    );
}

#[test]
fn somebody_elses_marker_is_ignored_and_the_kits_comment_is_taken_over() {
    let world = switched_on();
    world
        .repo
        .comment(1, BOT, &format!("{MARKER}\n## Agent\nWhat the kit said."));
    let forged = format!("{MARKER}\n<!-- skflow:thread v9 {{}} -->\n\nMine");
    world.repo.comment(1, STRANGER, &forged);
    world.model.will([answer("Seen.", "PLANNING")]);

    world.ask("/agent").done();

    assert!(world.thread().starts_with(MARKER));
    assert_has(
        &world.thread(),
        &[
            "Seen.",
            "<summary>Earlier answers</summary>",
            "What the kit said.",
        ],
    );
    assert_eq!(world.repo.issue(1).comments[1].body, forged);
}

#[test]
fn it_is_found_on_any_page_and_after_the_marker_changed() {
    let world = switched_on();
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    let chatter = |count| (0..count).for_each(|_| _ = world.repo.comment(1, "", "+1"));
    chatter(150);
    world.ask("/agent").done();
    chatter(120);
    world.commit(&[(
        CONFIG,
        r#"{"comment_thread": {"marker": "<!-- ours -->", "title": "Helper"}}"#,
    )]);

    world.ask("/agent").done();

    assert!(world.thread().starts_with("<!-- ours -->\n"));
    assert_has(
        &world.thread(),
        &["## Helper · `UNDERSTANDING`", r#""input":200"#],
    );
}

#[test]
fn long_answers_are_cut_with_a_mark_and_no_fence_left_open() {
    let world = switched_on();
    let long = |word: &str| format!("{word}\n\n```\n{}", "漢字 code\n".repeat(9_000));
    let plan = format!("Second {}end.", "step ".repeat(6_000));
    world.model.will([
        answer(&long("First"), "PLANNING"),
        answer(&plan, "READY_TO_CODE"),
        answer(&long("Third"), "READY_TO_CODE"),
    ]);
    for _ in 0..3 {
        world.ask("/agent").done();
        assert!(world.thread().len() <= 65_536);
    }
    assert_has(&world.thread(), &["First", &plan, "Third"]);
    assert_eq!(
        world.thread().matches("\n```\n\n*… cut to fit.*").count(),
        2
    );
}

#[test]
fn a_comment_deleted_during_the_turn_is_posted_again() {
    let world = switched_on();
    let repo = world.repo.clone();
    world.model.will([
        answer("First.", "PLANNING"),
        answer("Second.", "PLANNING").after(move || repo.change(1, |issue| issue.comments.clear())),
    ]);
    world.ask("/agent").done();
    world.ask("/agent").done();
    assert_has(&world.thread(), &["First.", "Second."]);
}

#[test]
fn what_another_run_wrote_during_the_turn_is_kept() {
    let world = switched_on();
    world.model.will([answer("First.", "PLANNING")]);
    world.ask("/agent").done();
    let other = world.step(
        &world.repo.comment(1, MAINTAINER, "/agent clarify"),
        &["agent"],
    );
    let meanwhile = move || assert!(other.command().output().unwrap().status.success());
    world.model.will([
        answer("The plan.", "PLANNING").after(meanwhile),
        answer("Clarified.", "PLANNING"),
    ]);

    world.ask("/agent").done();

    assert_has(
        &world.thread(),
        &["The plan.", "Clarified.", r#""input":300"#],
    );
}
