//! Waves as Markdown for a comment or a job summary.

use super::wave::{all_tasks, awaited_ids};
use super::{Status, Task, Wave, mermaid};
use crate::markdown::{Safe, literal, safe};
use crate::text::{cut, one_line};

/// GitHub draws no diagram past either of these.
const EDGE_LIMIT: usize = 500;
const TEXT_LIMIT: usize = 50_000;
/// In a reduced diagram.
const MOST_WAVES_SHOWN: usize = 40;

/// A Mermaid block of about `limit` bytes at most, which holds `drawn`, the waves' whole drawing. A
/// graph that is too large for that, or for GitHub, gets one node for each wave instead.
pub fn diagram(waves: &[Wave], drawn: &str, limit: usize) -> Safe {
    let fits = |text: &str| {
        text.len() <= limit.min(TEXT_LIMIT) && text.matches(" --> ").count() <= EDGE_LIMIT
    };
    if fits(drawn) {
        return Safe::block("mermaid", drawn);
    }
    let tasks = all_tasks(waves).count();
    let mut shown = waves.len().min(MOST_WAVES_SHOWN);
    loop {
        let reduced = mermaid::draw_ungrouped(&overview(&waves[..shown]));
        if fits(&reduced) || shown == 0 {
            let note = safe!(
                "*Reduced diagram: {} tasks are too many to draw here, so it shows {} of {} waves.*",
                tasks,
                shown,
                waves.len()
            );
            return Safe::paragraphs([Safe::block("mermaid", &reduced), note]);
        }
        shown /= 2;
    }
}

/// A node for each wave.
fn overview(waves: &[Wave]) -> Vec<Task> {
    let mut nodes: Vec<Task> = Vec::new();
    for (wave, number) in waves.iter().zip(1..) {
        let done = wave.tasks.iter().filter(|task| task.status == Status::Done);
        let mut node = Task {
            id: format!("w{number}"),
            agent_type: cut(&wave.title(number), 60).into_owned(),
            name: format!("{} of {} done", done.count(), wave.tasks.len()),
            status: worst_status(wave),
            ..Task::default()
        };
        if let Some(previous) = nodes.last() {
            node.depends_on.push(&previous.id);
        }
        nodes.push(node);
    }
    nodes
}

fn worst_status(wave: &Wave) -> Status {
    for status in [Status::Failed, Status::Running, Status::Pending] {
        if wave.tasks.iter().any(|task| task.status == status) {
            return status;
        }
    }
    Status::Done
}

/// Every task under its wave, whole: what to do, what it waits for and how to verify it.
pub fn checklist(waves: &[Wave]) -> Safe {
    let awaited = awaited_ids(all_tasks(waves));
    let mut sections = Vec::new();
    for (wave, number) in waves.iter().zip(1..) {
        let items: Vec<String> = wave
            .tasks
            .iter()
            .map(|task| item(task, awaited.contains(task.id.as_str())))
            .collect();
        let title = literal(&one_line(&wave.title(number)));
        sections.push(format!("**{title}**\n\n{}", items.join("\n")));
    }
    Safe::markdown(&sections.join("\n\n"), usize::MAX)
}

/// A task's id is shown only if another task names it.
fn item(task: &Task, is_awaited: bool) -> String {
    let tick = if task.status == Status::Done {
        'x'
    } else {
        ' '
    };
    let mut item = format!("- [{tick}] **{}**", literal(&one_line(task.label())));
    if is_awaited {
        item += &format!(" ({})", Safe::code(&task.id));
    }
    if !task.description.trim().is_empty() {
        item += &format!(":{}", nested(&task.description, "  "));
    }
    if !task.depends_on.is_empty() {
        let ids = Safe::join(task.depends_on.iter().map(Safe::code), ", ");
        item += &format!("\n  - After: {ids}");
    }
    if !task.skills.is_empty() {
        let skills = Safe::join(task.skills.iter().map(|skill| Safe::code(skill)), ", ");
        item += &format!("\n  - Skills: {skills}");
    }
    if !task.verification.trim().is_empty() {
        item += &format!("\n  - Verify:{}", nested(&task.verification, "    "));
    }
    item
}

/// Text that follows a colon in a list item. Several lines go below it, where code can be a block.
fn nested(text: &str, indent: &str) -> String {
    let text = literal(text.replace("\r\n", "\n").replace('\r', "\n").trim());
    if !text.contains('\n') {
        return format!(" {text}");
    }
    let mut block = String::from("\n");
    for line in text.lines() {
        block.push('\n');
        if !line.is_empty() {
            block.extend([indent, line]);
        }
    }
    block + "\n"
}
