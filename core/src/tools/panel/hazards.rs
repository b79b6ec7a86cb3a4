//! Set-ups that break the panel's captures in ways that its log does not name.

use std::fs;
use std::path::Path;

use super::system_info::is_legacy_driver;
use crate::tools::Request;
use rgp_capture_model::{Cause, Code, Diagnostic, Failure, Selector};

/// HIP lets the panel arm once its first device is ready, and a second device's clean-up undoes the first's tracing.
const TWO_GPUS: &str = "With two AMD GPUs, the panel can count the dispatches only of HIP's first. Disable the \
                        integrated GPU, or set HIP_VISIBLE_DEVICES to the card and trigger with AfterLine or Manual";
const LEGACY_TRIGGER: &str = "With this driver the panel gives up 10 s after the trigger, so trigger just before the \
                              work, or use driver 25.30 or newer";

pub(crate) fn of_gpus(gpus: &[String]) -> Option<Diagnostic> {
    (gpus.len() > 1).then(|| Diagnostic::new(Code::Gpu, format!("the panel sees {} GPUs", gpus.len()), TWO_GPUS))
}

/// Puts what this machine and target make likely before the failure's general advice.
pub(crate) fn add_advice(failure: &mut Failure, request: &Request) {
    use Cause::{CollectFailed, DataMissing, Stalled, Unsupported, WindowNotReached, WrongKernel};

    let mut likely = Vec::new();
    if request.system.gpus.len() > 1
        && matches!(failure.cause, CollectFailed | WindowNotReached | Stalled | Unsupported)
    {
        likely.push(TWO_GPUS.to_owned());
    }
    if matches!(failure.cause, CollectFailed | WindowNotReached | DataMissing | WrongKernel)
        && let Some(name) = runtime_beside(&request.target.program)
    {
        likely.push(format!(
            "The target brings its own {name}, and one from before late 2025 may not be traceable, or may close the \
             window before the kernel is submitted. Move it away so that the driver's is used, or set \
             GPU_FLUSH_ON_EXECUTION=1, which changes the gaps between kernels"
        ));
    }
    let is_triggered = matches!(request.variant.selector, Selector::AfterLine { .. } | Selector::Manual { .. });
    if failure.cause == CollectFailed && is_triggered && request.system.driver.as_deref().is_some_and(is_legacy_driver)
    {
        likely.push(LEGACY_TRIGGER.to_owned());
    }
    if !likely.is_empty() {
        failure.advice = format!("{}. If that is not it: {}", likely.join(". "), failure.advice);
    }
}

/// The HIP runtime in the program's own folder, which Windows loads in place of the driver's.
fn runtime_beside(program: &Path) -> Option<String> {
    let entries = fs::read_dir(program.parent()?).ok()?.flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).find(|name| {
        let name = name.to_ascii_lowercase();
        name.starts_with("amdhip64") && name.ends_with(".dll")
    })
}
