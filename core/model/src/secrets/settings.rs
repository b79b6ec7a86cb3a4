//! The commands that the settings hold, as they may be shown.

use super::MASK;
use super::redactor::Redactor;
use super::rules::Rules;
use crate::host::Host;
use crate::plan::{Variables, file_name};

/// A program and its arguments, or lines for a shell.
pub fn masked_words(words: &[String]) -> Vec<String> {
    let mut words = words.to_vec();
    Redactor::default().mask_command(&mut words, &mut Variables::new());
    if let Some(at) = words.windows(3).position(|window| file_name(&window[0]) == "sshpass" && window[1] == "-p") {
        MASK.clone_into(&mut words[at + 2]);
    }
    words
}

impl Host {
    pub fn masked(&self) -> Self {
        Self { prefix: masked_words(&self.prefix), setup: masked_words(&self.setup), ..self.clone() }
    }

    /// The redactor for what the prefix and the set-up lines print.
    pub fn redactor(&self) -> Redactor {
        let mut secrets = Vec::new();
        for mut words in [self.prefix.clone(), self.setup.clone()] {
            Rules::default().visit_arguments(None, &mut words, &mut |_, value| secrets.push(value.clone()));
        }
        Redactor::new(secrets)
    }
}
