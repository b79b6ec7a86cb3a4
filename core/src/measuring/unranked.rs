//! Why a variant is shown, but left out of the ranking.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Debug, Clone, PartialEq)]
pub enum Unranked {
    /// Holds the failure's detail, which is a sentence about the check.
    CheckFailed(String),
    Retired,
    /// Its results are outdated, while another variant's are current.
    Outdated,
    /// Holds how its conditions differ from the baseline's, in words that follow "it was timed".
    TimedOtherwise(String),
    /// Holds a clause on why its runs do not give the measure.
    LacksMeasure(String),
}

/// The reason as a clause.
impl fmt::Display for Unranked {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CheckFailed(detail) => {
                let mut letters = detail.trim_end_matches('.').chars();
                let first = letters.next().unwrap_or(' ').to_lowercase();
                write!(formatter, "{first}{}", letters.as_str())
            }
            Self::Retired => formatter.write_str("it is no longer in the plan"),
            Self::Outdated => formatter.write_str("it is outdated"),
            Self::TimedOtherwise(how) => write!(formatter, "it was timed {how} than the baseline"),
            Self::LacksMeasure(why) => formatter.write_str(why),
        }
    }
}

impl Serialize for Unranked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
