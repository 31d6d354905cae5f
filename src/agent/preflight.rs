//! `skflow --check`: everything that can be known before a token is spent.

use anyhow::{Result, anyhow};
use chrono::SecondsFormat;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Inputs, contract, prompt};
use crate::config::{Settings, Step, same_name};
use crate::github::runner::Outcome;
use crate::github::{GitHub, RepoName};
use crate::markdown::{Safe, safe};
use crate::model::Provider;
use crate::{env, plan};

/// The report to write. Only a file or a name that is invalid is an error.
pub async fn preflight(inputs: Inputs<'_>, live: bool) -> Result<(Value, Outcome)> {
    compile_files(&inputs)?;
    let settings = &inputs.settings;
    let names = inputs
        .provider
        .map_or_else(|| configured_providers(settings), |name| vec![name]);
    let providers: Vec<Provider> = names
        .into_iter()
        .map(|name| Provider::named(name, settings))
        .collect::<Result<_>>()?;
    providers
        .iter()
        .filter(|provider| provider.has_retired_model())
        .for_each(|provider| tracing::warn!("{}", provider.model_advice()));

    let mut missing: Vec<String> = Vec::new();
    for variable in providers.iter().flat_map(Provider::missing_variables) {
        missing.extend((!missing.contains(&variable)).then_some(variable));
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
        let results = check_live(&providers).await;
        faults.extend(results.iter().filter_map(|(name, result)| {
            result
                .as_ref()
                .err()
                .map(|error| format!("{name}: {error:#}"))
        }));
        report["live"] = results
            .into_iter()
            .map(|(name, result)| {
                (
                    name,
                    result.map_or_else(|error| format!("{error:#}"), |()| "ok".into()),
                )
            })
            .collect();
    }
    report["ok"] = faults.is_empty().into();
    let outcome = if faults.is_empty() {
        Outcome::done("the preflight passed")
    } else {
        Outcome::failed(&anyhow!(faults.join("\n")))
    };
    Ok((report, outcome.summary(table(&providers))))
}

fn compile_files(inputs: &Inputs<'_>) -> Result<()> {
    let files = inputs.files;
    for step in Step::ALL {
        prompt::template(prompt::template_document(files, step)?)?;
    }
    inputs.template.clone().map(prompt::template).transpose()?;
    contract::schema(
        &inputs
            .schema
            .clone()
            .map_or_else(|| contract::schema_document(files), Ok)?,
        true,
    )?;
    plan::template(files)?;
    plan::project_recipes(files).map(drop)
}

fn configured_providers(settings: &Settings) -> Vec<&str> {
    let choice = &settings.cody.providers;
    let named = || {
        settings
            .agent
            .providers
            .keys()
            .chain(&choice.default)
            .chain(choice.by_step.values())
            .chain(&choice.fallback_order)
    };
    let mut names = settings.provider_names();
    names.retain(|name| named().any(|named| same_name(named, name)));
    if names.is_empty() {
        vec!["codex", "claude", "gemini"]
    } else {
        names
    }
}

fn describe(provider: &Provider) -> Value {
    let secret = (!provider.is_offline()).then(|| provider.key_variable());
    let present = secret
        .as_ref()
        .is_some_and(|variable| env::var(variable).is_some());
    json!({ "provider": provider.name, "model": provider.model, "kind": provider.kind, "secret": secret, "secret_present": present })
}

async fn check_live(providers: &[Provider]) -> Vec<(String, Result<()>)> {
    let ready = providers
        .iter()
        .filter(|provider| !provider.is_offline() && provider.missing_variables().is_empty());
    let models = ready.map(async |provider| {
        (
            provider.name.clone(),
            provider.check_live().await.map_err(Into::into),
        )
    });
    let token = async {
        if env::var("GITHUB_TOKEN").is_none() {
            tracing::warn!("GITHUB_TOKEN is not set, so access to GitHub was not checked");
            return None;
        }
        Some(("GITHUB_TOKEN".to_owned(), check_token().await))
    };
    let (models, token) = tokio::join!(join_all(models), token);
    models.into_iter().chain(token).collect()
}

/// Reading is all that can be proved without writing something.
async fn check_token() -> Result<()> {
    let github = GitHub::from_env(true)?;
    github.own_login().await?;
    if let Some(repo) = env::var("GITHUB_REPOSITORY") {
        let repo: RepoName = repo.parse().map_err(anyhow::Error::msg)?;
        github
            .get::<Value>(&format!("/repos/{repo}/issues?per_page=1"))
            .await?;
    }
    Ok(())
}

fn table(providers: &[Provider]) -> Safe {
    let row = |provider: &Provider| {
        let missing = provider.missing_variables();
        let note = if provider.has_retired_model() {
            " (retired)"
        } else {
            ""
        };
        safe!(
            "| {} | {}{} | {} |",
            Safe::text(&provider.name),
            Safe::text(&provider.model),
            note,
            Safe::text(&missing.join(", "))
        )
    };
    Safe::join(
        [safe!("| Provider | Model | Missing |\n|---|---|---|")]
            .into_iter()
            .chain(providers.iter().map(row)),
        "\n",
    )
}
