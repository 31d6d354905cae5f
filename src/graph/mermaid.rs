//! Waves as a Mermaid flowchart that parses, and shows its texts as typed, whatever they are.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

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

/// Draws valid waves. `anchors` adds Start and End circles.
pub fn draw(waves: &[Wave], anchors: bool) -> String {
    let groups: Vec<_> = waves
        .iter()
        .zip(1..)
        .map(|(wave, number)| (Some(wave.title(number)), &wave.tasks[..]))
        .collect();
    flowchart(&groups, anchors)
}

pub(super) fn draw_ungrouped(tasks: &[Task]) -> String {
    flowchart(&[(None, tasks)], false)
}

fn flowchart(groups: &[(Option<String>, &[Task])], anchors: bool) -> String {
    let tasks: Vec<&Task> = groups.iter().flat_map(|(_, tasks)| *tasks).collect();
    let ids = node_ids(&tasks);
    let mut text = String::from("flowchart TD\n");
    let mut line = |line: std::fmt::Arguments<'_>| _ = writeln!(text, "  {line}");
    for ((title, members), number) in groups.iter().zip(1..) {
        title
            .iter()
            .for_each(|title| line(format_args!("subgraph wave{number}[\"{}\"]", escape(title))));
        for task in *members {
            let parts = [escape(&task.agent_type), escape(task.label())];
            let label = parts
                .iter()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join("<br/>");
            let label = if label.is_empty() { "#32;" } else { &label };
            line(format_args!(
                "  {}([\"{label}\"]):::{}",
                ids[task.id.as_str()],
                task.status.name()
            ));
        }
        title.iter().for_each(|_| line(format_args!("end")));
    }
    for task in &tasks {
        let mut drawn = HashSet::new();
        for dependency in task
            .depends_on
            .iter()
            .filter(|id| drawn.insert(*id))
            .filter_map(|id| ids.get(id.as_str()))
        {
            line(format_args!("{dependency} --> {}", ids[task.id.as_str()]));
        }
    }
    if anchors {
        line(format_args!("flow_start((Start))"));
        line(format_args!("flow_end((End))"));
        let awaited: HashSet<&String> = tasks.iter().flat_map(|task| &task.depends_on).collect();
        for task in &tasks {
            if task.depends_on.is_empty() {
                line(format_args!("flow_start --> {}", ids[task.id.as_str()]));
            }
            if !awaited.contains(&task.id) {
                line(format_args!("{} --> flow_end", ids[task.id.as_str()]));
            }
        }
    }
    STYLES
        .iter()
        .for_each(|(status, style)| line(format_args!("classDef {} {style}", status.name())));
    text
}

/// A task keeps its id where Mermaid can take it, and otherwise gets one that no other task has.
fn node_ids<'a>(tasks: &[&'a Task]) -> HashMap<&'a str, String> {
    let taken: HashSet<&str> = tasks.iter().map(|task| task.id.as_str()).collect();
    let mut spare = (1_usize..)
        .map(|number| format!("task{number}"))
        .filter(|id| !taken.contains(id.as_str()));
    let mut id_of = |id: &str| {
        if is_usable_id(id) {
            id.to_owned()
        } else {
            spare.next().unwrap_or_default()
        }
    };
    tasks
        .iter()
        .map(|task| (task.id.as_str(), id_of(&task.id)))
        .collect()
}

fn is_usable_id(id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    let is_word = |word: &str| {
        !word.starts_with('_')
            && !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    // Mermaid's lexer reads leading digits as a token of their own, so a keyword may start right after them.
    let first_word = id
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .split('-')
        .next()
        .unwrap_or_default();
    let is_wave = id
        .strip_prefix("wave")
        .is_some_and(|number| number.parse::<usize>().is_ok());
    id.len() <= 80
        && id.split('-').all(is_word)
        && !(RESERVED.contains(&first_word) || first_word.starts_with('_'))
        && !(is_wave || id.ends_with("direction") || id == "flow_start" || id == "flow_end")
}

/// Everything that Mermaid, its Markdown or HTML could interpret becomes an entity code.
pub fn escape(text: &str) -> String {
    let line = one_line(text);
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let is_plain = match c {
            ' ' => !before.ends_with("direction"),
            ':' => after.starts_with(' '),
            '_' => {
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
            }
            '-' | '+' | '.' | ')' | '=' => at > digits,
            ',' | '/' | '\'' | '(' | '?' | '!' => true,
            // Mermaid uses these two as its own placeholders for entity codes.
            'ﬂ' | '¶' => false,
            _ => c.is_ascii_alphanumeric() || !c.is_ascii(),
        };
        if is_plain {
            escaped.push(c)
        } else {
            _ = write!(escaped, "#{};", u32::from(c))
        }
        // The renderer reads line breaks, maths, icons and its placeholders after decoding, so those pairs are parted.
        let pairs = [
            ('\\', "n"),
            ('$', "$"),
            (':', "fa-"),
            ('ﬂ', "°"),
            ('¶', "ß"),
        ];
        if pairs
            .iter()
            .any(|(first, rest)| c == *first && after.starts_with(rest))
        {
            escaped.push_str("<wbr>");
        }
    }
    escaped
}
