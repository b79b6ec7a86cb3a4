//! A program with its arguments, and how a person would type it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::isolation::Mount;
use super::plan::Variables;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandLine {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// Set on top of the inherited environment.
    pub env: Variables,
    /// Taken out of the inherited environment.
    pub unset: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<Mount>,
}

impl CommandLine {
    pub fn new<A: Into<String>>(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = A>,
        cwd: impl Into<PathBuf>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self { program: program.into(), args, cwd: cwd.into(), ..Self::default() }
    }

    /// The program, then its arguments.
    pub fn words(&self) -> Vec<String> {
        [self.program.display().to_string()].into_iter().chain(self.args.iter().cloned()).collect()
    }

    pub fn typed(&self) -> String {
        typed(&self.env, &self.words())
    }
}

/// The command as it can be pasted into this system's shell: PowerShell on Windows, else `sh`.
/// It is only ever shown; programs start from argument lists.
pub fn typed(env: &Variables, words: &[String]) -> String {
    if cfg!(windows) { for_powershell(env, words) } else { for_sh(env, words) }
}

fn is_plain(word: &str, also: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=+".contains(c) || also.contains(c))
}

fn for_sh(env: &Variables, words: &[String]) -> String {
    let quote = |word: &String| match shlex::try_quote(word) {
        Ok(quoted) if !is_plain(word, ",@%") => quoted.into_owned(),
        _ => word.clone(),
    };
    let variables = env.iter().map(|(name, value)| format!("{}={}", quote(name), quote(value)));
    variables.chain(words.iter().map(quote)).collect::<Vec<_>>().join(" ")
}

fn for_powershell(env: &Variables, words: &[String]) -> String {
    // PowerShell takes typographic quotes for plain ones; each is escaped by doubling.
    let literal = |word: &str| {
        let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
        format!("'{}'", doubled.collect::<String>())
    };
    let quote = |word: &String| {
        if is_plain(word, "\\") { word.clone() } else { literal(word) }
    };
    let variables = env.iter().map(|(name, value)| match name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        true => format!("$env:{name}={};", literal(value)),
        false => format!("Set-Item -LiteralPath {} {};", literal(&format!("env:{name}")), literal(value)),
    });
    let call = words.first().filter(|program| !is_plain(program, "\\")).map(|_| "&".to_owned());
    variables.chain(call).chain(words.iter().map(quote)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_either_shell() {
        let env: Variables = [("A".to_owned(), "$x y".to_owned())].into();
        let words = [r"C:\My Kernels\gemm.exe", "--n=4", "it's; rm", ""].map(String::from);
        assert_eq!(for_powershell(&env, &words), r"$env:A='$x y'; & 'C:\My Kernels\gemm.exe' --n=4 'it''s; rm' ''");
        assert_eq!(shlex::split(&for_sh(&env, &words)).unwrap(), [&["A=$x y".to_owned()], &words[..]].concat());
    }
}
