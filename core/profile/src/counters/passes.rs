//! Splits a request into passes that rocprofv3 can collect.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::catalogue::{Counters, Definition};
use super::expansion::{Event, Expansion};
use super::liveness::WITNESSES;
use super::metrics::Family;
use super::packing::{Group, Item, pack};
use super::request::{Request, RequestError, Wanted};
use super::slots::slots;

/// Counters that no real kernel leaves at zero, which people and planners add to every pass.
pub const ALWAYS_COUNTING: [&str; 4] = ["SQ_WAVES", "GRBM_GUI_ACTIVE", "GRBM_COUNT", "SQ_INSTS_VALU"];

/// One run of the target.
#[derive(Debug, Clone, PartialEq)]
pub struct Pass {
    pub events: Vec<Event>,
    /// Derived counters whose events are all here. rocprofv3 works them out at no cost in slots.
    pub derived: Vec<String>,
    /// A witness, in a slot that was free. It tells a kernel that really has,
    /// say, no bank conflicts from a GPU whose counters are switched off.
    pub control: Option<Event>,
}

impl Pass {
    /// The raw counters that the request needs from this pass.
    pub fn raw_names(&self) -> Vec<&str> {
        let names: IndexSet<_> = self.events.iter().map(|event| event.name.as_str()).collect();
        names.into_iter().collect()
    }

    fn has_witness(&self) -> bool {
        self.events.iter().chain(&self.control).any(|event| WITNESSES.contains(&event.name.as_str()))
    }

    /// What follows `--pmc`.
    pub fn names(&self) -> Vec<String> {
        let raw = self.raw_names().into_iter().map(str::to_owned);
        let control = self.control.iter().map(|event| event.name.clone());
        raw.chain(self.derived.iter().cloned()).chain(control).collect()
    }
}

/// A metric whose counters come from more than one run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Split {
    pub name: String,
    /// Whether its value can still be worked out from the merged passes.
    pub computable: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PassPlan {
    pub architecture: String,
    pub passes: Vec<Pass>,
    pub split: Vec<Split>,
    /// The expressions that give the split derived counters from raw ones, by name.
    pub expressions: BTreeMap<String, String>,
    /// Metrics of a preset that the catalogue has no counters for.
    pub unavailable: Vec<String>,
}

/// One row of the table of blocks by passes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BlockRow {
    pub block: String,
    pub slots: usize,
    /// The slots in use in each pass.
    pub passes: Vec<Vec<Slot>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Slot {
    pub counter: String,
    pub event: u32,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Count,
    /// Adds up the slot before it over time.
    Accumulate,
    /// See [`Pass::control`].
    Control,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { counter, event, role } = self;
        match role {
            Role::Count => write!(f, "{counter} = {event}"),
            Role::Accumulate => write!(f, "{counter} (accumulator)"),
            Role::Control => write!(f, "{counter} = {event} (control)"),
        }
    }
}

impl PassPlan {
    /// `names` are counters and presets; none means speed of light.
    pub fn new(counters: &Counters, names: &[String]) -> Result<Self, RequestError> {
        Self::of(counters, Request::resolve(counters, names)?)
    }

    /// What follows `--pmc` in each pass: the `earlier` ones that are still of use, then those for what they lack.
    pub fn completing(
        counters: &Counters,
        names: &[String],
        earlier: &[Vec<String>],
    ) -> Result<Vec<Vec<String>>, RequestError> {
        let mut request = Request::resolve(counters, names)?;
        let needed = IndexSet::<&str>::from_iter(
            request.counters().flat_map(|(_, expansion)| &expansion.events).map(|event| event.name.as_str()),
        );
        let mut passes = earlier.to_vec();
        passes.retain(|pass| pass.iter().any(|name| needed.contains(name.as_str())));
        let is_held = |name: &String| passes.iter().any(|pass| pass.contains(name));
        request.wanted.retain(|wanted| !wanted.counters.iter().all(|(counter, _)| is_held(&counter.name)));
        if !request.wanted.is_empty() {
            passes.extend(Self::of(counters, request)?.passes.iter().map(Pass::names));
        }
        Ok(passes)
    }

    fn of(counters: &Counters, request: Request) -> Result<Self, RequestError> {
        let architecture = counters.architecture();
        let events = Events::of(&request);
        let (blocks, items) = events.items(architecture)?;

        let of_wanted = |wanted: &Wanted| events.indexes(wanted.counters.iter().map(|(_, e)| *e));
        let preferred = request.wanted.iter().map(|wanted| Group { items: of_wanted(wanted), required: false });
        let required = (request.counters())
            .filter(|(_, expansion)| expansion.needs_instances)
            .map(|(_, expansion)| Group { items: events.indexes([expansion]), required: true });
        let groups: Vec<Group> = required.chain(preferred).collect();
        let packed = |kept_sq_slots: usize| {
            let room = |block: &&str| slots(architecture, block) - if *block == "SQ" { kept_sq_slots } else { 0 };
            pack(&blocks.iter().map(room).collect::<Vec<_>>(), &items, groups.clone())
        };
        let mut layout = packed(0);
        // Only Radeons switch their counters off, so only there is a witness worth a slot of its own.
        let can_have_witness = Family::of(architecture) == Family::Rdna && counters.get("SQ_INSTS_VALU").is_some();
        if can_have_witness && !layout.iter().all(|members| events.pass(members, counters).has_witness()) {
            layout = packed(1);
        }
        let holding = |items: &[usize]| layout.iter().position(|pass| items.iter().all(|i| pass.contains(i)));

        let mut plan = Self {
            architecture: architecture.to_owned(),
            passes: layout.iter().map(|members| events.pass(members, counters)).collect(),
            split: Vec::new(),
            expressions: BTreeMap::new(),
            unavailable: request.unavailable.clone(),
        };
        for wanted in &request.wanted {
            let home = holding(&of_wanted(wanted));
            let mut computable = true;
            for (counter, expansion) in wanted.counters.iter().filter(|(_, e)| !e.derived.is_empty()) {
                let pass = home.or_else(|| holding(&events.indexes([*expansion])));
                match pass.and_then(|pass| plan.passes.get_mut(pass)) {
                    Some(pass) if pass.derived.contains(&counter.name) => {}
                    Some(pass) => pass.derived.push(counter.name.clone()),
                    None if expansion.needs_instances => computable = false,
                    None => plan.expressions.extend(expressions(expansion, counters)),
                }
            }
            if home.is_none() {
                plan.split.push(Split { name: wanted.name.to_owned(), computable });
            }
        }
        Ok(plan)
    }

    /// For each block and pass, the events in its slots.
    pub fn table(&self) -> Vec<BlockRow> {
        let mut rows: BTreeMap<&str, BlockRow> = BTreeMap::new();
        for (index, pass) in self.passes.iter().enumerate() {
            let counted = pass.events.iter().map(|event| (event, Role::Count));
            for (event, role) in counted.chain(pass.control.iter().map(|e| (e, Role::Control))) {
                let row = rows.entry(&event.block).or_insert_with(|| BlockRow {
                    block: event.block.clone(),
                    slots: slots(&self.architecture, &event.block),
                    passes: vec![Vec::new(); self.passes.len()],
                });
                let roles = [role].into_iter().chain(event.accumulated.map(|_| Role::Accumulate));
                row.passes[index].extend(roles.map(|role| Slot { counter: event.name.clone(), event: event.id, role }));
            }
        }
        rows.into_values().collect()
    }

    /// What a user should know before running it, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let split = |computable| {
            let split = self.split.iter().filter(|split| split.computable == computable);
            split.map(|split| split.name.as_str()).collect::<Vec<_>>().join(", ")
        };
        let notes = [
            ("Made of counters from more than one run", split(true)),
            ("Too large for one pass, so only the raw counters are collected", split(false)),
            ("Left out, since the catalogue lacks their counters", self.unavailable.join(", ")),
        ];
        let notes = notes.into_iter().filter(|(_, names)| !names.is_empty());
        notes.map(|(note, names)| format!("{note}: {names}.")).collect()
    }
}

fn expressions(expansion: &Expansion, counters: &Counters) -> Vec<(String, String)> {
    let expression = |name: &String| match &counters.get(name)?.definition {
        Definition::Derived { expression } => Some((name.clone(), expression.clone())),
        Definition::Raw { .. } => None,
    };
    expansion.derived.iter().filter_map(expression).collect()
}

/// The distinct events of a request, in order. A level that is also accumulated is listed only in
/// that form, whose first slot reads it anyway.
struct Events<'a>(Vec<&'a Event>);

impl<'a> Events<'a> {
    fn of(request: &Request<'a>) -> Self {
        let all: BTreeSet<_> = request.counters().flat_map(|(_, e)| &e.events).collect();
        let levels: BTreeSet<_> = all.iter().filter(|e| e.accumulated.is_some()).map(|e| &e.name).collect();
        let distinct = all.iter().filter(|e| e.accumulated.is_some() || !levels.contains(&e.name));
        Self(distinct.copied().collect())
    }

    fn indexes<'e>(&self, expansions: impl IntoIterator<Item = &'e Expansion>) -> Vec<usize> {
        let events = expansions.into_iter().flat_map(|expansion| &expansion.events);
        // A plain level sorts just before its accumulated form.
        let indexes = events.map(|event| self.0.partition_point(|known| *known < event));
        indexes.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The blocks in use, and each event as an item to pack.
    fn items(&self, architecture: &str) -> Result<(IndexSet<&'a str>, Vec<Item>), RequestError> {
        let mut blocks = IndexSet::new();
        let mut items = Vec::new();
        for event in &self.0 {
            if event.slots() > slots(architecture, &event.block) {
                let (name, block) = (event.name.clone(), event.block.clone());
                return Err(RequestError::NoRoom { name, block });
            }
            items.push(Item { block: blocks.insert_full(event.block.as_str()).0, slots: event.slots() });
        }
        Ok((blocks, items))
    }

    fn pass(&self, members: &[usize], counters: &Counters) -> Pass {
        let mut events: Vec<Event> = members.iter().map(|&item| self.0[item].clone()).collect();
        events.sort();
        let has_room = |control: &&Event| {
            let used = events.iter().filter(|event| event.block == control.block).map(Event::slots);
            used.sum::<usize>() < slots(counters.architecture(), &control.block)
        };
        let control = (WITNESSES.iter())
            .filter_map(|name| counters.get(name)?.expansion.as_ref().ok()?.events.first())
            .find(has_room)
            .filter(|_| !events.iter().any(|event| WITNESSES.contains(&event.name.as_str())))
            .cloned();
        Pass { events, derived: Vec::new(), control }
    }
}
