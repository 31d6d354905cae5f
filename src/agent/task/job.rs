//! What stays the same for all turns of one trigger.

use crate::agent::prompt::Discussion;
use crate::agent::seen::Seen;
use crate::agent::snapshot::Reader;
use crate::repo::Project;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub reader: Reader<'a>,
    pub project: &'a Project,
    pub seen: &'a Seen,
}

impl<'a> Job<'a> {
    /// The issue as a writer saw it, followed by these parts of the prompt.
    pub fn discussion(&self, byline: &'a str, thread: Vec<String>) -> Discussion<'a> {
        let issue = &self.seen.issue;
        Discussion {
            name: self.reader.issue.to_string(),
            is_pull_request: issue.is_pull_request(),
            title: &issue.title,
            body: &issue.body,
            url: &issue.html_url,
            author: issue.user.login.as_str(),
            byline,
            thread,
        }
    }
}
