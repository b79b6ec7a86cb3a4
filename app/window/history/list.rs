//! The list of sessions, with its search, filters and order.

use egui::{Frame, Key, Margin, Modifiers, Ui};
use rgp_capture_core::model::kernel_name::bare_name;
use rgp_capture_core::model::manifest::Origin;
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::model::words::{bytes, counted, local_time};
use rgp_capture_core::store::history::{Entry, Order, Query, State as Standing};

use super::catalogue::Catalogue;
use crate::window::action::Action;
use crate::window::exchange::Request;
use crate::window::state::State;
use crate::window::theme::{Tone, font, size};
use crate::window::widgets::{
    Button, Column, Field, Table, Text, empty_state, is_covered, menu, menu_item, split_row, status,
};

const ROW_HEIGHT: f32 = 46.0;
const IMPORT_WIDTH: f32 = 78.0;

pub fn list_ui(ui: &mut Ui, catalogue: &mut Catalogue, state: &State, actions: &mut Vec<Action>) {
    let mut query = catalogue.query().clone();
    Frame::new().inner_margin(Margin::symmetric(size::PAD as i8, 0)).show(ui, |ui| {
        ui.horizontal(|ui| {
            let width = ui.available_width() - IMPORT_WIDTH - ui.spacing().item_spacing.x;
            let search = Field::new("Search sessions", &mut query.text)
                .hint("Name, kernel, variant, GPU or note")
                .width(width)
                .show(ui);
            if !is_covered(ui) && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
                search.request_focus();
            }
            Request::AskImport.button(ui, Button::new("Import…").width(IMPORT_WIDTH), state, actions);
        });
        split_row(ui, size::CHIP, |ui| Text::new(&count(catalogue)).muted().show(ui), |ui| menus_ui(ui, &mut query));
    });

    let shown = catalogue.shown();
    if shown.is_empty() && !catalogue.is_loading() {
        empty_state(ui, "No session matches", "Try fewer words, or another filter.", |ui| {
            if Button::new("Show all").clicked(ui) {
                query = Query { order: query.order, ..Query::default() };
            }
        });
    } else {
        let columns = [
            Column::flexible("Session", 100.0, 1.0),
            Column::fixed("Result", 124.0),
            Column::fixed("Created", 74.0).right(),
        ];
        let table = Table::new("Sessions", &columns, shown.len()).row_height(ROW_HEIGHT).selected(catalogue.place());
        let name = |at: usize| format!("{}: {}, {}", shown[at].name, shown[at].standing(), kind(&shown[at]));
        let response = table.show(ui, name, |ui, at, column| cell_ui(ui, &shown[at], column));
        actions.extend(response.opened.map(|at| Action::OpenSession(shown[at].session.clone())));
        if let Some(at) = response.picked {
            catalogue.select(shown[at].session.clone());
            ui.request_repaint();
        }
    }
    if query != *catalogue.query() {
        catalogue.change_query(|old| *old = query);
        ui.request_repaint();
    }
}

fn count(catalogue: &Catalogue) -> String {
    let (shown, total) = (catalogue.shown().len(), counted(catalogue.total(), "session"));
    match shown == catalogue.total() {
        _ if !catalogue.is_loaded() => format!("Reading… {total}"),
        true => total,
        false => format!("{shown} of {total}"),
    }
}

fn menus_ui(ui: &mut Ui, query: &mut Query) {
    let orders = [
        (Order::Newest, "Newest first"),
        (Order::Oldest, "Oldest first"),
        (Order::Name, "By name"),
        (Order::Largest, "Largest first"),
    ];
    let order = orders.iter().find(|(order, _)| *order == query.order).map_or("", |(_, label)| label);
    menu(&Button::quiet(format!("{order} ▾")).name("Order").show(ui), |ui| {
        let mut chosen = Some(query.order);
        options_ui(ui, &mut chosen, &orders);
        query.order = chosen.unwrap_or(query.order);
    });
    let filters = [query.state.is_some(), query.origin.is_some(), query.tool.is_some(), query.simulated.is_some()];
    let button = match filters.into_iter().filter(|is_set| *is_set).count() {
        0 => Button::quiet("Filter ▾"),
        set => Button::link(format!("{} ▾", counted(set, "filter"))),
    };
    menu(&button.name("Filter").show(ui), |ui| {
        let states = [
            (Standing::Complete, "Complete"),
            (Standing::Incomplete, "Incomplete"),
            (Standing::Running, "Running"),
            (Standing::Damaged, "Damaged"),
        ];
        options_ui(ui, &mut query.state, &states);
        ui.separator();
        options_ui(
            ui,
            &mut query.origin,
            &[(Origin::Captured, "Captured here"), (Origin::Replayed, "Replayed"), (Origin::Imported, "Imported")],
        );
        ui.separator();
        options_ui(ui, &mut query.tool, &[Tool::Panel, Tool::Rocprof].map(|tool| (tool, tool.title())));
        ui.separator();
        options_ui(ui, &mut query.simulated, &[(false, "From a GPU"), (true, "Simulated")]);
    });
}

/// A second click takes the choice back.
fn options_ui<T: Copy + PartialEq>(ui: &mut Ui, chosen: &mut Option<T>, options: &[(T, &str)]) {
    for &(option, label) in options {
        let is_chosen = *chosen == Some(option);
        if menu_item(ui, label, is_chosen.then_some("✓"), None) {
            *chosen = Some(option).filter(|_| !is_chosen);
        }
    }
}

fn kind(entry: &Entry) -> String {
    let origin = entry.origin.filter(|origin| *origin != Origin::Captured).map(|origin| origin.id().to_owned());
    let parts = origin
        .into_iter()
        .chain(entry.simulated.then(|| "simulated".to_owned()))
        .chain((entry.bytes > 0).then(|| bytes(entry.bytes)));
    parts.take(2).collect::<Vec<_>>().join(" · ")
}

fn cell_ui(ui: &mut Ui, entry: &Entry, column: usize) {
    let layout = egui::Layout::top_down(if column == 2 { egui::Align::Max } else { egui::Align::Min });
    ui.with_layout(layout, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        ui.add_space(size::GAP - 1.0);
        let below = match column {
            0 => {
                Text::new(&entry.name).show(ui);
                let kernel = entry.kernels.first().map(|name| bare_name(name));
                let more = Some(entry.note.replace('\n', " ")).filter(|note| !note.is_empty()).or(entry.gpu.clone());
                kernel.into_iter().chain(more).collect::<Vec<_>>().join(" · ")
            }
            1 => {
                let tone = match entry.state {
                    Standing::Complete => Tone::Good,
                    Standing::Running => Tone::Active,
                    Standing::Incomplete | Standing::Newer => Tone::Warning,
                    Standing::Damaged => Tone::Bad,
                };
                status(ui, tone, &entry.standing());
                kind(entry)
            }
            _ => {
                let created = local_time(entry.created);
                let (date, time) = created.split_once(' ').unwrap_or_default();
                Text::new(date).font(font::small()).show(ui);
                time.to_owned()
            }
        };
        Text::new(&below).font(font::small()).muted().show(ui);
    });
}
