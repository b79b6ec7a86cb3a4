//! Writes the trace to its file: once, in place, at the very end.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Panel, Stop};
use crate::demo::fault::Fault;

impl Panel {
    pub(super) fn save(&mut self, mut trace: Vec<u8>) -> Result<(), Stop> {
        let path = self.options.output.clone().unwrap_or_else(|| self.default_output());
        let size = trace.len();
        if self.has(Fault::BrokenContainer) {
            break_container(&mut trace, self.machine.legacy);
        }
        if self.has(Fault::ShortFile) {
            trace.truncate(size / 2);
        }
        if !self.has(Fault::NoFile) {
            let file = (!self.has(Fault::OutputUnwritable)).then(|| File::create(&path));
            let Some(Ok(mut file)) = file else {
                return self.fail(&format!("Failed to write trace file: {}", path.display()));
            };
            // The real panel does not check its writes either.
            let _ = file.write_all(&trace);
        }
        let path = path.display();
        self.console.line(&if self.has(Fault::UnknownSavedWording) {
            format!("Wrote {path} ({size} B)")
        } else {
            format!("Trace saved to: {path}\nSize: {size} bytes")
        });
        Ok(())
    }

    fn default_output(&self) -> PathBuf {
        let program = Path::new(&self.target.path).file_stem().unwrap_or_default();
        let now = jiff::Timestamp::now().strftime("%Y-%m-%d_%H-%M-%S");
        format!("{}_{now}.rgp", program.display()).into()
    }
}

/// Makes the index, or the first chunk, run past the end of the file.
fn break_container(trace: &mut [u8], legacy: bool) {
    let size_field = if legacy { 64..68 } else { 24..28 };
    if let Some(field) = trace.get_mut(size_field) {
        field.copy_from_slice(&0x7FFF_FFC0_u32.to_le_bytes());
    }
}
