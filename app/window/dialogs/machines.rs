//! The editor of other machines, and what ssh asks on the way to one.

use egui::Ui;
use rgp_capture_core::remote::known_hosts;
use rgp_capture_core::runner::Question;
use rgp_capture_model::Host;

use crate::window::action::Action;
use crate::window::state::{State, Tested};
use crate::window::task::Task;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{
    Button, Field, args_row, card, dialog, dialog_body, dialog_buttons, focus_field, form_row, link, menu, menu_item,
    note, optional_text_row, status,
};

pub struct MachinesForm {
    hosts: Vec<Host>,
    /// The names in the user's ssh configuration.
    offered: Option<Vec<String>>,
    reading: Task<Vec<String>>,
}

impl MachinesForm {
    pub fn of(hosts: &[Host]) -> Self {
        let hosts = if hosts.is_empty() { vec![Host::default()] } else { hosts.to_vec() };
        Self { hosts, offered: None, reading: Task::default() }
    }

    /// Returns whether it is done with.
    pub fn ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
        let mut has_open_quote = false;
        dialog_body(ui, |ui| {
            let text = "The prefix is your own command that runs what follows it on the machine with the GPU. Nothing \
                        needs installing there, and the plan's paths are that machine's.";
            note(ui, Tone::Muted, text);
            let mut number = 0;
            self.hosts.retain_mut(|host| {
                number += 1;
                let contents = |ui: &mut Ui| host_ui(ui, number, host, &mut has_open_quote, state, actions);
                card(ui).inner_margin(size::GAP).show(ui, contents).inner
            });
            ui.horizontal(|ui| self.adding_ui(ui));
        });
        let hosts: Vec<Host> = self.hosts.iter().filter(|host| **host != Host::default()).cloned().collect();
        let has_twin =
            |host: &Host| hosts.iter().filter(|other| other.name.eq_ignore_ascii_case(&host.name)).count() > 1;
        dialog_buttons(ui, |ui| {
            let save = Button::primary("Save")
                .on_enter()
                .disabled(hosts.iter().find_map(Host::problem).map(|problem| problem.to_string()))
                .disabled_if(hosts.iter().any(has_twin), "Two machines have one name")
                .disabled_if(has_open_quote, "Close the quote first");
            if save.clicked(ui) {
                actions.push(Action::SaveHosts(hosts.clone()));
            }
            Button::new("Cancel").clicked(ui)
        })
    }

    fn adding_ui(&mut self, ui: &mut Ui) {
        if link(ui, "+ Machine") {
            self.hosts.push(Host::default());
            focus_field(ui, &format!("Machine {} name", self.hosts.len()));
        }
        self.offered = self.reading.take().or(self.offered.take());
        if self.offered.is_none() && !self.reading.is_running() {
            self.reading.start(ui.ctx(), known_hosts);
        }
        let offered = self.offered.as_deref().unwrap_or_default();
        let button = Button::link("+ From your ssh configuration").disabled_if(offered.is_empty(), "It names no host");
        menu(&button.show(ui), |ui| {
            for name in offered.iter().filter(|name| menu_item(ui, name, None, None)) {
                self.hosts.retain(|host| *host != Host::default());
                self.hosts.push(Host {
                    name: name.clone(),
                    prefix: vec!["ssh".into(), name.clone()],
                    ..Host::default()
                });
            }
        });
    }
}

/// Returns whether it is kept.
fn host_ui(
    ui: &mut Ui,
    number: usize,
    host: &mut Host,
    has_open_quote: &mut bool,
    state: &State,
    actions: &mut Vec<Action>,
) -> bool {
    let name = |part: &str| format!("Machine {number} {part}");
    let is_removed = form_row(ui, "Name", |ui| {
        Field::new(&name("name"), &mut host.name).hint("gpu1").width(size::MENU).show(ui);
        let test = Button::new("Test").name(format!("Test machine {number}")).hint("Runs doctor there");
        let action = Action::TestHost(host.clone());
        let why_not = host.problem().map(|problem| problem.to_string()).or(action.why_not(state).map(String::from));
        actions.extend(test.disabled(why_not).clicked(ui).then_some(action));
        Button::quiet("Remove").name(format!("Remove machine {number}")).clicked(ui)
    });
    let example = "ssh gpu1, docker exec -i box, or ssh login srun -n 1 --gpus 1";
    *has_open_quote |= args_row(ui, "Prefix", &name("prefix"), &mut host.prefix, example);
    optional_text_row(
        ui,
        "Folder",
        &name("folder"),
        &mut host.folder,
        "Where relative paths start; else the plan's folder",
    );
    host.setup.push(String::new());
    for (at, line) in host.setup.iter_mut().enumerate() {
        let (label, hint) =
            if at == 0 { ("Set-up", "A line for sh, such as . /opt/rocm/env.sh") } else { ("", "Another line") };
        form_row(ui, label, |ui| Field::mono(&name(&format!("set-up line {}", at + 1)), line).hint(hint).show(ui));
    }
    while host.setup.pop_if(|line| line.is_empty()).is_some() {}
    optional_text_row(ui, "Installed", &name("program"), &mut host.program, "For Windows: the path of its rgp-capture");
    if state.machines.testing.as_ref() == Some(host) {
        ui.horizontal(|ui| {
            Action::Stop.button(ui, Button::new("Stop"), state, actions);
            let waiting = state.job.as_ref().and_then(|job| job.waiting.as_deref());
            ui.vertical(|ui| {
                for words in waiting.into_iter().chain([state.remark.as_str()]).filter(|words| !words.is_empty()) {
                    note(ui, Tone::Active, words);
                }
            });
        });
    } else if let Some(tested) = state.machines.tested(host) {
        result_ui(ui, tested);
    }
    !is_removed
}

fn result_ui(ui: &mut Ui, tested: &Tested) {
    if let Some(failure) = &tested.failure {
        note(ui, Tone::Bad, &format!("✕ {failure}"));
    }
    if !tested.surveys.is_empty() {
        let systems = tested.surveys.iter().map(|(_, survey)| &survey.system);
        let gpus = systems.map(|system| if system.gpus.is_empty() { system.gpu.as_slice() } else { &system.gpus });
        match gpus.max_by_key(|gpus| gpus.len()).unwrap_or_default() {
            [] => status(ui, Tone::Warning, "Connected, but no GPU was named"),
            [first, others @ ..] if !others.is_empty() && others.iter().all(|other| other == first) => {
                status(ui, Tone::Good, &format!("Connected: {} × {first}", others.len() + 1))
            }
            gpus => status(ui, Tone::Good, &format!("Connected: {}", gpus.join(", "))),
        };
    }
    let ready = Vec::from_iter(tested.surveys.iter().filter(|(_, survey)| survey.problems.is_empty()));
    for (tool, survey) in &ready {
        match survey.system.simulated {
            true => status(ui, Tone::Warning, &format!("{} is simulated there", tool.title())),
            false => status(ui, Tone::Good, &format!("{} is ready", tool.title())),
        };
    }
    // The last tool is the one that captures HIP on that system.
    let problems =
        tested.surveys.last().filter(|_| ready.is_empty()).into_iter().flat_map(|(_, survey)| &survey.problems);
    for problem in problems {
        note(ui, Tone::Warning, &format!("⚠ Not ready. {problem}"));
    }
}

/// Shows the question that is open, if any. Returns whether there was one.
pub fn question_ui(ui: &Ui, open: &mut Option<(Question, String)>) -> bool {
    let Some((question, answer)) = open else { return false };
    let mut is_done = false;
    let is_dismissed = dialog(ui, "The connection asks", size::WIDE_DIALOG, |ui| {
        note(ui, Tone::Plain, &question.text);
        Field::mono("Answer", answer).secret(question.is_secret).show(ui);
        note(ui, Tone::Muted, "Your answer goes to ssh, and is not kept.");
        is_done = dialog_buttons(ui, |ui| {
            let is_sent = Button::primary("Send").on_enter().clicked(ui);
            if is_sent {
                let _ = question.answer.send(std::mem::take(answer));
            }
            Button::new("Decline").clicked(ui) || is_sent
        });
    });
    open.take_if(|_| is_done || is_dismissed);
    true
}
