//! Conflict markers in a text. A file may hold such lines for reasons of its own, as the underline
//! of a heading.

/// What git writes after the first and the last marker of a conflict.
pub const OURS: &str = "this-branch";
pub const THEIRS: &str = "base-branch";

const MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

fn count(text: &str, marker: &str, label: &str) -> usize {
    let is_marker = |line: &&str| match line.strip_prefix(marker) {
        Some("") => label.is_empty(),
        Some(rest) => rest
            .strip_prefix(' ')
            .is_some_and(|it| it.starts_with(label)),
        None => false,
    };
    // An edit may put a byte order mark back before a marker in the first line.
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.filter(is_marker).count()
}

/// Whether it has a marker that only this merge can have written.
pub fn has_own(text: &str) -> bool {
    count(text, "<<<<<<<", OURS) + count(text, ">>>>>>>", THEIRS) > 0
}

/// Whether `edited` still has any marker of the conflicts in `marked`.
pub fn any_left(marked: &str, edited: &str) -> bool {
    let conflicts = count(marked, "<<<<<<<", OURS);
    let is_left = |marker: &&str| {
        let files_own = count(marked, marker, "").saturating_sub(conflicts);
        count(edited, marker, "") > files_own
    };
    has_own(edited) || MARKERS.iter().any(is_left)
}
