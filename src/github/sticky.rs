//! A comment that skflow keeps up to date, with a hidden, typed and versioned record at its top.
//!
//! ```text
//! <!-- an optional marker -->
//! <!-- skflow:KIND vN {"the":"record"} -->
//!
//! What people read.
//! ```
//!
//! The record is read from that place alone, and only in skflow's own comments, so no quoted text
//! can forge one.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Comment, OwnLogins};
use crate::markdown::Safe;
use crate::secrets;
use crate::{console, text};

/// GitHub's limit, which skflow takes as bytes.
pub const BODY_LIMIT: usize = 65_536;

/// How a record starts, and every other hidden mark of skflow's.
pub const MARK_START: &str = "<!-- skflow:";

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    const VERSION: u32;

    /// Reads what an earlier release wrote.
    fn migrate(version: u32, _json: &str) -> Result<Self> {
        bail!("there is no version {version}")
    }
}

/// In the body of a pull request that skflow opened.
#[derive(Serialize, Deserialize)]
pub struct PullRecord {
    pub issue: u64,
}

impl Record for PullRecord {
    const KIND: &'static str = "pull";
    const VERSION: u32 = 1;
}

/// A text taken apart. Whose text it is, the caller checks.
pub struct Parts<'a> {
    pub kind: &'a str,
    /// The rest of the record's line, which somebody may have damaged.
    record: &'a str,
    pub visible: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(body: &'a str) -> Option<Self> {
        let mut text = body.trim_start();
        if !text.starts_with(MARK_START) {
            let (marker, rest) = text.split_once('\n')?;
            if !marker.starts_with("<!--") || !marker.trim_end().ends_with("-->") {
                return None;
            }
            text = rest.trim_start();
        }
        let (line, visible) = text.split_once('\n').unwrap_or((text, ""));
        let (kind, record) = line.strip_prefix(MARK_START)?.split_once(' ')?;
        Some(Self {
            kind,
            record: record.trim_end(),
            visible: visible.trim(),
        })
    }

    fn version_and_json(&self) -> Option<(u32, &'a str)> {
        let record = self.record.strip_prefix('v')?.strip_suffix(" -->")?;
        let (version, json) = record.split_once(' ')?;
        Some((version.parse().ok()?, json))
    }

    pub fn version(&self) -> Option<u32> {
        self.version_and_json().map(|(version, _)| version)
    }

    /// `None` for another kind. A record that cannot be read is an error, so that nobody goes on to
    /// overwrite it.
    pub fn record<R: Record>(&self) -> Result<Option<R>> {
        if self.kind != R::KIND {
            return Ok(None);
        }
        let read = match self.version_and_json() {
            Some((version, _)) if version > R::VERSION => bail!(
                "a newer skflow wrote this comment ({} record v{version}); upgrade skflow, which \
                 leaves it as it is",
                R::KIND
            ),
            Some((version, json)) if version < R::VERSION => R::migrate(version, json),
            Some((_, json)) => serde_json::from_str(json).map_err(Into::into),
            None => Err(anyhow!("its line is cut or changed")),
        };
        match read {
            Ok(record) => Ok(Some(record)),
            Err(cause) => Err(unreadable(R::KIND, &cause.to_string())),
        }
    }

    /// Several modes share the label `needs_human`. Each says in its record's field `hold` whether
    /// it wants that on, so that another need not know the rest of the record.
    pub fn holds(&self) -> bool {
        #[derive(Deserialize)]
        struct Hold {
            hold: bool,
        }
        let Some((_, json)) = self.version_and_json() else {
            return false;
        };
        serde_json::from_str::<Hold>(json).is_ok_and(|record| record.hold)
    }
}

/// The error for a record that somebody has damaged.
pub fn unreadable(kind: &str, cause: &str) -> anyhow::Error {
    anyhow!(
        "skflow's hidden {kind} record cannot be read ({cause}), so it is left as it is. Restore \
         it from the edit history, or delete the comment to have skflow forget what it held"
    )
}

/// A whole comment, or the body of an issue or a pull request, that is known to fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body(String);

impl Body {
    /// `marker` comes from checked configuration.
    pub fn new<R: Record>(marker: Option<&str>, record: &R, visible: &Safe) -> Result<Self> {
        let record = record_line(record)?;
        let body = match marker {
            Some(marker) => format!("{marker}\n{record}\n\n{visible}"),
            None => format!("{record}\n\n{visible}"),
        };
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
    pub(super) fn is(&self, text: &str) -> bool {
        text.trim().lines().eq(self.0.trim().lines())
    }
}

/// What a reader of the page sees of a body.
pub(super) fn without_marks(body: &str) -> String {
    let visible = Parts::of(body).map_or(body, |parts| parts.visible);
    let paragraphs = visible.split("\n\n");
    let shown: Vec<&str> = paragraphs
        .filter(|it| !it.starts_with(MARK_START))
        .collect();
    shown.join("\n\n")
}

/// Shows what a dry run would have written, under `heading`.
pub fn print_body(heading: &str, body: &str) {
    let shown = text::without_patch_headers(&without_marks(body));
    console::print(&format!("{heading}\n\n{shown}\n\n"));
}

pub fn record_line<R: Record>(record: &R) -> Result<String> {
    let mut json = serde_json::to_value(record)?;
    mask_strings(&mut json);
    // These characters occur only inside JSON strings, where the escapes mean the same, and can
    // neither end the HTML comment nor mention anybody.
    let json = json
        .to_string()
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('@', "\\u0040");
    Ok(format!(
        "{MARK_START}{} v{} {json} -->",
        R::KIND,
        R::VERSION
    ))
}

/// Masking the finished line could hit a number or a key, and leave a record that cannot be read.
fn mask_strings(json: &mut Value) {
    match json {
        Value::String(text) => *text = secrets::redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask_strings),
        Value::Object(fields) => fields.values_mut().for_each(mask_strings),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Whether a comment presents itself as skflow's, whoever wrote it.
pub fn is_marked(body: &str, markers: &[&str]) -> bool {
    markers.iter().any(|marker| body.starts_with(marker)) || Parts::of(body).is_some()
}

/// One of skflow's comments, read.
pub struct Sticky<'a, R> {
    pub comment: &'a Comment,
    pub record: R,
    pub parts: Parts<'a>,
}

/// skflow's comments with a record of this kind, newest first. Each is read only when it is asked
/// for.
pub fn all<'a, R: Record>(
    comments: &'a [Comment],
    own: &OwnLogins,
) -> impl Iterator<Item = Result<Sticky<'a, R>>> {
    let own_comments = comments.iter().rev().filter(|comment| own.wrote(comment));
    own_comments.filter_map(|comment| read(comment).transpose())
}

/// skflow's newest comment with a record of this kind.
pub fn find<'a, R: Record>(
    comments: &'a [Comment],
    own: &OwnLogins,
) -> Result<Option<Sticky<'a, R>>> {
    all(comments, own).next().transpose()
}

fn read<R: Record>(comment: &Comment) -> Result<Option<Sticky<'_, R>>> {
    let Some(parts) = Parts::of(&comment.body) else {
        return Ok(None);
    };
    let record = parts.record().with_context(|| comment.html_url.clone())?;
    Ok(record.map(|record| Sticky {
        comment,
        record,
        parts,
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Note(String);

    impl Record for Note {
        const KIND: &'static str = "note";
        const VERSION: u32 = 1;
    }

    #[test]
    fn a_newer_or_damaged_record_is_refused_and_a_quoted_one_is_none() {
        let refusal = |body| {
            Parts::of(body)
                .unwrap()
                .record::<Note>()
                .unwrap_err()
                .to_string()
        };
        assert!(refusal("<!-- skflow:note v2 \"a\" -->").contains("upgrade skflow"));
        for damaged in [
            "<!-- m -->\r\n<!-- skflow:note v1 \"a -->\r\n",
            "<!-- skflow:note v1 \"a\"",
            "<!-- skflow:note vv1 \"a\" -->",
            "<!-- skflow:note v0 \"a\" -->",
            "\n<!-- m -->\n\n<!-- skflow:note v1 7 -->",
        ] {
            assert!(refusal(damaged).contains("edit history"), "{damaged}");
        }
        assert!(Parts::of("> <!-- skflow:note v1 \"a\" -->").is_none());
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_record_comes_back_whatever_it_and_the_text_hold(
            value in hostile_markdown(),
            text in hostile_markdown(),
            marker in prop::option::of(Just("<!-- m -->")),
        ) {
            let body = Body::new(marker, &Note(value.clone()), &Safe::block("", &text)).unwrap();
            let read = Parts::of(body.as_str()).unwrap().record().unwrap();
            prop_assert_eq!(read, Some(Note(value)));
        }
    }
}
