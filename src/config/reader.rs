//! The one reader of JSON and YAML: decoding, limits, and errors that name the file and the place.

mod keys;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::{did_you_mean, invalid};
use crate::text;
use keys::{Key, is_slip, keys_in};

/// For configuration, recipes, DAGs and orders.
pub const FILE_LIMIT: usize = 5 << 20;
/// For events and contexts.
pub const EVENT_LIMIT: usize = 25 << 20;
const DEPTH_LIMIT: usize = 64;
/// Enough for the largest DAG or order.
const YAML_VALUE_LIMIT: usize = 1_000_000;
/// A longer word is no misspelt key, and comparing it would take memory for each of its letters.
const LONGEST_SLIP: usize = 100;

/// A JSON text may hold this many values, and one more for every [`BYTES_PER_VALUE`] of its size.
/// A value such as `{}` takes three bytes in a file and up to two hundred in memory, so a limit on
/// size alone bounds nothing. GitHub's own payloads have some forty bytes for each.
const FREE_VALUES: usize = 40_000;
const BYTES_PER_VALUE: usize = 32;

/// A text and the name that errors call it by.
#[derive(Clone, Debug)]
pub struct Document {
    pub name: String,
    pub text: Cow<'static, str>,
}

impl Document {
    pub fn built_in(name: &str, text: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            text: text.into(),
        }
    }

    /// Reads a file, or standard input for `-`, and never more than `limit` bytes of it.
    pub fn open(path: &Path, limit: usize) -> Result<Self> {
        let (name, bytes) = if path == Path::new("-") {
            ("standard input".to_owned(), read_up_to(io::stdin(), limit))
        } else {
            (path.display().to_string(), read_file(path, limit))
        };
        match bytes {
            Ok(bytes) => Self::decode(name, &bytes, limit),
            Err(error) => Err(invalid!("cannot read {name}: {error}")),
        }
    }

    pub fn decode(name: String, bytes: &[u8], limit: usize) -> Result<Self> {
        if bytes.len() > limit {
            return Err(invalid!(
                "{name} is larger than the limit of {} MB",
                limit >> 20
            ));
        }
        let (text, malformed) = text::decode(bytes);
        if malformed {
            let before = text.split(char::REPLACEMENT_CHARACTER).next();
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            return Err(invalid!(
                "{name}: line {line} is not valid UTF-8; save the file as UTF-8"
            ));
        }
        Ok(Self {
            text: text.replace("\r\n", "\n").into(),
            name,
        })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let shape = JsonShape::of(&self.text);
        if shape.depth > DEPTH_LIMIT {
            return Err(self.error(format!("nesting is deeper than the limit of {DEPTH_LIMIT}")));
        }
        let value_limit = FREE_VALUES + self.text.len() / BYTES_PER_VALUE;
        if shape.values > value_limit {
            return Err(self.error(format!(
                "{} values are more than the limit of {} for a file of this size",
                text::thousands(shape.values as u64),
                text::thousands(value_limit as u64)
            )));
        }
        if self.text.trim().is_empty() {
            return Err(self.error("the file is empty; expected JSON"));
        }
        let mut parser = serde_json::Deserializer::from_str(&self.text);
        let value = match serde_path_to_error::deserialize(&mut parser) {
            Ok(value) => value,
            Err(error) => return Err(self.json_error(&error.path().to_string(), error.inner())),
        };
        parser.end().map_err(|error| self.json_error(".", &error))?;
        Ok(value)
    }

    pub fn yaml<T: DeserializeOwned>(&self) -> Result<T> {
        self.yaml_within(YAML_VALUE_LIMIT)
    }

    /// Refuses a text that has more than `value_limit` keys and values, before it keeps them all.
    pub fn yaml_within<T: DeserializeOwned>(&self, value_limit: usize) -> Result<T> {
        let options = serde_saphyr::options! {
            with_snippet: false,
            emit_comments: false,
            budget: serde_saphyr::budget! {
                max_depth: DEPTH_LIMIT,
                max_nodes: value_limit,
                flow_nesting_limit: FILE_LIMIT,
                max_total_scalar_bytes: FILE_LIMIT,
                max_recorded_anchor_bytes: FILE_LIMIT,
                max_recorded_anchor_events: 200_000,
                enforce_alias_anchor_ratio: false,
            },
        };
        let error = match serde_saphyr::from_str_with_options(&self.text, options) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        if let Some(breach) = error.budget_breach() {
            return Err(self.error(format!(
                "past the limits of {DEPTH_LIMIT} levels of nesting, {} values, and {} MB with \
                 aliases expanded ({breach:?})",
                text::thousands(value_limit as u64),
                FILE_LIMIT >> 20
            )));
        }
        if self.text.trim().is_empty() {
            return Err(self.error("the file is empty; expected YAML"));
        }
        Err(self.parse_error(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
    }

    /// For a file that other tools also keep top-level keys in. An unknown key is an error only if
    /// it looks like a slip for one of `own_keys` that the file lacks.
    pub fn shared_yaml<T: DeserializeOwned>(&self, own_keys: &[&str]) -> Result<T> {
        let keys = self.top_level_keys()?;
        for own in own_keys {
            if !keys.contains_key(*own)
                && let Some(typed) = keys.keys().find(|key| is_slip(key, own, own.len() / 6))
            {
                return Err(self.error(format!("unknown key `{typed}` (did you mean `{own}`?)")));
            }
        }
        // The keys may take much memory, which the second reading needs.
        drop(keys);
        self.yaml()
    }

    /// An empty YAML file has none.
    pub fn top_level_keys(&self) -> Result<BTreeMap<String, IgnoredAny>> {
        Ok(self.yaml::<Option<_>>()?.unwrap_or_default())
    }

    /// The YAML keys at any depth, whether or not the text can be parsed.
    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        keys_in(&self.text)
    }

    pub fn error(&self, message: impl fmt::Display) -> anyhow::Error {
        invalid!("{}: {message}", self.name)
    }

    /// `place` is a path of keys; or `.` for the top, or `?` if it is not known.
    fn json_error(&self, place: &str, error: &serde_json::Error) -> anyhow::Error {
        let mut message = match place {
            "." | "?" => error.to_string(),
            _ => format!("{place}: {error}"),
        };
        if let Some(line) = self.text.lines().nth(error.line().saturating_sub(1))
            && let Some(rest) = line.get(error.column().saturating_sub(1)..)
            && (rest.starts_with("//") || rest.starts_with("/*"))
        {
            message += " (JSON has no comments)";
        }
        self.parse_error(message)
    }

    fn parse_error(&self, mut message: String) -> anyhow::Error {
        // Serde names the Rust type, which tells a user nothing.
        if let Some((before, rest)) = message.split_once("expected struct ") {
            let after = rest.trim_start_matches(char::is_alphanumeric);
            message = format!("{before}expected an object{after}");
        }
        let hint = suggestion(&message).unwrap_or_default();
        let message = crate::secrets::redact(&message);
        self.error(format!("{}{hint}", text::cut(&message, 600)))
    }
}

/// A file's bytes, up to one more than `limit`.
pub fn read_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    read_up_to(File::open(path)?, limit)
}

/// One byte past the limit is enough to show that the input is too large.
fn read_up_to(input: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Serde reports an unknown key or value with the list of right ones; this picks the nearest.
fn suggestion(message: &str) -> Option<String> {
    let (_, rest) = match message.split_once("unknown field `") {
        Some(halves) => halves,
        None => message.split_once("unknown variant `")?,
    };
    let (typed, rest) = rest.split_once("`, expected")?;
    if typed.len() > LONGEST_SLIP {
        return None;
    }
    let list = rest.split(" at line").next()?.trim_start_matches(" one of");
    let mut choices: Vec<&str> = list.split([' ', ',', '`']).collect();
    choices.retain(|word| !word.is_empty() && *word != "or");
    Some(did_you_mean(typed, choices))
}

/// What can be told of a JSON text before any memory is spent on it.
#[derive(Default)]
struct JsonShape {
    depth: usize,
    /// Those inside lists and objects. An empty one counts as having one.
    values: usize,
}

impl JsonShape {
    fn of(json: &str) -> Self {
        let mut shape = Self::default();
        let mut depth = 0_usize;
        let mut is_in_string = false;
        let mut bytes = json.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => is_in_string = !is_in_string,
                b'\\' if is_in_string => _ = bytes.next(),
                _ if is_in_string => {}
                b'[' | b'{' => {
                    depth += 1;
                    shape.depth = shape.depth.max(depth);
                    shape.values += 1;
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                b',' => shape.values += 1,
                _ => {}
            }
        }
        shape
    }
}
