//! The pages of the Results tab.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Page {
    #[default]
    Ranking,
    Kernels,
    Memory,
    SpeedOfLight,
    Isa,
    Sweep,
    Trend,
    Notes,
}
