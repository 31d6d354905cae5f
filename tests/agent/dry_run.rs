//! What a dry run shows of a pull request.

use super::*;

const OPENING: &str = "Would open a draft pull request: ";

fn script() -> [Say; 2] {
    [write("a.txt", "a\n"), coded("Added a.")]
}

fn visible(body: &str) -> String {
    let mut paragraphs: Vec<&str> = body.split("\n\n").collect();
    paragraphs.retain(|paragraph| !paragraph.starts_with("<!--"));
    paragraphs.join("\n\n")
}

#[test]
fn it_prints_the_title_and_the_body_that_the_real_run_then_writes() {
    let template = "## Why\n\n## Checklist\n\n- [ ] Told the shop\n";
    let world = World::with_files(&[(".github/pull_request_template.md", template)]).planned();
    let event = world.repo.comment(1, MAINTAINER, "/agent code");

    world.model.will(script());
    let dry = world.step(&event, &["agent", "--dry-run"]).run().done();
    assert_eq!(world.github.writes(), [""; 0]);
    world.model.will(script());
    world.handle(&event).done();

    let pull = world.repo.issue(2);
    let expected = format!("{OPENING}{}\n\n{}\n", pull.title, visible(&pull.body));
    assert_has(&expected, &["Closes #1", "Told the shop", "Round the sum"]);
    assert_has(&dry.stdout, &[&expected]);
}

#[test]
fn it_prints_the_new_body_of_an_open_pull_request() {
    let world = World::new().coded();
    let event = world.repo.comment(1, MAINTAINER, "/agent code");
    let script = || [write("b.txt", "b\n"), coded("Added b.")];

    world.model.will(script());
    let dry = world.step(&event, &["agent", "--dry-run"]).run().done();
    world.model.will(script());
    world.handle(&event).done();

    let body = visible(&world.repo.issue(2).body);
    assert_has(&body, &["Added b."]);
    assert_has(&dry.stdout, &[&format!("description to:\n\n{body}\n")]);
}

#[test]
fn without_a_token_it_codes_on_the_clones_default_branch() {
    let config = r#"{"conversation": {"start": true}}"#;
    let world = World::with_files(&[(CONFIG, config)]).with_issue(&[]);
    let event = world.repo.comment(1, MAINTAINER, "/agent code: add a.txt");
    let file = world.write("../event.json", event.payload.to_string());
    world.model.will(script());

    let replay = world.skflow(&["agent", "--dry-run", "--event", file.to_str().unwrap()]);
    let run = replay.with_keys().run().done();

    let commit = format!("Would commit to {BRANCH}");
    assert_has(&run.stdout, &[&commit, "+++ b/a.txt", OPENING, "Closes #1"]);
    assert!(world.github.requests().is_empty() && !world.has_branch());
}
