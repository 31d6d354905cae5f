//! Finding the JSON object in a model's text.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use crate::model::json::Parser;

/// The last object in `text`, since a draft comes before what replaces it. One that starts with
/// an expected key counts before others, such as an example in a closing remark.
pub(super) fn find(text: &str, is_expected_key: impl Fn(&str) -> bool) -> Result<Value, String> {
    let mut last = None;
    let mut last_expected = None;
    let mut rest = text;
    while let Some(brace) = rest.find('{') {
        rest = &rest[brace..];
        let inside = rest[1..].trim_start();
        if !inside.starts_with(['"', '}']) {
            rest = inside;
            continue;
        }
        let (object, after) = rest.split_at(json_length(rest));
        last = Some(object);
        if object.split('"').nth(1).is_some_and(&is_expected_key) {
            last_expected = last;
        }
        rest = after;
    }
    let object = last_expected.or(last).ok_or("it holds no JSON object")?;
    Parser::default()
        .parse(object.as_bytes())
        .map_err(|error| format!("it is not valid JSON: {error}"))
}

/// How far the JSON at the start of `text` goes: to its end, or through its first error.
fn json_length(text: &str) -> usize {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let Some(Err(error)) = values.next() else {
        return values.byte_offset();
    };
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column();
    text.ceil_char_boundary(offset.max(1))
}
