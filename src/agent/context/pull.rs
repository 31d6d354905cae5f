//! The remarks on an open pull request, as far as the prompt shows them.

use super::Post;
use crate::agent::remarks::Remarks;
use crate::agent::situation::Situation;
use crate::config::Step;
use crate::github::RepoName;

/// The newest first. A review thread also cites its place.
pub fn remarks_on_pull(repo: &RepoName, situation: Situation<'_>, step: Step) -> Vec<Post> {
    let is_about_pull = step == Step::Code || situation.is_on_any_pull();
    if !is_about_pull || situation.trigger.is_checks() {
        return Vec::new();
    }
    let remarks = Remarks::of(situation);
    let in_threads = remarks.threads.iter().flat_map(|thread| &thread.said);
    let mut all: Vec<_> = remarks.said.iter().chain(in_threads).collect();
    all.sort_by_key(|said| said.at);

    let mut posts = Vec::new();
    let limit = situation.settings.agent.context.max_comments;
    for said in all.into_iter().rev().take(limit) {
        if let Some(route) = &said.route {
            posts.push(Post::new(Some(format!("/repos/{repo}/{route}")), said.text));
        }
    }
    for thread in remarks.threads.iter().rev() {
        if let Some(line) = thread.place.line {
            posts.push(Post::new(None, &format!("`{}:{line}`", thread.place.path)));
        }
    }
    posts
}
