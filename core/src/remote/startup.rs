//! Gets our program running on the far side, and says why where that fails.

use std::path::{Path, PathBuf};

use super::messages::VERSION;
use rgp_capture_model::{Code, Diagnostic, Host, Remedy};
use rgp_capture_profile::formats::sha256;

/// The static Linux program without the window, which release archives have beside the main one.
const STATIC_PROGRAM: &str = "rgp-capture-linux";

/// The program that is sent.
#[derive(Debug, Clone)]
pub(crate) struct Helper {
    pub path: PathBuf,
    pub size: u64,
    /// The name of its folder there.
    name: String,
    /// As `uname -sm` gives it.
    system: String,
}

impl Helper {
    /// The static program beside `own`, or else on Linux `own` itself.
    pub(crate) fn find(own: &Path) -> Option<Self> {
        let own_system = cfg!(target_os = "linux").then(|| (own.to_owned(), std::env::consts::ARCH));
        let candidates = [(own.with_file_name(STATIC_PROGRAM), "x86_64")].into_iter().chain(own_system);
        { candidates }.find_map(|(path, processor)| {
            let file = path.metadata().ok()?;
            // Reading all of it at each start would cost more than the connection does.
            let build = sha256::of_bytes(format!("{} {:?}", file.len(), file.modified().ok()?).as_bytes());
            let name = format!("helper-{VERSION}-{build:.12}");
            Some(Self { path, size: file.len(), name, system: format!("Linux {processor}") })
        })
    }
}

/// What `sh` is given on its input.
pub(crate) fn script(host: &Host, helper: Option<&Helper>) -> String {
    let quoted = |line: &str| format!("'{}'", line.replace('\'', r"'\''"));
    // Set-up lines share the shell, for their variables, but not our input or output.
    let set_up =
        host.setup.iter().enumerate().map(|(at, line)| {
            format!("  {{ command eval {}; }} </dev/null >&2 || fail setup {at}\n", quoted(line.trim()))
        });
    let (name, size, system) = helper.map_or(("none", 0, "none"), |helper| (&helper.name, helper.size, &helper.system));
    let body = include_str!("startup.sh").lines().filter(|line| !line.trim_start().starts_with('#'));
    format!(
        "{{\nset_up() {{\n  :\n{}  helper={name} size={size} system='{system}'\n}}\n{}\n}}\n",
        set_up.collect::<String>(),
        body.collect::<Vec<_>>().join("\n")
    )
}

pub(crate) fn problem(host: &Host, text: impl AsRef<str>, advice: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::Host, format!("{}: {}", host.name, text.as_ref()), advice).with(Remedy::EditHosts)
}

pub(crate) fn several_tasks(host: &Host) -> Diagnostic {
    problem(host, "the prefix starts several tasks", "Give srun `-n 1`. An MPI target starts its own ranks")
}

/// Why the start-up script gave up, from its last word, `said`.
pub(crate) fn refusal(host: &Host, said: &str) -> Diagnostic {
    let (word, rest) = said.split_once(' ').unwrap_or((said, ""));
    let other_program = format!(
        "Put {STATIC_PROGRAM} from a release archive beside this program, or install rgp-capture {VERSION} there"
    );
    match word {
        "terminal" => problem(
            host,
            "the prefix opens a terminal, which would change the bytes sent",
            "Leave out -t, -tt or --pty; docker needs -i alone",
        ),
        "tasks" => several_tasks(host),
        "setup" => {
            let line =
                rest.parse().ok().and_then(|at: usize| host.masked().setup.into_iter().nth(at)).unwrap_or_default();
            let advice = "These lines run in sh, which reads no profile; `. /etc/profile` first brings `module`";
            problem(host, format!("the set-up line `{line}` failed"), advice)
        }
        "other-system" => problem(host, format!("there is no program to send to its system, {rest}"), other_program),
        "cannot-run" => problem(host, format!("this build of rgp-capture cannot run there ({rest})"), other_program),
        _ => problem(
            host,
            format!("no folder there can hold our program. {}", rest.trim_end_matches(';')),
            "Name one with a set-up line, such as `export XDG_CACHE_HOME=/scratch/me`",
        ),
    }
}

/// Why a prefix ended before our program spoke. `words` are the last that it printed.
pub(crate) fn early_end(host: &Host, has_script_run: bool, is_success: bool, words: &str) -> Diagnostic {
    if is_success && !has_script_run {
        let advice = "Give docker, podman or kubectl `-i`, and leave out ssh's `-n`";
        return problem(host, "the prefix passes on no input, and ended at once", advice);
    }
    let words = if words.is_empty() { "it printed nothing" } else { words };
    problem(host, format!("the prefix ended before the job began: {words}"), "Try it in a terminal, followed by `true`")
}
