//! `settle`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use rgp_capture_core::remote::Place;
use rgp_capture_core::runner::{EditReport, EditResult, Ending, Job, Workbench};
use rgp_capture_core::store::PlanFile;

use super::exit::Verdict;
use super::follow::follow;
use super::gate::text;
use super::print::{Output, say};

#[derive(Args)]
#[command(after_help = "Exit codes: 0 faster or the same; 1 slower; 2 it could not measure; 3 undecided.")]
pub struct Options {
    session: PathBuf,
    /// Only this variant
    #[arg(long, value_name = "VARIANT")]
    only: Vec<String>,
    /// Use this plan for the working tree, in place of the session's
    #[arg(long, value_name = "EDITED")]
    plan: Option<PathBuf>,
}

pub fn run(workbench: &Workbench, options: Options, output: Output) -> anyhow::Result<Verdict> {
    let Options { session, only, plan } = options;
    let plan = plan.as_deref().map(PlanFile::open).transpose()?;
    let followed = follow(workbench, &Place::default(), Job::SettleEdit { session, plan, only });
    if followed.ending? == Ending::Interrupted {
        return Ok(Verdict::Interrupted);
    }
    let report = EditReport::of(&*followed.manifest.context("no session was made")?);
    say("");
    output.result(&report, || text(&report.document(), &report.gate.session))?;
    Ok(match report.result {
        EditResult::Faster | EditResult::Same => Verdict::Good,
        EditResult::Slower => Verdict::Failed,
        EditResult::NotMeasured => Verdict::Refused,
        EditResult::Undecided => Verdict::Undecided,
    })
}
