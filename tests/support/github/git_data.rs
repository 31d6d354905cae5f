//! The Git Data API and fetching over HTTP, both on real bare repositories.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::State;
use super::api::{not_found, refuse};
use crate::support::server::{Reply, Request};
use crate::support::world::git_command;

fn pipe(mut command: Command, input: &[u8]) -> Option<Vec<u8>> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    output.status.success().then_some(output.stdout)
}

fn git(folder: &Path, arguments: &[&str], input: &[u8]) -> Option<String> {
    pipe(git_command(folder, arguments), input)
        .map(|output| String::from_utf8_lossy(&output).trim().to_owned())
}

pub fn branch(state: &State, repo: &str, name: &str) -> Option<String> {
    git(
        &state.git_dir(repo),
        &["rev-parse", "--verify", &format!("refs/heads/{name}")],
        b"",
    )
}

pub fn push(state: &State, repo: &str, name: &str, files: &[(&str, Option<&str>)]) -> String {
    let folder = state.git_dir(repo);
    let run = |arguments: &[&str], input: &str| git(&folder, arguments, input.as_bytes()).unwrap();
    let parent = branch(state, repo, name).or_else(|| branch(state, repo, "main"));
    let parent = parent.unwrap();
    run(&["read-tree", &parent], "");
    let mut entries = String::new();
    for (path, content) in files {
        let entry = match content {
            Some(content) => format!("100644 {}", run(&["hash-object", "-w", "--stdin"], content)),
            None => format!("0 {}", "0".repeat(parent.len())),
        };
        entries += &format!("{entry}\t{path}\0");
    }
    run(&["update-index", "-z", "--index-info"], &entries);
    let tree = run(&["write-tree"], "");
    let commit = run(&["commit-tree", &tree, "-p", &parent], "Change");
    run(&["update-ref", &format!("refs/heads/{name}"), &commit], "");
    commit
}

fn commit_json(folder: &Path, id: &str) -> Option<Value> {
    let shown = git(folder, &["log", "-1", "--format=%H%n%T%n%P%n%B", id], b"")?;
    let [sha, tree, parents, message] = shown.splitn(4, '\n').collect::<Vec<_>>()[..] else {
        return None;
    };
    let parents: Vec<Value> = parents
        .split_whitespace()
        .map(|sha| json!({ "sha": sha }))
        .collect();
    Some(json!({ "sha": sha, "tree": { "sha": tree }, "parents": parents, "message": message }))
}

pub fn serve(
    state: &mut State,
    repo: &str,
    login: &str,
    request: &Request,
    parts: &[&str],
) -> Reply {
    let (folder, body) = (state.git_dir(repo), request.json());
    let text = |key: &str| body[key].as_str().unwrap_or_default();
    let created = |result: Option<Value>| {
        result.map_or_else(
            || refuse(422, "Validation Failed"),
            |result| Reply::json(201, &result),
        )
    };
    let found =
        |result: Option<Value>| result.map_or_else(not_found, |result| Reply::json(200, &result));
    let reference = |name: &str, sha: &str| json!({ "ref": format!("refs/heads/{name}"), "object": { "type": "commit", "sha": sha } });
    match (request.method.as_str(), parts) {
        ("GET", ["ref", "heads", name @ ..]) => {
            found(branch(state, repo, &name.join("/")).map(|sha| reference(&name.join("/"), &sha)))
        }
        ("GET", ["commits", id]) => found(commit_json(&folder, id)),
        ("POST", ["blobs"]) => {
            let content = BASE64_STANDARD.decode(text("content")).unwrap();
            created(
                git(&folder, &["hash-object", "-w", "--stdin"], &content)
                    .map(|sha| json!({ "sha": sha })),
            )
        }
        ("POST", ["trees"]) => created(write_tree(&folder, &body).map(|sha| json!({ "sha": sha }))),
        ("POST", ["commits"]) => {
            let parents = body["parents"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|parent| ["-p", parent.as_str().unwrap()]);
            let arguments: Vec<&str> = ["commit-tree", text("tree")]
                .into_iter()
                .chain(parents)
                .collect();
            created(
                git(&folder, &arguments, text("message").as_bytes())
                    .and_then(|id| commit_json(&folder, &id)),
            )
        }
        ("POST", ["refs"]) => {
            let name = &text("ref")["refs/heads/".len()..];
            state.repo(repo).pushers.insert(name.into(), login.into());
            match git(&folder, &["update-ref", text("ref"), text("sha"), ""], b"") {
                Some(_) => Reply::json(201, &reference(name, text("sha"))),
                None => refuse(422, "Reference already exists"),
            }
        }
        ("PATCH", ["refs", "heads", name @ ..]) => {
            let (name, full) = (name.join("/"), format!("refs/heads/{}", name.join("/")));
            if state.repos[repo].protected_branches.contains(&name) {
                return refuse(422, &format!("Protected branch update failed for {full}."));
            }
            if body["force"] != true
                && git(
                    &folder,
                    &["merge-base", "--is-ancestor", &full, text("sha")],
                    b"",
                )
                .is_none()
            {
                return refuse(422, "Update is not a fast forward");
            }
            git(&folder, &["update-ref", &full, text("sha")], b"").unwrap();
            state.repo(repo).pushers.insert(name.clone(), login.into());
            let pulls = state
                .repo(repo)
                .issues
                .values_mut()
                .filter_map(|issue| issue.pull.as_mut());
            pulls
                .filter(|pull| pull.head == name && pull.head_repo == repo)
                .for_each(|pull| pull.head_sha = text("sha").into());
            Reply::json(200, &reference(&name, text("sha")))
        }
        _ => not_found(),
    }
}

/// Like GitHub, it starts from nothing without `base_tree`, and refuses workflow files and deleting what is absent.
fn write_tree(folder: &Path, body: &Value) -> Option<String> {
    git(
        folder,
        &["read-tree", body["base_tree"].as_str().unwrap_or("--empty")],
        b"",
    )?;
    let present = git(folder, &["ls-files", "-z"], b"")?;
    let mut entries = String::new();
    for entry in body["tree"].as_array()? {
        let (path, mode) = (
            entry["path"]
                .as_str()
                .filter(|path| !path.starts_with(".github/workflows/"))?,
            entry["mode"].as_str()?,
        );
        entries += &match (entry.get("content"), entry.get("sha")) {
            (Some(Value::String(content)), None) => {
                format!(
                    "{mode} {}",
                    git(
                        folder,
                        &["hash-object", "-w", "--stdin"],
                        content.as_bytes()
                    )?
                )
            }
            (None, Some(Value::String(sha))) => format!("{mode} {sha}"),
            (None, Some(Value::Null)) if present.split('\0').any(|file| file == path) => {
                format!("0 {}", "0".repeat(body["base_tree"].as_str()?.len()))
            }
            _ => return None,
        };
        entries += &format!("\t{path}\0");
    }
    git(
        folder,
        &["update-index", "-z", "--index-info"],
        entries.as_bytes(),
    )?;
    git(folder, &["write-tree"], b"")
}

pub fn compare(state: &State, repo: &str, range: &str) -> Reply {
    let folder = state.git_dir(repo);
    let Some(ids) = git(
        &folder,
        &["rev-list", "--reverse", &range.replace("...", "..")],
        b"",
    ) else {
        return not_found();
    };
    let (base, head) = range.split_once("...").unwrap();
    let Some(merge_base) = git(&folder, &["merge-base", base, head], b"") else {
        return refuse(
            404,
            &format!("No common ancestor between {base} and {head}."),
        );
    };
    let mut commits = Vec::new();
    for id in ids.lines() {
        let commit = commit_json(&folder, id).unwrap();
        commits.push(json!({
            "sha": id, "parents": commit["parents"],
            "commit": { "message": commit["message"], "tree": commit["tree"] },
        }));
    }
    let comparison = json!({
        "merge_base_commit": { "sha": merge_base },
        "ahead_by": commits.len(), "total_commits": commits.len(), "commits": commits,
    });
    Reply::json(200, &comparison)
}

/// The reply, and its size. Fetching needs one of the `tokens`.
pub fn serve_fetch(root: &Path, tokens: &[String], request: &Request) -> (Reply, usize) {
    let basic = |token| {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("x-access-token:{token}"))
        )
    };
    if !tokens
        .iter()
        .any(|token| request.header("authorization") == basic(token))
    {
        return (not_found(), 0);
    }
    let mut backend = git_command(
        root,
        &[
            "-c",
            "uploadpack.allowFilter=true",
            "-c",
            "uploadpack.allowAnySHA1InWant=true",
            "http-backend",
        ],
    );
    backend.env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &request.path),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ]);
    let Some(output) = pipe(backend, &request.body) else {
        return (not_found(), 0);
    };
    let end = output
        .windows(4)
        .position(|window| window == b"\r\n\r\n")
        .unwrap();
    let head = String::from_utf8_lossy(&output[..end]);
    let Some(kind) = head
        .lines()
        .find_map(|line| line.strip_prefix("Content-Type: "))
    else {
        return (not_found(), 0);
    };
    (
        Reply::bytes(200, &output[end + 4..]).header("content-type", kind),
        output.len(),
    )
}
