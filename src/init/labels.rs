//! `init --labels`: creates the labels that are missing, and leaves the others as they are.

use anyhow::Result;
use reqwest::Url;
use serde_json::{Value, json};

use super::checkout::Checkout;
use super::words;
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
    let present = async || -> Result<Labels> {
        let labels: Vec<Value> = if github.has_token() {
            github.list(&route).await?
        } else {
            Vec::new()
        };
        Ok(labels
            .iter()
            .filter_map(|label| label["name"].as_str())
            .collect())
    };
    let mut change = present().await?.change();
    for label in words::labels(settings) {
        if change.after().has(label.name) {
            continue;
        }
        change.set(label.name, true);
        if !dry_run {
            let body = json!({
                "name": label.name,
                "color": label.color,
                "description": label.description,
            });
            let look = async || {
                if present().await?.has(label.name) {
                    Ok(Some(Value::Null))
                } else {
                    Ok(None)
                }
            };
            github.create::<Value>(&route, &body, look).await?;
        }
        console::print(&words::label_created(label.name, &repo, dry_run));
    }
    Ok(change.added().len())
}

fn repository(checkout: &Checkout) -> Result<RepoName> {
    if let Some(name) = env::var("GITHUB_REPOSITORY") {
        return name
            .parse()
            .map_err(|fault| invalid!("GITHUB_REPOSITORY: {fault}"));
    }
    let server = github::server_url();
    let on_server = checkout
        .origin_url()
        .and_then(|remote| repository_at(&remote, &server));
    on_server.ok_or_else(|| words::unknown_repository(&server))
}

/// A remote on another host may share its name with a stranger's repository on this one.
fn repository_at(remote: &str, server: &str) -> Option<RepoName> {
    let url = if remote.contains("://") {
        remote.to_owned()
    } else {
        format!("ssh://{}", remote.replacen(':', "/", 1))
    };
    let url = Url::parse(&url).ok()?;
    let server = Url::parse(server).ok()?;
    let is_here = url.host_str()?.eq_ignore_ascii_case(server.host_str()?);
    if !is_here {
        return None;
    }
    url.path()
        .trim_matches('/')
        .trim_end_matches(".git")
        .parse()
        .ok()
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
