//! The list of dispatches in a log, or in anything that can be imported.

use std::path::Path;

use super::reading::read;
use super::session_paths::is_session;
use crate::export::ExchangeError;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Capture, DispatchList, Mode, Profile, Source};
use rgp_capture_profile::formats::{FileKind, identify, read_dispatch_file};

/// Of several runs, this lists those of `variant`, or else of every variant, one after the other. A variant's
/// timing stands for its other runs, which launched the same work.
pub fn dispatch_list(path: &Path, variant: Option<&str>) -> Result<DispatchList, ExchangeError> {
    let is_one_list = |kind| matches!(kind, FileKind::KernelTrace | FileKind::HipLog | FileKind::Unknown);
    if !path.is_dir() && !is_session(path) && is_one_list(identify(path)?) {
        return Ok(read_dispatch_file(path)?);
    }
    let imported = read(&[path.to_owned()], &mut |_| {})?;
    let mut captures: Vec<&Capture> = imported.manifest.captures.iter().collect();
    captures.retain(|capture| variant.is_none_or(|name| capture.variant == name));
    captures.sort_by_key(|capture| capture.mode != Mode::Timing);
    let mut variants = indexmap::IndexSet::new();
    let mut whole: Option<Profile> = None;
    let mut remarks = indexmap::IndexSet::new();
    for capture in captures {
        let Some(attempt) = capture.result().shown().filter(|_| !variants.contains(&capture.variant)) else { continue };
        let Some(profile) = imported.profile(attempt)? else { continue };
        variants.insert(&capture.variant);
        if profile.source == Source::Fenced {
            remarks.insert("The times are of a counter run, which waits around each dispatch.".to_owned());
        }
        remarks.extend(profile.notes.iter().cloned());
        match &mut whole {
            None => whole = Some(profile.into_owned()),
            Some(whole) => whole.append(&profile),
        }
    }
    let Some(mut list) = whole.map(DispatchList::from) else {
        let all: Vec<_> = imported.manifest.captures.iter().map(|capture| &capture.variant).collect();
        let reason = variant.map_or("none of its runs holds a launch".to_owned(), |name| {
            format!("it has no launches of a variant named {name}; it has {}", listed(&all))
        });
        return Err(ExchangeError::Nothing { path: path.to_owned(), reason });
    };
    if variants.len() > 1 {
        remarks.insert(format!("These are the runs {}, one after the other.", listed(&Vec::from_iter(variants))));
    }
    list.remarks = remarks.into_iter().chain(imported.left_out_sentences()).collect();
    Ok(list)
}
