//! The dispatches that have been listed, and where the plan's selector falls in them.

use std::collections::HashMap;
use std::sync::Arc;

use rgp_capture_core::report::Loop;
use rgp_capture_core::tools::{cautions, locate_window};
use rgp_capture_model::{
    Diagnostic, DispatchList, DispatchWindow, Expanded, ExpandedPlan, Manifest, Plan, Remedy, Selector,
};

/// Each may hold a million launches, so only this many are kept in all.
const MOST_LAUNCHES_KEPT: usize = 8_000_000;

pub struct Listing {
    /// The variant's name, or the file's.
    pub source: String,
    /// What was run; `None` for a file.
    pub run: Option<Expanded>,
    pub list: Arc<DispatchList>,
    /// False when the target was stopped.
    pub complete: bool,
}

impl Listing {
    /// Whether this very run has a good trace at `aim`. If so the target lasts, which a probe cannot tell of one
    /// with the handshake.
    fn was_captured(&self, aim: &DispatchWindow, session: &Manifest) -> bool {
        let Some(run) = &self.run else { return false };
        let own = session.captures.iter().filter(|capture| capture.variant == run.name);
        own.flat_map(|capture| capture.result().readable()).any(|good| {
            (good.conditions.window.index, good.conditions.window.count) == (aim.index, aim.count)
                && good.conditions.work.command.get(1..) == Some(&run.args)
        })
    }

    /// Where the selector falls; `None` for a trigger, and while no kernel is named.
    fn spot(&self, plan: &Plan, selector: &Selector, session: Option<&Manifest>) -> Option<Result<Spot, String>> {
        if matches!(selector, Selector::Kernel { .. }) && selector.kernel().is_none() {
            return None;
        }
        let spot = |(position, aim)| {
            let mut cautions = cautions(plan, &self.list, position);
            if session.is_some_and(|session| self.was_captured(&aim, session)) {
                cautions.retain(|caution| !caution.offers(Remedy::Handshake));
            }
            let is_last = position + selector.count() as usize >= self.list.len();
            Spot {
                position,
                aim,
                is_last,
                kernel: self.list.launch(position).map_or(0, |launch| launch.kernel),
                cautions,
            }
        };
        locate_window(&self.list, selector).transpose().map(|found| found.map(spot))
    }

    fn is_of(&self, variant: &Expanded) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| (&run.program, &run.args, &run.env) == (&variant.program, &variant.args, &variant.env))
    }
}

#[derive(Clone, Default)]
pub struct Listings {
    /// The one in the picker.
    pub shown: Option<Arc<Listing>>,
    by_variant: HashMap<String, Arc<Listing>>,
}

impl Listings {
    /// A capture's own probe goes into the picker only if that is empty, or shows the same variant.
    pub fn add(&mut self, listing: Listing, is_asked_for: bool) {
        let listing = Arc::new(listing);
        if is_asked_for || self.shown.as_ref().is_none_or(|shown| shown.source == listing.source) {
            self.shown = Some(Arc::clone(&listing));
        }
        if self.by_variant.values().map(|kept| kept.list.len()).sum::<usize>() > MOST_LAUNCHES_KEPT {
            self.by_variant.clear();
        }
        if listing.run.is_some() {
            self.by_variant.insert(listing.source.clone(), listing);
        }
    }
}

/// Where the selector falls in the picker's listing.
pub struct Spot {
    pub position: usize,
    pub aim: DispatchWindow,
    /// No dispatch follows it.
    pub is_last: bool,
    /// A place in the listing's kernels.
    pub kernel: usize,
    pub cautions: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct Findings {
    /// `None` without a listing, for a trigger, and while no kernel is named.
    pub spot: Option<Result<Spot, String>>,
    /// The plan has changed what the picker's listing ran.
    pub is_outdated: bool,
    /// Each listed variant's match, in the plan's order, failures and doubts first.
    pub matches: Vec<(String, Result<Spot, String>)>,
    /// How many variants have no listing.
    pub unlisted: usize,
    /// Of the picker's listing.
    pub loops: Vec<Loop>,
    by_variant: HashMap<String, usize>,
}

impl Findings {
    pub fn of(plan: &ExpandedPlan, listings: &Listings, session: Option<&Manifest>) -> Self {
        let variants = plan.expanded();
        let mut findings = Self::default();
        for variant in variants {
            match listings.by_variant.get(&variant.name).filter(|listing| listing.is_of(variant)) {
                Some(listing) => findings
                    .matches
                    .extend(listing.spot(plan, &variant.selector, session).map(|found| (variant.name.clone(), found))),
                None => findings.unlisted += 1,
            }
        }
        findings
            .matches
            .sort_by_key(|(_, found)| found.as_ref().ok().map(|spot| (spot.cautions.is_empty(), !spot.is_last)));
        findings.by_variant = findings.matches.iter().enumerate().map(|(at, (name, _))| (name.clone(), at)).collect();
        if let Some(shown) = &listings.shown {
            let own = variants.iter().find(|variant| shown.is_of(variant));
            findings.is_outdated = shown.run.is_some() && own.is_none();
            let selector = own.or(variants.first()).map_or(&plan.dispatch, |variant| &variant.selector);
            findings.loops = Loop::of_list(&shown.list);
            findings.spot = shown.spot(plan, selector, session);
        }
        findings
    }

    pub fn aim(&self, variant: &str) -> Option<&DispatchWindow> {
        self.matches.get(*self.by_variant.get(variant)?)?.1.as_ref().ok().map(|spot| &spot.aim)
    }
}
