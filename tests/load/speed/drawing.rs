//! A frame of each big view, beside the same view with 100 rows.

use rgp_capture::window::bench::{Scene, View};

use crate::measure::Bench;

const FRAMES: usize = 100;

pub fn frames(bench: &Bench) {
    for (view, rows, what) in [
        (View::LogLines, 1_000_000, "1,000,000 log lines"),
        (View::Dispatches, 1_000_000, "1,000,000 dispatches"),
        (View::Variants, 1_000, "1,000 variants"),
        (View::Sessions, 10_000, "10,000 sessions"),
    ] {
        let [mut large, mut small] = [rows, 100].map(|rows| {
            let folder = bench.path(&format!("{view:?}-{rows}"));
            std::fs::create_dir(&folder).unwrap();
            Scene::new(view, rows, &folder).unwrap()
        });
        let draw = |scene: &mut Scene| (0..FRAMES).for_each(|_| assert!(scene.frame() > 0));
        bench.ratio(
            &format!("{FRAMES} frames with {what}, beside 100"),
            2.0,
            9,
            || draw(&mut large),
            || draw(&mut small),
        );
    }
}
