//! The one reader of JSON and YAML: decoding, limits, and errors that name the file and the place.

mod keys;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, IgnoredAny, SeqAccess, Visitor};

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
        let mut bytes = Vec::new();
        let mut read = |from: &mut dyn Read| from.take(limit as u64 + 1).read_to_end(&mut bytes);
        let name;
        let result;
        if path == Path::new("-") {
            name = "standard input".to_owned();
            result = read(&mut std::io::stdin());
        } else {
            name = path.display().to_string();
            result = std::fs::File::open(path).and_then(|mut file| read(&mut file));
        }
        result.map_err(|error| invalid!("cannot read {name}: {error}"))?;
        Self::decode(name, &bytes, limit)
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
            let line = text
                .split('\u{fffd}')
                .next()
                .unwrap_or_default()
                .matches('\n')
                .count()
                + 1;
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
        let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| {
            match error.path().to_string().as_str() {
                "." | "?" => self.parse_error(error.inner()),
                place => self.parse_error(format!("{place}: {}", error.inner())),
            }
        })?;
        parser.end().map_err(|error| self.parse_error(error))?;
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
        let keys: BTreeMap<String, IgnoredAny> = self.yaml::<Option<_>>()?.unwrap_or_default();
        for own in own_keys {
            if !keys.contains_key(*own)
                && let Some(typed) = keys.keys().find(|key| is_slip(key, own, own.len() / 6))
            {
                return Err(self.error(format!("unknown key `{typed}` (did you mean `{own}`?)")));
            }
        }
        drop(keys);
        self.yaml()
    }

    /// The YAML keys at any depth, whether or not the text can be parsed.
    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        keys_in(&self.text)
    }

    pub fn error(&self, message: impl fmt::Display) -> anyhow::Error {
        invalid!("{}: {message}", self.name)
    }

    fn parse_error(&self, error: impl fmt::Display) -> anyhow::Error {
        let message = error.to_string();
        let hint = suggestion(&message).unwrap_or_default();
        self.error(format!(
            "{}{hint}",
            text::cut(&crate::secrets::redact(&message), 600)
        ))
    }
}

/// Serde reports an unknown key or value with the list of right ones; this picks the nearest.
fn suggestion(message: &str) -> Option<String> {
    let (_, rest) = message
        .split_once("unknown field `")
        .or_else(|| message.split_once("unknown variant `"))?;
    let (typed, expected) = rest.split_once("`, expected")?;
    if typed.len() > LONGEST_SLIP {
        return None;
    }
    let expected = expected
        .split(" at line")
        .next()?
        .trim_start_matches(" one of");
    Some(did_you_mean(
        typed,
        expected
            .split([' ', ',', '`'])
            .filter(|word| !word.is_empty() && *word != "or"),
    ))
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

/// For `deserialize_with`: a key left empty, or `null`, has its default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// For `deserialize_with`: a list of texts as people write it, which includes one item without
/// brackets, and nothing.
pub fn list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    struct List;
    impl<'de> Visitor<'de> for List {
        type Value = Vec<String>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a list such as [a, b]")
        }
        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }
        fn visit_str<E>(self, item: &str) -> Result<Self::Value, E> {
            Ok(if item.is_empty() {
                Vec::new()
            } else {
                vec![item.to_owned()]
            })
        }
        fn visit_u64<E>(self, item: u64) -> Result<Self::Value, E> {
            Ok(vec![item.to_string()])
        }
        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| items.next_element().transpose()).collect()
        }
    }
    input.deserialize_any(List)
}

/// The `version` or `schema_version` of a file. A newer one is refused, since it could be misread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(into = "u32")]
pub struct Version1;

impl<'de> Deserialize<'de> for Version1 {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self)
    }
}

/// People write the number in quotes too.
impl Visitor<'_> for Version1 {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the version 1")
    }

    fn visit_f64<E: de::Error>(self, version: f64) -> Result<Self, E> {
        if version == 1.0 {
            Ok(self)
        } else if version > 1.0 {
            Err(E::custom(format!(
                "this skflow reads version 1, not {version}; upgrade skflow"
            )))
        } else {
            Err(E::custom(format!("expected the version 1, not {version}")))
        }
    }

    fn visit_u64<E: de::Error>(self, version: u64) -> Result<Self, E> {
        self.visit_f64(version as f64)
    }

    fn visit_i64<E: de::Error>(self, version: i64) -> Result<Self, E> {
        self.visit_f64(version as f64)
    }

    fn visit_str<E: de::Error>(self, version: &str) -> Result<Self, E> {
        match version.trim().parse() {
            Ok(number) => self.visit_f64(number),
            Err(_) => Err(E::invalid_value(de::Unexpected::Str(version), &self)),
        }
    }
}

impl From<Version1> for u32 {
    fn from(_: Version1) -> Self {
        1
    }
}

#[cfg(test)]
impl schemars::JsonSchema for Version1 {
    fn schema_name() -> Cow<'static, str> {
        "Version".into()
    }
    fn inline_schema() -> bool {
        true
    }
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "const": 1 })
    }
}
