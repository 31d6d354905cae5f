//! The GraphQL operations that skflow sends, each known by one of its fields.

use serde_json::{Value, json};

use super::state::{PullData, State, time};
use crate::support::server::Reply;

const MUTATIONS: [&str; 3] = [
    "markPullRequestReadyForReview",
    "convertPullRequestToDraft",
    "resolveReviewThread",
];

pub fn serve(state: &mut State, login: &str, request: &Value) -> Reply {
    let query = request["query"].as_str().unwrap();
    let variables = &request["variables"];
    if let Some(field) = MUTATIONS.into_iter().find(|field| query.contains(field)) {
        let answer = match mutate(state, field, variables["id"].as_str().unwrap()) {
            Ok(()) => json!({ "data": { field: { "clientMutationId": null } } }),
            Err(error) => json!({ "data": { field: null }, "errors": [error] }),
        };
        return Reply::json(200, &answer);
    }
    let Some(number) = variables["number"].as_u64() else {
        return Reply::json(200, &json!({ "data": { "viewer": { "login": login } } }));
    };
    let [owner, name] = ["owner", "name"].map(|key| variables[key].as_str().unwrap());
    let repo = format!("{owner}/{name}");
    let issue = &state.repos[&repo].issues[&number];
    let found = if query.contains("reviewThreads") {
        let pull = issue.pull.as_ref().unwrap();
        let threads = threads(&repo, number, pull, variables["before"].as_str());
        json!({ "pullRequest": { "reviewThreads": threads } })
    } else {
        json!({ "issueOrPullRequest": { "lastEditedAt": issue.edited_at.map(time) } })
    };
    Reply::json(200, &json!({ "data": { "repository": found } }))
}

/// The last 100 before a cursor.
fn threads(repo: &str, number: u64, pull: &PullData, before: Option<&str>) -> Value {
    let threads = pull.threads();
    let end = before.map_or(threads.len(), |cursor| cursor.parse().unwrap());
    let start = end.saturating_sub(100);
    let mut nodes = Vec::new();
    for thread in &threads[start..end] {
        nodes.push(json!({
            "id": format!("PRRT {repo} {number} {}", thread.id),
            "isResolved": thread.is_resolved,
            "comments": { "nodes": [{ "fullDatabaseId": thread.id.to_string() }] },
        }));
    }
    json!({
        "pageInfo": { "hasPreviousPage": start > 0, "startCursor": start.to_string() },
        "nodes": nodes,
    })
}

fn mutate(state: &mut State, field: &str, id: &str) -> Result<(), Value> {
    let unknown = || {
        let message = format!("Could not resolve to a node with the global id of '{id}'");
        json!({ "type": "NOT_FOUND", "path": [field], "message": message })
    };
    let [kind, repo, number, ref thread @ ..] = id.split(' ').collect::<Vec<_>>()[..] else {
        return Err(unknown());
    };
    let repository = &state.repos[repo];
    if repository.denies("contents: write") || repository.denies("pull-requests: write") {
        let message = "Resource not accessible by integration";
        return Err(json!({ "type": "FORBIDDEN", "path": [field], "message": message }));
    }
    let pull = state.touch_pull(repo, number.parse().unwrap());
    match (field, kind, thread) {
        ("markPullRequestReadyForReview", "PR", []) => pull.draft = false,
        ("convertPullRequestToDraft", "PR", []) => pull.draft = true,
        ("resolveReviewThread", "PRRT", [thread]) => {
            let thread = thread.parse().unwrap();
            if !pull.threads().iter().any(|it| it.id == thread) {
                return Err(unknown());
            }
            pull.resolved.push(thread);
        }
        _ => return Err(unknown()),
    }
    Ok(())
}
