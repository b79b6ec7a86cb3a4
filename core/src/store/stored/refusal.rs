//! Reads a JSON value with an error that is data. That of serde_json tells an unknown name from damage only in its text.

use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, IntoDeserializer, Visitor};
use serde_json::Value;

/// Why a type does not take a value.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("unknown field")]
    UnknownField,
    #[error("unknown variant {0}")]
    UnknownVariant(String),
    #[error("invalid value")]
    Other,
}

impl Error for Refusal {
    fn custom<T: Display>(_: T) -> Self {
        Self::Other
    }

    fn unknown_field(_: &str, _: &[&str]) -> Self {
        Self::UnknownField
    }

    fn unknown_variant(name: &str, _: &[&str]) -> Self {
        Self::UnknownVariant(name.to_owned())
    }
}

/// A deserializer whose error is a [`Refusal`].
pub(super) struct Trial<'a>(pub &'a Value);

impl<'de> Deserializer<'de> for Trial<'de> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.iter().map(Trial)).deserialize_any(visitor),
            Value::Object(fields) => visitor.visit_map(entries(fields)),
            Value::String(text) => visitor.visit_borrowed_str(text),
            scalar => scalar.deserialize_any(visitor).map_err(Refusal::custom),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Refusal> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Object(fields) => visitor.visit_enum(serde::de::value::MapAccessDeserializer::new(entries(fields))),
            _ => Err(Refusal::Other),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Refusal> for Trial<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries(fields: &serde_json::Map<String, Value>) -> impl serde::de::MapAccess<'_, Error = Refusal> {
    MapDeserializer::new(fields.iter().map(|(name, value)| (name.as_str(), Trial(value))))
}
