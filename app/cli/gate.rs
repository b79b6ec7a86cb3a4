//! `gate`.

use clap::Args;
use rgp_capture_core::runner::Workbench;

use super::exit::Verdict;
use super::print::Output;

#[derive(Args)]
pub struct Options {
    plan: String,
}

pub fn run(_workbench: &Workbench, options: Options, _output: Output) -> anyhow::Result<Verdict> {
    anyhow::bail!("{} cannot be gated yet", options.plan)
}
