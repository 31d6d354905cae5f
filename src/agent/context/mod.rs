//! What an issue brings with it: its thread, the issues that it refers to, and its images. They are
//! read once for a job, so that every step's prompt starts alike.

pub mod citations;
mod images;
pub mod links;
mod post;
mod pull;
mod roles;
mod timeline;

pub use citations::places_to_show;
pub use links::closed_by;
pub use post::Post;
pub use pull::remarks_on_pull;

use self::roles::Roles;
use self::timeline::Timeline;
use super::seen::Seen;
use super::snapshot::{Reader, Snapshot};
use super::thread::ShownAnswer;
use super::turn::Assignment;
use crate::model::Image;

#[derive(Default)]
pub struct IssueContext {
    /// The issue's author, with what they may do.
    pub byline: String,
    /// Parts of the prompt that follow the issue's own text.
    pub parts: Vec<String>,
    pub images: Vec<Image>,
    /// Those of the thread comment's answers that `parts` has.
    answers: Vec<ShownAnswer>,
}

impl IssueContext {
    /// `remarks` are those on the pull request. Without a link or an image, this makes no request.
    /// What cannot be fetched is named in the prompt, and fails no turn.
    pub async fn read(
        reader: Reader<'_>,
        seen: &Seen,
        snapshot: &Snapshot,
        assignment: &Assignment,
        remarks: Vec<Post>,
    ) -> Self {
        let roles = Roles::of(snapshot);
        let timeline = Timeline::of(reader, seen, snapshot, assignment, &roles);
        let mut posts = timeline.requests;
        posts.extend(remarks);
        posts.push(Post::of_issue(reader.issue, &seen.issue));
        posts.extend(timeline.comments.into_iter().rev());

        let (mut parts, attached) = tokio::join!(
            links::read(reader, seen.horizon, snapshot, &roles, &posts),
            images::read(reader, &posts),
        );
        parts.extend(attached.left_out);
        parts.extend(timeline.parts);
        Self {
            byline: roles.byline(&seen.issue.user, &seen.issue.author_association),
            parts,
            images: attached.images,
            answers: timeline.answers,
        }
    }

    /// Parts for the answers that earlier steps of this job have given.
    pub fn newer_answers(&self, snapshot: &Snapshot, assignment: &Assignment) -> Vec<String> {
        let mut parts = Vec::new();
        for answer in snapshot.thread.answers_for(assignment.task.approval()) {
            if self.answers.contains(&answer) {
                continue;
            }
            if self.answers.iter().any(|it| it.section == answer.section) {
                parts.push(format!(
                    "The next answer replaces the one above that is headed {}.",
                    answer.heading
                ));
            }
            parts.push(timeline::answer_part(&answer, assignment));
        }
        parts
    }
}
