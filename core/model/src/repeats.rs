//! How many rounds of Timing a plan asks for.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The most that a plan or a rerun may ask for, and the most that they may add up to.
pub const MAX_ROUNDS: u32 = 1_000;
pub const MAX_RECORDED_ROUNDS: u32 = 10_000;

/// Written `Auto` or `10`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Rounds go on until the answer is known, or `timeouts.repeats` is over.
    Auto,
    Rounds(u32),
}

impl Default for Repeats {
    fn default() -> Self {
        Self::Rounds(1)
    }
}

impl FromStr for Repeats {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            _ if text.trim().eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            Ok(rounds @ 1..=MAX_ROUNDS) => Ok(Self::Rounds(rounds)),
            _ => Err(format!("repeats are Auto, or a number from 1 to {MAX_ROUNDS}")),
        }
    }
}

impl Serialize for Repeats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Auto => serializer.serialize_unit_variant("Repeats", 0, "Auto"),
            Self::Rounds(rounds) => serializer.serialize_u32(rounds),
        }
    }
}

impl<'de> Deserialize<'de> for Repeats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// RON hands over a bare name such as `Auto` only as part of an untagged enum.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(i64),
            Name(String),
        }
        let text = match Written::deserialize(deserializer) {
            Ok(Written::Number(rounds)) => rounds.to_string(),
            Ok(Written::Name(name)) => name,
            Err(_) => String::new(),
        };
        text.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Repeats {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Repeats".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [{ "const": "Auto" }, { "type": "integer", "minimum": 1 }] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    #[test]
    fn repeats_read_the_same_from_a_plan_and_from_a_record() {
        for (written, expected) in [("Auto", Repeats::Auto), ("auto", Repeats::Auto), ("10", Repeats::Rounds(10))] {
            let plan: Plan = ron::from_str(&format!("(repeats: {written})")).unwrap();
            assert_eq!(plan.repeats, expected);
            assert_eq!(ron::from_str::<Plan>(&ron::to_string(&plan).unwrap()).unwrap(), plan);
            assert_eq!(serde_json::from_value::<Plan>(serde_json::to_value(&plan).unwrap()).unwrap(), plan);
        }
        for written in ["0", "-1", "Many", "2.5"] {
            let error = ron::from_str::<Plan>(&format!("(repeats: {written})")).unwrap_err().to_string();
            assert!(error.contains("a number from 1"), "{error}");
        }
    }
}
