//! Waves as Markdown for a comment or a job summary.

use super::{Status, Task, Wave, mermaid};
use crate::markdown::{Safe, safe};
use crate::text::{cut, one_line};

/// GitHub draws no diagram past either of these.
const EDGE_LIMIT: usize = 500;
const TEXT_LIMIT: usize = 50_000;

/// A Mermaid block of about `limit` bytes at most. A graph too large for that, or for GitHub, is drawn by wave.
pub fn diagram(waves: &[Wave], anchors: bool, limit: usize) -> Safe {
    let fits = |text: &str| {
        text.len() <= limit.min(TEXT_LIMIT) && text.matches(" --> ").count() <= EDGE_LIMIT
    };
    let whole = mermaid::draw(waves, anchors);
    if fits(&whole) {
        return Safe::block("mermaid", &whole);
    }
    let tasks: usize = waves.iter().map(|wave| wave.tasks.len()).sum();
    let mut shown = waves.len().min(40);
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
    let node = |(wave, number): (&Wave, usize)| {
        let count = |status| {
            wave.tasks
                .iter()
                .filter(|task| task.status == status)
                .count()
        };
        let worst = [Status::Failed, Status::Running, Status::Pending]
            .into_iter()
            .find(|status| count(*status) > 0);
        Task {
            id: format!("w{number}"),
            agent_type: cut(&wave.title(number), 60).into_owned(),
            name: format!("{} of {} done", count(Status::Done), wave.tasks.len()),
            depends_on: (number > 1)
                .then(|| format!("w{}", number - 1))
                .into_iter()
                .collect(),
            status: worst.unwrap_or(Status::Done),
            ..Task::default()
        }
    };
    waves.iter().zip(1..).map(node).collect()
}

/// Every task under its wave, with what to do and how to verify it.
pub fn checklist(waves: &[Wave]) -> Safe {
    // Plans name files and commands in backticks, so inline Markdown is kept.
    let item = |task: &Task| {
        let tick = if task.status == Status::Done {
            'x'
        } else {
            ' '
        };
        let mut item = format!("- [{tick}] **{}**", Safe::text(task.label()));
        if !task.description.trim().is_empty() {
            item += &format!(": {}", one_line(&task.description));
        }
        if !task.verification.trim().is_empty() {
            item += &format!("\n  - Verify: {}", one_line(&task.verification));
        }
        item
    };
    let section = |(wave, number): (&Wave, usize)| {
        format!(
            "**{}**\n\n{}",
            Safe::text(&wave.title(number)),
            wave.tasks.iter().map(item).collect::<Vec<_>>().join("\n")
        )
    };
    Safe::markdown(
        &waves
            .iter()
            .zip(1..)
            .map(section)
            .collect::<Vec<_>>()
            .join("\n\n"),
        usize::MAX,
    )
}
