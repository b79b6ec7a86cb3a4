//! The plan's form, but for the dispatch.

use egui::{ComboBox, Role, Ui};
use rgp_capture_core::model::plan::{BufferSize, MAX_SECONDS, Mode, Plan, Tool, Transport, default_settle};
use rgp_capture_core::model::plan_check::MAX_WARMUP_RUNS;
use rgp_capture_core::model::words::counted;

use crate::window::action::{Action, Tab};
use crate::window::dialogs::Dialog;
use crate::window::remedies::remedies_ui;
use crate::window::state::{Footing, State};
use crate::window::theme::{Tone, size};
use crate::window::widgets::{
    Button, Field, Pick, Segment, Text, args_row, banner, choice, disclosure, env_editor, form_row, link, note,
    number_field, path_field, section_heading, segmented, slim_banner, status,
};
use rgp_capture_core::model::diagnostic::{Code, Field as PlanField};

const DEMO_PROGRAM_IS_FIXED: &str =
    "The simulator runs only the demo's program. Go back to your own plan to choose another";
const MOST_PROBLEM_BYTES: usize = 400;
const MOST_REMARKS_SHOWN: usize = 4;

pub fn footing_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let (text, way_back) = match state.draft.footing {
        Footing::Own => return,
        Footing::Demo { .. } => ("Simulated demo", "Leave the demo"),
        Footing::Foreign => ("Imported: read only", "Back to my plan"),
    };
    ui.add_space(size::TIGHT);
    slim_banner(ui, Tone::Warning, text, |ui| Action::BackToOwnPlan.button(ui, Button::link(way_back), state, actions));
}

pub fn target_ui(ui: &mut Ui, state: &mut State) {
    let is_demo = matches!(state.draft.footing, Footing::Demo { .. });
    let (plan, folder) = (&mut state.draft.file.plan, &state.draft.file.folder);
    section_heading(ui, "Target");
    form_row(ui, "Program", |ui| {
        let field = ui.add_enabled_ui(!is_demo, |ui| {
            path_field(ui, "Program", &mut plan.target.program, "Your HIP program", Pick::File, folder)
        });
        field.response.on_disabled_hover_text(if is_demo {
            DEMO_PROGRAM_IS_FIXED
        } else {
            "An imported plan cannot be edited"
        });
    });
    args_row(ui, "Arguments", &mut plan.target.args, "");
    if !disclosure(ui, "Folder, environment, warm-up") {
        return;
    }
    form_row(ui, "Plan name", |ui| Field::new("Plan name", &mut plan.name).hint("The program's name").show(ui));
    form_row(ui, "Folder", |ui| {
        path_field(ui, "Working folder", &mut plan.target.cwd, &folder.display().to_string(), Pick::Folder, folder)
    });
    form_row(ui, "Process", |ui| {
        let mut process = plan.target.process.clone().unwrap_or_default();
        let field = Field::mono("Process", &mut process).hint("The program itself").show(ui);
        if field
            .on_hover_text("Where the program is a launcher: the file name of the child that does the GPU work")
            .changed()
        {
            plan.target.process = Some(process).filter(|process| !process.is_empty());
        }
    });
    form_row(ui, "Warm-up", |ui| {
        number_field(ui, "Warm-up runs", &mut plan.warmup_runs, 0..=MAX_WARMUP_RUNS);
        Text::new("runs of each variant").muted().show(ui);
    });
    Text::new("Environment").muted().show(ui);
    env_editor(ui, "target", &mut plan.target.env);
}

pub fn modes_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    const MODES: [(Mode, &str); 3] = [
        (Mode::Instruction, "Where each instruction's time goes"),
        (Mode::Counters, "Cache and other hardware counters"),
        (Mode::Timing, "How long the dispatch takes, and its occupancy"),
    ];
    section_heading(ui, "Mode");
    let plan = &mut state.draft.file.plan;
    let segments = MODES.map(|(mode, hint)| Segment { label: mode.title(), is_on: plan.modes.contains(&mode), hint });
    if let Some((mode, _)) = segmented(ui, Role::CheckBox, &segments).and_then(|at| MODES.get(at)) {
        toggle(plan, *mode);
    }
    match plan.modes.len() {
        0 => drop(note(ui, Tone::Warning, "⚠ Choose at least one mode.")),
        1 => {}
        count => drop(note(ui, Tone::Muted, &format!("Each variant gets {count} separate captures."))),
    }
    if plan.tool() == Tool::Rocprof && plan.modes.contains(&Mode::Counters) {
        let label = match plan.counters.as_slice() {
            [] => "Counters: speed-of-light".to_owned(),
            [only] => format!("Counters: {only}"),
            [first, others @ ..] => format!("Counters: {first} and {} more", others.len()),
        };
        if link(ui, &label) {
            actions.push(Action::ShowTab(Tab::Counters));
        }
    }
    let is_combined = plan.modes.contains(&Mode::InstructionWithCounters);
    let wants_both = plan.modes.contains(&Mode::Instruction) && plan.modes.contains(&Mode::Counters);
    if is_combined || wants_both && plan.tool() == Tool::Panel {
        combined_ui(ui, state, actions);
    }
}

fn toggle(plan: &mut Plan, mode: Mode) {
    if plan.modes.contains(&mode) {
        plan.modes.retain(|other| *other != mode);
    } else {
        plan.modes.push(mode);
    }
}

/// The fourth mode, offered to those who ask for both of its halves.
fn combined_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let is_verified = state.survey.as_ref().is_some_and(|survey| state.settings.has_verified(&survey.system));
    let modes = &mut state.draft.file.plan.modes;
    let mut is_combined = modes.contains(&Mode::InstructionWithCounters);
    let is_toggled = ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 0.0;
        ui.horizontal(|ui| {
            let checkbox =
                ui.add_enabled(is_verified || is_combined, egui::Checkbox::new(&mut is_combined, "Both in one trace"));
            let why = "Not every driver can trace instructions with counters. Verify it on this machine first";
            let is_toggled = checkbox.on_disabled_hover_text(why).changed();
            if is_verified {
                status(ui, Tone::Good, "verified");
            } else {
                let verify = Button::link("Verify").hint("Captures one dispatch, and checks that its trace holds both");
                Action::VerifyCombined.button(ui, verify, state, actions);
            }
            is_toggled
        })
        .inner
    });
    if is_toggled.inner {
        let modes = &mut state.draft.file.plan.modes;
        modes.retain(|mode| *mode == Mode::Timing);
        modes.extend(if is_combined {
            &[Mode::InstructionWithCounters][..]
        } else {
            &[Mode::Instruction, Mode::Counters]
        });
    }
}

pub fn options_ui(ui: &mut Ui, state: &mut State) {
    let plan = &mut state.draft.file.plan;
    ui.add_space(size::TIGHT);
    if !disclosure(ui, "Tool, buffer, timeouts") {
        return;
    }
    form_row(ui, "Tool", |ui| {
        choice(ui, plan.tool.get_or_insert_default(), &[(Tool::Panel, "AMD's panel"), (Tool::Rocprof, "rocprofv3")])
    });
    form_row(ui, "Buffer", |ui| {
        let label = |buffer: BufferSize| format!("{} MB ({})", buffer.megabytes(), buffer.id());
        let list = ComboBox::from_id_salt("buffer")
            .width(ui.available_width())
            .selected_text(label(plan.buffer))
            .show_ui(ui, |ui| {
                for buffer in BufferSize::ALL {
                    ui.selectable_value(&mut plan.buffer, buffer, label(buffer));
                }
            });
        list.response.accessible_name("Buffer size").on_hover_text(
            "The thread-trace buffer of each shader engine. Raise it when a trace reports a full buffer",
        );
    });
    form_row(ui, "Transport", |ui| {
        let pipes = match plan.transport {
            Transport::Terminal => Transport::Pipes { settle: default_settle() },
            pipes => pipes,
        };
        choice(ui, &mut plan.transport, &[(Transport::Terminal, "Terminal"), (pipes, "Pipes")]);
    });
    let settle = match &mut plan.transport {
        Transport::Pipes { settle } => Some(("Settle", settle, "s for the panel to start")),
        Transport::Terminal => None,
    };
    let timeouts = &mut plan.timeouts;
    let times = [
        ("Arm", &mut timeouts.arm, "s for the tool to listen"),
        ("Connect", &mut timeouts.connect, "s for the target to join"),
        ("Idle", &mut timeouts.idle, "s of a silent target"),
        ("Stall", &mut timeouts.stall, "s of a stuck dump"),
        ("Finish", &mut timeouts.finish, "s for the target to end"),
    ];
    for (label, seconds, meaning) in settle.into_iter().chain(times) {
        form_row(ui, label, |ui| {
            number_field(ui, &format!("{label} timeout"), seconds, 0.0..=MAX_SECONDS);
            Text::new(meaning).muted().show(ui);
        });
    }
}

/// The first thing that the plan's check found, but for what the form says in its own place.
pub fn problem_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let draft = &state.draft;
    let is_said_elsewhere = |field| match field {
        Some(PlanField::Program(None)) => !draft.has_program(),
        Some(PlanField::Dispatch(Some("name"))) => draft.lacks_dispatch(),
        Some(PlanField::Named("modes")) => draft.file.plan.modes.is_empty(),
        _ => false,
    };
    let mut problems = state.preview.value.problems.iter().filter(|problem| !is_said_elsewhere(problem.field));
    let Some(first) = problems.next() else { return };
    let (text, way_on) = match (first.code, problems.count()) {
        (Code::Suite, _) => {
            ("Captures need AMD's tool suite.".to_owned(), Some(("Locate or install it".to_owned(), Dialog::System)))
        }
        (_, 0) => (first.to_string(), None),
        (_, more) => (first.to_string(), Some((counted(more, "more problem"), Dialog::Commands(0)))),
    };
    banner(ui, Tone::Bad, &text[..text.floor_char_boundary(MOST_PROBLEM_BYTES)], |ui| {
        remedies_ui(ui, &first.remedies, state, actions);
        if let Some((label, dialog)) = way_on {
            Action::Show(dialog).button(ui, Button::link(label), state, actions);
        }
    });
}

pub fn remarks_ui(ui: &mut Ui, state: &State) {
    for remark in state.preview.value.remarks.iter().take(MOST_REMARKS_SHOWN) {
        note(ui, Tone::Warning, &format!("⚠ {remark}"));
    }
}
