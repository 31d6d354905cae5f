//! The names of labels.

use super::{AgentConfig, CodyConfig};

/// The labels that only skflow and people may set, each with the key that names it.
pub(super) fn own_labels<'a>(
    agent: &'a AgentConfig,
    cody: &'a CodyConfig,
) -> [(&'static str, &'a str); 13] {
    let labels = &agent.labels;
    let states = &agent.state_labels;
    let cody = &cody.labels;
    [
        ("labels.agent_on", &labels.agent_on),
        ("labels.working", &labels.working),
        ("labels.needs_human", &labels.needs_human),
        ("labels.dev_checks", &labels.dev_checks),
        ("state_labels.UNDERSTANDING", &states.understanding),
        ("state_labels.PLANNING", &states.planning),
        ("state_labels.READY_TO_CODE", &states.ready_to_code),
        ("labels.enabled", &cody.enabled),
        ("labels.triggers.ask", &cody.triggers.ask),
        ("labels.triggers.clarify", &cody.triggers.clarify),
        ("labels.triggers.code", &cody.triggers.code),
        ("labels.triggers.retry", &cody.triggers.retry),
        ("labels.triggers.evaluate", &cody.triggers.evaluate),
    ]
}

/// GitHub compares labels and logins without case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

/// Whether GitHub can store this label and address it in a URL.
pub fn is_label_name(name: &str) -> bool {
    (1..=50).contains(&name.chars().count())
        && name.trim() == name
        && !matches!(name, "." | "..")
        && !name.contains(char::is_control)
}
