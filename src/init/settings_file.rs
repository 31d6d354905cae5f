//! Adds keys to `agent.config.json`. All that is in it stays, byte for byte.

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use super::commands::{SandboxCommands, check_lines};
use super::login::Login;
use crate::config::{AGENT_PATH, Document, FILE_LIMIT};
use crate::error::invalid;

pub const EMPTY: &str = "{}\n";

/// The value of each key that `init` writes, if the file is to get it.
#[derive(Default)]
pub struct NewKeys {
    pub providers: Option<Value>,
    pub conversation: Option<Value>,
    pub sandbox: Option<Value>,
}

impl NewKeys {
    /// A key that the file has stays, whatever its value.
    pub fn for_file(file: &str, sandbox: &SandboxCommands, login: Option<&Login>) -> Result<Self> {
        let present: Value = document(file)?.json()?;
        let mut keys = Self::default();
        if let Some(login) = login
            && present.get("providers").is_none()
        {
            keys.providers = Some(json!({ &login.provider: { "via": login.via } }));
        }
        if present.get("conversation").is_none() {
            let all = json!({ "start": true, "follow_up": true, "resume": true, "notify": true });
            keys.conversation = Some(all);
        }
        if present.get("sandbox").is_none() && !sandbox.is_empty() {
            keys.sandbox = Some(json!({
                "setup": sandbox.setup,
                "format": sandbox.format,
                "checks": check_lines(&sandbox.checks),
            }));
        }
        Ok(keys)
    }

    pub fn names(&self) -> Vec<String> {
        self.as_object().keys().cloned().collect()
    }

    /// `file` holds a JSON object, and the keys go at its end, in its own layout.
    pub fn add_to(&self, file: &str) -> Result<String> {
        let keys = self.as_object();
        if keys.is_empty() {
            return Ok(file.to_owned());
        }
        let Some((before, after)) = file.rsplit_once('}') else {
            return Err(invalid!("{AGENT_PATH}: expected a JSON object"));
        };
        let mut object = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent_of(file).as_bytes());
        keys.serialize(&mut Serializer::with_formatter(&mut object, formatter))?;
        let mut object = String::from_utf8(object)?;
        if file.contains("\r\n") {
            object = object.replace('\n', "\r\n");
        }
        // The two objects become one: the file's loses its last brace, and the new one its first.
        let before = before.trim_end();
        let comma = if before.ends_with('{') { "" } else { "," };
        Ok(format!("{before}{comma}{}{after}", &object[1..]))
    }

    fn as_object(&self) -> Map<String, Value> {
        let mut object = Map::new();
        for (name, value) in [
            ("providers", &self.providers),
            ("conversation", &self.conversation),
            ("sandbox", &self.sandbox),
        ] {
            if let Some(value) = value {
                object.insert(name.to_owned(), value.clone());
            }
        }
        object
    }
}

/// The file's text, ready to be parsed.
pub fn document(file: &str) -> Result<Document> {
    Document::decode(AGENT_PATH.into(), file.as_bytes(), FILE_LIMIT)
}

fn indent_of(file: &str) -> &str {
    let second_line = file.lines().nth(1).unwrap_or_default();
    let width = second_line.len() - second_line.trim_start().len();
    if width == 0 {
        "  "
    } else {
        &second_line[..width]
    }
}
