//! Records the GPU's state around each run, and holds its clocks where the plan asks for that.

use std::collections::HashMap;

use super::session::SessionJob;
use crate::tools::gpus::Device;
use crate::tools::{FixedClocks, Sampler, gpus};
use rgp_capture_model::{Code, CommandLine, Diagnostic};

/// By render node; the key is `None` for a GPU that could not be told. The clocks go back when this is dropped.
pub(crate) type HeldClocks = HashMap<Option<String>, Result<FixedClocks, Diagnostic>>;

impl SessionJob<'_> {
    /// Call it just before the run. `None` when it cannot be told which GPU the target will use.
    pub(super) fn watch_gpu(&mut self, target: &CommandLine, notes: &mut Vec<String>) -> Option<Sampler> {
        let device = gpus::used_by(target, &self.system).or_else(|| self.only_gpu_of_its_kind());
        // A tool that forces the clocks itself would be refused while we hold them.
        if self.plan.fixed_clocks && self.tool.restore_clocks(0).is_none() {
            let held =
                self.clocks.entry(device.as_ref().map(|device| device.render_node.clone())).or_insert_with(|| {
                    let held = device.as_ref().ok_or_else(unknown_gpu).and_then(FixedClocks::hold);
                    match &held {
                        Ok(held) => self.context.inform(format!("The GPU's clocks are fixed, at `{}`.", held.level)),
                        Err(refusal) => self.context.warn(refusal.clone()),
                    }
                    held
                });
            notes.extend(held.as_ref().err().map(Diagnostic::to_string));
        }
        device.as_ref().map(Sampler::start)
    }

    /// The probe tells the architecture, which sets a card apart from a processor's own graphics.
    fn only_gpu_of_its_kind(&self) -> Option<Device> {
        let mut alike = gpus::devices(&self.system);
        alike.retain(|device| Some(&device.architecture) == self.system.architecture.as_ref());
        alike.pop().filter(|_| alike.is_empty())
    }
}

fn unknown_gpu() -> Diagnostic {
    let text = "the clocks are not fixed, since it cannot be told which GPU the target uses";
    Diagnostic::new(Code::Gpu, text, "Set HIP_VISIBLE_DEVICES to one GPU in the plan's variables")
}
