//! Sessions on a far side whose link is cut at a random byte, each then completed by a rerun.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use rgp_capture_core::remote;
use rgp_capture_core::runner::{Job, Scope, Update, Workbench};
use rgp_capture_core::store::{PlanFile, read_session};
use rgp_capture_model::{Capture, Cause, Host, Origin, Status};

use crate::{CASES, prepare};

pub const CUTTER: &str = "cut-after";
/// Two good runs around one that fails.
const SESSION: [usize; 3] = [0, 14, 2];

/// This program as a prefix: `cut-after BYTES FOLDER PROGRAM ARGS`. It notes how many bytes passed.
pub fn cut(args: &[String]) -> io::Result<ExitCode> {
    let mut far = Command::new(&args[2]);
    far.args(&args[3..]).env("RGP_CAPTURE_HOME", Path::new(&args[1]).join("far")).env("RGP_CAPTURE_LOCKS", &args[1]);
    let mut far = far.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut from, mut block, mut passed) = (far.stdout.take().unwrap().take(args[0].parse().unwrap()), [0; 4096], 0);
    while let length @ 1.. = from.read(&mut block)? {
        io::stdout().write_all(&block[..length]).and_then(|()| io::stdout().flush())?;
        passed += length;
    }
    std::fs::write(Path::new(&args[1]).join("passed"), passed.to_string())?;
    Ok(ExitCode::SUCCESS)
}

/// The session's folder, if it came to have one, and the variants that were said to be captured.
fn follow(workbench: &Workbench, bytes: u64, job: Job) -> (Option<String>, Vec<usize>) {
    let words =
        [std::env::current_exe().unwrap(), CUTTER.into(), bytes.to_string().into(), workbench.home.locks.clone()];
    let prefix = words.map(|word| word.display().to_string()).into();
    let host =
        Host { name: "far".into(), prefix, program: Some(workbench.keeper.display().to_string()), ..Host::default() };
    let (mut session, mut captured) = (None, Vec::new());
    for update in remote::try_out(workbench, host, job).updates.iter() {
        update.apply_to(&mut session);
        if let (Update::Verdict(verdict), Some(session)) = (update, &session) {
            captured
                .extend(Some(verdict.capture).filter(|at| session.captures[*at].result().status == Status::Captured));
        }
    }
    (session.map(|session| session.session.clone()), captured)
}

/// Cuts `count` links, and returns how many verdicts were wrong and how many captures were lost.
pub fn lane(folder: &Path, count: usize, seed: u64) -> (usize, usize) {
    let (workbench, plan) = prepare(folder, &SESSION, false);
    let run = || Job::Run { plan: PlanFile::unsaved(plan.clone(), folder), out: None, origin: Origin::Captured };
    follow(&workbench, u64::MAX, run());
    let whole: u64 = std::fs::read_to_string(folder.join("passed")).unwrap().parse().unwrap();
    let (mut random, mut wrong, mut lost) = (fastrand::Rng::with_seed(seed), 0, 0);
    for _ in 0..count {
        let bytes = random.u64(..whole);
        let (Some(session), captured) = follow(&workbench, bytes, run()) else { continue };
        let before = read_session(session.as_ref()).unwrap();
        let rerun = Job::Rerun { session: (&session).into(), plan: None, scope: Scope::Outstanding, keep_count: false };
        follow(&workbench, u64::MAX, rerun);
        let after = read_session(session.as_ref()).unwrap();
        for (at, case) in SESSION.iter().enumerate() {
            let causes = |capture: &Capture| Vec::from_iter(capture.attempts.iter().map(|attempt| attempt.cause()));
            let (expected, all) = (CASES[*case].1, causes(&after.captures[at]));
            let is_right =
                all.last() == Some(&expected) && all.iter().all(|it| [expected, Some(Cause::LinkLost)].contains(it));
            let is_kept = after.captures[at].result().status == Status::Captured && all == causes(&before.captures[at]);
            if !is_right || (captured.contains(&at) && !is_kept) {
                println!("WRONG: a cut after {bytes} bytes gave variant {at} the causes {all:?}");
            }
            wrong += usize::from(!is_right);
            lost += usize::from(captured.contains(&at) && !is_kept);
        }
        std::fs::remove_dir_all(session).unwrap();
    }
    (wrong, lost)
}
