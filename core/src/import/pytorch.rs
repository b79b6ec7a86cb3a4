//! Imports the traces of PyTorch's profiler.

use super::importer::{Found, ImportedRun, Importer};
use super::listing::Listing;
use rgp_capture_profile::formats::{FileKind, ProfileError, read_pytorch_trace};

pub(super) struct PytorchTraces;

impl Importer for PytorchTraces {
    fn detect(&self, listing: &mut Listing) -> Vec<Found> {
        listing.take(|file| file.kind == FileKind::PytorchTrace).into_iter().map(Found::from).collect()
    }

    fn runs(&self, found: &Found) -> Result<Vec<ImportedRun>, ProfileError> {
        found.files.iter().map(|file| Ok(ImportedRun::new(&file.path, read_pytorch_trace(&file.path)?))).collect()
    }
}
