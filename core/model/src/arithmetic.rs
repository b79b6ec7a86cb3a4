//! The kinds of arithmetic that have a peak of their own.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NumberType {
    Fp64,
    Fp32,
    Xf32,
    Fp16,
    Bf16,
    Fp8,
    Fp6,
    Fp4,
    Int8,
}

/// A type of number, on the vector or the matrix units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arithmetic {
    pub number: NumberType,
    pub is_matrix: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no type of arithmetic")]
pub struct UnknownArithmetic(String);

/// The first name of each is its own. The others are what PyTorch, C and AMD's counters call it.
const NAMES: [(NumberType, &[&str]); 9] = [
    (NumberType::Fp64, &["fp64", "f64", "float64", "double"]),
    (NumberType::Fp32, &["fp32", "f32", "float32", "float"]),
    (NumberType::Xf32, &["xf32", "tf32"]),
    (NumberType::Fp16, &["fp16", "f16", "float16", "half"]),
    (NumberType::Bf16, &["bf16", "bfloat16"]),
    (NumberType::Fp8, &["fp8", "f8", "bf8", "float8"]),
    (NumberType::Fp6, &["fp6", "f6"]),
    (NumberType::Fp4, &["fp4", "f4"]),
    (NumberType::Int8, &["int8", "i8"]),
];

impl Arithmetic {
    pub const FP32_VECTOR: Self = Self { number: NumberType::Fp32, is_matrix: false };
    pub const FP16_MATRIX: Self = Self { number: NumberType::Fp16, is_matrix: true };
    pub const ADVICE: &str =
        "Use fp64, fp32, xf32, fp16, bf16, fp8, fp6, fp4 or int8, and add vector or matrix if need be";

    /// `bf16` and `matrix`.
    pub fn words(self) -> [&'static str; 2] {
        [NAMES[self.number as usize].1[0], if self.is_matrix { "matrix" } else { "vector" }]
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [number, unit] = self.words();
        write!(f, "{} {unit}", number.to_uppercase())
    }
}

impl std::str::FromStr for Arithmetic {
    type Err = UnknownArithmetic;

    /// `bf16`, or `fp32 matrix`. Alone, FP32 and FP64 mean the vector units, and the others the matrix units.
    fn from_str(text: &str) -> Result<Self, UnknownArithmetic> {
        let lower = text.to_lowercase();
        let mut words = lower.split([' ', '-', '_']).filter(|word| !word.is_empty());
        let number = words.next().and_then(|word| Some(NAMES.iter().find(|(_, names)| names.contains(&word))?.0));
        let is_matrix = match (words.next(), words.next()) {
            (None, _) => Some(!matches!(number, Some(NumberType::Fp64 | NumberType::Fp32))),
            (Some("matrix" | "mfma" | "wmma"), None) => Some(true),
            (Some("vector" | "valu"), None) => Some(false),
            _ => None,
        };
        let (number, is_matrix) = number.zip(is_matrix).ok_or_else(|| UnknownArithmetic(text.to_owned()))?;
        Ok(Self { number, is_matrix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_as_people_write_it() {
        let read = ["BF16", "float32", "fp32-matrix", "half vector", "tf32", "i8", "fp12", "fp16 fast", ""]
            .map(|text| text.parse::<Arithmetic>().map_or("?".to_owned(), |read| read.to_string()));
        assert_eq!(
            read,
            ["BF16 matrix", "FP32 vector", "FP32 matrix", "FP16 vector", "XF32 matrix", "INT8 matrix", "?", "?", "?"]
        );
    }
}
