//! `simulated-gemm`: a program that behaves, to the tools, like one written in HIP.

mod mischief;
mod noise;
mod options;
mod ranks;
mod runtime;
mod runtime_log;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Parser;

use super::folder::Folder;
use super::kernel::{Kernel, Launch};
use options::{MAX_SIZE, Options};
use runtime::Runtime;

const TRIAL_TILES: [u32; 4] = [16, 32, 64, 128];
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(120);

/// Prints a line, and carries on if the terminal has gone.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

pub fn run() -> anyhow::Result<ExitCode> {
    let mut options = Options::parse();
    match (options.ranks, ranks::own()) {
        (Some(count), None) => return Ok(ranks::launch(count, &options.rank_variable)?),
        (Some(_), Some(rank)) => options.size = (options.size * (rank + 1)).min(MAX_SIZE),
        (None, _) => {}
    }
    mischief::prepare(&options)?;
    if let Some(program) = &options.launch {
        return launch_child(program, &options);
    }
    let Options { size, tile, .. } = options;
    say(&format!("simulated-gemm: {size} x {size}, tile {tile} (simulated: no GPU is used)"));
    mischief::misbehave(&options)?;

    let folder = Folder::of_this_program()?;
    let gemm = Kernel::Gemm { tile };
    let mut loaded = vec![gemm, Kernel::BiasRelu, Kernel::ReduceSum, Kernel::Transpose];
    if options.autotune {
        loaded.extend(TRIAL_TILES.map(|tile| Kernel::GemmTrial { tile }));
    }
    let mut runtime = Runtime::start(&options, &folder, loaded)?;
    warm_up(&mut runtime, &options, &folder)?;
    say("warm-up done");
    if let Some(armed) = handshake_file(&options, "RGP_CAPTURE_ARMED_FILE") {
        await_file(Path::new(&armed));
    }

    let round = round(&options);
    let rounds = if options.server { u64::MAX } else { options.iters.into() };
    if options.graph {
        runtime.build_graph(&round);
    }
    for number in 1..=rounds {
        if options.graph {
            runtime.launch_graph(&round);
        } else {
            round.iter().for_each(|launch| runtime.launch(*launch));
        }
        runtime.synchronize();
        say(&format!("iteration {number}: {} launches", round.len()));
    }
    if let Some(done) = handshake_file(&options, "RGP_CAPTURE_DONE_FILE") {
        runtime.launch(Launch::over(Kernel::Fill, 1));
        await_file(Path::new(&done));
    }
    runtime.finish();
    say("finished");
    Ok(ExitCode::SUCCESS)
}

fn warm_up(runtime: &mut Runtime, options: &Options, folder: &Folder) -> io::Result<()> {
    // Larger tiles pad more operands, so a kernel's dispatch index depends on the tile.
    let fills = 1 + (options.tile / 64).min(2) as usize;
    let mut kernels = vec![Kernel::Fill; fills];
    kernels.extend([Kernel::Copy; 2]);
    if options.autotune {
        // Any three runs in a row differ in length, by less than a round.
        let run = folder.count_autotuner_run()? as usize;
        let tiles = TRIAL_TILES.into_iter().cycle().skip(run % TRIAL_TILES.len());
        kernels.extend(tiles.take(4 + run % 3).map(|tile| Kernel::GemmTrial { tile }));
    }
    for kernel in kernels {
        runtime.launch(Launch::over(kernel, options.size));
    }
    runtime.synchronize();
    Ok(())
}

fn round(options: &Options) -> Vec<Launch> {
    let gemm = Kernel::Gemm { tile: options.tile };
    let size = if options.tiny_grid { 1 } else { options.size };
    let over = |kernel, size| Launch { is_unpadded: options.unpadded, ..Launch::over(kernel, size) };
    if options.micro {
        vec![over(gemm, size)]
    } else if options.shapes {
        (1..=4).map(|quarters| over(gemm, (size * quarters).div_ceil(4))).collect()
    } else {
        [gemm, Kernel::BiasRelu, Kernel::ReduceSum].map(|kernel| over(kernel, size)).into()
    }
}

fn handshake_file(options: &Options, variable: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(variable).filter(|path| options.handshake && !path.is_empty())
}

fn await_file(path: &Path) {
    let deadline = Instant::now() + HANDSHAKE_LIMIT;
    while !path.exists() && Instant::now() < deadline {
        sleep(Duration::from_millis(5));
    }
}

fn launch_child(program: &Path, options: &Options) -> anyhow::Result<ExitCode> {
    say(&format!("simulated launcher: starting {}", program.display()));
    let mut child = Command::new(program)
        .args(&options.rest)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    if options.leave {
        return Ok(ExitCode::SUCCESS);
    }
    super::end_as(child.wait()?)
}
