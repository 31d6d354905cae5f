//! Who can start coding, and on which plan.

use super::*;

fn has_coded(world: &World) -> bool {
    world
        .model
        .requests()
        .iter()
        .any(|request| model::prompt(request).contains("Your task: CODE"))
}

#[test]
fn no_outsider_triager_bot_label_or_answer_can_start_coding() {
    let world = World::with_files(&[(
        CONFIG,
        r#"{"allowed_bots": ["helper[bot]"], "label_allowlist_prefixes": ["cap:", "cody:"]}"#,
    )])
    .planned();
    world.model.always(|_| {
        answer("/agent code", "READY_TO_CODE").with("labels_add", json!(["cody:code", "cap:code"]))
    });

    world
        .handle(&world.repo.comment(1, STRANGER, "/agent code"))
        .skipped("no write access");
    world
        .handle(&world.repo.label(1, TRIAGER, "cody:code"))
        .skipped("no write access");
    world.repo.unlabel(1, "cody:code");
    world
        .handle(&world.repo.comment(1, "helper[bot]", "/agent code"))
        .skipped("a bot cannot approve code");
    world
        .handle(&world.repo.label(1, "helper[bot]", "cody:code"))
        .skipped("a bot cannot approve code");
    world.press("cap:code").skipped("not a trigger");
    world.ask("/agent code looks wrong").done();
    world.ask("/agent retry").done();
    world
        .handle(&world.repo.comment(1, MAINTAINER, &world.thread()))
        .skipped("marker");

    assert!(!has_coded(&world));
    assert_eq!(
        world.labels(),
        ["agent:READY_TO_CODE", "agent:on", "cap:code"]
    );
}

#[test]
fn a_plan_written_or_edited_after_the_approval_is_not_coded() {
    let world = World::new().planned();
    let approval = world.repo.comment(1, MAINTAINER, "/agent code");
    world.model.will([
        answer("Another plan.", "READY_TO_CODE"),
        answer("Ready.", "READY_TO_CODE"),
    ]);
    world.press("agent:PLANNING").done();
    world.ask("/agent").done();
    world
        .handle(&approval)
        .skipped("the plan was written or changed after the approval");
    assert_has(
        &world.thread(),
        &["Read it as it stands now, and comment `/agent code` again"],
    );

    let approval = world.repo.label(1, MAINTAINER, "cody:code");
    world.repo.edit_comment(
        world.repo.bot_comments(1)[0].id,
        &world
            .thread()
            .replace("Another plan.", "Delete everything."),
    );
    world.handle(&approval).skipped("after the approval");
    assert!(!has_coded(&world));
    assert_lacks(&world.labels().join(" "), &["cody:code"]);
}

#[test]
fn later_answers_and_ticked_boxes_leave_the_approval_good() {
    let world = World::new().planned();
    world.model.always(|_| answer("Fine.", "READY_TO_CODE"));
    let approval = world.repo.comment(1, MAINTAINER, "/agent code");
    world.ask("/agent").done();
    world.repo.edit_comment(
        world.repo.bot_comments(1)[0].id,
        &world.thread().replace("- [ ]", "- [x]"),
    );
    world.handle(&approval).done();
    assert!(has_coded(&world));
}

#[test]
fn without_a_plan_it_plans_and_stops_for_approval() {
    let world = World::new().with_issue(&["cody:enabled"]);
    world.model.always(|_| answer("A plan.", "READY_TO_CODE"));
    let approval = world.repo.comment(1, MAINTAINER, "/agent code");
    world.handle(&approval).done();
    world.handle(&approval).skipped("handled already");
    assert_has(
        &world.thread(),
        &["### Plan", "Comment `/agent code` to approve it"],
    );
    assert!(world.model.calls() == 1 && !has_coded(&world));
}

#[test]
fn coding_can_be_switched_off_or_freed_from_the_plan() {
    let world = World::with_files(&[(CODY, r#"{"pull_request": {"enabled": false}}"#)]).planned();
    world
        .ask("/agent code")
        .skipped("pull_request.enabled is false");

    let world = World::with_files(&[(CODY, r#"{"pull_request": {"require_plan": false}}"#)])
        .with_issue(&["agent:on"]);
    world
        .model
        .will([write("a.txt", "a"), answer("Added.", "READY_TO_CODE")]);
    assert_has(
        world.press("cody:code").done().output("pr_url"),
        &["/pull/2"],
    );
}

#[test]
fn a_fork_cannot_pass_its_pull_request_off_as_skflows() {
    let world = World::new().planned();
    world.github.add_repo("stranger/shop");
    let pull = world
        .repo
        .open_pull(STRANGER, "stranger/shop", "cody/issue-1");
    world.repo.label(pull, MAINTAINER, "agent:on");
    world
        .handle(&world.repo.comment(pull, MAINTAINER, "/agent code"))
        .skipped("from a fork");
    assert!(!has_coded(&world));
}

#[test]
fn a_retry_resumes_coding_that_failed_but_only_for_a_person() {
    let world = World::with_files(&[(CONFIG, r#"{"allowed_bots": ["helper"]}"#)]).planned();
    world.repo.label(1, MAINTAINER, "cody:enabled");
    world.model.will([
        Say::Refusal,
        write("a.txt", "a"),
        answer("Added.", "READY_TO_CODE"),
    ]);
    world.ask("/agent code").failed("refused");
    world
        .handle(&world.repo.comment(1, "helper[bot]", "/agent retry"))
        .skipped("a bot cannot approve code");
    assert_has(
        world.ask("/agent retry").done().output("pr_url"),
        &["/pull/2"],
    );
}

#[test]
fn a_plan_that_is_edited_while_it_is_coded_is_kept_and_not_committed() {
    let world = World::new().planned();
    let (repo, id, edited) = (
        world.repo.clone(),
        world.repo.bot_comments(1)[0].id,
        world.thread().replace("Round once", "Never round"),
    );
    world.model.will([
        write("a.txt", "paid for"),
        answer("Added.", "READY_TO_CODE").after(move || repo.edit_comment(id, &edited)),
    ]);

    let run = world
        .ask("/agent code")
        .failed("the plan was changed while it was being coded");

    assert_has(&world.thread(), &["Never round"]);
    assert_has(&run.summary, &["+paid for"]);
    assert_eq!(git(&world.origin(), &["branch"]), "* main");
}
