//! A comment that skflow keeps up to date, with a hidden, typed and versioned record at its top.
//!
//! ```text
//! <!-- an optional marker -->
//! <!-- skflow:KIND vN {"the":"record"} -->
//!
//! What people read.
//! ```
//!
//! The record is read from that place alone, and only in skflow's own comments, so no quoted text can forge one.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{ApiError, Comment, GitHub, IssueRef};
use crate::console;
use crate::markdown::Safe;

/// GitHub's limit, which skflow takes as bytes.
pub const BODY_LIMIT: usize = 65_536;

const RECORD_START: &str = "<!-- skflow:";

/// A record that wants `agent:needs_human` on the issue says so in a field `hold`: see [`is_held_by`].
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    const VERSION: u32;
}

/// The kinds of record that more than one mode reads.
pub mod kind {
    pub const THREAD: &str = "thread";
    pub const CHECKS: &str = "checks";
    /// In the body of a pull request that skflow opened.
    pub const PULL: &str = "pull";
}

/// A text taken apart. Whose text it is, the caller checks.
pub struct Parts<'a> {
    pub kind: &'a str,
    version: u32,
    json: &'a str,
    pub visible: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(body: &'a str) -> Option<Self> {
        let record_first = if body.starts_with(RECORD_START) {
            body
        } else {
            let (marker, rest) = body.split_once('\n')?;
            (marker.starts_with("<!--") && marker.trim_end().ends_with("-->")).then_some(rest)?
        };
        let (line, visible) = record_first.split_once('\n').unwrap_or((record_first, ""));
        let (kind, rest) = line
            .trim_end()
            .strip_prefix(RECORD_START)?
            .strip_suffix(" -->")?
            .split_once(" v")?;
        let (version, json) = rest.split_once(' ')?;
        Some(Self {
            kind,
            version: version.parse().ok()?,
            json,
            visible: visible.trim(),
        })
    }

    /// One boolean field of another mode's record.
    pub fn flag(&self, name: &str) -> bool {
        serde_json::from_str::<serde_json::Value>(self.json)
            .is_ok_and(|record| record[name] == true)
    }

    /// `None` for another kind, and for a record that was damaged by hand. A newer version is an error.
    pub fn record<R: Record>(&self) -> Result<Option<R>> {
        if self.kind != R::KIND {
            return Ok(None);
        }
        if self.version > R::VERSION {
            bail!(
                "a newer skflow wrote this comment ({} record v{}); upgrade skflow, which leaves it as it is",
                self.kind,
                self.version
            );
        }
        Ok(serde_json::from_str(self.json)
            .inspect_err(|error| tracing::warn!("the {} record is damaged: {error}", self.kind))
            .ok())
    }
}

/// A whole comment, or the body of an issue or a pull request, that is known to fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body(String);

impl Body {
    /// `marker` comes from checked configuration.
    pub fn new<R: Record>(marker: Option<&str>, record: &R, visible: &Safe) -> Result<Self> {
        let marker = marker
            .map(|marker| format!("{marker}\n"))
            .unwrap_or_default();
        let body = format!("{marker}{}\n\n{visible}", record_line(record)?);
        ensure!(
            body.len() <= BODY_LIMIT,
            "the comment would be {} bytes, and GitHub takes {BODY_LIMIT}",
            body.len()
        );
        Ok(Self(body))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// GitHub's editor saves CRLF, and its API trims.
    fn is_in(&self, comment: &Comment) -> bool {
        comment.body.trim().lines().eq(self.0.trim().lines())
    }
}

pub fn record_line<R: Record>(record: &R) -> Result<String> {
    // These characters occur only inside JSON strings, where the escapes mean the same and cannot end the HTML comment.
    let json = serde_json::to_string(record)?
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('@', "\\u0040");
    Ok(format!(
        "{RECORD_START}{} v{} {} -->",
        R::KIND,
        R::VERSION,
        crate::secrets::redact(&json)
    ))
}

/// Whether a comment presents itself as skflow's, whoever wrote it.
pub fn is_marked(body: &str, markers: &[&str]) -> bool {
    markers.iter().any(|marker| body.starts_with(marker)) || Parts::of(body).is_some()
}

/// `login`'s comments with a record of this kind, newest first.
pub fn of_kind<'a>(
    comments: &'a [Comment],
    login: &'a str,
    kind: &'a str,
) -> impl Iterator<Item = (&'a Comment, Parts<'a>)> {
    let own = comments
        .iter()
        .rev()
        .filter(move |comment| comment.user.is(login));
    own.filter_map(|comment| Some((comment, Parts::of(&comment.body)?)))
        .filter(move |(_, parts)| parts.kind == kind)
}

/// `login`'s newest comment of `R`'s kind, with its record unless that is damaged.
pub fn find<'a, R: Record>(
    comments: &'a [Comment],
    login: &'a str,
) -> Result<Option<(&'a Comment, Option<R>)>> {
    of_kind(comments, login, R::KIND)
        .next()
        .map(|(comment, parts)| Ok((comment, parts.record()?)))
        .transpose()
}

/// Whether the mode that keeps this kind of record is waiting for a person.
pub fn is_held_by(kind: &str, comments: &[Comment], login: &str) -> bool {
    of_kind(comments, login, kind)
        .next()
        .is_some_and(|(_, parts)| parts.flag("hold"))
}

impl GitHub {
    /// Makes `existing` say `body`, or posts it if there is no such comment (any more). It never posts twice.
    pub async fn put_comment(
        &self,
        issue: &IssueRef,
        login: &str,
        existing: Option<&Comment>,
        body: &Body,
    ) -> Result<Comment> {
        if let Some(unchanged) = existing.filter(|comment| body.is_in(comment)) {
            return Ok(unchanged.clone());
        }
        if self.is_dry_run() {
            let verb = if existing.is_some() {
                "update its comment"
            } else {
                "comment"
            };
            let visible = Parts::of(&body.0).map_or(body.as_str(), |parts| parts.visible);
            let shown: Vec<&str> = visible
                .split("\n\n")
                .filter(|paragraph| !paragraph.starts_with(RECORD_START))
                .collect();
            console::print(&format!(
                "Would {verb} on {issue}:\n\n{}\n\n",
                shown.join("\n\n")
            ));
            return Ok(Comment {
                body: body.0.clone(),
                ..existing.cloned().unwrap_or_default()
            });
        }
        let request = json!({ "body": body.0 });
        if let Some(comment) = existing {
            match self
                .patch(
                    &format!("/repos/{}/issues/comments/{}", issue.repo, comment.id),
                    &request,
                )
                .await
            {
                Err(error) if ApiError::status_of(&error) == Some(404) => {
                    tracing::warn!("the comment was deleted; posting anew")
                }
                result => return result,
            }
        }
        let look = async || {
            let comments = self.comments(issue).await?;
            Ok(comments
                .into_iter()
                .rfind(|comment| comment.user.is(login) && body.is_in(comment)))
        };
        self.create(&format!("{}/comments", issue.route()), &request, look)
            .await
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Note(String);

    impl Record for Note {
        const KIND: &'static str = "note";
        const VERSION: u32 = 1;
    }

    #[test]
    fn a_newer_record_is_refused_and_a_damaged_one_is_absent() {
        let read = |body| Parts::of(body).unwrap().record::<Note>();
        assert!(
            read("<!-- skflow:note v2 \"a\" -->")
                .unwrap_err()
                .to_string()
                .contains("upgrade skflow")
        );
        assert_eq!(
            read("<!-- m -->\r\n<!-- skflow:note v1 \"a -->\r\n").unwrap(),
            None
        );
        assert!(Parts::of("> <!-- skflow:note v1 \"a\" -->").is_none());
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_record_comes_back_whatever_it_and_the_text_hold(value in hostile_markdown(), text in hostile_markdown(), marked: bool) {
            let body = Body::new(marked.then_some("<!-- m -->"), &Note(value.clone()), &Safe::block("", &text)).unwrap();
            prop_assert_eq!(Parts::of(body.as_str()).unwrap().record().unwrap(), Some(Note(value)));
        }
    }
}
