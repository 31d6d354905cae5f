//! Base URLs from variables, and text that goes into a URL.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use crate::env;
use crate::error::invalid;

/// The base URL in a variable, without a trailing slash.
pub fn base_url(variable: &str) -> Result<Option<String>> {
    let Some(value) = env::var(variable) else {
        return Ok(None);
    };
    let url = parse_base_url(variable, &value)?;
    Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
}

pub fn parse_base_url(variable: &str, value: &str) -> Result<Url> {
    match Url::parse(value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(invalid!(
            "{variable} must be a URL that starts with http:// or https://"
        )),
    }
}

/// Any text as one segment of a path, or as one value of a query.
pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
