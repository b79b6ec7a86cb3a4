//! Turns one engine's cycles into real time. The shader clock moves, so only the stream's own readings can.

/// Readings closer together than this give too coarse a rate.
const RATE_STEP_CYCLES: u64 = 4000;

/// Real streams hold a reading every few thousand cycles, and so far fewer points between two.
const MAX_HELD_POINTS: usize = 1 << 16;

/// A time, as a reading and the cycles from it. The two add up only once the rate is known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Moment {
    pub ticks: f64,
    pub cycles: f64,
}

impl Moment {
    /// The time in ticks, at `rate` cycles for each.
    pub(super) fn at(self, rate: f64) -> f64 {
        self.ticks + self.cycles / rate
    }
}

/// The times of one dispatch's waves on one engine.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct WaveTimes {
    pub first_start: Option<Moment>,
    pub last_end: Option<Moment>,
    /// The sum of the ends less the sum of the starts.
    pub lives: Moment,
}

/// The start or the end of a wave.
pub(super) struct Point {
    pub cycle: u64,
    pub dispatch: u32,
    pub is_end: bool,
}

#[derive(Clone, Copy)]
struct Reading {
    cycle: u64,
    /// The ticks since the engine's first reading.
    ticks: f64,
}

/// The ticks from one reading of a clock of `bits` bits to another, which may be earlier or have wrapped.
pub(super) fn ticks_between(from: u64, to: u64, bits: u32) -> f64 {
    ((to.wrapping_sub(from) << (64 - bits)).cast_signed() >> (64 - bits)) as f64
}

#[derive(Default)]
pub(super) struct Clock {
    /// The first reading, from which all ticks count.
    origin: Option<u64>,
    last: Option<Reading>,
    step_start: Option<Reading>,
    highest_rate: Option<f64>,
    /// The points since the last reading, any of which may be nearer to the next.
    held: Vec<Point>,
    has_too_few_readings: bool,
    times: Vec<WaveTimes>,
}

/// What an engine with readings measured.
pub(super) struct Timing {
    pub origin: u64,
    /// The highest rate, in cycles for each tick.
    pub highest_rate: Option<f64>,
    /// The waves' times, by dispatch. It may end early.
    pub times: Vec<WaveTimes>,
}

impl Clock {
    pub(super) fn point(&mut self, point: Point) {
        if self.held.len() < MAX_HELD_POINTS {
            self.held.push(point);
        } else {
            self.has_too_few_readings = true;
        }
    }

    pub(super) fn reading(&mut self, cycle: u64, value: u64, bits: u32) {
        let reading = Reading { cycle, ticks: ticks_between(*self.origin.get_or_insert(value), value, bits) };
        let step_start = *self.step_start.get_or_insert(reading);
        let cycles = cycle.wrapping_sub(step_start.cycle);
        if cycles >= RATE_STEP_CYCLES {
            if reading.ticks > step_start.ticks {
                let rate = cycles as f64 / (reading.ticks - step_start.ticks);
                self.highest_rate = Some(self.highest_rate.map_or(rate, |highest| highest.max(rate)));
            }
            self.step_start = Some(reading);
        }
        self.place_held(self.last.unwrap_or(reading), reading);
        self.last = Some(reading);
    }

    /// Times each held point by the nearer of the readings around it. Interpolating is less exact, since
    /// gfx11 drops cycles in quiet spells.
    fn place_held(&mut self, before: Reading, after: Reading) {
        for Point { cycle, dispatch, is_end } in self.held.drain(..) {
            let is_nearer_before = cycle.abs_diff(before.cycle) <= cycle.abs_diff(after.cycle);
            let nearest = if is_nearer_before { before } else { after };
            let moment =
                Moment { ticks: nearest.ticks, cycles: cycle.wrapping_sub(nearest.cycle).cast_signed() as f64 };
            let dispatch = dispatch as usize;
            if self.times.len() <= dispatch {
                self.times.resize(dispatch + 1, WaveTimes::default());
            }
            let times = &mut self.times[dispatch];
            let sign = if is_end { 1.0 } else { -1.0 };
            times.lives.ticks += sign * moment.ticks;
            times.lives.cycles += sign * moment.cycles;
            if is_end {
                times.last_end = Some(moment);
            } else {
                times.first_start.get_or_insert(moment);
            }
        }
    }

    pub(super) fn finish(mut self) -> Option<Timing> {
        let last = self.last.filter(|_| !self.has_too_few_readings)?;
        self.place_held(last, last);
        Some(Timing { origin: self.origin?, highest_rate: self.highest_rate, times: self.times })
    }
}
