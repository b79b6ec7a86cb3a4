//! The card between the table and the logs: which run is on show, how far it got, and what it
//! waits for or came to.

use std::time::{Duration, Instant};

use egui::{Margin, Ui};
use rgp_capture_core::runner::{Activity, ActivityKind};
use rgp_capture_core::tools::Awaiting;
use rgp_capture_model::words::local_time;
use rgp_capture_model::{Attempt, Cause, PreparationKind, Stage};

use super::logs::Exhibit;
use crate::window::action::{Action, Dialog};
use crate::window::dialogs::traced_in_a_line;
use crate::window::remedies::remedies_ui;
use crate::window::state::{LiveJob, Purpose, Shown, Slot, State};
use crate::window::theme::{Tone, size};
use crate::window::widgets::{
    Button, Step, Text, card, link, menu, menu_item, note, split_row, stage_indicator, status,
};

/// Returns another run to show, if one was chosen. `fold` is the link that shows or hides the logs.
pub fn run_card_ui(
    ui: &mut Ui,
    state: &State,
    exhibit: &Exhibit,
    fold: Option<(&str, Action)>,
    actions: &mut Vec<Action>,
) -> Option<Shown> {
    let row = state.selected_slot().filter(|_| !matches!(exhibit, Exhibit::Starting(_)));
    let mut chosen = None;
    card(ui).inner_margin(Margin::symmetric(size::PAD as i8, size::TIGHT as i8)).show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.horizontal(|ui| {
            let (title, run) = names(state, exhibit, row);
            Text::strong(&title).most_width(ui.available_width() * 0.35).show(ui);
            match row.filter(|row| state.capture_of(row).is_some()) {
                Some(row) => menu(
                    &Button::quiet(format!("{run} ▾"))
                        .name("Choose the run to show")
                        .hint("Other attempts, builds, checks, probes and warm-ups")
                        .show(ui),
                    |ui| chosen = runs_menu_ui(ui, state, row),
                ),
                None => {
                    Text::new(&run).muted().show(ui);
                }
            }
            ui.add_space(size::GAP);
            stages_ui(ui, state, exhibit);
        });
        let mut links_ui = |ui: &mut Ui, details: Option<(&str, Action)>| {
            for (label, action) in details.into_iter().chain(fold.clone()) {
                action.button(ui, Button::link(label), state, actions);
            }
            if state.job.is_some() && state.run.shown != Shown::Latest && link(ui, "Show the live run") {
                chosen = Some(Shown::Latest);
            }
        };
        // Always a second line, so that the logs do not jump as a capture goes by.
        match (exhibit, &state.job) {
            (_, Some(job))
                if matches!(job.progress.awaiting, Some(Awaiting::User | Awaiting::TargetEnd(_)))
                    && !job.is_stopping =>
            {
                awaiting_ui(ui, state, job, actions)
            }
            (Exhibit::Starting(job), _) if job.waiting.is_some() => {
                ui.add_space(size::TIGHT);
                note(ui, Tone::Active, job.waiting.as_deref().unwrap_or_default());
                ui.add_space(size::TIGHT);
            }
            (Exhibit::Attempt(row, at, attempt), _) => {
                let details =
                    row.capture.map(|capture| ("Details", Action::Show(Dialog::Attempt { capture, attempt: *at })));
                let mut remedies = Vec::new();
                verdict_ui(ui, state, attempt, &mut remedies, |ui| links_ui(ui, details));
                actions.append(&mut remedies);
            }
            _ => {
                split_row(
                    ui,
                    size::CONTROL,
                    |ui| Text::new(&explanation(state, exhibit)).muted().show(ui),
                    |ui| links_ui(ui, None),
                );
            }
        }
    });
    chosen
}

fn names(state: &State, exhibit: &Exhibit, row: Option<&Slot>) -> (String, String) {
    let of_row = |row: &Slot| format!("{} · {}", row.variant, row.mode.title());
    match *exhibit {
        Exhibit::Activity(Activity { kind, name, .. }) => match kind {
            ActivityKind::Attempt { attempt, .. } => {
                match row.filter(|_| state.latest_capture().is_some()) {
                    Some(row) => {
                        // A running attempt is not in the record yet, so its pass is unknown.
                        let name = match state.capture_of(row) {
                            Some(capture) if *attempt <= capture.attempts.len() => capture.attempt_name(attempt - 1),
                            Some(capture) if capture.passes.len() > 1 => format!("run {attempt}"),
                            _ => format!("attempt {attempt}"),
                        };
                        (of_row(row), name)
                    }
                    None => (name.clone(), "in a session of its own".to_owned()),
                }
            }
            ActivityKind::Preparation(kind) => (name.clone(), format!("{} run", kind.title().to_lowercase())),
            ActivityKind::Program => (name.clone(), String::new()),
        },
        Exhibit::Attempt(row, at, _) => {
            (of_row(row), state.capture_of(row).map(|capture| capture.attempt_name(at)).unwrap_or_default())
        }
        Exhibit::Preparation(run) => (run.variant.clone(), format!("{} run", run.kind.title().to_lowercase())),
        Exhibit::Planned(row) => (of_row(row), "not run".to_owned()),
        Exhibit::Starting(job) => match &job.machine {
            Some(machine) => (format!("Waiting for {machine}"), String::new()),
            None => ("Starting".to_owned(), String::new()),
        },
        Exhibit::Nothing => ("No capture".to_owned(), String::new()),
    }
}

fn runs_menu_ui(ui: &mut Ui, state: &State, row: &Slot) -> Option<Shown> {
    let mut chosen = None;
    let recorded = &state.capture_of(row)?.variant;
    for (at, attempt) in state.capture_of(row)?.attempts.iter().enumerate() {
        let glyph = if attempt.is_good() { Tone::Good } else { Tone::Bad }.glyph();
        let verdict: String = attempt.verdict().chars().take(70).collect();
        if menu_item(ui, &format!("{glyph} {}: {verdict}", state.capture_of(row)?.attempt_name(at)), None, None) {
            chosen = Some(Shown::Capture { variant: row.variant.clone(), mode: row.mode, attempt: Some(at) });
        }
    }
    for (at, run) in state.session()?.preparations.iter().enumerate().filter(|(_, run)| run.variant == *recorded) {
        if menu_item(ui, &format!("{} run at {}", run.kind.title(), local_time(run.started)), None, None) {
            chosen = Some(Shown::Preparation(at));
        }
    }
    if menu_item(ui, "Whatever ran last", None, None) {
        chosen = Some(Shown::Latest);
    }
    chosen
}

fn stages_ui(ui: &mut Ui, state: &State, exhibit: &Exhibit) {
    let (reached, step) = match (exhibit, &state.job) {
        (Exhibit::Preparation(_) | Exhibit::Activity(Activity { kind: ActivityKind::Preparation(_), .. }), _) => return,
        _ if exhibit.step().is_some() => return,
        // A bare imported file went through none of them here.
        (Exhibit::Attempt(.., attempt), _)
            if attempt.conditions.work.program.is_none() && attempt.started.is_none() =>
        {
            return;
        }
        (Exhibit::Activity(Activity { kind: ActivityKind::Attempt { .. }, .. }), Some(job)) => match job.progress.stage
        {
            Stage::Verified => (Stage::Verified, Step::Done),
            stage if job.is_stopping => (stage, Step::Stopped),
            stage => (stage, if job.has_verdict && stage < Stage::Saved { Step::Failed } else { Step::Current }),
        },
        (Exhibit::Attempt(.., attempt), _) if attempt.cause().is_none() => (Stage::Verified, Step::Done),
        (Exhibit::Attempt(.., attempt), _) if attempt.cause() == Some(Cause::Interrupted) => {
            (attempt.stage, Step::Stopped)
        }
        (Exhibit::Attempt(.., attempt), _) => (attempt.stage, Step::Failed),
        (Exhibit::Activity(Activity { kind: ActivityKind::Program, .. }) | Exhibit::Starting(_), _) => return,
        _ => (Stage::Starting, Step::Ahead),
    };
    let stages = exhibit.tool(state).stages();
    // Armed, Connected and Saved are over once reached: the work, or the failure, is in what follows.
    let in_hand = stages.iter().copied().find(|stage| {
        *stage > reached || *stage == reached && matches!(stage, Stage::Capturing | Stage::Dumping | Stage::Verified)
    });
    let step_of = |stage: Stage| match Some(stage).cmp(&in_hand) {
        std::cmp::Ordering::Less => Step::Done,
        std::cmp::Ordering::Equal => step,
        std::cmp::Ordering::Greater => Step::Ahead,
    };
    let title = |stage: Stage| match (step_of(stage), stage) {
        (Step::Stopped, _) => "Stopped",
        (Step::Failed, Stage::Armed) => "Not armed",
        (Step::Failed, Stage::Connected) => "Not connected",
        (Step::Failed, Stage::Saved) => "Not saved",
        (Step::Failed, Stage::Verified) => "Not verified",
        _ => stage.title(),
    };
    stage_indicator(ui, &stages.iter().map(|stage| (title(*stage), step_of(*stage))).collect::<Vec<_>>());
}

fn explanation(state: &State, exhibit: &Exhibit) -> String {
    let kind = match exhibit {
        Exhibit::Activity(activity) => activity.kind,
        Exhibit::Preparation(run) => ActivityKind::Preparation(run.kind),
        Exhibit::Starting(_) => return "Checking the plan and the machine.".to_owned(),
        _ if state.job.is_some() => return "Waiting for its turn.".to_owned(),
        _ if !state.open.draft.has_program() => {
            return "Choose your program on the left, then press Capture all.".to_owned();
        }
        _ if state.open.draft.lacks_dispatch() => {
            return "List the dispatches on the left, and pick a kernel.".to_owned();
        }
        _ => {
            return format!("Will capture {}.", state.open.draft.file.plan.dispatch.describe());
        }
    };
    match kind {
        ActivityKind::Preparation(PreparationKind::Build) => {
            "The variant's build. Its output is on the right.".to_owned()
        }
        ActivityKind::Preparation(PreparationKind::Check) => "The variant's check, which must exit with 0.".to_owned(),
        ActivityKind::Preparation(PreparationKind::WarmUp) => "The target runs alone, to fill disk caches.".to_owned(),
        ActivityKind::Preparation(_)
            if state.job.is_none() && state.open.draft.lacks_dispatch() && state.open.listings.shown.is_some() =>
        {
            "Pick a kernel on the left, then press Capture all.".to_owned()
        }
        ActivityKind::Preparation(_) => "The target runs with no capture, to list its dispatches.".to_owned(),
        ActivityKind::Program => "Its output is on the right.".to_owned(),
        ActivityKind::Attempt { .. }
            if state.run.gated.is_some() || state.job.as_ref().is_some_and(|job| job.purpose == Purpose::Gate) =>
        {
            "Both versions take turns, until the answer is known.".to_owned()
        }
        ActivityKind::Attempt { .. } if state.job.as_ref().is_none_or(|job| job.purpose == Purpose::Trial) => {
            "One dispatch, to see whether its trace holds both instructions and counters.".to_owned()
        }
        ActivityKind::Attempt { .. } => state
            .session()
            .map(|session| format!("Capturing {}.", session.plan.dispatch.describe()))
            .unwrap_or_default(),
    }
}

fn awaiting_ui(ui: &mut Ui, state: &State, job: &LiveJob, actions: &mut Vec<Action>) {
    let end_it = (Action::StopWaiting, Button::link("End it now"));
    let (text, offers) = match job.progress.awaiting {
        Some(Awaiting::TargetEnd(Some(deadline))) => {
            ui.request_repaint_after(Duration::from_millis(500));
            let seconds = deadline.saturating_duration_since(Instant::now()).as_secs_f32().ceil();
            (
                format!("The target is still running, and will be interrupted in {seconds} s."),
                vec![(Action::KeepWaiting, Button::link("Let it finish")), end_it],
            )
        }
        Some(Awaiting::User) => (
            "The panel is ready, and will take the next dispatch when you say.".to_owned(),
            vec![(Action::CaptureNow, Button::primary("Capture now"))],
        ),
        _ => ("Waiting for the target to end.".to_owned(), vec![end_it]),
    };
    split_row(
        ui,
        size::CONTROL,
        |ui| Text::new(&text).show(ui),
        |ui| {
            for (action, button) in offers {
                action.button(ui, button, state, actions);
            }
        },
    );
}

fn verdict_ui(
    ui: &mut Ui,
    state: &State,
    attempt: &Attempt,
    actions: &mut Vec<Action>,
    links_ui: impl FnOnce(&mut Ui),
) {
    if let Some(failure) = attempt.failure() {
        ui.spacing_mut().interact_size.y = 0.0;
        ui.add_space(size::TIGHT);
        ui.horizontal_wrapped(|ui| {
            if failure.cause != Cause::Interrupted {
                note(ui, Tone::Bad, &format!("{}.", failure.detail.trim_end_matches('.')));
            }
            note(ui, Tone::Plain, &failure.advice);
            remedies_ui(ui, &failure.remedies, state, actions);
            links_ui(ui);
        });
        ui.add_space(size::TIGHT);
    } else {
        let left = |ui: &mut Ui| match attempt.notes.first() {
            _ if !attempt.is_good() => {
                status(ui, Tone::Warning, &attempt.verdict());
            }
            note => {
                let most = ui.available_width() * if note.is_some() { 0.6 } else { 1.0 };
                Text::new(&traced_in_a_line(&attempt.traced)).muted().most_width(most).show(ui);
                if let Some(note) = note {
                    status(ui, Tone::Warning, note);
                }
            }
        };
        split_row(ui, size::CONTROL, left, links_ui);
    }
}
