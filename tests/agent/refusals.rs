//! GitHub's refusals are read for what they say.

use super::server::Reply;
use super::*;

fn refusal(status: u16, body: &Value) -> Fault {
    Fault::Reply(Reply::json(status, body).header("retry-after", "0"))
}

#[test]
fn a_graphql_rate_limit_is_waited_out() {
    let world = switched_on();
    let error = json!({ "type": "RATE_LIMITED", "message": "API rate limit exceeded" });
    world.github.fail(
        "POST /graphql",
        2,
        refusal(200, &json!({ "errors": [error] })),
    );
    world.model.will([answer("Seen.", "PLANNING")]);
    world.ask("/agent").done();
}

#[test]
fn a_refused_branch_is_not_called_changed_and_the_commit_is_named() {
    let rule = "Repository rule violations found";
    let workflow = "refusing to allow a GitHub App to create or update workflow";
    for (status, body, cause) in [
        (422, json!({ "message": rule }), rule),
        (
            422,
            json!({ "message": "Validation Failed", "errors": [rule] }),
            rule,
        ),
        (
            422,
            json!({ "message": "Validation Failed", "errors": [{ "field": "ref", "code": "invalid" }] }),
            "ref is invalid",
        ),
        (403, json!({ "message": workflow }), workflow),
    ] {
        let world = World::new().planned();
        world
            .github
            .fail("POST .*/refs$", 1, Fault::Reply(Reply::json(status, &body)));
        world.model.will([write("a.txt", "a"), coded("Added.")]);

        let run = world.ask("/agent code").failed(cause);

        assert_lacks(run.output("reason"), &["meanwhile"]);
        let commit = &run
            .output("reason")
            .split("the work is in commit ")
            .nth(1)
            .unwrap()[..40];
        assert_eq!(
            git(&world.origin(), &["show", &format!("{commit}:a.txt")]),
            "a"
        );
    }
}

#[test]
fn a_branch_in_the_way_is_named_before_the_model_is_paid() {
    let world = World::new().planned();
    git(&world.origin(), &["branch", "cody", "main"]);
    world.ask("/agent code").failed("beside the branch cody");
    assert_eq!(world.model.calls(), 1);
}

#[test]
fn a_retired_api_version_is_not_taken_for_something_absent() {
    let world = switched_on();
    world.github.fail(
        "GET .*/permission$",
        1,
        refusal(410, &json!({ "message": "Gone" })),
    );
    world.ask("/agent").failed("upgrade skflow");
}
