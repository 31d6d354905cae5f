//! Opening the pull request, and keeping it true. What is not needed for that becomes a note if it
//! fails.

use anyhow::Result;

use super::body::PullBody;
use super::describe::Description;
use super::template::Template;
use crate::agent::snapshot::Branch;
use crate::agent::turn::PullLink;
use crate::console;
use crate::github::commits::branch_path;
use crate::github::sticky::{BODY_LIMIT, print_body};
use crate::github::{ApiError, GitHub, NewPull, Pull, RepoName, left_out, segment, server_url};
use crate::markdown::{Safe, safe};
use crate::process::in_background;
use crate::repo::Project;

/// How much of the title and of the body a link carries, since browsers limit its length.
const PREFILLED_CHARS: usize = 80;
/// Some plans have no drafts in private repositories.
const NO_DRAFTS: &str = "Draft pull requests are not supported";

pub struct PullWriter<'a> {
    pub github: &'a GitHub,
    pub repo: &'a RepoName,
    pub branch: &'a Branch,
}

impl PullWriter<'_> {
    pub async fn open(
        &self,
        body: &PullBody<'_>,
        project: &Project,
        notes: &mut Vec<Safe>,
    ) -> Result<PullLink> {
        let description = body.description;
        let title = description.title();
        let body = body.new_body(&template(project, notes).await)?;
        if self.github.is_dry_run() {
            let heading = format!("\nWould open a draft pull request: {title}");
            print_body(&heading, body.as_str());
            for label in &description.config.labels {
                console::print(&format!("Would add the label {label} to it"));
            }
            return Ok(PullLink::Open { url: String::new() });
        }
        let mut pull = NewPull {
            head: &self.branch.name,
            base: &self.branch.base,
            title: &title,
            body: &body,
            is_draft: true,
        };
        let mut opened = self.github.open_pull(self.repo, &pull).await;
        if let Err(error) = &opened
            && ApiError::says(error, NO_DRAFTS)
        {
            pull.is_draft = false;
            opened = self.github.open_pull(self.repo, &pull).await;
        }
        match opened {
            Ok(opened) => {
                self.add_labels(&opened, description, notes).await;
                Ok(PullLink::Open {
                    url: opened.html_url,
                })
            }
            Err(error) if ApiError::says(&error, "not permitted to create") => {
                let form_url = self.form_url(description);
                Ok(PullLink::ToOpen { form_url })
            }
            Err(error) => {
                Err(error.context("the commit is pushed, but the pull request could not be opened"))
            }
        }
    }

    /// GitHub's form for a new pull request, filled in.
    fn form_url(&self, description: &Description<'_>) -> String {
        let start_of =
            |text: &str| segment(&text.chars().take(PREFILLED_CHARS).collect::<String>());
        let mut url = format!(
            "{}/{}/compare/{}...{}?quick_pull=1&title={}&body={}",
            server_url(),
            self.repo,
            branch_path(&self.branch.base),
            branch_path(&self.branch.name),
            start_of(&description.title()),
            start_of(description.link_line(description.is_finished()).as_str()),
        );
        let labels = description.config.labels.join(",");
        if !labels.is_empty() && labels.len() <= PREFILLED_CHARS {
            url += &format!("&labels={}", segment(&labels));
        }
        url
    }

    pub async fn add_labels(
        &self,
        pull: &Pull,
        description: &Description<'_>,
        notes: &mut Vec<Safe>,
    ) {
        let mut change = pull.labels.change();
        for label in &description.config.labels {
            change.set(label, true);
        }
        let number = self.repo.issue(pull.number);
        if let Err(error) = self.github.change_labels(&number, &change).await {
            // Adding a label that does not exist yet creates it.
            let note = left_out("The pull request got no labels", "issues: write", &error);
            notes.push(Safe::text(&note));
        }
    }

    /// Nobody should merge a commit on the strength of the one before it.
    pub async fn make_draft(&self, pull: &Pull, notes: &mut Vec<Safe>) {
        if !pull.draft
            && let Err(error) = self.github.convert_to_draft(pull).await
            && !ApiError::says(&error, NO_DRAFTS)
        {
            let what = "The pull request did not become a draft again";
            notes.push(Safe::text(&left_out(what, "contents: write", &error)));
        }
    }

    pub async fn update(
        &self,
        pull: &Pull,
        body: &PullBody<'_>,
        notes: &mut Vec<Safe>,
    ) -> Result<()> {
        let Some(updated) = body.updated(&pull.body) else {
            return Ok(());
        };
        if self.github.is_dry_run() {
            let heading = "\nWould change the pull request's description to:";
            print_body(heading, &updated);
            return Ok(());
        }
        // A person may have edited it while the commit was being made.
        let number = self.repo.issue(pull.number);
        match body.updated(&self.github.pull(&number).await?.body) {
            Some(text) if text.len() > BODY_LIMIT => notes.push(safe!(
                "The pull request's description is out of date, and too long to add to; shorten it."
            )),
            Some(text) => self.github.describe_pull(&number, &text).await?,
            None => {}
        }
        Ok(())
    }
}

async fn template(project: &Project, notes: &mut Vec<Safe>) -> Template {
    let project = project.clone();
    match in_background(move || Template::read(project.files())).await {
        Ok(template) => template,
        Err(error) => {
            let note = format!("The pull request's template is left out: {error:#}.");
            notes.push(Safe::text(&note));
            Template::default()
        }
    }
}
