//! All that is known of one attempt: its verdict, what to do about it, and what its trace holds.

use egui::Ui;
use rgp_capture_core::model::attempt::{Attempt, Clocks, Traced};
use rgp_capture_core::model::cause::Cause;
use rgp_capture_core::model::command::typed;
use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::words::{bytes, counted, extent};
use rgp_capture_core::runner::Offer;

use super::offer_ui;
use crate::window::action::Action;
use crate::window::state::State;
use crate::window::theme::Tone;
use crate::window::widgets::{
    Button, Text, banner, copyable, dialog_body, dialog_buttons, fact, note, section_heading,
};

/// Returns whether it is done with.
pub fn attempt_ui(ui: &mut Ui, state: &State, capture: usize, at: usize, actions: &mut Vec<Action>) -> bool {
    let capture = state.session.as_ref().and_then(|session| session.captures.get(capture));
    let Some((capture, attempt)) = capture.and_then(|capture| Some((capture, capture.attempts.get(at)?))) else {
        return true;
    };
    let queued = actions.len();
    dialog_body(ui, |ui| {
        Text::strong(&format!("{} · {} · attempt {}", capture.variant, capture.mode.title(), at + 1)).show(ui);
        banner(ui, if attempt.is_good() { Tone::Good } else { Tone::Bad }, attempt.verdict(), |_| ());
        if let Some(advice) = &attempt.advice {
            section_heading(ui, "What to do");
            note(ui, Tone::Plain, advice);
            offer_ui(
                ui,
                attempt.cause.filter(|cause| cause.lost_its_client()).map(|_| Offer::Handshake),
                state,
                actions,
            );
        }
        attempt.notes.iter().for_each(|text| drop(note(ui, Tone::Warning, &format!("⚠ {text}"))));
        offer_ui(ui, (attempt.clocks == Clocks::LeftAtPeak).then_some(Offer::RestoreClocks), state, actions);
        section_heading(ui, "Record");
        for (name, value) in facts(attempt) {
            value.into_iter().filter(|value| !value.is_empty()).for_each(|value| fact(ui, name, &value));
        }
        for (title, env, words) in [
            ("Tool command", &attempt.capture_env, &attempt.capture_command),
            ("Target command", &attempt.env, &attempt.target_command),
        ] {
            if !words.is_empty() {
                copyable(ui, title, &typed(env, words));
            }
        }
    });
    dialog_buttons(ui, |ui| {
        let again =
            |keep_count| Action::CaptureAgain { variant: capture.variant.clone(), mode: capture.mode, keep_count };
        let count = state.draft.file.plan.dispatch.count();
        if capture.needs_one_dispatch(count) && !capture.retired {
            again(false).button(ui, Button::primary("Try one dispatch"), state, actions);
            again(true).button(ui, Button::new(format!("Try {count} again")), state, actions);
        } else if !capture.retired {
            again(false).button(
                ui,
                Button::primary("Capture again").hint("Earlier traces and logs are kept"),
                state,
                actions,
            );
        }
        if let Some(file) = state.session_file(attempt.target_log.as_ref().or(attempt.output.as_ref())) {
            Action::Reveal(file).button(ui, Button::new("Open its folder"), state, actions);
        }
        Button::new("Close").clicked(ui) || actions.len() > queued
    })
}

fn facts(attempt: &Attempt) -> [(&'static str, Option<String>); 11] {
    let (traced, aim) = (&attempt.traced, &attempt.dispatch);
    let holds = |what: &str, is_there: Option<bool>| {
        is_there.map(|is_there| format!("{}{what}", if is_there { "" } else { "no " }))
    };
    let contents = [
        traced.dispatches.map(|count| counted(count, "dispatch")),
        holds("instructions", traced.instruction_tracing),
        holds("counters", traced.counters),
    ];
    [
        ("Cause", attempt.cause.map(Cause::id).map(|id| format!("{id}, at the stage “{}”", attempt.stage.title()))),
        (
            "Started",
            attempt.started.map(|time| {
                time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
            }),
        ),
        (
            "Aimed at",
            attempt.selector.as_ref().map(|selector| match aim.index {
                Some(index) => format!("{}, which was dispatch {index}", selector.describe()),
                None => selector.describe(),
            }),
        ),
        ("Kernel", traced.kernel.as_ref().map(|kernel| kernel.name.clone())),
        ("Resources", Some(resources(traced).join(" · "))),
        ("Holds", Some(contents.into_iter().flatten().collect::<Vec<_>>().join(" · "))),
        ("Pass", Some(attempt.pass.join(" "))),
        (
            "Output",
            attempt
                .output
                .as_ref()
                .map(|output| attempt.size.map_or_else(|| output.clone(), |size| format!("{output}, {}", bytes(size)))),
        ),
        ("Rejected", attempt.rejected.clone()),
        ("SHA-256", attempt.sha256.clone()),
        ("Folder", attempt.cwd.clone()),
    ]
}

fn resources(traced: &Traced) -> Vec<String> {
    let sizes = [("grid", traced.grid), ("block", traced.block)]
        .into_iter()
        .filter_map(|(name, size)| Some(format!("{name} {}", extent(size?))));
    let of_kernel = traced.kernel.iter().flat_map(|kernel| {
        [
            kernel.vgprs.map(|count| counted(count, "VGPR")),
            kernel.sgprs.map(|count| counted(count, "SGPR")),
            kernel.lds_bytes.map(|size| format!("{} LDS", bytes(size.into()))),
            kernel.scratch_bytes.map(|size| format!("{} scratch", bytes(size.into()))),
            kernel.vgpr_spills.map(|spills| counted(spills.saturating_add(kernel.sgpr_spills.unwrap_or(0)), "spill")),
        ]
    });
    sizes.chain(of_kernel.flatten()).collect()
}

pub fn traced_in_a_line(traced: &Traced) -> String {
    match &traced.kernel {
        Some(kernel) => [vec![short_name(&kernel.name, 48)], resources(traced)].concat().join(" · "),
        None => "Verified. Its kernel could not be read from it.".to_owned(),
    }
}
