//! What well-formed settings must also mean. Every fault is reported at once.

use anyhow::Result;

use super::{BUILT_IN_PROVIDERS, CommentThread, ProviderKind, Settings, is_label_name, same_name};
use crate::error::{did_you_mean, invalid};
use crate::text::fill;

const CLOSING_KEYWORDS: [&str; 9] = [
    "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
];

pub(super) fn check(settings: &Settings, agent_file: &str, cody_file: &str) -> Result<()> {
    let mut faults = Vec::new();
    let own_labels = settings.own_labels();
    for (index, (key, label)) in own_labels.iter().enumerate() {
        let file = if *key == "labels.enabled" || key.starts_with("labels.triggers") {
            cody_file
        } else {
            agent_file
        };
        if !is_label_name(label) {
            faults.push(format!(
                "{file}: {key}: expected a label of 1 to 50 characters, without spaces around it"
            ));
        } else if let Some((other, _)) = own_labels[..index]
            .iter()
            .find(|(_, earlier)| same_name(earlier, label))
        {
            faults.push(format!(
                "{file}: {key}: `{label}` is already {other}; expected a label of its own"
            ));
        }
    }
    faults.extend(
        agent_faults(settings)
            .into_iter()
            .map(|fault| format!("{agent_file}: {fault}")),
    );
    faults.extend(
        cody_faults(settings)
            .into_iter()
            .map(|fault| format!("{cody_file}: {fault}")),
    );
    if faults.is_empty() {
        Ok(())
    } else {
        Err(invalid!("{}", faults.join("\n")))
    }
}

fn agent_faults(settings: &Settings) -> Vec<String> {
    let agent = &settings.agent;
    let mut faults = thread_faults(&agent.comment_thread);
    for (name, provider) in &agent.providers {
        let built_in = BUILT_IN_PROVIDERS
            .iter()
            .find(|(built_in, ..)| built_in == name);
        let kind = provider.kind.or(built_in.map(|(_, kind, _)| *kind));
        let fault = if name.is_empty()
            || name.len() > 40
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            "expected a name of up to 40 letters, digits, `-` and `_`"
        } else if kind.is_none() {
            "expected a `kind`: openai, anthropic, gemini or openai-compatible"
        } else if (kind == Some(ProviderKind::Offline)) != (name == "offline") {
            "the name `offline` and the kind `offline` only go together"
        } else if provider
            .model
            .as_ref()
            .is_some_and(|model| model.trim().is_empty() || model.len() > 200)
        {
            "model: expected a model's name"
        } else {
            continue;
        };
        faults.push(format!("providers.{name}: {fault}"));
    }
    faults.extend(
        agent
            .provider_labels
            .iter()
            .filter_map(|name| unknown_provider(settings, "provider_labels", name)),
    );
    let lists = [
        ("trigger_phrases", &agent.trigger_phrases),
        ("label_allowlist_prefixes", &agent.label_allowlist_prefixes),
    ];
    let with_blank = lists
        .iter()
        .filter(|(_, list)| list.iter().any(|item| item.trim().is_empty()));
    faults
        .extend(with_blank.map(|(key, _)| format!("{key}: an empty text would match everything")));
    if agent.capability_label_prefix.trim().is_empty() {
        faults.push("capability_label_prefix: an empty text would match everything".into());
    }
    faults
}

fn cody_faults(settings: &Settings) -> Vec<String> {
    let cody = &settings.cody;
    let mut faults = thread_faults(&cody.comment_thread);
    let sequence = &cody.workflow.default_sequence;
    if sequence.is_empty() || !sequence.is_sorted_by(|a, b| a < b) {
        faults.push(
            "workflow.default_sequence: expected some of UNDERSTANDING, PLANNING, READY_TO_CODE, in that order".into(),
        );
    }
    if !cody
        .workflow
        .manual_retry_labels
        .iter()
        .flatten()
        .all(|label| is_label_name(label))
    {
        faults.push("workflow.manual_retry_labels: expected labels of 1 to 50 characters".into());
    }

    let choice = &cody.providers;
    let named = (choice
        .default
        .iter()
        .map(|name| ("providers.default", name)))
    .chain(
        choice
            .by_step
            .values()
            .map(|name| ("providers.by_step", name)),
    )
    .chain(
        choice
            .fallback_order
            .iter()
            .map(|name| ("providers.fallback_order", name)),
    )
    .chain(
        cody.check_mode
            .required_secrets_by_provider
            .keys()
            .map(|name| ("check_mode.required_secrets_by_provider", name)),
    );
    faults.extend(named.filter_map(|(key, name)| unknown_provider(settings, key, name)));
    if choice
        .fallback_order
        .iter()
        .any(|name| same_name(name, "offline"))
    {
        faults.push(
            "providers.fallback_order: `offline` uses no model, so it cannot stand in for one"
                .into(),
        );
    }

    let pull = &cody.pull_request;
    if !CLOSING_KEYWORDS.contains(&pull.closing_keyword.to_lowercase().as_str()) {
        faults.push(format!(
            "pull_request.closing_keyword: expected one that GitHub knows: {}",
            CLOSING_KEYWORDS.join(", ")
        ));
    }
    let branch = format!("{}1", pull.branch_prefix);
    let well_formed =
        |part: &str| !part.is_empty() && !part.starts_with(['.', '-']) && !part.ends_with(".lock");
    if !branch.split('/').all(well_formed)
        || branch.contains("..")
        || !branch
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-".contains(c))
    {
        faults.push("pull_request.branch_prefix: expected the start of a branch name, such as `cody/issue-`".into());
    }
    let templates = [
        ("link", &pull.link_template),
        ("commit_message", &pull.commit_message_template),
        ("title", &pull.title_template),
    ];
    for (key, template) in templates {
        let filled = fill(template, &[("issue_number", "1"), ("issue_title", "title")]);
        if filled.trim().is_empty()
            || filled
                .split_once('{')
                .is_some_and(|(_, rest)| rest.contains('}'))
        {
            faults.push(format!(
                "pull_request.{key}_template: expected text with only {{issue_number}} and {{issue_title}} in braces"
            ));
        }
    }
    let bad_globs = pull
        .protected_paths
        .iter()
        .filter_map(|pattern| globset::Glob::new(pattern).err());
    faults.extend(bad_globs.map(|error| format!("pull_request.protected_paths: {error}")));
    faults
}

fn thread_faults(thread: &CommentThread) -> Vec<String> {
    let mut faults = Vec::new();
    let is_marker = |marker: &str| {
        let inside = marker
            .strip_prefix("<!--")
            .and_then(|rest| rest.strip_suffix("-->"));
        inside.is_some_and(|inside| {
            !inside.trim().is_empty() && inside.len() <= 200 && !inside.contains(['>', '\n', '\r'])
        })
    };
    if !thread.marker.as_deref().is_none_or(is_marker) {
        faults.push(
            "comment_thread.marker: expected one short HTML comment, such as <!-- my-agent -->"
                .into(),
        );
    }
    if thread
        .title
        .as_ref()
        .is_some_and(|title| !(1..=100).contains(&title.trim().chars().count()))
    {
        faults.push("comment_thread.title: expected 1 to 100 characters".into());
    }
    faults
}

fn unknown_provider(settings: &Settings, key: &str, name: &str) -> Option<String> {
    let known = settings.provider_names();
    let hint = || did_you_mean(name, known.iter().copied());
    let is_known = known.iter().any(|known| same_name(known, name));
    (!is_known).then(|| {
        format!(
            "{key}: unknown provider `{name}`{}; expected one of {}",
            hint(),
            known.join(", ")
        )
    })
}
