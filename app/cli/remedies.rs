//! The terminal's words for the core's remedies.

use rgp_capture_model::{Diagnostic, Remedy};

fn words(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::LocateSuite => "--suite DIR names the suite.",
        Remedy::InstallSuite => "`rgp-capture install ARCHIVE` installs the suite.",
        Remedy::CheckMachine => "`rgp-capture doctor` checks this machine.",
        Remedy::ListDispatches => "`rgp-capture dispatches PLAN` lists them.",
        Remedy::BrowseCounters => "`rgp-capture counters list --arch ARCH` lists the counters.",
        Remedy::OpenHistory => "`rgp-capture history` lists the sessions.",
        Remedy::Replay => "`rgp-capture replay MANIFEST` captures it anew.",
        Remedy::RunPlan => "`rgp-capture run PLAN` runs a plan.",
        Remedy::NamePlan => "--plan FILE names the plan.",
        Remedy::ChooseOutputFolder => "--out DIR names the folder.",
        Remedy::UseRocprof => "`tool: Rocprof` in the plan chooses rocprofv3.",
        Remedy::VerifyCombined => "--verify-combined runs that trial.",
        Remedy::Handshake => "`rgp-capture handshake cpp` (or `python`) prints the handshake snippet.",
        Remedy::RestoreClocks => "`rgp-capture restore-clocks` puts the clocks back.",
        Remedy::FixClocks => "`fixed_clocks: true` in the plan holds the clocks steady, without root.",
        Remedy::EditHosts => "`rgp-capture hosts add NAME -- PREFIX` sets a machine up.",
        Remedy::KeepCount => "--keep-count declines this.",
        Remedy::Rerun => "`rgp-capture rerun SESSION` takes what is left.",
        Remedy::CaptureOutdated => "`rgp-capture rerun SESSION --outdated` takes them again.",
        Remedy::AddRounds => "`rgp-capture rerun SESSION --repeats auto` settles it.",
        Remedy::SettleEdit => "`rgp-capture settle SESSION` times the edit against the code as it was.",
        Remedy::CaptureCounters => "`rgp-capture rerun SESSION --only VARIANT --mode counters` captures them.",
        Remedy::CaptureStep => "`--measure step`, or `measure: Step` in the plan, captures the whole step.",
        Remedy::CaptureTiming => "`rgp-capture rerun SESSION --repeats auto` times it.",
    }
}

/// `text`, then a sentence for each remedy.
pub fn with_remedies(text: &str, remedies: &[Remedy]) -> String {
    let stop = if remedies.is_empty() || text.is_empty() || text.ends_with('.') { "" } else { "." };
    let sentences: String = remedies.iter().flat_map(|remedy| [" ", words(*remedy)]).collect();
    format!("{text}{stop}{sentences}").trim_start().to_owned()
}

pub fn worded(diagnostic: &Diagnostic) -> String {
    with_remedies(&diagnostic.to_string(), &diagnostic.remedies)
}

/// A problem as scripts get it, with the commands in its advice.
pub fn with_commands(problem: &Diagnostic) -> Diagnostic {
    Diagnostic { advice: with_remedies(&problem.advice, &problem.remedies), ..problem.clone() }
}
