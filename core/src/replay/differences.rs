//! How this machine and plan differ from those of a recorded attempt.

use crate::process::gpu_environment;
use rgp_capture_model::secrets::Redactor;
use rgp_capture_model::{Attempt, Conditions, DispatchWindow, Expanded, System, Work};

/// A sentence for each difference. `variant` is masked as the manifest has it, and `program_sha256` is its program's here.
pub(crate) fn differences_from(
    attempt: &Attempt,
    variant: &Expanded,
    program_sha256: Option<String>,
    here: &System,
) -> Vec<String> {
    let then = &attempt.conditions;
    let mut inherited_env = gpu_environment(&variant.env);
    Redactor::default().mask_command(&mut [], &mut inherited_env);
    // On a machine with several GPUs, which one does the work shows only in the trace.
    let gpu = then.system.gpu.clone().filter(|gpu| here.gpus.contains(gpu)).or(here.gpu.clone());
    let gpu = gpu.or(Some(here.gpus.join(", ")).filter(|gpus| !gpus.is_empty() && here.architecture.is_none()));
    // On Windows a script's interpreter stands before it.
    let command = match then.work.command.ends_with(&variant.args) {
        true => then.work.command.clone(),
        false => [std::slice::from_ref(&variant.program), &variant.args].concat(),
    };
    let work = Work {
        program: then.work.program.clone(),
        program_sha256,
        command,
        env: variant.env.clone(),
        build: variant.build.clone(),
        ..Work::default()
    };
    let now = Conditions {
        work,
        system: System { gpu, os: None, ..here.clone() },
        host: then.host.clone(),
        inherited_env,
        window: DispatchWindow { count: Some(variant.selector.count()), ..DispatchWindow::default() },
        ..Conditions::default()
    };
    let sentences = then.diff(&now).map(|difference| {
        let (label, then, now) = (difference.aspect.label, difference.left, difference.right);
        match &difference.aspect.change {
            Some(change) => format!("{}: {change}. {label}: {then} then, {now} here", variant.name),
            None => format!("{label}: {then} then, {now} here"),
        }
    });
    sentences.collect()
}
