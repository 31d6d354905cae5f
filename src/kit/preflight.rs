//! `skflow --check`: everything that can be known before a token is spent.

use anyhow::{Context, Result, anyhow};
use chrono::SecondsFormat;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Inputs;
use crate::agent::{contract, prompt};
use crate::checks::Check;
use crate::config::{Settings, Step, same_name};
use crate::github::runner::Outcome;
use crate::github::{GitHub, RepoName};
use crate::markdown::{Safe, safe};
use crate::model::Provider;
use crate::{env, plan};

const NO_LOOK_UP: &str = "not checked: only a paid request would prove a model in a cloud";

/// The report to write. Only a file or a name that is invalid is an error.
pub async fn preflight(inputs: Inputs<'_>, live: bool) -> Result<(Value, Outcome)> {
    compile_files(&inputs)?;
    let settings = &inputs.settings;
    if let Some(sandbox) = &settings.agent.sandbox {
        Check::parse_all(&sandbox.checks).context("agent.config.json: sandbox.checks")?;
    }
    let names = match inputs.provider {
        Some(name) => vec![name],
        None => configured_providers(settings),
    };
    let mut providers = Vec::new();
    let mut missing = Vec::new();
    for name in names {
        let provider = Provider::named(name, settings)?;
        if provider.has_retired_model() {
            tracing::warn!("{}", provider.model_advice());
        }
        for variable in provider.missing_variables() {
            if !missing.contains(&variable) {
                missing.push(variable);
            }
        }
        providers.push(provider);
    }
    let mut faults = Vec::new();
    if !missing.is_empty() && settings.cody.check_mode.validate_required_secrets {
        faults.push(format!("not set, or empty: {}", missing.join(", ")));
    }
    let mut report = json!({
        "ok": false,
        "checked_at": chrono::Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
        "providers": providers.iter().map(describe).collect::<Value>(),
        "missing_secrets": missing,
    });
    if live {
        report["live"] = check_live(&providers, &mut faults).await;
    }
    report["ok"] = faults.is_empty().into();
    let outcome = if faults.is_empty() {
        Outcome::done("the preflight passed")
    } else {
        Outcome::failed(&anyhow!(faults.join("\n")))
    };
    Ok((report, outcome.summary(table(&providers))))
}

/// Reads every prompt, schema and recipe, only to find their faults.
fn compile_files(inputs: &Inputs<'_>) -> Result<()> {
    let files = inputs.files;
    for step in Step::ALL {
        prompt::template(prompt::template_document(files, step)?)?;
    }
    if let Some(template) = &inputs.template {
        prompt::template(template.clone())?;
    }
    contract::schema(&inputs.contract()?, &[contract::plan_field()])?;
    plan::template(files)?;
    plan::project_recipes(files)?;
    Ok(())
}

/// Those that either file names, or else the three vendors.
fn configured_providers(settings: &Settings) -> Vec<&str> {
    let choice = &settings.cody.providers;
    let mut named: Vec<&String> = settings.agent.providers.keys().collect();
    named.extend(&choice.default);
    named.extend(choice.by_step.values());
    named.extend(&choice.fallback_order);
    let mut names = settings.provider_names();
    names.retain(|name| named.iter().any(|named| same_name(named, name)));
    if names.is_empty() {
        vec!["codex", "claude", "gemini"]
    } else {
        names
    }
}

fn describe(provider: &Provider) -> Value {
    let secret = provider.key_variable();
    let mut description = json!({
        "provider": provider.name,
        "model": provider.model,
        "kind": provider.kind,
        "secret": secret,
        "secret_present": secret.and_then(env::var).is_some(),
    });
    if let Some(via) = provider.via {
        description["via"] = json!(via);
    }
    description
}

/// Asks each provider's server and GitHub at once. Gives the report's part, and adds to `faults`.
async fn check_live(providers: &[Provider], faults: &mut Vec<String>) -> Value {
    let mut report = json!({});
    let mut asked = Vec::new();
    for provider in providers {
        if provider.is_offline() || !provider.missing_variables().is_empty() {
            continue;
        }
        if provider.is_in_cloud() {
            tracing::warn!("{} was {NO_LOOK_UP}", provider.name);
            report[&provider.name] = NO_LOOK_UP.into();
        } else {
            asked.push(provider);
        }
    }
    let models = join_all(asked.iter().map(|provider| provider.check_live()));
    let token = async {
        if env::var("GITHUB_TOKEN").is_none() {
            tracing::warn!("GITHUB_TOKEN is not set, so access to GitHub was not checked");
            return None;
        }
        Some(check_token().await)
    };
    let (models, token) = tokio::join!(models, token);

    let mut record = |name: &str, result: Result<()>| match result {
        Ok(()) => report[name] = "ok".into(),
        Err(error) => {
            report[name] = format!("{error:#}").into();
            faults.push(format!("{name}: {error:#}"));
        }
    };
    for (provider, result) in asked.iter().zip(models) {
        record(&provider.name, result.map_err(Into::into));
    }
    if let Some(result) = token {
        record("GITHUB_TOKEN", result);
    }
    report
}

/// Reading is all that can be proved without writing something.
async fn check_token() -> Result<()> {
    let github = GitHub::from_env(true)?;
    github.token_login().await?;
    if let Some(repo) = env::var("GITHUB_REPOSITORY") {
        let repo: RepoName = repo.parse().map_err(anyhow::Error::msg)?;
        github
            .get::<Value>(&format!("/repos/{repo}/issues?per_page=1"))
            .await?;
    }
    Ok(())
}

fn table(providers: &[Provider]) -> Safe {
    let mut rows = vec![safe!("| Provider | Model | Missing |\n|---|---|---|")];
    for provider in providers {
        let missing = provider.missing_variables();
        let note = if provider.has_retired_model() {
            " (retired)"
        } else {
            ""
        };
        rows.push(safe!(
            "| {} | {}{} | {} |",
            Safe::text(&provider.name),
            Safe::text(&provider.model),
            note,
            Safe::text(&missing.join(", "))
        ));
    }
    Safe::join(rows, "\n")
}
