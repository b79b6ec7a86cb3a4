//! A kernel's figures over sessions and commits. Sessions were not interleaved, so there are no verdicts.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;

use super::Report;
use super::columns::{Column, columns_of};
use super::measure::load_session;
use super::variant::known_values;
use crate::model::figures::{Figures, Source};
use crate::model::manifest::Manifest;
use crate::store::history::Entry;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Trend {
    /// Oldest first.
    pub sessions: Vec<TrendSession>,
    /// Why sessions are left out.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TrendSession {
    pub session: String,
    pub name: String,
    pub created: Timestamp,
    /// In full.
    pub commit: Option<String>,
    pub has_uncommitted_changes: bool,
    pub gpu: Option<String>,
    pub driver: Option<String>,
    pub simulated: bool,
    pub time_source: Option<Source>,
    /// How its machine differs from the session's before, such as `Driver: 6.4.1, was 6.3.0`.
    pub changes: Vec<String>,
    pub variants: Vec<TrendVariant>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TrendVariant {
    pub name: String,
    pub kernel: String,
    /// Such as `4be1c07 with edits`. A gate's two sides differ in it.
    pub commit: Option<String>,
    pub runs: usize,
    #[serde(serialize_with = "known_values")]
    pub figures: Figures,
    /// Why it was left out of its session's ranking, and its marks.
    pub remarks: Vec<String>,
}

impl Trend {
    /// Reads each entry's session.
    pub fn load<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut problems = Vec::new();
        let read = |entry: &Entry| load_session(&entry.session).map_err(|error| problems.push(error.to_string())).ok();
        let mut trend = Self::of(entries.into_iter().filter_map(read));
        trend.problems.extend(problems);
        trend
    }

    pub(crate) fn of(manifests: impl IntoIterator<Item = Manifest>) -> Self {
        let mut sessions: Vec<TrendSession> = manifests.into_iter().map(|it| TrendSession::of(&it)).collect();
        let empty = sessions.extract_if(.., |session| session.variants.is_empty());
        let problems = empty.map(|session| format!("{} has no figures", session.session)).collect();
        sessions.sort_by_key(|session| session.created);
        let mut latest: [Option<String>; 3] = Default::default();
        for session in &mut sessions {
            let source = session.time_source.map(|source| format!("{source:?}").to_lowercase());
            let facts = [("GPU", session.gpu.clone()), ("Driver", session.driver.clone()), ("Times", source)];
            for ((label, now), before) in facts.into_iter().zip(&mut latest) {
                let Some(now) = now else { continue };
                let was = before.replace(now.clone()).filter(|was| *was != now);
                session.changes.extend(was.map(|was| format!("{label}: {now}, was {was}")));
            }
        }
        Self { sessions, problems }
    }

    pub fn columns(&self) -> Vec<Column> {
        columns_of(self.sessions.iter().flat_map(|session| &session.variants).map(|variant| &variant.figures))
    }

    /// A line for each variant's name, of places in `sessions` with this figure's value there.
    pub fn series(&self, id: &str) -> IndexMap<&str, Vec<(usize, f64)>> {
        let mut series: IndexMap<&str, Vec<_>> = IndexMap::new();
        for (place, session) in self.sessions.iter().enumerate() {
            for variant in &session.variants {
                if let Some(value) = variant.figures.value(id) {
                    series.entry(&variant.name).or_default().push((place, value));
                }
            }
        }
        series
    }
}

impl TrendSession {
    fn of(manifest: &Manifest) -> Self {
        let report = Report::of(manifest);
        let latest = manifest.current().find_map(|(_, capture)| capture.result().verified.pop());
        let work = latest.map(|attempt| &attempt.conditions.work);
        let variants = report.variants.iter().filter_map(|variant| {
            Some(TrendVariant {
                name: variant.name.clone(),
                kernel: variant.kernel.clone()?,
                commit: variant.commit.clone(),
                runs: variant.runs,
                figures: variant.figures.clone(),
                remarks: variant.remarks(),
            })
        });
        Self {
            session: manifest.session.clone(),
            name: manifest.name.clone(),
            created: manifest.created,
            commit: work.and_then(|work| work.commit.clone()),
            has_uncommitted_changes: work.is_some_and(|work| work.has_uncommitted_changes == Some(true)),
            gpu: manifest.gpu.clone().or_else(|| report.focus()?.gpu.clone()),
            // Under ROCm the release stands for the driver, whose own version is often unknown.
            driver: manifest.driver.clone().or(manifest.suite.version.clone()),
            simulated: manifest.simulated,
            time_source: report.focus().and_then(|variant| variant.time_source),
            changes: Vec::new(),
            variants: variants.collect(),
        }
    }

    /// Such as `4be1c07 with edits`.
    pub fn short_commit(&self) -> Option<String> {
        Some(format!("{:.7}{}", self.commit.as_ref()?, if self.has_uncommitted_changes { " with edits" } else { "" }))
    }
}
