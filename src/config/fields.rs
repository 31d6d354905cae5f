//! Kinds of field that several files have, read as people write them.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

/// For `deserialize_with`: a key left empty, or `null`, has its default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// For `deserialize_with`: a list of texts as people write it, which includes one item without
/// brackets, and nothing.
pub fn list<'de, D: Deserializer<'de>, List: Default + Extend<String>>(
    input: D,
) -> Result<List, D::Error> {
    let mut list = List::default();
    input.deserialize_any(AddTo(&mut list))?;
    Ok(list)
}

struct AddTo<'a, List>(&'a mut List);

impl<'de, List: Extend<String>> Visitor<'de> for AddTo<'_, List> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list such as [a, b]")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, item: &str) -> Result<(), E> {
        if !item.is_empty() {
            self.0.extend([item.to_owned()]);
        }
        Ok(())
    }

    fn visit_u64<E>(self, item: u64) -> Result<(), E> {
        self.0.extend([item.to_string()]);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.extend([item]);
        }
        Ok(())
    }
}

/// For `deserialize_with`: an object whose keys people choose. If one is repeated, a plain map would
/// keep the last value and drop the others without a word.
pub fn by_name<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    input.deserialize_map(ByName(PhantomData))
}

struct ByName<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ByName<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some(name) = entries.next_key::<String>()? {
            if map.contains_key(&name) {
                return Err(de::Error::custom(format!("duplicate name `{name}`")));
            }
            map.insert(name, entries.next_value()?);
        }
        Ok(map)
    }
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
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Version".into()
    }
    fn inline_schema() -> bool {
        true
    }
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "const": 1 })
    }
}
