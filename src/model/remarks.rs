//! What skflow itself says to a model in the course of a turn.

use super::Schema;
use crate::markdown::fence;
use crate::secrets;

pub(super) const NO_MORE_TOOLS: &str =
    "the tool calls for this turn are used up; give your final answer now";

pub(super) const SMALLER_EDITS: &str = "Your last reply was cut off at the output limit, and \
    nothing in it was carried out. Go on with smaller edits: one file at a time, a long file in \
    several pieces, and a short final answer.";

pub(super) const CALL_AS_TEXT: &str = "That tool call came as text, so it was not carried out. \
    Make it again as a real tool call.";

pub(super) const WRITE_NOTES: &str = "This conversation is nearly full. You will go on in a new \
    one, which holds your task, a diff of your changes, and the notes that you write now. Write \
    those notes as plain text, and call no tool: what you have learned, with paths and lines, \
    what is done, and what is left, in order. This is not your final answer.";

pub(super) fn wind_up(limit: &str) -> String {
    format!(
        "You are nearly out of {limit}. Wind up: finish only what you are in the middle of, then \
         give your final answer, and say in it what is left to do."
    )
}

pub(super) fn repair(faults: &[String], may_use_tools: bool) -> String {
    let faults = faults.join("\n- ");
    let mut remark = format!(
        "That answer is not valid:\n- {faults}\n\nSend the whole answer again, corrected, as JSON \
         only."
    );
    if may_use_tools {
        remark.push_str(" If your work is not finished, go on with the tools first.");
    }
    remark
}

pub(super) fn unsent_image(name: &str) -> String {
    format!("[… the image {name} is left out: it could not be sent to you]")
}

pub(super) fn answer_schema(schema: &Schema) -> String {
    format!(
        "Your final answer is one JSON object with this schema:\n{}",
        schema.for_reading()
    )
}

/// What a new conversation is told of the earlier ones, in about `limit` bytes.
pub(super) fn handover(notes: &str, diff: &str, limit: usize) -> String {
    let mut parts = vec![
        "# The work so far\n\nThis task was begun in an earlier conversation, which you cannot \
         see. Go on from where it stands, and do nothing twice."
            .to_owned(),
    ];
    if !notes.is_empty() {
        let notes = shortened(&secrets::redact(notes), limit / 3);
        parts.push(format!("## The notes from then\n{}", fence("data", &notes)));
    }
    if !diff.is_empty() {
        let diff = secrets::redact(diff);
        let shown = if diff.len() <= limit * 2 / 3 {
            diff.into_owned()
        } else {
            // The start of a long diff would hide that later files have changed too.
            let files: Vec<&str> = diff
                .lines()
                .filter(|line| line.starts_with("diff --git "))
                .collect();
            let files = shortened(&files.join("\n"), limit / 3);
            format!("{files}\n\n{}", shortened(&diff, limit / 3))
        };
        parts.push(format!(
            "## The changes so far, which your tools already show\n{}",
            fence("data", &shown)
        ));
    }
    parts.join("\n\n")
}

/// At most `limit` bytes of `text`, and a mark if that is not all. The editing tools know the mark,
/// and refuse to write it into a file.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit)];
    format!("{start}\n[… cut to fit the context window]")
}
