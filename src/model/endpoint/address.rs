//! Addresses below a base URL.

use reqwest::Url;

use crate::model::Failure;

pub fn below(base_url: &Url, path: &str) -> Url {
    let mut url = base_url.clone();
    url.set_path(&format!("{}{path}", base_url.path().trim_end_matches('/')));
    url
}

/// A gateway's address may have a query of its own, such as `?api-version=1`, which is kept.
pub fn join(base_url: &Url, target: &str) -> Result<Url, Failure> {
    let (path, query) = match target.split_once('?') {
        Some((path, query)) => (path, Some(query)),
        None => (target, None),
    };
    // Escaping leaves these as they are, and a URL reads them as a way to another path.
    if path
        .split('/')
        .skip(1)
        .any(|it| matches!(it, "" | "." | ".."))
    {
        let message = "the provider's `model` in agent.config.json is no model's name";
        return Err(Failure::unavailable(message));
    }
    let mut url = below(base_url, path);
    let queries: Vec<&str> = base_url.query().into_iter().chain(query).collect();
    if !queries.is_empty() {
        url.set_query(Some(&queries.join("&")));
    }
    Ok(url)
}
