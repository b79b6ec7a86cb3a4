//! A session's files, each read at most once, for what the stored measurements cannot tell.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use super::captures::Captures;
use super::measure::{add_outlines, add_what_the_attempt_knows, read, stored};
use super::runs::Runs;
use super::samples::Samples;
use super::{Options, ReportError, VariantReport, variants_of};
use crate::analysis::operations::outline;
use crate::analysis::{self, KernelTotal, Selection, kernel_totals};
use crate::model::artifact::ArtifactKind;
use crate::model::attempt::Attempt;
use crate::model::figures::Source;
use crate::model::kernel_name::{matching_names, short_name};
use crate::model::manifest::Manifest;
use crate::model::plan::Mode;
use crate::model::profile::Profile;

const MOST_INSTRUCTIONS: usize = 10;

/// The profiles of one session. Cloning it is cheap.
#[derive(Debug, Clone, Default)]
pub struct Profiles {
    /// By the artifact's path in the session, which a newer attempt never shares.
    by_path: HashMap<String, Result<Arc<Read>, String>>,
    /// Every kernel, and the profiles that this was made from.
    kernels: Arc<[KernelTotal]>,
    kernels_from: Vec<Arc<Read>>,
}

/// A profile, with its sums over all launches, which are the same whichever kernel is reported on.
#[derive(Debug)]
struct Read {
    profile: Profile,
    counter_totals: Vec<(String, f64)>,
    total_ns: Option<u64>,
    kernels: OnceLock<Vec<KernelTotal>>,
}

impl Read {
    fn of(profile: Profile) -> Arc<Self> {
        let positions = || 0..profile.dispatches.len();
        // A sum that lacks some launches would pass for the whole.
        let total =
            |name: &str| Some((name.to_owned(), positions().map(profile.counters.column(name)).sum::<Option<_>>()?));
        let counter_totals = profile.counters.names().filter_map(total).collect();
        let total_ns = positions().try_fold(0, |sum: u64, at| sum.checked_add(profile.dispatches.duration_ns(at)?));
        Arc::new(Self { profile, counter_totals, total_ns, kernels: OnceLock::new() })
    }

    fn kernels(&self) -> &[KernelTotal] {
        self.kernels.get_or_init(|| kernel_totals([&self.profile]))
    }
}

impl Profiles {
    /// Adds a profile that the caller has read already.
    pub(crate) fn insert(&mut self, artifact_path: &str, profile: Profile) {
        self.by_path.insert(artifact_path.to_owned(), Ok(Read::of(profile)));
    }

    fn get(&mut self, folder: &str, attempt: &Attempt) -> Result<Arc<Read>, String> {
        let artifact = attempt.artifact().filter(|it| it.is_intact()).ok_or("its files are gone or have changed")?;
        let entry = self.by_path.entry(artifact.path.clone());
        entry.or_insert_with(|| read(Path::new(folder), attempt).map(Read::of)).clone()
    }

    /// One run of each capture, and every counter pass. A trace of one dispatch has nothing to add to its measurement.
    fn overview(&mut self, manifest: &Manifest, captures: &Captures) -> Vec<(Mode, Arc<Read>)> {
        let mut profiles = Vec::new();
        for result in &captures.results {
            let mut passes = HashSet::new();
            let adds = |it: &&Attempt| {
                it.traced.dispatches != Some(1) || it.artifact().is_some_and(|it| it.kind != ArtifactKind::Rgp)
            };
            let attempts: Vec<&Attempt> =
                result.readable().rev().filter(adds).filter(|it| passes.insert(&it.run.pass)).collect();
            profiles.extend(
                attempts
                    .iter()
                    .rev()
                    .filter_map(|it| Some((result.capture.mode, self.get(&manifest.session, it).ok()?))),
            );
        }
        profiles
    }

    fn kernels(&mut self, overviews: &[Vec<(Mode, Arc<Read>)>]) -> Vec<KernelTotal> {
        let all: Vec<Arc<Read>> = overviews.iter().flatten().map(|(_, read)| Arc::clone(read)).collect();
        if !self.kernels_from.iter().map(Arc::as_ptr).eq(all.iter().map(Arc::as_ptr)) {
            self.kernels = all_kernels(overviews).into();
            self.kernels_from = all;
        }
        self.kernels.to_vec()
    }

    /// Gives each timing whose files remain the outline that the plan's measure needs.
    pub(super) fn add_outlines(&mut self, manifest: &mut Manifest) {
        let folder = manifest.session.clone();
        add_outlines(manifest, |attempt, range| Some(outline(&self.get(&folder, attempt).ok()?.profile, range)));
    }

    /// Each variant's report on the kernel that the options name, or else its own; and every kernel.
    pub(super) fn variants<'a>(
        &mut self,
        manifest: &'a Manifest,
        groups: &[Captures<'a>],
        options: &Options,
    ) -> Result<(Samples<'a>, Vec<VariantReport>, Vec<KernelTotal>), ReportError> {
        let overviews: Vec<_> = groups.iter().map(|captures| self.overview(manifest, captures)).collect();
        let kernels = self.kernels(&overviews);
        let chosen =
            options.kernel.as_ref().map(|name| kernels_named(name, groups, &overviews, &kernels)).transpose()?;
        let mut unread = vec![IndexSet::new(); groups.len()];
        let runs = groups.iter().zip(&mut unread).map(|(captures, unread)| {
            let runs = Runs::of(captures, |attempt| {
                let Some(chosen) = &chosen else { return stored(attempt) };
                let stored = stored(attempt);
                let printed = stored.iter().flat_map(|it| &it.figures.0);
                let printed = Vec::from_iter(printed.filter(|(id, _)| manifest.plan.printed.contains_key(*id)));
                let of_files = || {
                    let read = self.get(&manifest.session, attempt).map_err(|reason| unread.insert(reason)).ok()?;
                    let own =
                        read.profile.kernels.iter().map(|kernel| &kernel.name).find(|name| chosen.contains(*name));
                    let selection = Selection::of_kernel(own.or(chosen.first())?);
                    let mut measurement = analysis::measure(&read.profile, &selection)?;
                    add_what_the_attempt_knows(Path::new(&manifest.session), attempt, &mut measurement);
                    measurement.figures.0.extend(printed.into_iter().map(|(id, figure)| (id.clone(), figure.clone())));
                    Some(Cow::Owned(measurement))
                };
                stored.clone().filter(|it| chosen.contains(&it.kernel.name)).or_else(of_files)
            });
            (captures, runs)
        });
        let baseline = options.baseline.as_deref().or(manifest.baseline());
        let samples = Samples::of_runs(manifest, runs, baseline, chosen.is_some());
        let mut variants = variants_of(groups, &samples);
        for ((variant, overview), unread) in variants.iter_mut().zip(&overviews).zip(unread) {
            variant.analysis.notes.extend(unread.iter().map(|reason| format!("A run is left out: {reason}.")));
            add_totals(variant, overview);
        }
        Ok((samples, variants, kernels))
    }
}

fn chief(overview: &[(Mode, Arc<Read>)]) -> Option<&(Mode, Arc<Read>)> {
    overview.iter().min_by_key(|(mode, _)| *mode != Mode::Timing)
}

/// Timings give the totals. Other runs add only the kernels that no timing has.
fn all_kernels(overviews: &[Vec<(Mode, Arc<Read>)>]) -> Vec<KernelTotal> {
    let chiefs = overviews.iter().filter_map(|overview| chief(overview));
    let (timings, others): (Vec<_>, Vec<_>) = chiefs.partition(|(mode, _)| *mode == Mode::Timing);
    let totals = |profiles: Vec<&(Mode, Arc<Read>)>| match profiles[..] {
        [(_, only)] => only.kernels().to_vec(),
        _ => kernel_totals(profiles.into_iter().map(|(_, it)| &it.profile)),
    };
    let (mut kernels, mut others) = (totals(timings), totals(others));
    let known: HashSet<&str> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    others.retain(|kernel| !known.contains(kernel.name.as_str()));
    kernels.extend(others);
    kernels
}

/// The closest matches. There may be several only if no variant has two, as when each has its own instance of a template.
fn kernels_named(
    name: &str,
    groups: &[Captures],
    overviews: &[Vec<(Mode, Arc<Read>)>],
    kernels: &[KernelTotal],
) -> Result<IndexSet<String>, ReportError> {
    let of_variants = groups.iter().zip(overviews).map(|(captures, overview)| {
        let attempts = captures.results.iter().flat_map(|result| &result.verified);
        let measured = attempts.filter_map(|attempt| Some(&attempt.measurement()?.kernel));
        let all = overview.iter().flat_map(|(_, read)| &read.profile.kernels).chain(measured);
        all.map(|kernel| kernel.name.as_str()).collect::<IndexSet<&str>>()
    });
    let of_variants: Vec<IndexSet<&str>> = of_variants.collect();
    let all: IndexSet<&str> =
        kernels.iter().map(|it| it.name.as_str()).chain(of_variants.iter().flatten().copied()).collect();
    let matches: IndexSet<&str> = matching_names(name, all.iter().copied()).into_iter().map(|at| all[at]).collect();

    // A message shows only the first few.
    let shown = |names: Vec<&str>| {
        (0..).zip(names).map(|(at, it)| if at < 10 { short_name(it, 60) } else { String::new() }).collect()
    };
    if matches.is_empty() {
        let mut known = Vec::from_iter(all);
        known.sort_by_cached_key(|known| !known.contains(name));
        Err(ReportError::NoSuchKernel { name: name.to_owned(), known: shown(known) })
    } else if of_variants.iter().any(|own| own.intersection(&matches).nth(1).is_some()) {
        Err(ReportError::Ambiguous { name: name.to_owned(), matches: shown(Vec::from_iter(matches)) })
    } else {
        Ok(matches.into_iter().map(str::to_owned).collect())
    }
}

fn add_totals(variant: &mut VariantReport, overview: &[(Mode, Arc<Read>)]) {
    if let Some((_, read)) = chief(overview) {
        variant.kernels = read.kernels().to_vec();
    }
    for (mode, read) in overview {
        let profile = &read.profile;
        let is_doubted =
            |name| variant.analysis.counters.as_ref().is_some_and(|readings| readings.doubted.contains(name));
        for (name, total) in read.counter_totals.iter().filter(|(name, _)| !is_doubted(name)) {
            variant.counter_totals.entry(name.clone()).or_insert(*total);
        }
        if *mode == Mode::Timing && profile.source != Source::Fenced {
            variant.traced_launches = Some(profile.dispatches.len());
            variant.traced_ns = read.total_ns;
        }
        if variant.instructions.is_empty() {
            variant.instructions.extend(profile.instructions.iter().take(MOST_INSTRUCTIONS).cloned());
        }
    }
}
