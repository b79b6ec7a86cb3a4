//! A kernel's time and its spread, from kernel traces only.

use serde::Serialize;

/// In nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spread {
    pub launches: usize,
    pub min_ns: f64,
    pub lower_quartile_ns: f64,
    pub median_ns: f64,
    pub upper_quartile_ns: f64,
    pub max_ns: f64,
    pub total_ns: u64,
}

impl Spread {
    pub fn of(mut durations: Vec<u64>) -> Option<Self> {
        durations.sort_unstable();
        let last = durations.len().checked_sub(1)?;
        let quantile = |share: f64| {
            let place = share * last as f64;
            let [below, above] = [place.floor(), place.ceil()].map(|at| durations[at as usize] as f64);
            below + (above - below) * place.fract()
        };
        Some(Self {
            launches: durations.len(),
            min_ns: quantile(0.0),
            lower_quartile_ns: quantile(0.25),
            median_ns: quantile(0.5),
            upper_quartile_ns: quantile(0.75),
            max_ns: quantile(1.0),
            total_ns: durations.iter().fold(0, |total: u64, ns| total.saturating_add(*ns)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_interpolate_and_an_outlier_moves_only_the_maximum() {
        let spread = Spread::of(vec![30, 9000, 10, 20, 40, 50]).unwrap();
        let Spread { min_ns, lower_quartile_ns, median_ns, upper_quartile_ns, max_ns, .. } = spread;
        let five = [min_ns, lower_quartile_ns, median_ns, upper_quartile_ns, max_ns];
        assert_eq!(five, [10.0, 22.5, 35.0, 47.5, 9000.0]);
        assert_eq!(Spread::of(Vec::new()), None);
    }
}
