//! `trend`.

use clap::Args;
use rgp_capture_core::runner::Workbench;

use super::exit::Verdict;
use super::print::Output;

#[derive(Args)]
pub struct Options {
    /// Words to find, as for `history`
    text: Vec<String>,
}

pub fn run(_workbench: &Workbench, options: &Options, _output: Output) -> anyhow::Result<Verdict> {
    anyhow::bail!("no trend can be shown for {:?} yet", options.text.join(" "))
}
