//! `init --labels`: creates the labels that are missing, and leaves the others as they are.

use anyhow::Result;
use reqwest::Url;
use serde::Serialize;
use serde_json::{Value, json};

use super::checkout::Checkout;
use super::values::string;
use super::wording;
use crate::config::Settings;
use crate::error::invalid;
use crate::github::{self, GitHub, Labels, RepoName};
use crate::{console, env};

/// Gives the number of labels that were missing.
pub async fn create_missing(
    checkout: &Checkout,
    settings: &Settings,
    dry_run: bool,
) -> Result<usize> {
    let repo = repository(checkout)?;
    let github = GitHub::from_env(dry_run)?;
    let route = format!("/repos/{repo}/labels");
    // Without a token, a dry run still shows every label that is wanted.
    let read_labels = async || -> Result<Labels> {
        if !github.has_token() {
            return Ok(Labels::default());
        }
        let labels: Vec<Value> = github.list(&route).await?;
        Ok(labels.iter().map(|label| string(&label["name"])).collect())
    };
    let mut change = read_labels().await?.change();
    for label in wanted(settings) {
        if change.after().has(label.name) {
            continue;
        }
        change.set(label.name, true);
        if !dry_run {
            // If GitHub's reply is lost, this tells whether the label was made all the same.
            let look_for_it = async || {
                if read_labels().await?.has(label.name) {
                    Ok(Some(Value::Null))
                } else {
                    Ok(None)
                }
            };
            github
                .create::<Value>(&route, &json!(label), look_for_it)
                .await?;
        }
        console::print(&wording::label_created(label.name, &repo, dry_run));
    }
    Ok(change.added().len())
}

#[derive(Serialize)]
struct Label<'a> {
    name: &'a str,
    color: &'static str,
    description: &'static str,
}

fn wanted(settings: &Settings) -> Vec<Label<'_>> {
    // Labels of one kind share a colour.
    const SWITCH: &str = "0e8a16";
    const STATE: &str = "1d76db";
    const BUTTON: &str = "5319e7";
    const RESUME: &str = "Add to resume after a person was needed";
    let own = &settings.agent.labels;
    let states = &settings.agent.state_labels;
    let enabled = &settings.cody.labels.enabled;
    let buttons = &settings.cody.labels.triggers;
    #[rustfmt::skip]
    let mut rows = vec![
        (&own.agent_on, SWITCH, "The agent answers here, one state at a time"),
        (enabled, SWITCH, "The agent answers here, and goes on until a person is needed"),
        (&own.working, "fbca04", "The agent is taking a turn"),
        (&own.needs_human, "d93f0b", "Waiting for a person"),
        (&own.dev_checks, "c2e0c6", "The dev checks pass"),
        (&states.understanding, STATE, "The agent is working out what is asked"),
        (&states.planning, STATE, "The agent is planning the work"),
        (&states.ready_to_code, STATE, "The plan is ready for approval"),
        (&buttons.ask, BUTTON, "Add for a free-form answer"),
        (&buttons.clarify, BUTTON, "Add to go back to understanding"),
        (&buttons.code, BUTTON, "Add to approve the plan and get a draft pull request"),
        (&buttons.retry, BUTTON, RESUME),
        (&buttons.evaluate, BUTTON, "Add to have the agent look again"),
    ];
    for name in settings.cody.workflow.manual_retry_labels.iter().flatten() {
        rows.push((name, BUTTON, RESUME));
    }
    for name in &settings.agent.provider_labels {
        rows.push((name, "bfdadc", "This provider answers"));
    }
    let labels = rows.into_iter().map(|(name, color, description)| Label {
        name,
        color,
        description,
    });
    labels.collect()
}

fn repository(checkout: &Checkout) -> Result<RepoName> {
    if let Some(name) = env::var("GITHUB_REPOSITORY") {
        return name
            .parse()
            .map_err(|fault| invalid!("GITHUB_REPOSITORY: {fault}"));
    }
    let server = github::server_url();
    if let Some(remote) = &checkout.origin_url
        && let Some(repo) = repository_at(remote, &server)
    {
        return Ok(repo);
    }
    Err(wording::unknown_repository(&server))
}

/// A remote on another host may share its name with a stranger's repository on this one.
fn repository_at(remote: &str, server: &str) -> Option<RepoName> {
    let url = if remote.contains("://") {
        remote.to_owned()
    } else {
        // The short form, `git@HOST:OWNER/NAME`.
        format!("ssh://{}", remote.replacen(':', "/", 1))
    };
    let url = Url::parse(&url).ok()?;
    let server = Url::parse(server).ok()?;
    if !url.host_str()?.eq_ignore_ascii_case(server.host_str()?) {
        return None;
    }
    let name = url.path().trim_matches('/').trim_end_matches(".git");
    name.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::repository_at;

    #[test]
    fn a_remote_names_a_repository_only_on_the_same_host() {
        let name =
            |remote| repository_at(remote, "https://github.com").map(|repo| repo.to_string());
        for remote in [
            "https://github.com/acme/shop",
            "https://user:secret@github.com/acme/shop.git/",
            "git@GitHub.com:acme/shop.git",
            "ssh://git@github.com:22/acme/shop.git",
        ] {
            assert_eq!(name(remote).as_deref(), Some("acme/shop"), "{remote}");
        }
        for remote in [
            "git@git.example:acme/shop.git",
            "https://github.com.example/acme/shop",
            "/srv/acme/shop",
            "",
        ] {
            assert_eq!(name(remote), None, "{remote}");
        }
    }
}
