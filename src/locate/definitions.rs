//! What a line of code does, by rules that hold well enough in most languages.

const KEYWORDS: [&str; 12] = [
    "def",
    "fn",
    "func",
    "fun",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "macro_rules",
];
const VARIABLE_KEYWORDS: [&str; 5] = ["const", "static", "var", "let", "define"];
/// The words that may follow a defined name.
const CONNECTIVES: [&str; 5] = ["extends", "implements", "struct", "interface", "func"];
const MODIFIERS: [&str; 4] = ["public ", "protected ", "private ", "static "];
const STATEMENTS: [&str; 6] = ["if", "for", "while", "match", "switch", "return"];
/// Looking at every word of a longer line would take too long.
const LINE_LIMIT: usize = 300;

/// Whether the word at `start` is a name that this line defines.
pub fn defines(line: &str, start: usize, word: &str, word_before: &str) -> bool {
    if line.len() > LINE_LIMIT {
        return false;
    }
    let before = &line[..start];
    let after = &line[start + word.len()..];
    let is_indented = line.starts_with([' ', '\t']);
    // An indented variable is a local one, which no issue names.
    if KEYWORDS.contains(&word_before) || (!is_indented && VARIABLE_KEYWORDS.contains(&word_before))
    {
        return before.ends_with(' ') && !is_prose(before, after);
    }
    if start == 0 && after.starts_with(" = ") {
        return true;
    }
    after.starts_with('(') && is_signature(before.trim_start(), after, is_indented)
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
