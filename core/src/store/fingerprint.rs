//! Takes the fingerprint of the work that a variant would do now, and marks the results that differ from it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use jiff::Timestamp;

use super::artifacts::last_change;
use super::plan_file::PlanFile;
use super::runnable::Runnable;
use super::used_files::used_files;
use crate::formats::sha256;
use crate::model::command::CommandLine;
use crate::model::conditions::{SaltedDigest, Work};
use crate::model::manifest::Manifest;
use crate::model::variants::Expanded;
use crate::process::environment::inherited_environment;
use crate::process::git::{Checkout, checkout_root};
use crate::secrets::Redactor;

/// Hashing a model's weights would delay each capture, so a larger input goes by its size and time.
const LARGEST_HASHED_INPUT: u64 = 64 << 20;

/// A file's size, and when it last changed.
pub(super) type Stamp = (u64, Timestamp);

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    Some((file.len(), last_change(&file)?))
}

/// Reads a file again only when it has changed.
#[derive(Debug, Default)]
pub struct FileHashes(HashMap<PathBuf, (Stamp, String)>);

impl FileHashes {
    pub(crate) fn of(&mut self, path: &Path) -> Option<String> {
        let now = stamp(path)?;
        if self.0.get(path).is_none_or(|(then, _)| *then != now) {
            self.0.insert(path.to_owned(), (now, sha256::of_file(path).ok()?));
        }
        self.0.get(path).map(|(_, sha256)| sha256.clone())
    }

    fn of_input(&mut self, path: &Path) -> Option<String> {
        let file = path.metadata().ok()?;
        match file.len() {
            ..=LARGEST_HASHED_INPUT => self.of(path),
            size => Some(sha256::of_bytes(format!("{size} {:?}", file.modified().ok()?).as_bytes())),
        }
    }
}

/// The files that a command's arguments name and the code that those load, as they were before it ran.
pub(crate) struct NamedFiles(IndexMap<String, (PathBuf, Stamp)>);

impl NamedFiles {
    /// `masked` is `target` without its secrets. An argument that holds one is not looked at.
    pub(crate) fn of(target: &CommandLine, masked: &CommandLine) -> Self {
        let plain = target.args.iter().zip(&masked.args).filter(|(real, shown)| real == shown);
        let names = plain.flat_map(|(arg, _)| [Some(arg.as_str()), arg.split_once('=').map(|(_, value)| value)]);
        let files = names.flatten().filter_map(|name| {
            let path = target.cwd.join(name);
            let stamp = stamp(&path).filter(|_| !path.starts_with("/proc") && !path.starts_with("/dev"))?;
            Some((name.to_owned(), (path, stamp)))
        });
        let mut files: IndexMap<_, _> = files.collect();
        for path in used_files(target, files.values().map(|(path, _)| path.as_path())) {
            let name = path.strip_prefix(&target.cwd).unwrap_or(&path).display().to_string();
            files.extend(stamp(&path).map(|stamp| (name, (path, stamp))));
        }
        Self(files)
    }

    /// Takes those that the run wrote out of its fingerprint: they are its outputs.
    pub(crate) fn drop_written(&self, work: &mut Work) {
        work.files.retain(|name, _| self.0.get(name).is_some_and(|(path, then)| stamp(path) == Some(*then)));
    }
}

/// Asks git once for each checkout, so make a new one for each job.
pub struct Fingerprints<'a> {
    file: &'a PlanFile,
    /// The session's private salt. Without one, masked values cannot be compared.
    salt: Option<String>,
    pub redactor: Redactor,
    pub hashes: &'a mut FileHashes,
    checkouts: HashMap<PathBuf, Option<Checkout>>,
    /// The name that the session has for this machine, if it is kept on another.
    host: Option<String>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(file: &'a PlanFile, salt: Option<String>, hashes: &'a mut FileHashes) -> Self {
        let redactor = Redactor::for_plan(&file.plan, inherited_environment());
        Self { file, salt, redactor, hashes, checkouts: HashMap::new(), host: None }
    }

    #[must_use]
    pub(crate) fn on(self, host: Option<String>) -> Self {
        Self { host, ..self }
    }

    /// Call this after a build, which may have changed tracked files.
    pub(crate) fn forget_checkouts(&mut self) {
        self.checkouts.clear();
    }

    pub(crate) fn work(&mut self, runnable: &Runnable) -> Work {
        let Runnable { variant, target, program } = runnable;
        let (plan, masked) = (&self.file.plan, target.masked(&self.redactor));
        let checkout = checkout_root(&target.cwd).and_then(|root| {
            let ask = |root: &PathBuf| Checkout::at(root, self.file.path.as_deref());
            self.checkouts.entry(root).or_insert_with_key(ask).clone()
        });
        let named = NamedFiles::of(target, &masked).0.into_iter();
        let mut build = variant.build.clone();
        self.redactor.mask_command(&mut build, &mut IndexMap::new());
        Work {
            program: Some(program.display().to_string()),
            program_sha256: self.hashes.of(program),
            command: masked.words(),
            env: masked.env,
            cwd: Some(target.cwd.display().to_string()),
            cwd_in_plan: Some(if variant.cwd.trim().is_empty() { ".".to_owned() } else { variant.cwd.clone() }),
            build,
            selector: Some(plan.dispatch.clone()),
            rank: plan.rank,
            is_whole_step: plan.captures_whole_step(),
            warmup_runs: Some(plan.warmup_runs),
            unmasked: self.salt.as_ref().map(|salt| salted_digest(salt, target)),
            files: named.filter_map(|(name, (path, _))| Some((name, self.hashes.of_input(&path)?))).collect(),
            has_uncommitted_changes: checkout.as_ref().map(|checkout| checkout.has_uncommitted_changes),
            commit: checkout.as_ref().map(|checkout| checkout.commit.clone()),
            sources_sha256: checkout.map(|checkout| checkout.sources_sha256),
        }
    }

    /// Sets each capture's `changes` against the plan and the files as they are now.
    pub fn mark_outdated(&mut self, manifest: &mut Manifest) {
        let variants = self.file.plan.expand();
        let names = manifest.recorded_names(&self.file.plan.masked().expand());
        let shared = programs_built_in_one_place(&variants);
        let with_results = manifest.captures.iter().filter(|capture| !capture.attempts.is_empty());
        let with_results: HashSet<&String> = with_results.map(|capture| &capture.variant).collect();
        let mut now: HashMap<String, Work> = HashMap::new();
        for (name, variant) in names.into_iter().zip(&variants) {
            let Some(name) = name.filter(|name| with_results.contains(name)) else { continue };
            let mut work = self.work(&Runnable::of(self.file, variant.clone()).0);
            if shared.contains(&variant.program) {
                // What lies there is whichever variant was built last.
                work.program_sha256 = None;
                work.files.clear();
            }
            now.insert(name, work);
        }

        for capture in &mut manifest.captures {
            capture.is_dropped_by_an_edit =
                !capture.retired && !capture.attempts.is_empty() && !now.contains_key(&capture.variant);
            match now.get(&capture.variant) {
                Some(work) if capture.result().verified.last().is_some_and(|it| it.conditions.host != self.host) => {
                    capture.mark_changes_of_plan(work);
                }
                Some(work) => capture.mark_changes(work),
                None => capture.changes.clear(),
            }
        }
    }
}

/// The programs, as the plan writes them, that variants with different build commands have in common.
pub(crate) fn programs_built_in_one_place(variants: &[Expanded]) -> HashSet<&String> {
    let mut builds: HashMap<(&String, &String), HashSet<&Vec<String>>> = HashMap::new();
    for variant in variants {
        builds.entry((&variant.program, &variant.cwd)).or_default().insert(&variant.build);
    }
    builds.into_iter().filter(|(_, builds)| builds.len() > 1).map(|((program, _), _)| program).collect()
}

fn salted_digest(salt: &str, target: &CommandLine) -> SaltedDigest {
    let mut env: Vec<_> = target.env.iter().collect();
    env.sort();
    let mut salt_id = sha256::of_bytes(format!("id {salt}").as_bytes());
    salt_id.truncate(8);
    SaltedDigest {
        salt_id,
        sha256: sha256::of_bytes(serde_json::json!([salt, target.args, env]).to_string().as_bytes()),
    }
}
