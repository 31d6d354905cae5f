//! Names from the repository on their way into a command or a workflow, where they must stay text.

/// Whether a path can be written in a workflow at all. The runner would evaluate an expression in
/// it, and a line break would end the check.
pub fn fits_a_workflow(path: &str) -> bool {
    let ends_a_line = |c: char| c.is_control() || (c.is_whitespace() && c != ' ');
    !path.contains("${{") && !path.contains(ends_a_line)
}

/// Whether bash takes this for one word as it is, and no program for an option.
pub fn is_plain_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "._/-".contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_plain)
}

/// A relative path as one word for bash, which no program takes for an option.
pub fn quoted_path(path: &str) -> String {
    if is_plain_word(path) {
        path.to_owned()
    } else {
        quoted(&format!("./{path}"))
    }
}

/// Any text as one word for bash.
pub fn quoted(text: &str) -> String {
    let needs_no_quotes = |c: char| c.is_alphanumeric() || "._/-=@,:".contains(c);
    if !text.is_empty() && text.chars().all(needs_no_quotes) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
