//! The ways in which a variant's work can change, each of which outdates its results.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WorkChange {
    Program,
    Rebuilt,
    Arguments,
    Variables,
    MaskedValue,
    LoadedFile,
    BuildInput,
    Folder,
    BuildCommand,
    Checkout,
    Launch,
    Count,
    WarmUp,
    Unchecked,
    Counters,
    /// Another release's clause, which is shown as it was stored.
    Stored(String),
}

use WorkChange::*;

impl WorkChange {
    /// Recognises a clause that a manifest holds.
    pub fn from_stored(clause: String) -> Self {
        let known = [
            Program,
            Rebuilt,
            Arguments,
            Variables,
            MaskedValue,
            LoadedFile,
            BuildInput,
            Folder,
            BuildCommand,
            Checkout,
            Launch,
            Count,
            WarmUp,
            Unchecked,
            Counters,
        ];
        known.into_iter().find(|change| change.as_ref() == clause).unwrap_or(Stored(clause))
    }

    /// Whether only a look at the files shows it, and the plan does not.
    pub(crate) fn is_of_files(&self) -> bool {
        matches!(self, Rebuilt | LoadedFile | BuildInput | Checkout)
    }
}

/// The change as a clause. Manifests store these words, so `from_stored` must go on knowing any that are replaced.
impl AsRef<str> for WorkChange {
    fn as_ref(&self) -> &str {
        match self {
            Program => "another program is chosen",
            Rebuilt => "the program was rebuilt",
            Arguments => "the arguments changed",
            Variables => "the variables changed",
            MaskedValue => "a masked value changed",
            LoadedFile => "a file that it names or loads changed",
            BuildInput => "a file that its build reads changed",
            Folder => "the working folder changed",
            BuildCommand => "the build command changed",
            Checkout => "the checkout's files changed",
            Launch => "another launch was chosen",
            Count => "the count changed",
            WarmUp => "the warm-up changed",
            Unchecked => "its check has not been run",
            Counters => "the counters changed",
            Stored(clause) => clause,
        }
    }
}

impl fmt::Display for WorkChange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_clause_is_recognised_or_kept() {
        for change in crate::ASPECTS.iter().filter_map(|aspect| aspect.change.clone()).chain([Unchecked, Counters]) {
            assert_eq!(WorkChange::from_stored(change.to_string()), change);
        }
        assert_eq!(WorkChange::from_stored("its check has not been run".into()), Unchecked);
        assert!(WorkChange::from_stored("the program was rebuilt".into()).is_of_files());
        assert_eq!(WorkChange::from_stored("the shape changed".into()).to_string(), "the shape changed");
    }
}
