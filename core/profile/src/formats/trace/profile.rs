//! A trace as a profile: its GPU, its dispatches and their figures.

use std::collections::HashMap;
use std::io;

use super::contents::Contents;
use super::mix::Class;
use super::naming::Loaded;
use super::samples::Samples;
use super::timeline::{Timeline, Work};
use super::token_table::Generation;
use super::{counter_figures, id, source};
use rgp_capture_model::{Dispatch, Figures, Gpu, Kernel, LaunchShape, Profile, Source};

/// Every GPU whose tokens we read has this native wave size, and no accumulation registers.
const RDNA_WAVE_SIZE: f64 = 32.0;

const MIX: [(Class, &str); 9] = [
    (Class::Valu, id::MIX_VALU_PERCENT),
    (Class::Wmma, id::MIX_WMMA_PERCENT),
    (Class::Salu, id::MIX_SALU_PERCENT),
    (Class::Smem, id::MIX_SMEM_PERCENT),
    (Class::Vmem, id::MIX_VMEM_PERCENT),
    (Class::Lds, id::MIX_LDS_PERCENT),
    (Class::Branch, id::MIX_BRANCH_PERCENT),
    (Class::Wait, id::MIX_WAIT_PERCENT),
    (Class::Other, id::MIX_OTHER_PERCENT),
];

/// A note names no more dispatches than this.
const MAX_NAMED: usize = 5;

pub(super) fn read(source: &mut source::Source, contents: &Contents) -> io::Result<Profile> {
    let timeline = Timeline::read(source, &contents.streams)?;
    let loaded = Loaded::read(source, contents);
    let kernels = loaded.kernels_of(&timeline.dispatches);
    let mut gpu = Gpu {
        agent: 0,
        architecture: loaded.architecture(&kernels).unwrap_or_default().to_owned(),
        product: contents.gpu.clone(),
        properties: contents.asic.properties.clone(),
    };
    if timeline.generation.is_some() {
        gpu.properties.insert("wave_front_size".to_owned(), RDNA_WAVE_SIZE);
    }
    let mut profile = Profile { gpus: vec![gpu], source: Source::Traced, ..Profile::default() };
    profile.notes.clone_from(&contents.driver_errors);
    if timeline.dispatches.is_empty() {
        profile.notes.push("No dispatch could be read from the thread trace, so there are no figures.".to_owned());
    }

    let mut figures: Vec<_> = timeline.work.iter().map(|work| wave_figures(work, &timeline, contents)).collect();
    let mut rough = Vec::new();
    let no_counters = match &contents.samples {
        Some(chunks) => match Samples::read(source, chunks) {
            Some(samples) => {
                rough = counter_figures::add(source, &samples, &timeline, &mut figures);
                None
            }
            None => Some(counter_figures::UNREADABLE),
        },
        None if contents.counters_failed => Some("the driver failed to save the counters"),
        None if contents.counters == Some(false) => None,
        None => Some("the trace has only raw counters, and not those that the panel derives from them"),
    };
    if let Some(reason) = no_counters {
        for figures in &mut figures {
            counter_figures::set_unknown(figures, reason);
        }
    }

    add_dispatches(&mut profile, &timeline, &kernels, &figures, contents);
    let positions = |applies: &dyn Fn(usize) -> bool| Vec::from_iter((0..figures.len()).filter(|&at| applies(at)));
    let is_timed = |at: usize| figures[at].value(id::TIME_NS).is_some();
    let doubts = [
        (positions(&|at| kernels[at].is_none()), "No code object in the trace names the kernel of"),
        (positions(&|at| timeline.work[at].stalled), "Tracing stalled the GPU, which inflates the time of"),
        (
            positions(&|at| is_timed(at) && timeline.work[at].timed_waves < timeline.work[at].waves),
            "Shader engines without real-time readings are left out of the time of",
        ),
        (overlapping(&timeline.work), "Other dispatches ran during"),
        (rough, "Counter figures are rough, for want of samples, in"),
    ];
    profile.notes.extend(doubts.iter().filter_map(|(positions, text)| note(text, positions)));
    profile.figures = figures.into_iter().enumerate().collect();
    Ok(profile)
}

fn add_dispatches(
    profile: &mut Profile,
    timeline: &Timeline,
    kernels: &[Option<&Kernel>],
    figures: &[Figures],
    contents: &Contents,
) {
    let first_start = timeline.work.iter().filter_map(|work| work.start).reduce(f64::min);
    let mut known = HashMap::new();
    for (position, (dispatch, kernel)) in timeline.dispatches.iter().zip(kernels).enumerate() {
        let identity = kernel.map(std::ptr::from_ref).ok_or(dispatch.pc);
        let kernel = *known.entry(identity).or_insert_with(|| {
            let name = || dispatch.pc.map_or("unknown kernel".to_owned(), |pc| format!("kernel at {pc:#x}"));
            let kernel = kernel.map_or_else(
                || Kernel { name: name(), ..Kernel::default() },
                |kernel| Kernel { agprs: kernel.agprs.or(Some(0)), ..kernel.clone() },
            );
            profile.kernels.push(Kernel { wave_size: kernel.wave_size.or(Some(dispatch.wave_size)), ..kernel });
            profile.kernels.len() as u32 - 1
        });
        let duration_ns = figures[position].value(id::TIME_NS).map(|ns| ns as u64);
        let start_ns =
            || Some(((timeline.work[position].start? - first_start?) * ns_per_tick(contents)?).round() as u64);
        let (grid, block, lds_bytes) = (dispatch.grid, dispatch.block, dispatch.lds_bytes);
        profile.dispatches.push(Dispatch {
            id: position as u64 + 1,
            shape: &LaunchShape { kernel, grid, block, lds_bytes, ..LaunchShape::default() },
            start_ns: duration_ns.and(start_ns()),
            duration_ns,
        });
    }
}

fn ns_per_tick(contents: &Contents) -> Option<f64> {
    contents.asic.timestamp_hz.map(|hz| 1e9 / hz as f64)
}

fn wave_figures(work: &Work, timeline: &Timeline, contents: &Contents) -> Figures {
    let mut figures = Figures::default();
    let mut set = |id: &str, value: Result<f64, &str>| match value {
        Ok(value) => figures.set(id, value, Source::Traced),
        Err(reason) => figures.set_unknown(id, reason),
    };
    let waves = work.fault.as_deref().map_or(Ok(work.waves as f64), Err);
    let ticks = waves.and_then(|_| {
        let (start, end) = work.start.zip(work.end).ok_or("the thread trace has no real-time readings")?;
        (end > start && work.lives >= 0.0).then_some(end - start).ok_or("the real-time readings run backwards")
    });
    let in_ns = |ticks: f64| Ok(ticks * ns_per_tick(contents).ok_or("the trace does not give the GPU clock's rate")?);
    let life = ticks.map(|_| work.lives / work.timed_waves as f64);
    let resident = ticks.and_then(|ticks| Ok(life? * waves? / ticks));
    let property = |name| contents.asic.properties.get(name).ok_or("the trace does not give the GPU's size");
    let slots = || Ok(property("cu_count")? * property("max_waves_per_cu")?);
    set(id::WAVES, waves);
    set(id::TIME_NS, ticks.and_then(in_ns).map(f64::round));
    set(id::WAVE_LIFE_NS, life.and_then(in_ns));
    set(id::RESIDENT_WAVES, resident);
    set(
        id::ACHIEVED_OCCUPANCY_PERCENT,
        resident.and_then(|resident| slots().map(|slots: f64| 100.0 * resident / slots)),
    );

    if timeline.has_instructions || contents.streams.iter().any(|stream| stream.instructions_requested == Some(true)) {
        let total = work.mix.iter().sum::<u64>() as f64;
        let traced = waves.and_then(|_| {
            (total > 0.0).then_some(work.traced_waves as f64).ok_or("none of its waves ran on a traced SIMD")
        });
        set(id::TRACED_WAVES, traced);
        set(id::INSTRUCTIONS_PER_WAVE, traced.map(|traced| total / traced));
        for (class, id) in MIX {
            if class != Class::Wmma || timeline.generation == Some(Generation::Gfx12) {
                set(id, traced.map(|_| 100.0 * work.mix[class as usize] as f64 / total));
            }
        }
    }
    figures
}

/// The positions of the dispatches that ran at the same time as another.
fn overlapping(work: &[Work]) -> Vec<usize> {
    let spans = work.iter().enumerate().filter_map(|(position, work)| Some((work.start?, work.end?, position)));
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut latest_end = f64::NEG_INFINITY;
    let mut positions = Vec::new();
    for (at, &(start, end, position)) in spans.iter().enumerate() {
        if start < latest_end || spans.get(at + 1).is_some_and(|next| next.0 < end) {
            positions.push(position);
        }
        latest_end = latest_end.max(end);
    }
    positions.sort_unstable();
    positions
}

/// `text`, followed by the numbers of the dispatches at these positions.
fn note(text: &str, positions: &[usize]) -> Option<String> {
    let numbers: Vec<_> = positions.iter().take(MAX_NAMED).map(|position| (position + 1).to_string()).collect();
    let numbers = numbers.join(", ");
    match positions.len() {
        0 => None,
        1 => Some(format!("{text} the trace's dispatch {numbers}.")),
        2..=MAX_NAMED => Some(format!("{text} the trace's dispatches {numbers}.")),
        count => Some(format!("{text} the trace's dispatches {numbers} and {} more.", count - MAX_NAMED)),
    }
}
