//! Waves as a Mermaid flowchart that parses, and shows its texts as typed, whatever they are.

use std::collections::{HashMap, HashSet};

use super::wave::{all_tasks, awaited_ids};
use super::{Status, Task, Wave};
use crate::text::one_line;

/// Each sets its own fill and text colour, so it reads the same on a light and on a dark page.
const STYLES: [(Status, &str); 4] = [
    (Status::Pending, "fill:#eaeef2,stroke:#6e7781,color:#1f2328"),
    (Status::Running, "fill:#fae17d,stroke:#9a6700,color:#1f2328"),
    (Status::Done, "fill:#1a7f37,stroke:#4ac26b,color:#ffffff"),
    (Status::Failed, "fill:#cf222e,stroke:#ff8182,color:#ffffff"),
];

/// Words of Mermaid's grammar and of its renderer, in lower case.
#[rustfmt::skip]
const RESERVED: [&str; 24] = [
    "end", "graph", "flowchart", "subgraph", "style", "class", "classdef", "linkstyle", "call", "click", "href", "interpolate",
    "default", "acctitle", "accdescr", "swimlane", "root", "constructor", "tostring", "valueof", "hasownproperty", "isprototypeof",
    "tolocalestring", "propertyisenumerable",
];

/// Mermaid's renderer acts on these pairs even after it has decoded entity codes: they make a line
/// break, maths, an icon, or one of its own placeholders. A `<wbr>` between the two halves, which
/// shows as nothing, prevents that.
const PAIRS_TO_SEPARATE: [(char, &str); 5] = [
    ('\\', "n"),
    ('$', "$"),
    (':', "fa-"),
    ('ﬂ', "°"),
    ('¶', "ß"),
];

/// Whether a chart has the circles Start and End.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchors {
    Shown,
    Hidden,
}

/// Draws valid waves.
pub fn draw(waves: &[Wave], anchors: Anchors) -> String {
    let mut chart = Flowchart::new(all_tasks(waves).collect());
    for (wave, number) in waves.iter().zip(1..) {
        let title = escape(&wave.title(number));
        chart.add_line(&format!("subgraph wave{number}[\"{title}\"]"));
        chart.add_nodes(&wave.tasks);
        chart.add_line("end");
    }
    chart.add_edges();
    if anchors == Anchors::Shown {
        chart.add_anchors();
    }
    chart.finish()
}

pub(super) fn draw_ungrouped(tasks: &[Task]) -> String {
    let mut chart = Flowchart::new(tasks.iter().collect());
    chart.add_nodes(tasks);
    chart.add_edges();
    chart.finish()
}

struct Flowchart<'a> {
    tasks: Vec<&'a Task>,
    /// Each node's id in the chart, by its task's id.
    node_ids: HashMap<&'a str, String>,
    text: String,
}

impl<'a> Flowchart<'a> {
    fn new(tasks: Vec<&'a Task>) -> Self {
        Self {
            node_ids: node_ids(&tasks),
            tasks,
            text: "flowchart TD\n".to_owned(),
        }
    }

    fn add_line(&mut self, line: &str) {
        self.text.extend(["  ", line, "\n"]);
    }

    fn add_nodes(&mut self, tasks: &[Task]) {
        for task in tasks {
            let id = &self.node_ids[task.id.as_str()];
            let class = task.status.name();
            self.text += &format!("    {id}([\"{}\"]):::{class}\n", node_label(task));
        }
    }

    fn add_edges(&mut self) {
        for task in &self.tasks {
            let to = &self.node_ids[task.id.as_str()];
            let mut drawn = HashSet::new();
            for dependency in task.depends_on.iter() {
                if let Some(from) = self.node_ids.get(dependency)
                    && drawn.insert(from)
                {
                    self.text += &format!("  {from} --> {to}\n");
                }
            }
        }
    }

    fn add_anchors(&mut self) {
        self.add_line("flow_start((Start))");
        self.add_line("flow_end((End))");
        let awaited = awaited_ids(self.tasks.iter().copied());
        for task in &self.tasks {
            let id = &self.node_ids[task.id.as_str()];
            if task.depends_on.is_empty() {
                self.text += &format!("  flow_start --> {id}\n");
            }
            if !awaited.contains(task.id.as_str()) {
                self.text += &format!("  {id} --> flow_end\n");
            }
        }
    }

    fn finish(mut self) -> String {
        for (status, style) in STYLES {
            self.add_line(&format!("classDef {} {style}", status.name()));
        }
        self.text
    }
}

fn node_label(task: &Task) -> String {
    let mut lines = vec![escape(&task.agent_type), escape(task.label())];
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        // Mermaid refuses an empty label, so this is a space.
        return "#32;".to_owned();
    }
    lines.join("<br/>")
}

/// A task keeps its id where Mermaid can take it, and otherwise gets one that no other task has.
fn node_ids<'a>(tasks: &[&'a Task]) -> HashMap<&'a str, String> {
    let taken: HashSet<&str> = tasks.iter().map(|task| task.id.as_str()).collect();
    let mut spare_ids = (1_usize..)
        .map(|number| format!("task{number}"))
        .filter(|id| !taken.contains(id.as_str()));
    let mut node_ids = HashMap::new();
    for task in tasks {
        let node_id = if is_usable_id(&task.id) {
            task.id.clone()
        } else {
            spare_ids.next().unwrap_or_default()
        };
        node_ids.insert(task.id.as_str(), node_id);
    }
    node_ids
}

fn is_usable_id(id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    if id.len() > 80 || !id.split('-').all(is_plain_word) {
        return false;
    }
    // Mermaid's lexer reads leading digits as a token of their own, so a keyword may start right
    // after them.
    let after_digits = id.trim_start_matches(|c: char| c.is_ascii_digit());
    let first_word = after_digits.split('-').next().unwrap_or_default();
    let is_keyword =
        RESERVED.contains(&first_word) || first_word.starts_with('_') || id.ends_with("direction");
    !is_keyword && !is_own_id(&id)
}

fn is_plain_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether the chart may use this id for a wave or an anchor.
fn is_own_id(id: &str) -> bool {
    match id.strip_prefix("wave") {
        Some(number) => number.parse::<usize>().is_ok(),
        None => id == "flow_start" || id == "flow_end",
    }
}

/// Everything that Mermaid, its Markdown or HTML could interpret becomes an entity code.
pub fn escape(text: &str) -> String {
    let line = one_line(text);
    let leading_digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let before = &line[..at];
        let after = &line[at + c.len_utf8()..];
        let is_plain = match c {
            // Mermaid finds its statement `direction TB` even inside a label.
            ' ' => !before.ends_with("direction"),
            ':' => after.starts_with(' '),
            '_' => {
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
            }
            // At the start, or after a number there, these could begin a Markdown list.
            '-' | '+' | '.' | ')' | '=' => at > leading_digits,
            ',' | '/' | '\'' | '(' | '?' | '!' => true,
            // Mermaid uses these two as its own placeholders for entity codes.
            'ﬂ' | '¶' => false,
            _ => c.is_ascii_alphanumeric() || !c.is_ascii(),
        };
        if is_plain {
            escaped.push(c);
        } else {
            escaped += &format!("#{};", u32::from(c));
        }
        for (first, rest) in PAIRS_TO_SEPARATE {
            if c == first && after.starts_with(rest) {
                escaped.push_str("<wbr>");
            }
        }
    }
    escaped
}
