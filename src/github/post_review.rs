//! The requests that reviewing a pull request takes: its whole patches, and posting the review.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pulls::route;
use super::sticky::{Body, without_marks};
use super::{ApiError, GitHub, IssueRef, OwnLogins, Review};
use crate::repo::Sha;
use crate::{console, text};

/// A changed file whose patch is not cut.
#[derive(Deserialize)]
pub struct PatchedFile {
    pub filename: String,
    pub previous_filename: Option<String>,
    pub status: String,
    /// Its blob at the head that the list was made for.
    pub sha: Option<Sha>,
    #[serde(default)]
    pub changes: u64,
    /// Absent for binary and very large files, and where no line has changed.
    pub patch: Option<String>,
}

/// One that only comments. skflow never approves.
#[derive(Debug)]
pub struct NewReview {
    pub commit: Sha,
    pub body: Body,
    pub comments: Vec<NewLineComment>,
    /// The whole review as one text, for when GitHub refuses the comments.
    pub plain_body: Body,
}

#[derive(Debug)]
pub struct NewLineComment {
    pub path: String,
    /// At the head.
    pub lines: RangeInclusive<usize>,
    pub body: Body,
}

impl NewLineComment {
    fn json(&self) -> Value {
        let mut json = json!({
            "path": self.path,
            "line": self.lines.end(),
            "side": "RIGHT",
            "body": self.body.as_str(),
        });
        if self.lines.start() < self.lines.end() {
            json["start_line"] = json!(self.lines.start());
            json["start_side"] = json!("RIGHT");
        }
        json
    }
}

impl GitHub {
    /// Hands over each of up to 3,000 files and keeps none, since patches can be of any size.
    pub async fn each_patch(&self, pull: &IssueRef, visit: impl FnMut(PatchedFile)) -> Result<()> {
        self.for_each(&format!("{}/files", route(pull)), visit)
            .await
    }

    /// Gives the review's address, which is empty in a dry run. It never posts twice.
    pub async fn post_review(
        &self,
        pull: &IssueRef,
        own: &OwnLogins,
        review: &NewReview,
    ) -> Result<String> {
        if self.is_dry_run() {
            console::print(&preview(pull, review));
            return Ok(String::new());
        }
        let reviews = format!("{}/reviews", route(pull));
        let look_for = async |body: &Body| {
            let mut all = self.bare_reviews(pull).await?.into_iter();
            Ok(all.find(|it| own.has(&it.user.login) && body.is(&it.body)))
        };
        let post = async |body: &Body, comments: &[NewLineComment]| {
            let request = json!({
                "commit_id": review.commit,
                "event": "COMMENT",
                "body": body.as_str(),
                "comments": Vec::from_iter(comments.iter().map(NewLineComment::json)),
            });
            self.create(&reviews, &request, async || look_for(body).await)
                .await
        };
        match post(&review.body, &review.comments).await {
            Ok(posted) => return Ok(posted.html_url),
            // The base may have moved, and the diff with it. GitHub does not say which line it was.
            Err(error)
                if ApiError::status_of(&error) == Some(422) && !review.comments.is_empty() =>
            {
                tracing::warn!("the findings go into the review's text: {error:#}");
            }
            Err(error) => return Err(error),
        }
        // The text of a review that was refused has been known to stay.
        let posted: Review = match look_for(&review.body).await? {
            Some(left) => {
                let request = json!({ "body": review.plain_body.as_str() });
                self.put(&format!("{reviews}/{}", left.id), &request)
                    .await?
            }
            None => post(&review.plain_body, &[]).await?,
        };
        Ok(posted.html_url)
    }
}

fn preview(pull: &IssueRef, review: &NewReview) -> String {
    let mut shown = format!(
        "Would review {pull} at {}:\n\n{}\n\n",
        review.commit.short(),
        without_marks(review.body.as_str())
    );
    for comment in &review.comments {
        shown += &format!(
            "Would comment on {}:{}:\n\n{}\n\n",
            text::one_line(&comment.path),
            comment.lines.end(),
            without_marks(comment.body.as_str())
        );
    }
    text::without_patch_headers(&shown)
}
