//! Edits a workflow as lines, so that its comments, its layout and all else in it stay.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;

use crate::config::{Document, FILE_LIMIT};
use crate::init::wording;

/// A path is the keys from the top, with a list's index as a number. Only YAML that is written as
/// indented blocks can be entered.
pub struct Editor {
    name: String,
    /// Each with its line end.
    lines: Vec<String>,
    line_end: &'static str,
}

/// The lines of a key and its value, or of a list's item, without the comments after them.
struct Node {
    lines: Range<usize>,
    /// Where the key, or the item's dash, stands.
    column: usize,
    is_item: bool,
}

impl Editor {
    pub fn new(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            lines: text.split_inclusive('\n').map(String::from).collect(),
            line_end: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    /// The text, once it is sure that the edits have left valid YAML.
    pub fn finish(self) -> Result<String> {
        self.value()?;
        Ok(self.text())
    }

    pub fn value(&self) -> Result<Value> {
        Document::decode(self.name.clone(), self.text().as_bytes(), FILE_LIMIT)?.yaml()
    }

    /// A key with its value, as the other methods take it.
    pub fn entry(&self, path: &[&str]) -> Result<String> {
        let node = self.node(path)?;
        let mut entry = String::new();
        for line in &self.lines[node.lines] {
            // An empty line is shorter than the indent.
            entry += line.get(node.column..).unwrap_or("\n");
        }
        Ok(entry)
    }

    /// Replaces the key and its value with `entry`, or adds that after the keys beside it. A key
    /// that already has the value stays as it is written.
    pub fn set(&mut self, path: &[&str], entry: &str) -> Result<()> {
        let before = self.value()?;
        self.set_lines(path, entry, at(&before, path))?;
        // Lines can mislead, as those of a `[…]` that is not indented do. So the result is read.
        match self.value() {
            Ok(after) if all_but(&after, path) == all_but(&before, path) => Ok(()),
            _ => Err(self.refusal(path)),
        }
    }

    fn set_lines(&mut self, path: &[&str], entry: &str, present: &Value) -> Result<()> {
        let Some((key, parent)) = path.split_last() else {
            return Err(self.refusal(path));
        };
        let siblings = self.children(parent)?;
        let Some(last) = siblings.last() else {
            return Err(self.refusal(path));
        };
        let Some(node) = siblings.iter().find(|node| self.key(node) == *key) else {
            self.insert(last.lines.end, entry, last.column);
            return Ok(());
        };
        let wanted = Self::new(&self.name, entry).value()?;
        if present != &wanted[key] {
            let mut lines = self.indented(entry, node.column);
            // The first key of a list's item follows the dash.
            let dash = &self.lines[node.lines.start][..node.column];
            lines[0].replace_range(..node.column, dash);
            self.lines.splice(node.lines.clone(), lines);
        }
        Ok(())
    }

    /// Puts entries or items before this one and the comments that belong to it.
    pub fn insert_before(&mut self, path: &[&str], text: &str) -> Result<()> {
        let node = self.node(path)?;
        let mut at = node.lines.start;
        while at > 0
            && is_comment(&self.lines[at - 1])
            && indent(&self.lines[at - 1]) <= node.column
        {
            at -= 1;
        }
        self.insert(at, text, node.column);
        Ok(())
    }

    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let node = self.node(path)?;
        self.lines.drain(node.lines);
        Ok(())
    }

    /// Replaces a comment's line, if it is still there.
    pub fn reword(&mut self, old: &str, new: &str) {
        if let Some(at) = self.lines.iter().position(|line| line.trim() == old) {
            let lines = self.indented(new, indent(&self.lines[at]));
            self.lines.splice(at..=at, lines);
        }
    }

    fn insert(&mut self, at: usize, text: &str, column: usize) {
        if at > 0 && !self.lines[at - 1].ends_with('\n') {
            self.lines[at - 1] += self.line_end;
        }
        let lines = self.indented(text, column);
        self.lines.splice(at..at, lines);
    }

    fn indented(&self, text: &str, column: usize) -> Vec<String> {
        let indent = |line| format!("{:column$}{line}{}", "", self.line_end);
        text.lines().map(indent).collect()
    }

    fn node(&self, path: &[&str]) -> Result<Node> {
        let Some((key, parent)) = path.split_last() else {
            return Err(self.refusal(path));
        };
        for (index, node) in self.children(parent)?.into_iter().enumerate() {
            let is_it = if node.is_item {
                index.to_string() == *key
            } else {
                self.key(&node) == *key
            };
            if is_it {
                return Ok(node);
            }
        }
        Err(self.refusal(path))
    }

    fn children(&self, path: &[&str]) -> Result<Vec<Node>> {
        if path.is_empty() {
            return Ok(self.nodes_in(0..self.lines.len(), None));
        }
        let Node {
            lines,
            column,
            is_item,
        } = self.node(path)?;
        let children = if is_item {
            let after_dash = column + 1 + indent(&self.lines[lines.start][column + 1..]);
            self.nodes_in(lines, Some(after_dash))
        } else {
            self.nodes_in(lines.start + 1..lines.end, None)
        };
        Ok(children)
    }

    /// `first_column` is for a first line that starts with the dash of the item around these nodes.
    fn nodes_in(&self, lines: Range<usize>, mut first_column: Option<usize>) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::new();
        for at in lines {
            let line = &self.lines[at];
            let column = first_column.take().unwrap_or(indent(line));
            let content = line[column..].trim_start_matches('\u{feff}').trim_end();
            // Further right than its node, a `#` may start a script's last line, and no comment.
            if is_comment(content)
                && let Some(last) = nodes.last_mut()
                && column > last.column
            {
                last.lines.end = at + 1;
            }
            let starts_document = column == 0 && content == "---";
            if content.is_empty() || is_comment(content) || starts_document {
                continue;
            }
            let is_item = content == "-" || content.starts_with("- ");
            match nodes.last_mut() {
                // A key's list may stand in the key's own column.
                Some(last) if column > last.column || (is_item && !last.is_item) => {
                    last.lines.end = at + 1;
                }
                _ => nodes.push(Node {
                    lines: at..at + 1,
                    column,
                    is_item,
                }),
            }
        }
        nodes
    }

    fn key(&self, node: &Node) -> &str {
        let line = &self.lines[node.lines.start][node.column..];
        // Only a colon that white space or the line's end follows ends a key.
        for (colon, _) in line.match_indices(':') {
            if line[colon + 1..]
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
            {
                return line[..colon].trim_matches(['"', '\'', ' ', '\u{feff}']);
            }
        }
        ""
    }

    fn refusal(&self, path: &[&str]) -> anyhow::Error {
        wording::cannot_edit(&self.name, &path.join("."))
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// A value without the key at `path`, and without the blank lines that end its scripts: a new key
/// goes before those.
fn all_but(value: &Value, path: &[&str]) -> Value {
    let below = |key: &str| match path {
        [first, rest @ ..] if *first == key => rest,
        _ => &[],
    };
    match value {
        Value::String(text) => text.trim_end().into(),
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items
                .map(|(index, item)| all_but(item, below(&index.to_string())))
                .collect()
        }
        Value::Object(fields) => {
            let others = fields.iter().filter(|(key, _)| path != [key.as_str()]);
            others
                .map(|(key, field)| (key.clone(), all_but(field, below(key))))
                .collect()
        }
        other => other.clone(),
    }
}

/// The value at an [`Editor`]'s path, or null.
pub fn at<'a>(mut value: &'a Value, path: &[&str]) -> &'a Value {
    for key in path {
        value = match key.parse::<usize>() {
            Ok(index) if value.is_array() => &value[index],
            _ => &value[key],
        };
    }
    value
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    /// One workflow in the layouts that people and formatters give it.
    fn layouts() -> impl Strategy<Value = String> {
        (1..5_usize, any::<[bool; 5]>()).prop_map(|(width, choices)| {
            let [flush_lists, comments, crlf, bom, last_line_end] = choices;
            let one = " ".repeat(width);
            let dash = one.repeat(if flush_lists { 2 } else { 3 });
            let lines = [
                "\"on\":".to_owned(),
                format!("{one}push:"),
                "jobs:".to_owned(),
                format!("{one}a:"),
                format!("{one}{one}steps:"),
                format!("{dash}- run: |\n{dash}    steps: x\n\n{dash}    - y\n\n{dash}    # z"),
                format!("{dash}-   uses: b\n{dash}    with:\n{dash}    {one}c: d"),
                format!("{one}{one}name:x: e"),
            ];
            let mut text = lines.join(if comments { "\n\n# note: f\n" } else { "\n" });
            if last_line_end {
                text.push('\n');
            }
            if bom {
                text.insert(0, '\u{feff}');
            }
            text.replace('\n', if crlf { "\r\n" } else { "\n" })
        })
    }

    #[test]
    fn an_edit_that_would_change_another_value_is_refused() {
        let set_if = |text| Editor::new("a.yml", text).set(&["a", "if"], "if: new");
        assert!(set_if("a:\n  if: &same old\n  b: old\n").is_ok());
        assert!(set_if("a:\n  b: >-\n    ---\n").is_ok());
        // By its line, the second key seems to be `if`.
        assert!(set_if("a:\n  b: c\n  if': d\n").is_err());
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn an_edit_changes_its_own_value_and_nothing_else(text in layouts()) {
            let mut editor = Editor::new("a.yml", &text);

            editor.set(&["on", "issues"], "issues:\n  types: [x]").unwrap();
            editor.remove(&["on", "push"]).unwrap();
            editor.set(&["jobs", "a", "steps", "1", "uses"], "uses: g").unwrap();
            editor.set(&["jobs", "a", "steps", "1", "with", "h"], "h: i").unwrap();
            editor.insert_before(&["jobs", "a", "steps", "1"], "- run: j").unwrap();
            editor.set(&["jobs", "a", "name"], "name: k").unwrap();

            let steps = json!([
                { "run": "steps: x\n\n- y\n\n# z\n" },
                { "run": "j" },
                { "uses": "g", "with": { "c": "d", "h": "i" } },
            ]);
            let expected = json!({
                "on": { "issues": { "types": ["x"] } },
                "jobs": { "a": { "steps": steps, "name:x": "e", "name": "k" } },
            });
            prop_assert_eq!(editor.value().unwrap(), expected);
            let edited = editor.text();
            prop_assert_eq!(edited.matches("# note").count(), text.matches("# note").count());
            prop_assert_eq!(edited.replace("\r\n", "").contains('\n'), !text.contains('\r'));
        }
    }
}
