//! Gives attempts their measurements, and captures their figures.

use std::path::Path;

use crate::formats::read_profile;
use crate::model::attempt::{Attempt, Outcome};
use crate::model::capture::Capture;
use crate::model::figures::Measurement;
use crate::model::manifest::Manifest;
use crate::model::plan::Plan;
use crate::store::StoreError;
use crate::store::session::{file_in, read_session};

/// Reads a verified attempt's files, in the session at `folder`. The error says why they give no figures.
pub fn measure(folder: &Path, attempt: &Attempt) -> Result<Measurement, String> {
    let artifact = attempt.artifact().ok_or("it has no verified output")?;
    let path = file_in(folder, &artifact.path).ok_or("its output is outside the session")?;
    let profile = read_profile(artifact.kind, &path).map_err(|error| error.to_string())?;
    let measured = crate::analysis::measure(&profile, &(&attempt.conditions.window).into());
    Ok(measured.ok_or("its output holds no launch of the kernel")?)
}

/// Brings `Capture::figures` up to date with its attempts' measurements. It reads no file.
pub fn update_figures(capture: &mut Capture, _plan: &Plan) {
    let figures = capture.result().shown().and_then(Attempt::measurement).map(|measured| measured.figures.clone());
    let figures = figures.unwrap_or_default();
    capture.figures = figures.0.keys().filter_map(|id| Some((id.clone(), figures.value(id)?))).collect();
}

/// Measures each good attempt that has no measurement: one of the first release, or one whose run was killed.
pub fn complete(manifest: &mut Manifest) {
    for capture in &mut manifest.captures {
        for attempt in capture.attempts.iter_mut().filter(|attempt| attempt.is_good()) {
            if matches!(attempt.outcome, Outcome::Verified { measurement: None, .. }) {
                let measured = measure(Path::new(&manifest.session), attempt).map(Box::new);
                if let Outcome::Verified { measurement, .. } = &mut attempt.outcome {
                    *measurement = Some(measured);
                }
            }
        }
        update_figures(capture, &manifest.plan);
    }
}

/// The session as every view shows it: its files checked, its outdated rows marked, and its figures complete.
pub fn load_session(path: &Path) -> Result<Manifest, StoreError> {
    let mut manifest = read_session(path)?;
    complete(&mut manifest);
    Ok(manifest)
}
