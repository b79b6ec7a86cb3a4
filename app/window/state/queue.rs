//! How far a job has come through the attempts that it will make.

use std::collections::HashMap;

/// Places in the session's captures, in the order that the runner takes them.
#[derive(Debug, Default)]
pub struct Queue {
    places: Vec<usize>,
    done: usize,
    /// How many attempts each capture has to come.
    left: HashMap<usize, usize>,
}

impl Queue {
    /// The runner sends the whole list again when the passes change. What is over stays so.
    pub fn replace(&mut self, places: Vec<usize>) {
        self.left.clear();
        for place in places.iter().skip(self.done) {
            *self.left.entry(*place).or_default() += 1;
        }
        self.places = places;
    }

    pub fn finish_one(&mut self) {
        if let Some(left) = self.places.get(self.done).and_then(|place| self.left.get_mut(place)) {
            *left -= 1;
        }
        self.done += 1;
    }

    pub fn will_take(&self, capture: usize) -> bool {
        self.left.get(&capture).is_some_and(|left| *left > 0)
    }

    /// How many attempts are over, and how many there are in all.
    pub fn tally(&self) -> (usize, usize) {
        (self.done, self.places.len())
    }

    pub fn to_come(&self) -> &[usize] {
        self.places.get(self.done..).unwrap_or_default()
    }
}
