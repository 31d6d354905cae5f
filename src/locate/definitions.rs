//! What a line of code does, by rules that hold well enough in most languages.

use super::words::Word;

/// The words that may follow a defined name.
const CONNECTIVES: [&str; 5] = ["extends", "implements", "struct", "interface", "func"];
const MODIFIERS: [&str; 4] = ["public ", "protected ", "private ", "static "];
const STATEMENTS: [&str; 6] = ["if", "for", "while", "match", "switch", "return"];
/// Looking at every word of a longer line would take too long.
const LINE_LIMIT: usize = 300;

/// Whether `word` is a name that this line defines.
pub fn defines(line: &str, word: Word<'_>, word_before: &str) -> bool {
    if line.len() > LINE_LIMIT {
        return false;
    }
    let before = &line[..word.start];
    let after = &line[word.start + word.text.len()..];
    let is_indented = matches!(line.as_bytes(), [b' ' | b'\t', ..]);
    let follows_a_keyword = match word_before {
        "def" | "fn" | "func" | "fun" | "function" | "macro_rules" => true,
        "class" | "struct" | "enum" | "trait" | "interface" | "type" => true,
        // An indented variable is a local one, which no issue names.
        "const" | "static" | "var" | "let" | "define" => !is_indented,
        _ => false,
    };
    if follows_a_keyword {
        return before.ends_with(' ') && !is_prose(before, after);
    }
    if word.start == 0 && after.starts_with(" = ") {
        return true;
    }
    matches!(after.as_bytes(), [b'(', ..]) && is_signature(before.trim_start(), after, is_indented)
}

/// Keywords are English words too, as in "# the class that is used".
fn is_prose(before: &str, after: &str) -> bool {
    let starts_like_code = before.trim_start().starts_with(char::is_lowercase);
    if !(starts_like_code || before == "#define ") || before.split_whitespace().count() > 4 {
        return true;
    }
    match after.strip_prefix(' ') {
        Some(rest) => rest.starts_with(char::is_lowercase) && !starts_with_any(rest, &CONNECTIVES),
        None => false,
    }
}

/// For a name with a bracket after it: whether this is a function's head, and not a call.
fn is_signature(before: &str, after: &str, is_indented: bool) -> bool {
    // Go's `func (c *Cart) Total(`.
    if let Some(receiver) = before.strip_prefix("func (") {
        return receiver.ends_with(") ") && !receiver.contains('(');
    }
    if starts_with_any(before, &MODIFIERS) {
        return !before.contains(['=', '(']);
    }
    // In C, the brace often has a line of its own.
    let opens_a_body =
        after.ends_with(") {") || (after.ends_with(')') && !before.is_empty() && !is_indented);
    opens_a_body
        && !before.contains(['=', '(', '.', '}', '#', '/', '@'])
        && !after.contains("function")
        && !STATEMENTS.contains(&before.split(' ').next().unwrap_or_default())
}

/// `line` is without its indentation.
pub fn is_import(line: &str) -> bool {
    match line.as_bytes() {
        [b'i', ..] => line.starts_with("import "),
        [b'f', ..] => line.starts_with("from ") && line.contains(" import "),
        [b'u', ..] => line.starts_with("use ") && line.ends_with([';', '{']),
        [b'#', ..] => line.starts_with("#include"),
        _ => false,
    }
}

/// `line` is without its indentation.
pub fn is_branch(line: &str) -> bool {
    matches!(
        line.as_bytes(),
        [b'i', b'f', b' ' | b'(', ..] | [b'e', b'l', b'i', b'f', b' ', ..]
    )
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}
