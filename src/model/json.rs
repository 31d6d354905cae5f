//! JSON from a server: read within limits, and built up without trusting its shape.

use serde::de::{Error, IgnoredAny};
use serde_json::{Map, Value};

/// The most bytes that one reply may hold.
pub(super) const BYTE_LIMIT: usize = 10 << 20;
/// A parsed value takes some hundred bytes, however short its text, so their number is limited too.
pub(super) const VALUE_LIMIT: usize = 20_000;

/// Parses texts that together hold at most [`VALUE_LIMIT`] values.
#[derive(Default)]
pub struct Parser {
    values: usize,
}

impl Parser {
    pub fn parse(&mut self, text: &[u8]) -> serde_json::Result<Value> {
        self.values += count_values(text);
        if self.is_over_limit() {
            let message = format!("it has more than {VALUE_LIMIT} values");
            return Err(Error::custom(message));
        }
        serde_json::from_slice(text)
    }

    pub fn is_over_limit(&self) -> bool {
        self.values > VALUE_LIMIT
    }
}

/// Each value but the outermost follows a bracket or a comma that stands outside strings.
fn count_values(text: &[u8]) -> usize {
    let mut count = 0;
    let mut in_string = false;
    let mut at = 0;
    while at < text.len() {
        match text[at] {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b'{' | b'[' | b',' if !in_string => count += 1,
            _ => {}
        }
        at += 1;
    }
    count
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// How much a value holds.
#[derive(Default)]
pub(super) struct Size {
    /// Of its strings and keys.
    pub bytes: usize,
    pub values: usize,
}

impl Size {
    pub fn of(value: &Value) -> Self {
        let mut size = Self::default();
        size.add(value);
        size
    }

    fn add(&mut self, value: &Value) {
        self.values += 1;
        match value {
            Value::String(text) => self.bytes += text.len(),
            Value::Array(items) => {
                for item in items {
                    self.add(item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.bytes += key.len();
                    self.add(field);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

// Indexing a `Value` for writing panics on the wrong type. These three replace it instead.

pub(super) fn field<'a>(object: &'a mut Value, key: &str) -> &'a mut Value {
    if !object.is_object() {
        *object = Map::new().into();
    }
    &mut object[key]
}

pub(super) fn list(value: &mut Value) -> &mut Vec<Value> {
    if !value.is_array() {
        *value = Value::Array(Vec::new());
    }
    value.as_array_mut().expect("it was just made an array")
}

pub(super) fn append(value: &mut Value, piece: &str) {
    match value {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

/// Copies the fields that are not null.
pub(super) fn update(object: &mut Value, fields: Map<String, Value>) {
    for (key, value) in fields {
        if !value.is_null() {
            *field(object, &key) = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_counts_values_across_texts_and_not_what_strings_hold() {
        let code = Value::from("{[,\"\\".repeat(VALUE_LIMIT)).to_string();
        let list = Value::from(vec![0; VALUE_LIMIT / 2 + 1]).to_string();
        let mut parser = Parser::default();
        assert!(parser.parse(code.as_bytes()).is_ok());
        assert!(parser.parse(list.as_bytes()).is_ok());
        assert!(parser.parse(list.as_bytes()).is_err());
    }
}
