//! Packs events into the fewest passes, keeping as many groups whole as that allows.
//!
//! Blocks are independent, so lone events always reach the lower bound set by the busiest block.
//! The search is only over where the groups go. An event may be repeated in several passes, as
//! long as the events that are still unplaced keep their room.

use std::cmp::Reverse;

/// Placements tried after the first, greedy, answer. Real presets need far fewer.
const SEARCH_STEPS: usize = 5000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Item {
    /// An index into the capacities.
    pub block: usize,
    pub slots: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Group {
    /// Indexes into the items, each once.
    pub items: Vec<usize>,
    /// Worth an extra pass, because its value cannot be had otherwise.
    pub required: bool,
}

/// The items of each pass. Every item must fit its block.
pub(crate) fn pack(capacities: &[usize], items: &[Item], mut groups: Vec<Group>) -> Vec<Vec<usize>> {
    let load = |members: &mut dyn Iterator<Item = usize>| {
        let mut load = vec![0; capacities.len()];
        for item in members {
            load[items[item].block] += items[item].slots;
        }
        load
    };
    // A wide item placed last could find only scattered single slots.
    let wide = (0..items.len()).filter(|&item| items[item].slots > 1);
    groups.extend(wide.map(|item| Group { items: vec![item], required: true }));
    groups.retain(|group| {
        let load = load(&mut group.items.iter().copied());
        load.iter().sum::<usize>() > 1 && load.iter().zip(capacities).all(|(n, room)| n <= room)
    });
    groups.sort_by_cached_key(|group| (!group.required, Reverse(group.items.len()), group.clone()));
    groups.dedup();

    let total = load(&mut (0..items.len()));
    let bounds = total.iter().zip(capacities).map(|(load, room)| load.div_ceil(*room));
    let mut passes = bounds.max().unwrap_or(0);
    loop {
        let mut search = Search {
            items,
            groups: &groups,
            layout: Layout {
                members: vec![Vec::new(); passes],
                free: vec![capacities.to_vec(); passes],
                copies: vec![0; items.len()],
                spare: capacities.iter().zip(&total).map(|(room, n)| room * passes - n).collect(),
            },
            best: None,
            steps_left: groups.len() + SEARCH_STEPS,
        };
        search.place_from(0, 0);
        if let Some((_, layout)) = search.best {
            return layout.with_the_rest(items);
        }
        passes += 1;
    }
}

#[derive(Clone)]
struct Layout {
    members: Vec<Vec<usize>>,
    /// The free slots, by pass, then block.
    free: Vec<Vec<usize>>,
    /// By item: how many passes hold it.
    copies: Vec<usize>,
    /// By block: the slots that repeats may still take.
    spare: Vec<usize>,
}

impl Layout {
    /// Adds the whole group to `pass` and returns how many items were new there, or changes nothing.
    fn add(&mut self, items: &[Item], pass: usize, group: &[usize]) -> Option<usize> {
        let mut added = 0;
        for &item in group {
            if self.members[pass].contains(&item) {
                continue;
            }
            let Item { block, slots } = items[item];
            let repeat = if self.copies[item] > 0 { slots } else { 0 };
            if self.free[pass][block] < slots || self.spare[block] < repeat {
                self.take_back(items, pass, added);
                return None;
            }
            self.free[pass][block] -= slots;
            self.spare[block] -= repeat;
            self.copies[item] += 1;
            self.members[pass].push(item);
            added += 1;
        }
        Some(added)
    }

    fn take_back(&mut self, items: &[Item], pass: usize, count: usize) {
        let keep = self.members[pass].len() - count;
        for item in self.members[pass].drain(keep..) {
            let Item { block, slots } = items[item];
            self.free[pass][block] += slots;
            self.copies[item] -= 1;
            if self.copies[item] > 0 {
                self.spare[block] += slots;
            }
        }
    }

    fn with_the_rest(mut self, items: &[Item]) -> Vec<Vec<usize>> {
        for item in 0..items.len() {
            if self.copies[item] == 0 {
                // `spare` has kept a slot for it.
                (0..self.members.len()).find_map(|pass| self.add(items, pass, &[item]));
            }
        }
        self.members.retain(|members| !members.is_empty());
        self.members
    }
}

struct Search<'a> {
    items: &'a [Item],
    groups: &'a [Group],
    layout: Layout,
    /// The best layout so far, with the number of groups it splits.
    best: Option<(usize, Layout)>,
    steps_left: usize,
}

impl Search<'_> {
    fn place_from(&mut self, next: usize, split: usize) {
        if self.best.as_ref().is_some_and(|(fewest, _)| *fewest <= split) {
            return;
        }
        let Some(group) = self.groups.get(next) else {
            self.best = Some((split, self.layout.clone()));
            return;
        };
        // The first descent past the required groups always finishes.
        if self.steps_left == 0 && (group.required || self.best.is_some()) {
            return;
        }
        self.steps_left = self.steps_left.saturating_sub(1);

        // Empty passes are all alike, so one of them is enough to try.
        let members = &self.layout.members;
        let open = members.iter().take_while(|members| !members.is_empty()).count() + 1;
        let mut choices: Vec<(usize, usize)> = Vec::new();
        for pass in 0..open.min(members.len()) {
            if let Some(added) = self.layout.add(self.items, pass, &group.items) {
                self.layout.take_back(self.items, pass, added);
                choices.push((added, pass));
            }
        }
        choices.sort_unstable();
        for (added, pass) in choices {
            self.layout.add(self.items, pass, &group.items);
            self.place_from(next + 1, split);
            self.layout.take_back(self.items, pass, added);
            if added == 0 {
                return;
            }
        }
        if !group.required {
            self.place_from(next + 1, split + 1);
        }
    }
}
