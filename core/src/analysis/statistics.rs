//! Medians, and the rank interval of a ratio (Hodges-Lehmann, under the Mann-Whitney law).

use crate::model::figures::Spread;

/// Up to here the counts of the exact law fit 128 bits with ease; beyond, the normal law is as good.
const MOST_EXACT_RUNS: usize = 50;

/// Reorders `values`.
pub fn median(values: &mut [f64]) -> Option<f64> {
    let count = values.len();
    if count == 0 {
        return None;
    }
    let (below, middle, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    let before = below.iter().copied().reduce(f64::max).filter(|_| count.is_multiple_of(2));
    Some(before.map_or(*middle, |before| before.midpoint(*middle)))
}

pub fn spread(mut durations: Vec<u64>) -> Option<Spread> {
    let last = durations.len().checked_sub(1)?;
    let (launches, total_ns) = (durations.len(), durations.iter().fold(0, |total: u64, ns| total.saturating_add(*ns)));
    let mut quantile = |share: f64| {
        let place = share * last as f64;
        let (_, below, later) = durations.select_nth_unstable(place as usize);
        let above = later.iter().min().unwrap_or(below);
        *below as f64 + (above - *below) as f64 * place.fract()
    };
    Some(Spread {
        launches,
        min_ns: quantile(0.0),
        lower_quartile_ns: quantile(0.25),
        median_ns: quantile(0.5),
        upper_quartile_ns: quantile(0.75),
        max_ns: quantile(1.0),
        total_ns,
    })
}

/// Every run of one variant over every run of another, in order of size.
pub(super) struct Ratios {
    sorted: Vec<f64>,
    runs: usize,
}

impl Ratios {
    /// Of `(a, b)` pairs, as `b / a`. `None` if there are none.
    pub(super) fn of(pairs: &[(f64, f64)]) -> Option<Self> {
        let mut sorted: Vec<f64> = pairs.iter().flat_map(|(a, _)| pairs.iter().map(move |(_, b)| b / a)).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        (!sorted.is_empty()).then_some(Self { sorted, runs: pairs.len() })
    }

    pub(super) fn estimate(&self) -> f64 {
        let count = self.sorted.len();
        self.sorted[(count - 1) / 2].midpoint(self.sorted[count / 2])
    }

    /// The interval that misses the true ratio with probability `alpha` at most. `None` with too few runs.
    pub(super) fn interval(&self, alpha: f64) -> Option<(f64, f64)> {
        let outside = critical_rank(self.runs, alpha).checked_sub(1)?;
        Some((self.sorted[outside], self.sorted[self.sorted.len() - 1 - outside]))
    }

    pub(super) fn range(&self) -> (f64, f64) {
        (self.sorted[0], self.sorted[self.sorted.len() - 1])
    }
}

/// How many values u have P(U ≤ u) ≤ `alpha` / 2, for two samples of `runs` each.
fn critical_rank(runs: usize, alpha: f64) -> usize {
    let pairs = runs * runs;
    if runs > MOST_EXACT_RUNS {
        // Abramowitz and Stegun 26.2.23.
        let t = (-2.0 * (alpha / 2.0).ln()).sqrt();
        let z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
        let deviation = (pairs as f64 * (2 * runs + 1) as f64 / 12.0).sqrt();
        return (pairs as f64 / 2.0 - z * deviation + 0.5) as usize;
    }
    // The orderings that give each u are the coefficients of a Gaussian binomial.
    let mut counts = vec![0i128; pairs / 2 + 1];
    counts[0] = 1;
    let mut orderings = 1.0;
    for step in 1..=runs {
        for u in (runs + step..counts.len()).rev() {
            counts[u] -= counts[u - runs - step];
        }
        for u in step..counts.len() {
            counts[u] += counts[u - step];
        }
        orderings *= (runs + step) as f64 / step as f64;
    }
    let running = counts.iter().scan(0.0, |sum, count| {
        *sum += *count as f64;
        Some(*sum)
    });
    running.take_while(|sum| sum / orderings <= alpha / 2.0).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_ranks_are_those_of_the_published_tables() {
        assert_eq!([3, 4, 5, 6, 8, 10, 20, 30].map(|runs| critical_rank(runs, 0.05)), [0, 1, 3, 6, 14, 24, 128, 318]);
        // The approximation carries on from the exact law.
        let [before, last, first] = [49, 50, 51].map(|runs| critical_rank(runs, 0.05));
        assert!((first - last).abs_diff(last - before) <= 2, "{before} {last} {first}");
    }

    #[test]
    fn five_runs_give_the_known_interval() {
        let ratios =
            Ratios::of(&[(100.0, 105.0), (102.0, 108.0), (98.0, 104.0), (101.0, 107.5), (99.5, 103.0)]).unwrap();
        let (low, high) = ratios.interval(0.05).unwrap();
        assert_eq!(format!("{:.4} {low:.4} {high:.4}", ratios.estimate()), "1.0539 1.0198 1.0854");
    }

    #[test]
    fn quartiles_interpolate_and_an_outlier_moves_only_the_maximum() {
        let it = spread(vec![30, 9000, 10, 20, 40, 50]).unwrap();
        let five = [it.min_ns, it.lower_quartile_ns, it.median_ns, it.upper_quartile_ns, it.max_ns];
        assert_eq!(five, [10.0, 22.5, 35.0, 47.5, 9000.0]);
        assert_eq!(
            [median(&mut [4.0, 1.0, 9.0, 2.0]), median(&mut [3.0]), median(&mut [])],
            [Some(3.0), Some(3.0), None]
        );
    }
}
