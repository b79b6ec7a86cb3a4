//! Finds secrets and masks them. `rules` says what one is, `finder` where it stands in a text, and the
//! [`Redactor`] masks it there and wherever else its value turns up.

mod command;
mod finder;
mod layouts;
mod lines;
mod names;
mod plan;
mod redactor;
mod rules;
mod settings;
mod spellings;
#[cfg(test)]
mod tests;

pub use self::lines::LineMasker;
pub use self::names::is_secret_name;
pub use self::plan::remark;
pub use self::redactor::{Redactor, is_whole_word, replace_ranges};
pub use self::settings::masked_words;
use crate::plan::Variables;

pub const MASK: &str = "***masked***";

/// The variables that the workbench inherited, and passes on.
pub fn inherited_environment() -> Variables {
    std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect()
}
