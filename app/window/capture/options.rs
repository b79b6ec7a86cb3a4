//! The form's folds for what is seldom changed.

use egui::{ComboBox, Ui};
use rgp_capture_model::{BufferSize, MAX_SECONDS, Plan, Transport, default_settle};

use crate::window::state::State;
use crate::window::theme::size;
use crate::window::widgets::{Pairs, Text, choice, disclosure, form_row, number_field, optional_text_row};

const FIRST_VARIANT: &str = "The first variant";

pub fn options_ui(ui: &mut Ui, state: &mut State) {
    ui.add_space(size::TIGHT);
    if disclosure(ui, "Baseline, work, printed figures") {
        comparison_ui(ui, state);
    }
    if disclosure(ui, "Clocks, buffer, timeouts") {
        tool_ui(ui, &mut state.open.draft.file.plan);
    }
}

fn comparison_ui(ui: &mut Ui, state: &mut State) {
    let plan = &mut state.open.draft.file.plan;
    form_row(ui, "Baseline", |ui| {
        let list = ComboBox::from_id_salt("baseline").width(ui.available_width()).truncate();
        let list = list.selected_text(plan.baseline.clone().unwrap_or(FIRST_VARIANT.to_owned())).show_ui(ui, |ui| {
            ui.selectable_value(&mut plan.baseline, None, FIRST_VARIANT);
            for row in state.open.sheet.rows.all.iter().filter(|row| !row.is_retired) {
                ui.selectable_value(&mut plan.baseline, Some(row.variant.clone()), &row.variant);
            }
        });
        list.response.accessible_name("Baseline").on_hover_text("The variant that the others are compared with");
    });
    optional_text_row(ui, "FLOPs", "FLOPs of one launch", &mut plan.work.flops, "2 * {n} * {n} * {n}")
        .on_hover_text("What one launch computes, as arithmetic. It gives GFLOP/s and the roofline");
    optional_text_row(ui, "Type", "Type of the arithmetic", &mut plan.work.arithmetic, "fp32")
        .on_hover_text("Such as bf16, or fp32 matrix. It picks the roof");
    optional_text_row(ui, "Bytes", "Bytes of one launch", &mut plan.work.bytes, "12 * {n} * {n}")
        .on_hover_text("What one launch must read and write, as arithmetic");
    Text::new("Figures that the program prints").muted().show(ui);
    let pairs = Pairs { noun: "printed figure", add: "+ Figure", hints: ["name", "{} GFLOP/s"], name_share: 0.38 };
    pairs.show(ui, &mut plan.printed);
}

fn tool_ui(ui: &mut Ui, plan: &mut Plan) {
    form_row(ui, "Clocks", |ui| {
        let hint = "Keeps a Linux Radeon's clocks steady during the session. Not yet run on hardware";
        ui.checkbox(&mut plan.fixed_clocks, "Fix the clocks").on_hover_text(hint)
    });
    form_row(ui, "Buffer", |ui| {
        let label = |buffer: BufferSize| format!("{} MB ({})", buffer.megabytes(), buffer.id());
        let list = ComboBox::from_id_salt("buffer").width(ui.available_width()).selected_text(label(plan.buffer));
        let list = list.show_ui(ui, |ui| {
            for buffer in BufferSize::ALL {
                ui.selectable_value(&mut plan.buffer, buffer, label(buffer));
            }
        });
        let hint = "The thread-trace buffer of each shader engine. Raise it when a trace reports a full buffer";
        list.response.accessible_name("Buffer size").on_hover_text(hint);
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
        ("Repeats", &mut timeouts.repeats, "s for Auto's rounds"),
    ];
    for (label, seconds, meaning) in settle.into_iter().chain(times) {
        form_row(ui, label, |ui| {
            number_field(ui, &format!("{label} timeout"), seconds, 0.0..=MAX_SECONDS);
            Text::new(meaning).muted().show(ui);
        });
    }
}
