//! Adds keys to `agent.config.json`. All that is in it stays, byte for byte.

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use super::commands::{Sandbox, check_lines};
use super::login::Login;
use crate::config::{AGENT_PATH, Document, FILE_LIMIT};
use crate::error::invalid;

pub const EMPTY: &str = "{}\n";

/// The keys that `init` writes and the file lacks. One that is there stays, whatever its value.
pub fn missing_keys(
    file: &str,
    sandbox: &Sandbox,
    login: Option<&Login>,
) -> Result<Map<String, Value>> {
    let present: Value =
        Document::decode(AGENT_PATH.into(), file.as_bytes(), FILE_LIMIT)?.json()?;
    let mut keys = Map::new();
    if let Some(login) = login
        && present.get("providers").is_none()
    {
        let providers = json!({ &login.provider: { "via": login.via } });
        keys.insert("providers".into(), providers);
    }
    if present.get("conversation").is_none() {
        let all = json!({ "start": true, "follow_up": true, "resume": true, "notify": true });
        keys.insert("conversation".into(), all);
    }
    if present.get("sandbox").is_none() && !sandbox.is_empty() {
        let commands = json!({
            "setup": sandbox.setup,
            "format": sandbox.format,
            "checks": check_lines(&sandbox.checks),
        });
        keys.insert("sandbox".into(), commands);
    }
    Ok(keys)
}

/// `file` holds a JSON object, and the keys go at its end, in its own layout.
pub fn add(file: &str, keys: &Map<String, Value>) -> Result<String> {
    if keys.is_empty() {
        return Ok(file.to_owned());
    }
    let Some(end) = file.rfind('}') else {
        return Err(invalid!("{AGENT_PATH}: expected a JSON object"));
    };
    let mut written = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent_of(file).as_bytes());
    keys.serialize(&mut Serializer::with_formatter(&mut written, formatter))?;
    let mut written = String::from_utf8(written)?;
    if file.contains("\r\n") {
        written = written.replace('\n', "\r\n");
    }
    let before = file[..end].trim_end();
    let comma = if before.ends_with('{') { "" } else { "," };
    Ok(format!(
        "{before}{comma}{}{}",
        &written[1..],
        &file[end + 1..]
    ))
}

fn indent_of(file: &str) -> &str {
    let second_line = file.lines().nth(1).unwrap_or_default();
    match &second_line[..second_line.len() - second_line.trim_start().len()] {
        "" => "  ",
        indent => indent,
    }
}
