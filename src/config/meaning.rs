//! What well-formed settings must also mean. Every fault is reported at once.

use anyhow::Result;

use super::labels::own_labels;
use super::{
    AgentConfig, CodyConfig, CommentThread, ProviderConfig, ProviderKind, PullRequestConfig,
    is_label_name, same_name,
};
use crate::error::{did_you_mean, invalid};
use crate::markdown::CLOSING_KEYWORDS;
use crate::text::fill;

pub(super) fn check(
    agent: &AgentConfig,
    agent_file: &str,
    cody: &CodyConfig,
    cody_file: &str,
) -> Result<()> {
    let mut faults = Vec::new();
    let own_labels = own_labels(agent, cody);
    for (index, (key, label)) in own_labels.iter().enumerate() {
        let file = if *key == "labels.enabled" || key.starts_with("labels.triggers") {
            cody_file
        } else {
            agent_file
        };
        let earlier = &own_labels[..index];
        if !is_label_name(label) {
            faults.push(format!(
                "{file}: {key}: expected a label of 1 to 50 characters, without spaces around it"
            ));
        } else if let Some((other, _)) = earlier.iter().find(|(_, it)| same_name(it, label)) {
            faults.push(format!(
                "{file}: {key}: `{label}` is already {other}; expected a label of its own"
            ));
        }
    }
    for fault in agent_faults(agent) {
        faults.push(format!("{agent_file}: {fault}"));
    }
    for fault in cody_faults(cody, agent) {
        faults.push(format!("{cody_file}: {fault}"));
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(invalid!("{}", faults.join("\n")))
    }
}

fn agent_faults(agent: &AgentConfig) -> Vec<String> {
    let mut faults = thread_faults(&agent.comment_thread);
    for (name, provider) in &agent.providers {
        if let Some(fault) = provider_fault(name, provider) {
            faults.push(format!("providers.{name}: {fault}"));
        }
    }
    for name in &agent.provider_labels {
        faults.extend(unknown_provider(agent, "provider_labels", name));
    }
    let patterns = [
        ("trigger_phrases", &agent.trigger_phrases[..]),
        ("label_allowlist_prefixes", &agent.label_allowlist_prefixes),
        (
            "capability_label_prefix",
            std::slice::from_ref(&agent.capability_label_prefix),
        ),
    ];
    for (key, texts) in patterns {
        if texts.iter().any(|text| text.trim().is_empty()) {
            faults.push(format!("{key}: an empty text would match everything"));
        }
    }
    if let Some(sandbox) = &agent.sandbox {
        faults.extend(sandbox.faults());
    }
    let amounts = [
        ("max_cost_per_issue", agent.budget.max_cost_per_issue),
        ("max_minutes", agent.budget.max_minutes),
    ];
    for (key, amount) in amounts {
        if amount <= 0.0 {
            faults.push(format!("budget.{key}: expected a number above 0"));
        }
    }
    faults
}

fn provider_fault(name: &str, provider: &ProviderConfig) -> Option<&'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if name.is_empty() || name.len() > 40 || !name.chars().all(is_allowed) {
        return Some("expected a name of up to 40 letters, digits, `-` and `_`");
    }
    let Some(kind) = provider.kind_for(name) else {
        return Some("expected a `kind`: openai, anthropic, gemini or openai-compatible");
    };
    if (kind == ProviderKind::Offline) != (name == "offline") {
        return Some("the name `offline` and the kind `offline` only go together");
    }
    if let Some(model) = &provider.model
        && (model.trim().is_empty() || model.len() > 200)
    {
        return Some("model: expected a model's name");
    }
    if let Some(prices) = provider.prices {
        let all = [
            Some(prices.input),
            prices.cached,
            prices.cache_write,
            Some(prices.output),
        ];
        if all.into_iter().flatten().any(|price| price < 0.0) {
            return Some("prices: expected US dollars for a million tokens, from 0 up");
        }
    }
    None
}

fn cody_faults(cody: &CodyConfig, agent: &AgentConfig) -> Vec<String> {
    let mut faults = thread_faults(&cody.comment_thread);
    let sequence = &cody.workflow.default_sequence;
    if sequence.is_empty() || !sequence.is_sorted_by(|a, b| a < b) {
        faults.push(
            "workflow.default_sequence: expected some of UNDERSTANDING, PLANNING, READY_TO_CODE, \
             in that order"
                .into(),
        );
    }
    let mut retry_labels = cody.workflow.manual_retry_labels.iter().flatten();
    if !retry_labels.all(|label| is_label_name(label)) {
        faults.push("workflow.manual_retry_labels: expected labels of 1 to 50 characters".into());
    }

    let choice = &cody.providers;
    if let Some(name) = &choice.default {
        faults.extend(unknown_provider(agent, "providers.default", name));
    }
    for name in choice.by_step.values() {
        faults.extend(unknown_provider(agent, "providers.by_step", name));
    }
    for name in &choice.fallback_order {
        faults.extend(unknown_provider(agent, "providers.fallback_order", name));
        if same_name(name, "offline") {
            let fault = "`offline` uses no model, so it cannot stand in for one";
            faults.push(format!("providers.fallback_order: {fault}"));
        }
    }
    for name in cody.check_mode.required_secrets_by_provider.keys() {
        let key = "check_mode.required_secrets_by_provider";
        faults.extend(unknown_provider(agent, key, name));
    }
    faults.extend(pull_request_faults(&cody.pull_request));
    faults
}

fn pull_request_faults(pull: &PullRequestConfig) -> Vec<String> {
    let mut faults = Vec::new();
    if !CLOSING_KEYWORDS.contains(&pull.closing_keyword.to_lowercase().as_str()) {
        faults.push(format!(
            "pull_request.closing_keyword: expected one that GitHub knows: {}",
            CLOSING_KEYWORDS.join(", ")
        ));
    }
    if !is_branch_name(&format!("{}1", pull.branch_prefix)) {
        faults.push(
            "pull_request.branch_prefix: expected the start of a branch name, such as \
             `cody/issue-`"
                .into(),
        );
    }
    let templates = [
        ("link", &pull.link_template),
        ("commit_message", &pull.commit_message_template),
        ("title", &pull.title_template),
    ];
    for (key, template) in templates {
        if !is_template(template) {
            faults.push(format!(
                "pull_request.{key}_template: expected text with only {{title}}, {{issue_number}} and \
                 {{issue_title}} in braces"
            ));
        }
    }
    for pattern in &pull.protected_paths {
        if let Err(error) = globset::Glob::new(pattern) {
            faults.push(format!("pull_request.protected_paths: {error}"));
        }
    }
    faults
}

/// Git allows more, but these names need no care in a URL or a workflow.
fn is_branch_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with(['.', '-']) && !part.ends_with(".lock");
    name.chars().all(is_allowed) && name.split('/').all(is_part) && !name.contains("..")
}

/// Whether it gives some text, and has no placeholder but the known ones.
fn is_template(template: &str) -> bool {
    let values = [
        ("issue_number", "1"),
        ("issue_title", "title"),
        ("title", "title"),
    ];
    let filled = fill(template, &values);
    match filled.split_once('{') {
        Some((_, rest)) => !rest.contains('}'),
        None => !filled.trim().is_empty(),
    }
}

fn is_marker(marker: &str) -> bool {
    if let Some(rest) = marker.strip_prefix("<!--")
        && let Some(inside) = rest.strip_suffix("-->")
    {
        !inside.trim().is_empty() && inside.len() <= 200 && !inside.contains(['>', '\n', '\r'])
    } else {
        false
    }
}

fn thread_faults(thread: &CommentThread) -> Vec<String> {
    let mut faults = Vec::new();
    if let Some(marker) = &thread.marker
        && !is_marker(marker)
    {
        faults.push(
            "comment_thread.marker: expected one short HTML comment, such as <!-- my-agent -->"
                .into(),
        );
    }
    if let Some(title) = &thread.title
        && !(1..=100).contains(&title.trim().chars().count())
    {
        faults.push("comment_thread.title: expected 1 to 100 characters".into());
    }
    faults
}

fn unknown_provider(agent: &AgentConfig, key: &str, name: &str) -> Option<String> {
    let known = agent.provider_names();
    if known.iter().any(|known| same_name(known, name)) {
        return None;
    }
    Some(format!(
        "{key}: unknown provider `{name}`{}; expected one of {}",
        did_you_mean(name, known.iter().copied()),
        known.join(", ")
    ))
}
