//! What one round of the workload does.

use super::options::Options;
use crate::demo::kernel::{Kernel, Launch};

#[derive(Debug, Clone)]
pub enum Action {
    Launch(Launch),
    /// A launch by a second thread, as autograd makes them.
    LaunchOnWorker(Launch),
    Graph(Vec<Launch>),
    CopyToHost {
        ns: u64,
    },
    /// A ROCTx range, and what happens in it.
    Range(String, Vec<Action>),
}

impl Action {
    pub fn launches(&self) -> Vec<Launch> {
        match self {
            Self::Launch(launch) | Self::LaunchOnWorker(launch) => vec![*launch],
            Self::Graph(launches) => launches.clone(),
            Self::CopyToHost { .. } => Vec::new(),
            Self::Range(_, actions) => launches(actions),
        }
    }
}

pub fn launches(actions: &[Action]) -> Vec<Launch> {
    actions.iter().flat_map(Action::launches).collect()
}

/// The actions, in a range if the run has ranges and there is anything to mark.
pub fn marked(options: &Options, text: &str, actions: Vec<Action>) -> Vec<Action> {
    if options.ranges && !actions.is_empty() { vec![Action::Range(text.into(), actions)] } else { actions }
}

pub fn gemm(options: &Options) -> Kernel {
    let tile = options.tile;
    if options.fused { Kernel::FusedGemm { tile } } else { Kernel::Gemm { tile } }
}

pub fn round(options: &Options) -> Vec<Action> {
    let size = if options.tiny_grid { 1 } else { options.size };
    let over = |kernel, size| Launch { is_unpadded: options.unpadded, ..Launch::over(kernel, size) };

    let quarters = if options.shapes && !options.micro { 1..=4 } else { 4..=4 };
    let gemms = quarters.map(|quarters| over(gemm(options), (size * quarters).div_ceil(4)));
    let mut actions: Vec<_> = gemms.flat_map(|whole| chunks(whole, options.chunks)).map(Action::Launch).collect();
    if !(options.micro || options.shapes || options.fused) {
        let bias_relu = Launch { time_ppm: (100 + options.slow_epilogue) * 10_000, ..over(Kernel::BiasRelu, size) };
        let epilogue = [bias_relu, over(Kernel::ReduceSum, size)].map(Action::Launch);
        actions.extend(marked(options, r#"epilogue, "fused""#, epilogue.into()));
    }
    if options.graph {
        // A graph keeps no range that was open while it was built.
        actions = vec![Action::Graph(launches(&actions))];
    }
    if options.backward {
        actions.push(Action::LaunchOnWorker(over(Kernel::ReluBackward, size)));
    }
    actions.extend(options.copy_us.map(|us| Action::CopyToHost { ns: u64::from(us) * 1000 }));
    actions
}

fn chunks(whole: Launch, count: u32) -> Vec<Launch> {
    let groups = (whole.grid.0 * whole.grid.1).div_ceil(count);
    let grid = if count == 1 { whole.grid } else { (groups, 1, 1) };
    vec![Launch { grid, ..whole }; count as usize]
}
