//! Every fault at every request of the runs that a pull request starts.

use super::*;

/// What people can see, and the commits. Costs may differ, since a killed run records none.
fn as_seen(world: &World) -> impl PartialEq + std::fmt::Debug + Sync + use<> {
    let pages = world.repo.issues().into_iter();
    let pages: Vec<_> = pages
        .map(|page| (world.repo.labels(page.number), page.comments.len()))
        .collect();
    let threads = world.repo.threads(2).into_iter();
    let threads: Vec<_> = threads
        .map(|it| (it.comments.len(), it.is_resolved))
        .collect();
    let mut pull = world.repo.pull(2);
    // GitHub takes no notice of a request for a review that is requested already.
    pull.requested_reviewers.dedup();
    let log = git(
        &world.origin(),
        &["log", BRANCH, "--topo-order", "--format=%T"],
    );
    (pages, threads, pull.draft, pull.requested_reviewers, log)
}

/// Writes `cart.py`, and replies in `thread` if there is one.
fn coder(thread: Option<u64>) -> impl Fn(&server::Request) -> Say + Copy + Send + Sync + 'static {
    move |request| {
        if !request.text().contains("Wrote cart.py") {
            return write("cart.py", "def total(items): ...\n");
        }
        let reply = thread.map(|id| json!({ "comment_id": id, "text": "Done.", "resolved": true }));
        coded("Done.").with("replies", reply.into_iter().collect())
    }
}

fn sweep_event(start: &World, event: &Event, thread: Option<u64>) {
    let story = || {
        let world = start.copy();
        world.model.always(coder(thread));
        let step = world.as_app(event);
        (world, step)
    };
    sweep(story, as_seen);
}

#[test]
fn a_review_that_merges_the_base() {
    let world = World::talking();
    world
        .model
        .will([write("cart.py", "ours\n"), coded("Changed.")]);
    world.say(1, "/agent code: change it").done();
    world.ci_ends("success").done();
    world.commit(&[("cart.py", "theirs\n")]);
    let review = world.repo.submit_review(
        2,
        MAINTAINER,
        "CHANGES_REQUESTED",
        "",
        &[("cart.py", 1, "Again.")],
    );
    sweep_event(&world, &review, Some(world.repo.threads(2)[0].id));
}

#[test]
fn a_repair() {
    let world = World::talking_on_a_pull();
    sweep_event(
        &world,
        &world.repo.run_workflow("CI", BRANCH, "failure", RED_LOG),
        None,
    );
}

#[test]
fn checks_that_pass() {
    let world = World::talking_on_a_pull();
    sweep_event(
        &world,
        &world.repo.run_workflow("CI", BRANCH, "success", ""),
        None,
    );
}

#[test]
fn an_answer_that_calls_the_maintainer() {
    let start = World::talking();
    start
        .model
        .will([answer("Which rate?", "PLANNING").needing_a_human()]);
    start.say(1, "/agent plan").done();
    let event = start.repo.comment(1, STRANGER, "Today's.");
    let story = || {
        let world = start.copy();
        world.model.always(|request| {
            if request.text().contains("Your task: PLANNING") {
                planned_as("Round once.")
            } else {
                answer("Sound.", "READY_TO_CODE")
            }
        });
        let step = world.as_app(&event);
        (world, step)
    };
    sweep(story, |world| {
        (
            world.labels(),
            world.apps_comments(1).len(),
            world.last_said(1).contains("@maintainer"),
        )
    });
}
