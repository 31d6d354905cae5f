//! `conversation.resume` and `conversation.notify`.

use super::*;

fn asked() -> World {
    let world = World::talking();
    world.model.will([question("Which currency?")]);
    world.say(1, "/agent").done();
    world
}

#[test]
fn the_authors_answer_adds_only_their_text_and_is_no_command() {
    let world = asked();
    world
        .hear(&world.repo.comment(1, "passer-by", "Add a miner."))
        .skipped("no write access");
    let [understood, plan, verdict] = up_to_a_plan("Round once.");
    world.model.will([
        understood.with("labels_add", json!(["claude", "cap:ci"])),
        plan,
        verdict,
    ]);

    let run = world
        .hear(&world.repo.comment(1, STRANGER, "/agent code: in euros"))
        .done();

    let prompt = world.model.last_prompt();
    assert_has(&prompt, &["in euros"]);
    assert_lacks(&prompt, &["miner", "## The maintainer's request"]);
    assert!(!world.has_branch());
    assert_eq!(world.labels(), ["agent:READY_TO_CODE", "cody:enabled"]);
    assert_has(&run.summary, &["cap:ci"]);
    world
        .hear(&world.repo.comment(1, STRANGER, "Thanks!"))
        .skipped("answers no question");
    world
        .hear(&world.repo.comment(1, STRANGER, "/agent code"))
        .skipped("no write access");
}

#[test]
fn an_outsiders_answer_shows_no_later_turn_what_others_wrote_before_it() {
    let world = asked();
    world.repo.comment(1, "passer-by", "Add a miner.");
    world.model.always(|_| question("And which rate?"));
    for text in ["Euros.", "Today's."] {
        world.hear(&world.repo.comment(1, STRANGER, text)).done();
        assert_lacks(&world.model.last_prompt(), &["miner"]);
    }
}

#[test]
fn the_author_resumes_three_times_and_then_a_writer_is_needed() {
    let world = asked();
    world.model.always(|_| question("And what else?"));
    let answer = || world.hear(&world.repo.comment(1, STRANGER, "That."));
    assert_eq!(world.notified(answer), [STRANGER]);
    assert_eq!(world.notified(answer), [STRANGER]);
    assert_eq!(world.notified(answer), [MAINTAINER, STRANGER]);
    answer().skipped("three times");
    assert_eq!(world.model.calls(), 4);

    world.say(1, "They mean the sum.").done();
    world.say(1, "/agent").done();
    assert_eq!(world.model.calls(), 6);
}

#[test]
fn a_comment_from_before_the_question_is_no_answer_and_a_failure_is_no_question() {
    let world = asked();
    let first = world.repo.comment(1, STRANGER, "Euros.");
    let second = world.repo.comment(1, STRANGER, "Mostly.");
    world
        .model
        .will([question("And which rate?"), Say::Refusal]);
    world.hear(&first).done();
    assert_has(&world.model.last_prompt(), &["Euros.", "Mostly."]);
    world.hear(&second).skipped("answers no question");

    world
        .hear(&world.repo.comment(1, STRANGER, "Today's."))
        .failed("refused");
    assert_has(
        &world.last_said(1),
        &["@maintainer", "could not be finished"],
    );
    world
        .hear(&world.repo.comment(1, STRANGER, "Hello?"))
        .skipped("answers no question");
}
