//! The errors that the runtime logs, which say better than any guess why a kernel did not run.

use indexmap::IndexMap;

use rgp_capture_model::words::counted;

const NO_DEVICE: &str = "hipErrorNoDevice";

/// What a launch returns when the program has no code for the GPU.
const NO_CODE: [&str; 3] = ["hipErrorNoBinaryForGpu", "hipErrorInvalidDeviceFunction", "hipErrorInvalidImage"];

/// Answers to queries, which programs expect.
const HARMLESS: [&str; 3] = ["hipErrorNotReady", "hipErrorNotFound", "hipErrorPeerAccessAlreadyEnabled"];

/// A remark names no more statuses than this.
const MAX_STATUSES: usize = 4;

#[derive(Default)]
pub(super) struct Errors {
    has_no_device: bool,
    /// Set when some module has no code for the GPU, to the GPU's architecture if the line names it.
    no_code_for: Option<Option<String>>,
    /// How many launch calls returned each error.
    refused: IndexMap<String, usize>,
    /// The first other call that failed, and its status.
    other: Option<(String, String)>,
}

impl Errors {
    /// Takes a call that failed. Tells whether that is news of a kind that stops kernels from running.
    pub(super) fn call_failed(&mut self, function: &str, status: &str, is_launch: bool) -> bool {
        if status == NO_DEVICE {
            return !std::mem::replace(&mut self.has_no_device, true);
        }
        if is_launch && (self.refused.len() < MAX_STATUSES || self.refused.contains_key(status)) {
            let count = self.refused.entry(status.to_owned()).or_default();
            *count += 1;
            return *count == 1;
        }
        if !HARMLESS.contains(&status) {
            self.other.get_or_insert_with(|| (function.to_owned(), status.to_owned()));
        }
        false
    }

    /// Takes the runtime's report of a module without code for the GPU. Tells whether it is the first.
    pub(super) fn no_code(&mut self, architecture: Option<&str>) -> bool {
        let is_first = self.no_code_for.is_none();
        let known = self.no_code_for.get_or_insert_default();
        *known = known.take().or(architecture.map(str::to_owned));
        is_first
    }

    /// Why none of the program's kernels ran, as sentences.
    pub(super) fn cause(&self) -> Option<String> {
        if self.has_no_device {
            return Some(format!(
                "The HIP runtime found no GPU ({NO_DEVICE}). Check the driver, your access to the GPU, and \
                 HIP_VISIBLE_DEVICES."
            ));
        }
        // A library's module may lack the code and never be used, so a launch refused for another reason comes first.
        let is_for_want_of_code = self.refused.keys().all(|status| NO_CODE.contains(&status.as_str()));
        self.no_code_advice().filter(|_| is_for_want_of_code).or_else(|| self.refusals())
    }

    /// Sentences on the launches that did not run.
    pub(super) fn refusals(&self) -> Option<String> {
        let statuses = self.refused.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let launches = counted(self.refused.values().sum::<usize>(), "launch");
        let lacks_code = self.refused.keys().any(|status| NO_CODE.contains(&status.as_str()));
        let advice = self.no_code_advice().filter(|_| lacks_code).map(|advice| format!(" {advice}"));
        let text = format!("The HIP runtime refused {launches} ({statuses}).{}", advice.unwrap_or_default());
        (!self.refused.is_empty()).then_some(text)
    }

    /// A sentence on an error that may or may not have ended the program.
    pub(super) fn hint(&self) -> Option<String> {
        self.other.as_ref().map(|(function, status)| format!("Its first error was {status}, from {function}."))
    }

    fn no_code_advice(&self) -> Option<String> {
        Some(match self.no_code_for.as_ref()? {
            Some(gpu) => format!("The program has no code for this GPU, a {gpu}. Build it with --offload-arch={gpu}."),
            None => "The program has no code for this GPU. Build it with this GPU's --offload-arch.".to_owned(),
        })
    }
}
