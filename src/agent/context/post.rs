//! A piece of Markdown that the model is shown, in which links and images are looked for.

use crate::github::{Issue, IssueRef, RepoName};
use crate::markdown::visible;

#[derive(Clone)]
pub struct Post {
    /// Where the API has it. Absent for words from elsewhere.
    pub route: Option<String>,
    /// Without what the page hides.
    pub text: String,
}

impl Post {
    pub fn new(route: Option<String>, markdown: &str) -> Self {
        Self {
            route,
            text: visible(markdown),
        }
    }

    pub fn of_comment(repo: &RepoName, id: Option<u64>, markdown: &str) -> Self {
        let route = id.map(|id| format!("/repos/{repo}/issues/comments/{id}"));
        Self::new(route, markdown)
    }

    pub(super) fn of_issue(name: &IssueRef, issue: &Issue) -> Self {
        Self::new(Some(name.route()), &issue.body)
    }
}
