//! A record is never lost or misread.

use super::coding::push;
use super::*;

const APP: &str = "shop-app[bot]";

fn as_app(world: &World, event: &Event) -> Run {
    world
        .github
        .add_token("ghs_planted_app_token", APP, &[REPO]);
    world
        .step(event, &["agent"])
        .env("GITHUB_TOKEN", "ghs_planted_app_token")
        .run()
}

fn on_a_terminal(world: &World, arguments: &[&str]) -> Skflow {
    world
        .github
        .add_token("ghp_personal_token", MAINTAINER, &[REPO]);
    let arguments = [&["agent", "--issue", "acme/shop#1"], arguments].concat();
    world
        .skflow(&arguments)
        .with_keys()
        .env("GITHUB_TOKEN", "ghp_personal_token")
}

#[test]
fn a_record_that_cannot_be_read_is_refused_and_left_as_it_is() {
    let world = World::new().planned();
    let written = world.thread();
    let record = written.lines().nth(1).unwrap();
    for (damaged, reason) in [
        (
            written.replace(r#""newest":"PLANNING""#, r#""newest":"REVIEW""#),
            "unknown variant `REVIEW`",
        ),
        (written.replace(r#""hold":"#, "hold"), "edit history"),
        (
            written.replace(r#""spend":"#, r#""spent_":"#),
            "unknown field",
        ),
        (written.replace(record, &record[..200]), "edit history"),
        (written.replace(record, ""), "edit history"),
        (format!("A note of mine\n\n{written}"), "edit history"),
        (
            written.replace("thread v2", "thread v3"),
            "a newer skflow wrote this comment",
        ),
    ] {
        assert_ne!(damaged, written);
        world
            .repo
            .edit_comment(world.thread_id(), &damaged.replace('\n', "\r\n"));
        let run = world.ask("/agent").failed(reason);
        assert_has(run.output("reason"), &["#issuecomment-"]);
        assert!(world.github.writes().is_empty());
    }
    world
        .repo
        .edit_comment(world.thread_id(), &written.replace('\n', "\r\n"));
    world.model.will([coded("Sound.")]);
    world.ask("/agent").done();
    assert_has(&world.thread(), &["Round once", "Sound.", r#""input":200"#]);
}

#[test]
fn a_record_that_is_damaged_during_the_turn_is_not_overwritten() {
    let world = World::new().planned();
    let repo = world.repo.clone();
    let id = world.thread_id();
    let damaged = world.thread().replace(r#""hold":"#, "hold");
    let edit = damaged.clone();
    world
        .model
        .will([coded("Paid for.").after(move || repo.edit_comment(id, &edit))]);
    let run = world.ask("/agent").failed("edit history");
    assert_eq!(world.thread(), damaged);
    assert_has(&run.summary, &["Paid for."]);
}

#[test]
fn a_damaged_reply_does_not_pass_for_one_that_cost_nothing() {
    let world = switched_on();
    world
        .repo
        .comment(1, BOT, "<!-- skflow:reply v1 {\"usage\":7} -->\n\nBecause.");
    world.ask("/agent").failed("reply record cannot be read");
}

#[test]
fn with_an_apps_token_the_jobs_comments_count() {
    let world = World::new().coded();
    world.report_checks("failure");
    world.model.always(|_| coded("Seen."));

    as_app(
        &world,
        &world.repo.comment(1, MAINTAINER, "/agent code: fix it"),
    )
    .done();
    assert_has(
        &world.model.last_prompt(),
        &["The approved plan", "NameError"],
    );
    assert!(
        world
            .repo
            .issue(1)
            .comments
            .iter()
            .all(|it| it.author != APP)
    );

    // The report's hold does not block Cody on the pull request itself.
    as_app(&world, &world.repo.label(2, MAINTAINER, "cody:enabled")).done();
}

#[test]
fn a_personal_token_finds_the_jobs_thread() {
    let world = World::new().planned();
    world.model.always(|_| coded("Seen."));
    on_a_terminal(&world, &["--comment", "/agent code", "--dry-run"])
        .run()
        .done();
    assert_has(&world.model.last_prompt(), &["Your task: CODE"]);

    let comments = world.repo.issue(1).comments.len();
    on_a_terminal(&world, &[]).run().done();
    assert_eq!(world.repo.issue(1).comments.len(), comments);
}

#[test]
fn a_local_run_can_be_told_an_apps_login_and_asks_for_it() {
    let world = World::new().with_issue(&["agent:on", "agent:PLANNING"]);
    world.model.always(|_| coded("A plan."));
    as_app(&world, &world.repo.comment(1, MAINTAINER, "/agent")).done();

    let local = on_a_terminal(&world, &["--comment", "/agent code", "--dry-run"]);
    local.run().invalid("SKFLOW_APP_LOGIN");
    local.env("SKFLOW_APP_LOGIN", "shop-app").run().done();
    assert_has(&world.model.last_prompt(), &["Your task: CODE"]);
}

#[test]
fn another_bots_record_counts_for_nothing() {
    let planned = World::new().planned();
    let world = switched_on();
    world.repo.comment(1, "other[bot]", &planned.thread());
    world.model.always(|_| coded("A plan."));
    world.ask("/agent code").done();
    assert_has(&world.model.last_prompt(), &["Your task: PLANNING"]);
}

#[test]
fn a_squashed_or_reworded_branch_is_still_skflows() {
    for (has_pull, keeps_trailers) in [(false, true), (true, false)] {
        let world = World::new().planned();
        world.github.state().repo(REPO).forbids_bot_pulls = !has_pull;
        world.model.will([write("a.txt", "a"), coded("Added a.")]);
        world.ask("/agent code").done();
        let own = git(&world.origin(), &["log", "-1", "--format=%B", BRANCH]);
        assert_has(&own, &["Skflow-Version: 2"]);
        push(&world.workspace, &world.origin(), BRANCH, "mine.txt");
        let message = format!(
            "{}\n\nBy hand",
            if keeps_trailers { &own } else { "Reworded" }
        );
        let tree = format!("{BRANCH}^{{tree}}");
        let squashed = git(
            &world.origin(),
            &["commit-tree", &tree, "-p", "main", "-m", &message],
        );
        git(&world.origin(), &["branch", "-f", BRANCH, &squashed]);

        world.model.will([write("b.txt", "b"), coded("Added b.")]);
        world.ask("/agent code: more").done();

        assert_eq!(world.changed_files(), "a.txt\nb.txt\nmine.txt");
    }
}

#[test]
fn a_retry_grants_one_budget_however_often_it_is_re_run() {
    let budget = r#"{"budget": {"max_tokens_per_issue": 100}}"#;
    let world = World::with_files(&[(CONFIG, budget)]).with_issue(&["agent:on"]);
    world.model.always(|_| Say::tool("list_files", json!({})));
    world.ask("/agent").failed("budget");
    let first = world.repo.comment(1, MAINTAINER, "/agent retry");
    let second = world.repo.label(1, MAINTAINER, "cody:retry");

    for retry in [&first, &first, &second, &second, &first] {
        world.handle(retry).failed("budget");
    }

    // Each of the three budgets pays for two calls.
    assert_eq!(world.model.calls(), 6);
}

#[test]
fn the_tokens_owner_may_quote_the_thread() {
    let world = World::new().planned();
    let quote = format!("> {}\n\nAgreed", world.thread().replace('\n', "\n> "));
    world.repo.comment(1, MAINTAINER, &quote);
    world.model.will([coded("Sound.")]);
    on_a_terminal(&world, &[]).run().done();
}

#[test]
fn a_token_that_may_not_edit_the_jobs_comment_carries_its_record_on_in_a_new_one() {
    let world = World::new().planned();
    world
        .github
        .fail("PATCH .*/comments/", 1, Fault::Status(403));
    world.model.will([coded("Sound.")]);
    as_app(&world, &world.repo.comment(1, MAINTAINER, "/agent")).done();
    let newest = world.repo.issue(1).comments.pop().unwrap();
    assert_eq!(newest.author, APP);
    assert_has(&newest.body, &["Round once", "Sound.", r#""input":200"#]);
}
