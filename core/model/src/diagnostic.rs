//! What the core tells a person, as data. Each client words the remedies: a command, or a button.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Problem", from = "Problem")]
pub struct Diagnostic {
    pub code: Code,
    /// The part of the plan that is at fault, if one is.
    pub field: Option<Field>,
    pub text: String,
    /// What to do, in words that suit any client. May be empty.
    pub advice: String,
    pub remedies: Vec<Remedy>,
}

/// What a diagnostic is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Plan,
    Variant,
    Captures,
    Session,
    /// The folder in which sessions are made.
    Out,
    /// A file that cannot be read or written.
    File,
    Suite,
    Panel,
    Rocprofv3,
    System,
    Driver,
    Gpu,
    Lock,
    Host,
    Checkout,
    /// Progress, or a doubt about a capture that goes ahead.
    Run,
}

/// A field of the plan. Variants count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// The target's program, or a variant's own.
    Program(Option<usize>),
    /// The arguments and variables of the target, or of a variant.
    Arguments(Option<usize>),
    Variables(Option<usize>),
    VariantName(usize),
    /// The selector, or one of its parts such as `launch`.
    Dispatch(Option<&'static str>),
    /// Any other, as the plan spells it.
    Named(&'static str),
}

/// A step that a client can offer as a command or a button.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    LocateSuite,
    InstallSuite,
    CheckMachine,
    ListDispatches,
    BrowseCounters,
    OpenHistory,
    Replay,
    RunPlan,
    NamePlan,
    ChooseOutputFolder,
    UseRocprof,
    VerifyCombined,
    Handshake,
    RestoreClocks,
    FixClocks,
    KeepCount,
    Rerun,
    CaptureOutdated,
    AddRounds,
    /// Time the latest edit against the code as it was.
    SettleEdit,
    CaptureCounters,
    CaptureTiming,
    /// Under the panel, capture every dispatch of one step.
    CaptureStep,
    EditHosts,
}

impl Diagnostic {
    pub fn new(code: Code, text: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { code, field: None, text: text.into(), advice: advice.into(), remedies: Vec::new() }
    }

    pub fn in_plan(field: Field, text: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { field: Some(field), ..Self::new(Code::Plan, text, advice) }
    }

    /// Whole sentences about the run that is under way.
    pub fn remark(text: impl Into<String>) -> Self {
        Self::new(Code::Run, text, "")
    }

    #[must_use]
    pub fn with(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    pub fn offers(&self, remedy: Remedy) -> bool {
        self.remedies.contains(&remedy)
    }

    /// The field, or else the code: `target.program`, `suite`.
    pub fn subject(&self) -> String {
        self.field.map_or_else(|| format!("{:?}", self.code).to_lowercase(), |field| field.to_string())
    }
}

impl From<String> for Diagnostic {
    fn from(text: String) -> Self {
        Self::remark(text)
    }
}

impl From<&str> for Diagnostic {
    fn from(text: &str) -> Self {
        Self::remark(text)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = |variant: Option<usize>| variant.map_or("target".to_owned(), |at| format!("variants[{}]", at + 1));
        match *self {
            Self::Program(variant) => write!(f, "{}.program", owner(variant)),
            Self::Arguments(variant) => f.write_str(&owner(variant)),
            Self::Variables(variant) => write!(f, "{}.env", owner(variant)),
            Self::VariantName(variant) => write!(f, "{}.name", owner(Some(variant))),
            Self::Dispatch(Some(part)) => write!(f, "dispatch.{part}"),
            Self::Dispatch(None) => f.write_str("dispatch"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

/// The diagnostic's text, without the remedies, which a client adds in its own words.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Code::Run | Code::File if self.advice.is_empty() => return f.write_str(&self.text),
            Code::Run | Code::File => {}
            _ => write!(f, "{}: ", self.subject())?,
        }
        let parts = [&self.text, &self.advice].into_iter().filter(|part| !part.is_empty());
        let sentences: Vec<String> = parts.map(|part| format!("{}.", part.trim_end_matches('.'))).collect();
        f.write_str(&sentences.join(" "))
    }
}

impl std::error::Error for Diagnostic {}

/// A diagnostic in JSON, for scripts and for a link alike.
#[derive(Serialize, Deserialize)]
struct Problem {
    code: Code,
    field: String,
    message: String,
    remedy: String,
    remedies: Vec<Remedy>,
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        let field = diagnostic.subject();
        let Diagnostic { code, text, advice, remedies, .. } = diagnostic;
        Self { code, field, message: text, remedy: advice, remedies }
    }
}

impl From<Problem> for Diagnostic {
    fn from(Problem { code, field, message, remedy, remedies }: Problem) -> Self {
        let plain = Self { remedies, ..Self::new(code, message, remedy) };
        if field == plain.subject() { plain } else { Self { field: Field::at_path(&field), ..plain } }
    }
}

impl Field {
    /// The reverse of `Display`.
    fn at_path(path: &str) -> Option<Self> {
        let (owner, part) = path.split_once('.').map_or((path, None), |(owner, part)| (owner, Some(part)));
        let number = owner.strip_prefix("variants[").and_then(|rest| rest.strip_suffix(']')?.parse::<u32>().ok());
        let variant = number.and_then(|number| number.checked_sub(1)).map(|at| at as usize);
        let has_a_command = owner == "target" || variant.is_some();
        Some(match (part, variant) {
            (None, _) if has_a_command => Self::Arguments(variant),
            (Some("program"), _) if has_a_command => Self::Program(variant),
            (Some("env"), _) if has_a_command => Self::Variables(variant),
            (Some("name"), Some(variant)) => Self::VariantName(variant),
            _ if owner == "dispatch" => Self::Dispatch(part.and_then(interned)),
            _ => Self::Named(interned(path)?),
        })
    }
}

/// A field's name is fixed text in the program, so each that is read is kept for good. A plan has far fewer than this keeps.
fn interned(name: &str) -> Option<&'static str> {
    const MOST_NAMES: usize = 256;
    const LONGEST_NAME: usize = 64;
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if !names.contains(name) && names.len() < MOST_NAMES && name.len() <= LONGEST_NAME {
        names.insert(name.to_owned().leak());
    }
    names.get(name).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_comes_back_from_json_with_its_code_field_and_remedies() {
        let owned = [None, Some(0), Some(11)]
            .into_iter()
            .flat_map(|variant| [Field::Program(variant), Field::Arguments(variant), Field::Variables(variant)]);
        let others = [Field::VariantName(2), Field::Dispatch(None), Field::Dispatch(Some("launch"))];
        let named = ["variants", "target.cwd", "timeouts.idle"].map(Field::Named);
        for field in owned.chain(others).chain(named).map(Some).chain([None]) {
            let sent = Diagnostic { field, ..Diagnostic::new(Code::Plan, "text", "advice").with(Remedy::Rerun) };
            assert_eq!(serde_json::from_value::<Diagnostic>(serde_json::json!(sent)).unwrap(), sent);
        }
    }
}
