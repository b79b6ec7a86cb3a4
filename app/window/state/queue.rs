//! How far a job has come through the attempts that it will make.

/// Places in the session's captures, in the order that the runner takes them.
#[derive(Debug, Default)]
pub struct Queue {
    places: Vec<usize>,
    done: usize,
}

impl Queue {
    /// The runner sends the whole list again when the passes change. What is over stays so.
    pub fn replace(&mut self, places: Vec<usize>) {
        self.places = places;
    }

    pub fn finish_one(&mut self) {
        self.done += 1;
    }

    /// How many attempts are over, and how many there are in all.
    pub fn tally(&self) -> (usize, usize) {
        (self.done, self.places.len())
    }

    pub fn to_come(&self) -> &[usize] {
        self.places.get(self.done..).unwrap_or_default()
    }
}
