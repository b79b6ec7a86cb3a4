//! Gets one variant ready: its warm-up runs, then the probe that turns a kernel's name into a number.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::context::Context;
use super::log_sink::SharedProbe;
use super::plain_run::{PlainRun, PlainRunEnd, TARGET_LOG};
use super::preflight::{Runnable, locate_window, unresolved_window};
use super::schedule::Task;
use super::session_job::SessionJob;
use super::tools::cautions;
use super::{Offer, RunError, Update};
use crate::model::attempt::{Preparation, PreparationKind};
use crate::model::cause::{Cause, Failure};
use crate::model::diagnostic::Remedy;
use crate::model::dispatch_list::DispatchList;
use crate::model::dispatch_window::DispatchWindow;
use crate::model::plan::{Selector, seconds};
use crate::model::system::System;
use crate::store::StoreError;
use crate::tools::{Lifetime, Prober};

/// A little more than a dump needs, so that a probe can tell whether the target would last.
const PROBE_PAST_WINDOW: Duration = Duration::from_millis(3_500);
const SHORTEST_WARM_UP_SILENCE: Duration = Duration::from_secs(5);

pub struct Resolved {
    pub window: Result<DispatchWindow, Failure>,
    /// Repeated in each of the variant's attempts.
    pub notes: Vec<String>,
    pub lifetime: Lifetime,
    /// The log that explains a failure.
    pub last_log: Option<String>,
    /// The GPU that the probe ran on, where the tool tells.
    pub gpu: Option<System>,
}

impl SessionJob<'_> {
    /// `first` is the attempt that waits for this.
    pub(super) fn resolve(&mut self, runnable: &Runnable, first: &Task) -> Result<Resolved, RunError> {
        let (mut notes, mut lifetime) = (Vec::new(), Lifetime::Unknown);
        let earlier_runs = self.session.manifest.preparations.len();
        let mut window = self.find_window(runnable, first, &mut notes, &mut lifetime)?;
        let last_log = self.session.manifest.preparations[earlier_runs..].last().map(|run| run.target_log.clone());
        let probed = window.as_mut().ok().filter(|window| window.index.is_some());
        let gpu = probed
            .zip(last_log.as_ref())
            .and_then(|(window, log)| self.tool.learn_from_probe(self.session.folder.join(log).parent()?, window));
        let window = window.and_then(|window| self.tool.window(&runnable.variant.selector, window, &self.system));
        Ok(Resolved {
            window: if self.context.is_stopped() { Err(Failure::interrupted()) } else { window },
            notes,
            lifetime,
            last_log,
            gpu,
        })
    }

    fn find_window(
        &mut self,
        runnable: &Runnable,
        first: &Task,
        notes: &mut Vec<String>,
        lifetime: &mut Lifetime,
    ) -> Result<Result<DispatchWindow, Failure>, RunError> {
        for _ in 0..self.plan.warmup_runs {
            if self.context.is_stopped() {
                break;
            }
            self.save_as_if_cut(first, runnable)?;
            let end = self.warm_up(runnable)?;
            if let Some(failure) = early_failure(&end, "warm-up") {
                return Ok(Err(failure));
            }
        }
        let selector = &runnable.variant.selector;
        if !self.tool.needs_probe(selector, &self.plan.modes) || self.context.is_stopped() {
            return Ok(Ok(unresolved_window(selector)));
        }

        let prober = self.workbench.prober(self.plan.tool())?;
        self.save_as_if_cut(first, runnable)?;
        let began = Instant::now();
        let (end, list) = self.probe(&*prober, runnable)?;
        let lasted = began.elapsed();
        let not_found = |detail: String| {
            let advice = match end.stopped {
                true => {
                    "The probe run was stopped by timeouts.connect or timeouts.idle; raise them if the kernel comes \
                     later. List the dispatches and pick from them."
                }
                false => "List the dispatches and pick from them: `rgp-capture dispatches PLAN`.",
            };
            early_failure(&end, "probe").unwrap_or_else(|| Failure::new(Cause::KernelNotFound, detail, advice))
        };
        let list = match list {
            Ok(list) => Arc::new(list),
            Err(reasons) => {
                let silence = || {
                    Failure::new(
                        prober.cause_of_silence(),
                        reasons,
                        "Read the probe run's log. If a launcher starts the GPU program, it must wait for it.",
                    )
                };
                return Ok(Err(early_failure(&end, "probe").unwrap_or_else(silence)));
            }
        };
        let name = &runnable.variant.name;
        list.remarks.iter().for_each(|remark| self.context.warn(format!("{name}: {remark}"), None));
        notes.extend_from_slice(&list.remarks);
        self.context.send(Update::Dispatches {
            variant: name.clone(),
            list: list.clone(),
            complete: end.is_complete(),
        });
        if !end.is_complete() && matches!(selector, Selector::Kernel { launch: ..0, .. }) {
            return Ok(Err(not_found(
                "A launch cannot be counted from the end of a program that does not end".to_owned(),
            )));
        }
        Ok(match locate_window(&list, selector) {
            Err(reason) => Err(not_found(reason)),
            Ok(None) => Ok(unresolved_window(selector)),
            Ok(Some((position, window))) => {
                let after_window = list.ns_after(position + selector.count() as usize - 1).unwrap_or(0);
                let window_passed = lasted.saturating_sub(Duration::from_nanos(after_window));
                *lifetime = if end.stopped { Lifetime::Endless { window_passed } } else { Lifetime::Ends };
                for caution in cautions(self.plan, &list, position) {
                    self.context.warn(
                        format!("{name}: {}", caution.text),
                        caution.offers(Remedy::Handshake).then_some(Offer::Handshake),
                    );
                    // Whether the target has the handshake cannot be seen in a probe; the verdict will tell.
                    notes.extend((!caution.offers(Remedy::Handshake)).then_some(caution.text));
                }
                Ok(window)
            }
        })
    }

    /// A server never ends, so a warm-up is also over at the trigger line, or once it has gone quiet.
    fn warm_up(&mut self, runnable: &Runnable) -> Result<PlainRunEnd, RunError> {
        let timeouts = self.plan.timeouts;
        let (began, silence) = (Instant::now(), seconds(timeouts.finish).max(SHORTEST_WARM_UP_SILENCE));
        let until_line = match &runnable.variant.selector {
            Selector::AfterLine { text, .. } => Some(text.trim().to_owned()),
            _ => None,
        };
        let (end, ()) = self.prepare(runnable, PreparationKind::WarmUp, |context, run| {
            let mut is_enough = |silent_for| silent_for >= silence || began.elapsed() >= seconds(timeouts.connect);
            Ok((PlainRun { until_line, ..run }.run(context, &mut is_enough)?, ()))
        })?;
        if end.stopped && !self.context.is_stopped() {
            self.context.inform(format!("{}: the warm-up run had not ended, and was stopped.", runnable.variant.name));
        }
        Ok(end)
    }

    fn probe(&mut self, prober: &dyn Prober, runnable: &Runnable) -> Result<Probed, RunError> {
        let (selector, timeouts) = (&runnable.variant.selector, self.plan.timeouts);
        let from_the_end = matches!(selector, Selector::Kernel { launch: ..0, .. });
        let began = Instant::now();
        let (mut looked_at, mut first_dispatch_at, mut window_at) = (0, None, None);
        let mut is_enough = |probe: &SharedProbe| {
            if let Some(reader) =
                probe.lock().as_ref().filter(|reader| window_at.is_none() && reader.seen() > looked_at)
            {
                looked_at = reader.seen();
                first_dispatch_at.get_or_insert_with(Instant::now);
                let list = if from_the_end { DispatchList::default() } else { reader.so_far() };
                window_at = locate_window(&list, selector).is_ok().then(Instant::now);
            }
            match (window_at, first_dispatch_at) {
                (Some(at), _) => at.elapsed() >= PROBE_PAST_WINDOW,
                (None, Some(at)) => at.elapsed() >= seconds(timeouts.idle),
                (None, None) => began.elapsed() >= seconds(timeouts.connect),
            }
        };
        self.prepare(runnable, PreparationKind::Probe, |context, run| run_probe(context, prober, run, &mut is_enough))
    }

    /// Gives a run its folder, and lists it in the session.
    fn prepare<T>(
        &mut self,
        runnable: &Runnable,
        kind: PreparationKind,
        run: impl FnOnce(&Context, PlainRun) -> Result<(PlainRunEnd, T), StoreError>,
    ) -> Result<(PlainRunEnd, T), RunError> {
        let name = &runnable.variant.name;
        let folder = self.session.new_run_folder(name, &kind.title().to_lowercase())?;
        let started = Timestamp::now();
        let (end, found) =
            run(self.context, PlainRun::of_target(runnable, kind, &folder, self.terminal, &self.redactor))?;
        self.session.manifest.preparations.push(Preparation {
            kind,
            variant: name.clone(),
            started,
            target_command: runnable.target.masked(&self.redactor).words(),
            target_log: self.session.relative(&folder.join(TARGET_LOG)),
            target_exit: end.exit,
        });
        self.publish()?;
        Ok((end, found))
    }
}

/// How the run ended, with its dispatches or the reasons why there are none.
pub type Probed = (PlainRunEnd, Result<DispatchList, String>);

pub fn run_probe(
    context: &Context,
    prober: &dyn Prober,
    run: PlainRun,
    is_enough: &mut dyn FnMut(&SharedProbe) -> bool,
) -> Result<Probed, StoreError> {
    let (command, reader) = prober.probe(&run.command, run.folder);
    let probe = SharedProbe::new(reader);
    // A Windows pseudo-console wraps and repaints long lines, and a kernel's name can be thousands of
    // characters. The runtime flushes each line, so a pipe delays none.
    let terminal = run.terminal && !cfg!(windows);
    let end =
        PlainRun { command, terminal, probe: Some(probe.clone()), ..run }.run(context, &mut |_| is_enough(&probe))?;
    let list = match probe.lock().take() {
        // Cut short, the last calls still await their names, which a whole log would take for a mismatch.
        Some(reader) if end.stopped && reader.seen() > 0 => Ok(reader.so_far()),
        Some(reader) => reader.finish(),
        None => Ok(DispatchList::default()),
    };
    Ok((end, list))
}

pub fn early_failure(end: &PlainRunEnd, run: &str) -> Option<Failure> {
    let crashed = |exit| {
        Failure::new(
            Cause::TargetCrashed,
            format!("The target ended with {exit} in its {run} run"),
            "Nothing was being traced. Read the end of the target's log, and make it run on its own first.",
        )
    };
    end.not_started.as_deref().map(Failure::target_did_not_start).or_else(|| end.crash().map(crashed))
}
