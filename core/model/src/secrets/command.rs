//! Visits the secrets of a command: those that its options and variables name, and those inside their values.

use super::finder::{TextKind, login_password, takes_login};
use super::redactor::Redactor;
use super::rules::Rules;
use crate::command::CommandLine;
use crate::plan::Variables;

/// Called with a secret's name and its value, which it may replace.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&str, &mut String);

/// The option, if its value is the next argument.
pub(super) fn bare_option(arg: &str) -> Option<&str> {
    (arg.starts_with('-') && !arg.contains(['=', ':', ' '])).then_some(arg)
}

impl Rules {
    pub(crate) fn visit_variables(&self, env: &mut Variables, visit: Visit) {
        for (name, value) in env {
            if self.is_secret(name, value) {
                visit(name, value);
            } else if !self.is_listed_public(name) {
                self.visit_text(name, value, visit);
            }
        }
    }

    /// Visits `--token VALUE`, `--token=VALUE`, `/token:VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
    /// `before` is the argument that precedes these.
    pub(crate) fn visit_arguments(&self, before: Option<&String>, args: &mut [String], visit: Visit) {
        let mut previous = before.and_then(|arg| bare_option(arg)).map(String::from);
        for arg in args {
            let option = previous.take().filter(|_| !arg.starts_with("--")).unwrap_or_default();
            let is_flag = bare_option(arg).is_some() && arg.len() <= 2;
            if self.is_secret(&option, arg) && !is_flag {
                visit(&option, arg);
            } else if self.is_listed_public(&option) {
                continue;
            } else if let Some(at) = login_password(arg).filter(|_| takes_login(&option)) {
                let mut password = arg.split_off(at);
                visit("USER_PASSWORD", &mut password);
                arg.push_str(&password);
            } else if !arg.split_once('=').is_some_and(|(name, _)| self.is_listed_public(name)) {
                previous = bare_option(arg).map(String::from);
                self.visit_text("URL", arg, visit);
            }
        }
    }

    /// `owner` names a password that has no name of its own.
    fn visit_text(&self, owner: &str, text: &mut String, visit: Visit) {
        let mut visited = String::new();
        let mut done = 0;
        for found in self.find(text, TextKind::Argument) {
            let mut value = text[found.value.clone()].to_owned();
            visit(&found.name.map_or_else(|| format!("{owner}_PASSWORD"), String::from), &mut value);
            visited.extend([&text[done..found.value.start], &value]);
            done = found.value.end;
        }
        if done > 0 {
            *text = visited + &text[done..];
        }
    }
}

impl CommandLine {
    pub fn masked(&self, redactor: &Redactor) -> Self {
        let mut masked = self.clone();
        redactor.mask_command(&mut masked.args, &mut masked.env);
        masked
    }
}
