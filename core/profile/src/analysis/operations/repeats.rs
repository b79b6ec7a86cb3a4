//! Finds the stretches of a sequence that repeat, in time that grows with its length alone.
//!
//! An *anchor* is a kind of launch, or a change from one kind to another. Cutting at an anchor gives pieces, and
//! neighbouring pieces of like length are a candidate. Candidates are checked from the longest down, so that steps win
//! over their layers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use super::both::both;

/// Pieces match if all but one in so many of their launches are of the same kinds, in any order.
const TOLERANCE: usize = 10;
/// Changes of kind are tracked in a table of this many bits, where a newer one takes an older one's place.
const CHANGE_BITS: u32 = 13;
const MOST_CANDIDATES: usize = 1 << 14;
const MOST_DISORDERLY_CANDIDATES: usize = 1 << 9;
/// Among more than this, two or three like launches in a row are no loop.
const MANY_LAUNCHES: usize = 1 << 16;

/// Two or more matching pieces in a row, as the places at which they begin and the place at which the last ends.
pub(super) type Cuts = Vec<u32>;

/// What the caller knows beyond the kinds.
pub(super) trait Judge {
    /// How well a step would begin at this place, such as the idle time before it.
    fn pause_before(&self, place: usize) -> u64;
    /// Whether these places can be one step.
    fn may_be_a_step(&self, places: Range<usize>) -> bool;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// Its first and last cuts.
    first: u32,
    last: u32,
    piece: u32,
    /// The anchor is the change of kind at `first`, and not just the kind there.
    is_at_a_change: bool,
    /// Some neighbouring pieces begin and end alike. In noise hardly any do.
    is_orderly: bool,
}

impl Candidate {
    fn length(&self) -> u32 {
        self.last - self.first + self.piece
    }
}

/// The latest pieces of one anchor.
#[derive(Clone, Copy, Default)]
struct Tracker {
    anchor: u64,
    first: u32,
    last: u32,
    piece: u32,
    is_orderly: bool,
}

impl Tracker {
    #[inline(always)]
    fn see(&mut self, anchor: u64, at: u32, kinds: &[u32], found: &mut Vec<Candidate>) {
        if self.anchor != anchor {
            self.close(kinds, found);
            *self = Self { anchor, first: at, last: at, piece: 0, is_orderly: false };
            return;
        }
        let piece = at - self.last;
        if piece.abs_diff(self.piece) as usize * TOLERANCE > piece.max(self.piece) as usize {
            self.close(kinds, found);
            self.first = self.last;
            self.is_orderly = false;
        }
        self.last = at;
        self.piece = piece;
        self.is_orderly = self.is_orderly || self.goes_on(kinds);
    }

    /// Whether what follows the last cut begins and ends like the piece before it, or both cuts have like surroundings.
    #[inline(always)]
    fn goes_on(&self, kinds: &[u32]) -> bool {
        const SURROUNDINGS: usize = 12;
        let (last, piece) = (self.last as usize, self.piece as usize);
        let repeats = |at: &usize| kinds.get(*at) == Some(&kinds[at - piece]);
        // In noise this nearly always ends it.
        if piece > 3 && !repeats(&(last + 1)) && !(last >= piece + 2 && repeats(&(last - 2))) {
            return false;
        }
        let surroundings = || {
            let before = (piece..last).rev().take(SURROUNDINGS).take_while(repeats).count();
            before + (last..).take(SURROUNDINGS).take_while(repeats).count() >= piece.min(SURROUNDINGS)
        };
        [piece - 1, piece / 2, 1.min(piece - 1)].iter().all(|offset| repeats(&(last + offset))) || surroundings()
    }

    #[inline]
    fn close(&self, kinds: &[u32], found: &mut Vec<Candidate>) {
        let Self { anchor, first, last, piece, is_orderly } = *self;
        let is_chance = kinds.len() > MANY_LAUNCHES && last - first + piece < 4;
        if (is_orderly || last - first > piece) && !is_chance {
            found.push(Candidate { first, last, piece, is_at_a_change: anchor >> 32 != 0, is_orderly });
            if found.len() >= 4 * MOST_CANDIDATES && kinds.len() > found.len() {
                keep_longest(found);
            }
        }
    }
}

fn keep_longest(found: &mut Vec<Candidate>) {
    let orderly = found.iter().filter(|found| found.is_orderly).count();
    let kept = MOST_CANDIDATES.min(orderly + MOST_DISORDERLY_CANDIDATES);
    if found.len() > kept {
        found.select_nth_unstable_by_key(kept, |candidate| (!candidate.is_orderly, Reverse(candidate.length())));
        found.truncate(kept);
    }
}

fn candidates_at_kinds(kinds: &[u32], kind_count: usize) -> Vec<Candidate> {
    let (mut found, mut trackers) = (Vec::new(), vec![Tracker::default(); kind_count]);
    for (at, &kind) in (0..).zip(kinds) {
        // No anchor is 0, which is what an unused tracker has.
        trackers[kind as usize].see(1, at, kinds, &mut found);
    }
    for tracker in &trackers {
        tracker.close(kinds, &mut found);
    }
    keep_longest(&mut found);
    found
}

fn candidates_at_changes(kinds: &[u32]) -> Vec<Candidate> {
    let (mut found, mut trackers) = (Vec::new(), vec![Tracker::default(); 1 << CHANGE_BITS]);
    for (at, pair) in (1..).zip(kinds.windows(2)).filter(|(_, pair)| pair[0] != pair[1]) {
        let anchor = u64::from(pair[0] + 1) << 32 | u64::from(pair[1]);
        let slot = anchor.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CHANGE_BITS);
        trackers[slot as usize].see(anchor, at, kinds, &mut found);
    }
    for tracker in &trackers {
        tracker.close(kinds, &mut found);
    }
    keep_longest(&mut found);
    found
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Unchecked(Candidate),
    Checked(Cuts),
}

/// The loops of `kinds`, each of which is below `kind_count`. They are in order, and none overlap.
pub(super) fn find(kinds: &[u32], kind_count: usize, judge: &impl Judge) -> Vec<Cuts> {
    let unchecked = |candidate: Candidate| (candidate.length(), Reverse(candidate.first), Entry::Unchecked(candidate));
    let checked = |cuts: Cuts| (cuts[cuts.len() - 1] - cuts[0], Reverse(cuts[0]), Entry::Checked(cuts));
    let (at_kinds, at_changes) =
        both(kinds.len(), || candidates_at_kinds(kinds, kind_count), || candidates_at_changes(kinds));
    let mut queue: BinaryHeap<_> = at_kinds.into_iter().chain(at_changes).map(unchecked).collect();
    let mut search = Search { kinds, counts: vec![0; kind_count], taken: BTreeMap::new() };
    // How many launches may still be looked at, for disorderly and for orderly candidates. Noise has many of the
    // first kind, and must not use up what a real loop needs.
    let mut budgets = [1, 6].map(|times| times * kinds.len() + (1 << 14));
    while let Some((_, _, entry)) = queue.pop() {
        match entry {
            Entry::Unchecked(candidate) => {
                let budget = &mut budgets[usize::from(candidate.is_orderly)];
                let around = candidate.first.saturating_sub(candidate.piece)..candidate.last + candidate.piece;
                // Noise has many disorderly candidates that are short beside the whole.
                let is_slight = !candidate.is_orderly
                    && kinds.len() > MANY_LAUNCHES
                    && candidate.last - candidate.first < 4 * candidate.piece
                    && (candidate.length() as usize) < kinds.len() / 10;
                if let Some(left) = budget.checked_sub(candidate.length() as usize).filter(|_| !is_slight)
                    && search.free_places(around) >= 2 * candidate.piece - candidate.piece / 5
                {
                    *budget = left;
                    queue.extend(search.check(candidate, judge).into_iter().map(checked));
                }
            }
            Entry::Checked(cuts) => {
                let whole = cuts[0]..cuts[cuts.len() - 1];
                if search.is_free(whole) {
                    search.taken.insert(cuts[0], cuts);
                } else {
                    let free = runs_of_pieces(&cuts, |at| search.is_free(cuts[at]..cuts[at + 1]), |_| true);
                    queue.extend(free.into_iter().filter(|cuts| cuts.len() > 2).map(checked));
                }
            }
        }
    }
    search.taken.into_values().collect()
}

/// The cuts of each run of pieces that are kept and that join the one before them.
fn runs_of_pieces(
    cuts: &[u32],
    mut is_kept: impl FnMut(usize) -> bool,
    mut joins: impl FnMut(usize) -> bool,
) -> Vec<Cuts> {
    let mut runs = Vec::new();
    let mut first = None;
    for at in 0..cuts.len() {
        let is_kept = at + 1 < cuts.len() && is_kept(at);
        if let Some(first) = first.take_if(|_| !is_kept || !joins(at)) {
            runs.push(cuts[first..=at].to_vec());
        }
        first = first.or(is_kept.then_some(at));
    }
    runs
}

/// Long pieces of noise also have about the same kinds, but threads leave many launches in their order.
fn begin_alike(first: &[u32], second: &[u32]) -> bool {
    const LOOKED_AT: Range<usize> = 32..128;
    let length = first.len().min(second.len()).min(LOOKED_AT.end);
    let triples: foldhash::HashSet<&[u32]> = first[..length].windows(3).collect();
    length < LOOKED_AT.start
        || 3 * second[..length].windows(3).filter(|window| triples.contains(window)).count() >= length
}

struct Search<'a> {
    kinds: &'a [u32],
    /// A count for each kind, which is 0 between comparisons.
    counts: Vec<i32>,
    /// The loops found so far, by their first place.
    taken: BTreeMap<u32, Cuts>,
}

impl Search<'_> {
    fn free_places(&self, places: Range<u32>) -> u32 {
        let earlier = self.taken.range(..places.end).rev().map(|(first, cuts)| *first..cuts[cuts.len() - 1]);
        let overlapping = earlier.take_while(|taken| taken.end > places.start);
        let taken: u32 = overlapping.map(|taken| taken.end.min(places.end) - taken.start.max(places.start)).sum();
        places.end - places.start - taken
    }

    fn is_free(&self, places: Range<u32>) -> bool {
        self.free_places(places.clone()) == places.end - places.start
    }

    fn are_alike(&mut self, first: Range<usize>, second: Range<usize>) -> bool {
        let (first, second) = (&self.kinds[first], &self.kinds[second]);
        if first.iter().eq(second) {
            return true;
        }
        for kind in first {
            self.counts[*kind as usize] += 1;
        }
        let mut shared = 0;
        for kind in second {
            shared += usize::from(self.counts[*kind as usize] > 0);
            self.counts[*kind as usize] -= 1;
        }
        for kind in first.iter().chain(second) {
            self.counts[*kind as usize] = 0;
        }
        let longest = first.len().max(second.len());
        (longest - shared) * TOLERANCE <= longest && begin_alike(first, second)
    }

    /// The loops among a candidate's pieces.
    fn check(&mut self, candidate: Candidate, judge: &impl Judge) -> Vec<Cuts> {
        let (kinds, first) = (self.kinds, candidate.first as usize);
        let is_anchor = |at: &u32| {
            let at = *at as usize;
            kinds[at] == kinds[first] && (!candidate.is_at_a_change || kinds[at - 1] == kinds[first - 1])
        };
        let cuts: Cuts = (candidate.first..=candidate.last).filter(is_anchor).collect();
        let piece = |at: usize| cuts[at] as usize..cuts[at + 1] as usize;
        let is_kept = |at: usize| judge.may_be_a_step(piece(at));
        let runs = runs_of_pieces(&cuts, is_kept, |at| self.are_alike(piece(at - 1), piece(at)));
        runs.into_iter().map(|cuts| self.completed(cuts, judge)).filter(|cuts| cuts.len() > 2).collect()
    }

    /// An anchor can lie anywhere in a step. This adds what lies before its first cut and after its last, and moves
    /// the cuts to where steps begin.
    fn completed(&mut self, mut cuts: Cuts, judge: &impl Judge) -> Cuts {
        let kinds = self.kinds;
        let [first, second, before_last, last] = [0, 1, cuts.len() - 2, cuts.len() - 1].map(|at| cuts[at] as usize);
        let (opening, closing) = (second - first, last - before_last);
        let back = (first.saturating_sub(opening)..first).rev().take_while(|at| kinds[*at] == kinds[at + opening]);
        let ahead = (last..kinds.len().min(last + closing)).take_while(|at| kinds[*at] == kinds[at - closing]);
        let (start, mut end) = (first - back.count(), last + ahead.count());
        // Threads put a step's launches in another order each time.
        let whole = kinds.len().min(last + closing);
        let has_last_step = end == whole || self.are_alike(before_last..last, last..whole);
        if end < whole && has_last_step {
            let foreign = (end..whole).rev().take_while(|at| !kinds[before_last..last].contains(&kinds[*at])).count();
            end = whole - foreign;
        }
        // A last step that is a little short still counts.
        let reach = if (last + closing - end) * TOLERANCE <= closing && has_last_step { last + closing } else { end };

        let extra_steps = |shift: usize| {
            let before = [first.checked_sub(shift + opening), first.checked_sub(shift)];
            let after = [last + closing - shift, last + 2 * closing - shift];
            before.iter().filter(|cut| **cut >= Some(start)).count() + after.iter().filter(|cut| **cut <= reach).count()
        };
        let pause = |shift: usize| {
            let some = cuts[1..].iter().step_by(cuts.len() / 5 + 1);
            some.map(|cut| judge.pause_before(*cut as usize - shift)).min().unwrap_or(0)
        };
        let shifts = || 0..opening.min(closing);
        let most = shifts().map(extra_steps).max().unwrap_or(0);
        let fullest = || shifts().filter(|shift| extra_steps(*shift) == most);
        let earliest = fullest().min_by_key(|shift| (first + 2 * opening - shift - start) % opening).unwrap_or(0);
        let clearest = fullest().filter(|_| opening > 1).max_by_key(|shift| pause(*shift)).unwrap_or(0);
        let shift = if clearest != earliest && pause(clearest) / 2 > pause(earliest) { clearest } else { earliest };

        cuts.extend([last + closing, last + 2 * closing].map(|cut| cut as u32));
        cuts.splice(..0, first.checked_sub(opening).map(|cut| cut as u32));
        let shifted = cuts.into_iter().filter_map(|cut| cut.checked_sub(shift as u32));
        shifted.filter(|cut| (start..=reach).contains(&(*cut as usize))).map(|cut| cut.min(end as u32)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct NoTimes;

    impl Judge for NoTimes {
        fn pause_before(&self, _: usize) -> u64 {
            0
        }

        fn may_be_a_step(&self, _: Range<usize>) -> bool {
            true
        }
    }

    /// Each loop of a text of letters, as its first step and the number of steps.
    fn loops(text: &str) -> String {
        let kinds = Vec::from_iter(text.bytes().map(u32::from));
        let show = |cuts: &Cuts| format!("{}×{}", &text[cuts[0] as usize..cuts[1] as usize], cuts.len() - 1);
        Vec::from_iter(find(&kinds, 128, &NoTimes).iter().map(show)).join(" ")
    }

    #[test]
    fn steps_are_found_whatever_their_number_and_pattern() {
        for step in ["a", "abc", "aab", "aabb", "abacbc", "ababcdcd", "hlmlmlmt"] {
            for steps in [2, 3, 20] {
                let text = format!("XY{}Z", step.repeat(steps));
                assert_eq!(loops(&text), format!("{step}×{steps}"), "{text}");
                assert_eq!(loops(&step.repeat(steps)), format!("{step}×{steps}"));
            }
        }
    }

    #[test]
    fn neighbouring_loops_stay_apart_and_threads_may_reorder_a_step() {
        assert_eq!(loops("XaaaaabcbcbcY"), "a×5 bc×3");
        assert_eq!(loops("abcdefghijklabcedfghikjlabdcefghijkXlabcdefhgijklZ"), "abcdefghijkl×4");
        assert_eq!([loops(""), loops("abcdefg")], ["", ""]);
    }

    #[test]
    fn a_short_loop_is_found_in_much_noise() {
        let mut random = fastrand::Rng::with_seed(19);
        let mut noise = || String::from_iter((0..100_000).map(|_| random.lowercase()));
        assert!(loops(&format!("{}{}{}", noise(), "ABC".repeat(10), noise())).contains("ABC×10"));
    }
}
