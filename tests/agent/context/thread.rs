//! The order of the thread, and who said what.

use super::*;

#[test]
fn a_question_stands_before_its_answer_even_after_a_failed_turn() {
    let world = switched_on();
    world.repo.comment(1, STRANGER, "Before the question");
    let question = answer("Which rate?", "UNDERSTANDING").needing_a_human();
    world.model.will([question]);
    world.ask("/agent look at this").done();
    world.repo.comment(1, STRANGER, "Twenty percent");
    // The failure edits the thread comment, which is then newer than the answer.
    world.ask("/agent retry").failed("refused");
    world.repo.comment(1, STRANGER, "Any news?");

    let prompt = prompt_for(&world, "/agent retry: take that rate");

    assert_in_order(
        &prompt,
        &[
            "Three items",
            "Before the question",
            "/agent look at this",
            "Which rate?",
            "Twenty percent",
            "Any news?",
            "The maintainer's request, by maintainer\n```data\n/agent retry: take that rate",
            "# Your task",
        ],
    );
    assert_once(&prompt, &["Which rate?", "/agent retry"]);
}

#[test]
fn an_answer_of_this_run_follows_the_thread_and_leaves_the_shared_part_alone() {
    let world = World::new().with_issue(&[]);
    let question = answer("Which rate?", "UNDERSTANDING").needing_a_human();
    world.model.will([question]);
    world.press("cody:enabled").done();
    world.repo.comment(1, STRANGER, "Twenty percent");
    world.model.will([
        read("README.md"),
        answer("The rate is clear.", "PLANNING"),
        answer("Planned.", "PLANNING"),
    ]);

    world.ask("/agent retry").done();

    let requests = world.model.requests();
    let shared = |index: usize| requests[index].json()["input"][0]["content"][0].clone();
    assert_eq!(shared(1), shared(3));
    assert_in_order(
        &world.model.last_prompt(),
        &[
            "Which rate?",
            "Twenty percent",
            "1\t# Shop",
            "replaces the one above",
            "The rate is clear.",
            "# Your task: PLANNING",
        ],
    );
}

#[test]
fn writers_are_told_from_others_without_asking_about_each() {
    let world = switched_on();
    world.add_writer("colleague");
    for author in [STRANGER, TRIAGER, "colleague", "ci[bot]"] {
        world.repo.comment(1, author, "A remark");
    }

    let prompt = prompt_for(&world, "/agent");

    assert_once(
        &prompt,
        &[
            "acme/shop#1, by stranger (not a writer)",
            "Comment by stranger (not a writer)",
            "Comment by triager (not a writer)",
            "Comment by colleague (a writer)",
            "Comment by ci[bot] (a bot)",
        ],
    );
    let lines: Vec<String> = world.github.requests().iter().map(Request::line).collect();
    assert_once(&lines.join("\n"), &["/permission"]);

    // Without the list, nobody is called a writer on the strength of being a member.
    world.github.fail("collaborators$", 1, Fault::Status(403));
    assert_once(
        &prompt_for(&world, "/agent"),
        &[
            "Comment by stranger (not known as a writer)",
            "Comment by triager (a member or collaborator, perhaps a writer)",
        ],
    );
}

#[test]
fn bare_commands_take_no_room_and_other_omissions_are_counted() {
    let config = r#"{"context": {"max_comments": 2}}"#;
    let world = World::with_files(&[(CONFIG, config)]).with_issue(&["agent:on"]);
    for text in [
        "@agent",
        "First",
        "Second",
        "/agent code",
        "Third",
        "/agent",
    ] {
        world.repo.comment(1, STRANGER, text);
    }
    let trigger = world.repo.comment(1, MAINTAINER, "/agent");
    for text in ["Late", "/agent", "Later"] {
        world.repo.comment(1, STRANGER, text);
    }
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    world.handle(&trigger).done();

    let prompt = model::opening(&world.model.requests()[0]);
    assert_in_order(
        &prompt,
        &[
            "[… 1 earlier comments cut]",
            "Second",
            "Third",
            "[… 2 comments are left out",
        ],
    );
    assert_lacks(&prompt, &["\n/agent", "@agent", "First", "\nLate"]);
}
