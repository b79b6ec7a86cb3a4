//! A thread trace that `rocprofv3 --att` has decoded into a `ui_output_agent_A_dispatch_D` folder.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::Value;

use super::builder::{Builder, RawLaunch, RawShape};
use super::error::{Fault, InFile, ProfileError};
use super::input::{entries, open_text, plain_name};
use super::json::stream::Stream;
use super::rows::{self, RunFiles};
use super::symbols::SoughtKernel;
use rgp_capture_model::{
    Instruction, InstructionTotals, KernelCopy, LaunchShape, Profile, Source, demangle, is_runtime_kernel, short_name,
};

const CODE: &str = "code.json";
const INDEX: &str = "filenames.json";
const KEPT_INSTRUCTIONS: usize = 20;
const OTHERS_NAMED: usize = 8;
const NAME_CHARS: usize = 60;
const MAX_INSTRUCTIONS: usize = 20_000_000;

/// Whether this is a folder that ROCprof Compute Viewer opens, whatever it is named now.
pub fn is_decoded(folder: &Path) -> bool {
    file_in(folder, CODE).is_some() && file_in(folder, INDEX).is_some()
}

fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    [folder.join(name), folder.join(format!("{name}.gz"))].into_iter().find(|file| file.exists())
}

/// The folder of a run with `--att`, with the instructions of the dispatch that [`read`] chooses.
pub(super) fn read_folder(folder: &Path) -> Result<Profile, ProfileError> {
    let files = RunFiles::in_folder(folder)?;
    let decoded: Vec<_> = files.folders.iter().map(PathBuf::as_path).filter(|folder| is_decoded(folder)).collect();
    match decoded.is_empty() || files.stored.is_some() {
        true => Ok(Profile { source: Source::Traced, ..rows::read_folder(folder)? }),
        false => read(&decoded, &files).map(|(_, profile)| profile),
    }
}

/// One of a run's traced dispatches, with its folder: the costliest that is not the runtime's. The run's other files
/// tell its GPU and registers, and may tell its grid and time.
pub fn read<'a>(decoded: &[&'a Path], run: &RunFiles) -> Result<(&'a Path, Profile), ProfileError> {
    let mut all = decoded.iter().map(|folder| Traced::read(folder)).collect::<Result<Vec<_>, _>>()?;
    let mut profile = run.read()?;
    let sought = all.iter().map(|traced| ((traced.id, &*traced.kernel), None));
    let mut positions: HashMap<_, Option<usize>> = sought.collect();
    for (at, launch) in profile.dispatches.iter().enumerate().rev() {
        positions.entry((launch.id, &profile.kernel_of(launch.shape).name)).and_modify(|found| *found = Some(at));
    }
    let positions = Vec::from_iter(all.iter().map(|traced| positions[&(traced.id, &*traced.kernel)]));
    // A trace holds only some waves, so its cycles count only where the run has no times.
    let times: Option<Vec<_>> = positions.iter().map(|at| profile.dispatches.duration_ns((*at)?)).collect();
    let rank = |at: &usize| {
        let Traced { kernel, code, .. } = &all[*at];
        let cycles = code.totals.latency_cycles;
        (cycles > 0, !is_runtime_kernel(kernel), times.as_ref().map(|times| times[*at]), cycles)
    };
    let none = || Fault::Unsupported("it holds no decoded thread trace".to_owned()).at(&run.folder);
    let chosen = (0..all.len()).rev().max_by_key(rank).ok_or_else(none)?;
    let Traced { folder, id, code, .. } = all.remove(chosen);
    match positions[chosen] {
        Some(position) => {
            profile.drop_ranges_and_copies();
            profile.keep(&[position as u32]);
        }
        None => {
            let name = code.kernel.trim_end_matches(".kd").to_owned();
            let agent_handle = number_after("agent", folder);
            profile = unrecorded(SoughtKernel { name, agent_handle, ..Default::default() }, id, run)?;
        }
    }
    profile.notes.extend(note_on_others(id, &all));
    profile.source = Source::Traced;
    profile.instructions = code.costliest;
    profile.instruction_totals = Some(code.totals);
    Ok((folder, profile))
}

/// One decoded folder.
struct Traced<'a> {
    folder: &'a Path,
    id: u64,
    /// Demangled.
    kernel: String,
    code: Code,
}

impl<'a> Traced<'a> {
    fn read(folder: &'a Path) -> Result<Self, ProfileError> {
        if holds_samples(folder) {
            let reason = "it holds PC samples, which are not read; open it in ROCprof Compute Viewer";
            return Err(Fault::Unsupported(reason.to_owned()).at(folder));
        }
        let file = file_in(folder, CODE).unwrap_or_else(|| folder.join(CODE));
        let mut code = open_text(&file).and_then(|text| Code::read(Stream::new(text))).in_file(&file)?;
        let files = entries(folder).in_file(folder)?;
        code.totals.waves = files.iter().filter(|file| plain_name(file).contains("_wv")).count() as u64;
        Ok(Self { folder, id: number_after("dispatch", folder).unwrap_or(0), kernel: demangle(&code.kernel), code })
    }
}

fn number_after(word: &str, decoded: &Path) -> Option<u64> {
    plain_name(decoded).split('_').skip_while(|part| *part != word).nth(1)?.parse().ok()
}

fn note_on_others(chosen: u64, others: &[Traced]) -> Option<String> {
    let example = others.first()?.folder.file_name()?.display();
    let name = |other: &Traced| format!("dispatch {} (`{}`)", other.id, short_name(&other.kernel, NAME_CHARS));
    let mut names = Vec::from_iter(others.iter().take(OTHERS_NAMED).map(name));
    names.extend((others.len() > OTHERS_NAMED).then(|| format!("and {} more", others.len() - OTHERS_NAMED)));
    Some(format!(
        "The instructions are those of dispatch {chosen}. The run also traced {}. To see one, open its \
         folder alone, such as {example}.",
        names.join(", ")
    ))
}

/// The viewer opens such folders too, but their columns count samples where a trace's count cycles.
fn holds_samples(decoded: &Path) -> bool {
    let index = file_in(decoded, INDEX).and_then(|file| Stream::new(open_text(&file).ok()?).value::<Value>().ok());
    index.is_some_and(|index| index["pc_sampling"] == true && index["thread_trace"] != true)
}

/// A profile of the one launch, where the run has no record of it.
fn unrecorded(kernel: SoughtKernel, id: u64, run: &RunFiles) -> Result<Profile, ProfileError> {
    let mut loaded = Builder::seeking(kernel);
    run.read_records(&mut loaded)?;
    let SoughtKernel { name, mut resources, agent, .. } = loaded.sought.take().unwrap_or_default();
    resources.dedup();
    let resources = if resources.len() == 1 { resources[0] } else { Default::default() };
    let mut builder = loaded.without_launches();
    for gpu in run.gpus()?.into_iter().filter(|_| !builder.has_gpus()).collect::<Vec<_>>() {
        builder.gpu(gpu).in_file(&run.folder)?;
    }
    let shape = LaunchShape { copy: KernelCopy { agent, id: None }, ..LaunchShape::default() };
    let shape = builder.shape(RawShape { name, resources, shape, ..RawShape::default() });
    shape.and_then(|shape| builder.push(RawLaunch { shape, id, times: None })).in_file(&run.folder)?;
    builder.finish().in_file(&run.folder)
}

#[derive(Debug, Default)]
struct Code {
    /// Of the functions in the listing, the one with the most latency.
    kernel: String,
    costliest: Vec<Instruction>,
    totals: InstructionTotals,
}

impl Code {
    fn read(mut stream: Stream) -> Result<Self, Fault> {
        let mut code = Self { kernel: "unnamed kernel".to_owned(), ..Self::default() };
        let mut function = String::new();
        let mut function_cycles = 0_u64;
        let mut most_cycles = 0;
        let mut add = |row: Value| {
            let instruction = instruction_in(&row)?;
            if let Some(name) = instruction.text.strip_prefix(';') {
                function = name.trim().to_owned();
                function_cycles = 0;
                return Ok(());
            }
            function_cycles = function_cycles.saturating_add(instruction.latency_cycles);
            if function_cycles > most_cycles && !function.is_empty() {
                most_cycles = function_cycles;
                code.kernel.clone_from(&function);
            }
            code.add(instruction);
            Ok(())
        };
        stream.object(|key, stream| match (key, stream.peek()?) {
            ("code", Some(b'[')) => stream.array(MAX_INSTRUCTIONS, |stream| add(stream.value()?)),
            _ => stream.skip(),
        })?;
        stream.end()?;
        for instruction in &mut code.costliest {
            instruction.latency_percent = 100.0 * instruction.latency_cycles as f64 / code.totals.latency_cycles as f64;
        }
        Ok(code)
    }

    fn add(&mut self, instruction: Instruction) {
        let totals = &mut self.totals;
        totals.instructions += 1;
        totals.hits = totals.hits.saturating_add(instruction.hits);
        totals.latency_cycles = totals.latency_cycles.saturating_add(instruction.latency_cycles);
        totals.stall_cycles = totals.stall_cycles.saturating_add(instruction.stall_cycles);
        if instruction.latency_cycles > 0 {
            let rank = self.costliest.partition_point(|other| other.latency_cycles >= instruction.latency_cycles);
            self.costliest.insert(rank, instruction);
            self.costliest.truncate(KEPT_INSTRUCTIONS);
        }
    }
}

/// A row has the text, two unused values, the source, the code object, the address, hits, latency and stalls.
fn instruction_in(row: &Value) -> Result<Instruction, Fault> {
    let malformed =
        || Fault::Damaged("a row of its code is not an instruction with its hits, latency and stalls".into());
    let count = |column: usize| row[column].as_u64().ok_or_else(malformed);
    let source = row[3].as_str().and_then(|path| path.rsplit(['/', '\\']).next()).filter(|name| !name.is_empty());
    Ok(Instruction {
        text: row[0].as_str().ok_or_else(malformed)?.trim().to_owned(),
        source: source.map(str::to_owned),
        address: count(5)?,
        hits: count(6)?,
        latency_cycles: count(7)?,
        stall_cycles: count(8)?,
        latency_percent: 0.0,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::mutation::{mutated, seeded};

    const LISTING: &str = r#"{"code": [["; helper",0,0,"",1,0,0,0,0,0], ["s_nop 0",0,1,"",1,0,1,10,0,0],
        ["; _Z4gemmv",0,0,"",1,4,0,0,0,0], ["s_endpgm",0,3,"",1,8,0,0,0,0],
        ["s_waitcnt vmcnt(0)",0,2,"/home/me/gemm.hip:7",1,4,2,90,80,0]], "version": "3.0.0"}"#;

    #[test]
    fn a_decoded_folder_gives_its_kernel_and_costliest_instructions() {
        let run = tempfile::tempdir().unwrap();
        let decoded = run.path().join("ui_output_agent_7_dispatch_44");
        std::fs::create_dir(&decoded).unwrap();
        for (name, text) in [(CODE, LISTING), ("filenames.json", "{}"), ("se0_sm0_sl0_wv0.json", "{}")] {
            std::fs::write(decoded.join(name), text).unwrap();
        }
        let profile = read_folder(run.path()).unwrap();
        assert_eq!((&*profile.kernels[0].name, profile.dispatches.at(0).id), ("gemm()", 44));
        let costs = profile.instructions.iter().map(|i| (&*i.text, i.source.as_deref(), i.latency_percent));
        assert_eq!(Vec::from_iter(costs), [("s_waitcnt vmcnt(0)", Some("gemm.hip:7"), 90.0), ("s_nop 0", None, 10.0)]);
        let totals = InstructionTotals { waves: 1, instructions: 3, hits: 3, latency_cycles: 100, stall_cycles: 80 };
        assert_eq!((profile.instruction_totals, profile.source), (Some(totals), Source::Traced));
    }

    #[test]
    fn of_one_runs_dispatches_the_programs_costliest_is_taken_and_the_others_are_named() {
        let run = tempfile::tempdir().unwrap();
        for (id, kernel, cycles) in [(1, "__amd_rocclr_fillBufferAligned", 900), (2, "scale", 50), (3, "gemm", 70)] {
            let decoded = run.path().join(format!("ui_output_agent_7_dispatch_{id}"));
            std::fs::create_dir(&decoded).unwrap();
            let code = format!(r#"{{"code": [["; {kernel}",0,0,"",1,0,0,0,0], ["s_nop",0,1,"",1,0,1,{cycles},0]]}}"#);
            std::fs::write(decoded.join(CODE), code).unwrap();
            std::fs::write(decoded.join(INDEX), "{}").unwrap();
        }
        let profile = read_folder(run.path()).unwrap();
        assert_eq!(profile.kernels[0].name, "gemm");
        assert!(profile.notes[0].contains("2 (`scale`)"), "{:?}", profile.notes);

        let times = "Kind,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n\
                     K,1,__amd_rocclr_fillBufferAligned,1,900\nK,2,scale,1000,1500\nK,3,gemm,2000,2100\n";
        std::fs::write(run.path().join("5_kernel_trace.csv"), times).unwrap();
        assert_eq!(read_folder(run.path()).unwrap().kernels[0].name, "scale");
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_mutated_listing_is_refused_or_adds_up(bytes in mutated(LISTING.into())) {
            if let Ok(code) = Code::read(Stream::new(Box::new(bytes.as_slice()))) {
                prop_assert!(code.costliest.iter().map(|i| i.latency_percent).sum::<f64>() < 100.001);
            }
        }
    }
}
