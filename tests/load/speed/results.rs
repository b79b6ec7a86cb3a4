//! The Results tab on large sessions.

use std::fs;
use std::path::PathBuf;

use rgp_capture::window::bench::Scene;
use rgp_capture_core::measuring::{Profiles, load_session};
use rgp_capture_core::report::{Options, Report};

use crate::measure::Bench;
use crate::profiles::write_trace;

const FRAMES: usize = 100;

fn session_of(bench: &Bench, args: &[&str]) -> PathBuf {
    bench.json(args)["session"].as_str().unwrap().into()
}

fn with_launches(bench: &Bench, count: u64) -> PathBuf {
    let file = format!("{count}_kernel_trace.csv");
    write_trace(&bench.path(&file), count, 40);
    session_of(bench, &["import", &file])
}

fn with_variants(bench: &Bench, count: u32) -> PathBuf {
    let values = |range: std::ops::Range<u32>| Vec::from_iter(range.map(|value| value.to_string()));
    let plan = format!(
        r#"(tool: Rocprof, modes: [Timing], dispatch: Kernel(name: "gemm"), work: (flops: "2e9", bytes: "1e9 / {{tile}}"),
            target: (program: {:?}, args: ["--tile", "{{tile}}", "--slowdown", "{{slow}}"]),
            sweep: {{"tile": {:?}, "slow": {:?}}})"#,
        bench.simulator.workload,
        values(32..32 + count / 10),
        values(0..10),
    );
    fs::write(bench.path("sweep.ron"), plan).unwrap();
    session_of(bench, &["run", "sweep.ron"])
}

pub fn results(bench: &Bench) {
    let million = with_launches(bench, 1_000_000);
    let open = |profiles: &mut Profiles, kernel: Option<&str>| {
        let options = Options { kernel: kernel.map(str::to_owned), ..Options::default() };
        let report = Report::with_files(&load_session(&million).unwrap(), profiles, &options).unwrap();
        assert!(report.variants[0].time_ns().is_some() && report.kernels.len() == 40);
    };
    let mut kept = Profiles::default();
    open(&mut kept, None);
    for (what, kernel) in [("Results again", None), ("another kernel", Some("mul_mat_vec_7"))] {
        let what = format!("{what} at 1,000,000 launches, beside the first time");
        bench.ratio(&what, 0.1, 3, || open(&mut kept, kernel), || open(&mut Profiles::default(), None));
    }

    let pairs = [
        ("1,000,000 launches", [million.clone(), with_launches(bench, 100)]),
        ("1,000 variants", [1000, 100].map(|count| with_variants(bench, count))),
    ];
    for (what, sessions) in pairs {
        let [mut large, mut small] = sessions.map(|it| Scene::of_results(&it, &it.with_extension("home")).unwrap());
        let draw = |scene: &mut Scene| (0..FRAMES).for_each(|_| assert!(scene.frame() > 0));
        let what = format!("{FRAMES} frames of Results with {what}, beside 100");
        bench.ratio(&what, 2.0, 9, || draw(&mut large), || draw(&mut small));
    }
}
