//! The simulated `rga`, in binary analysis mode. It reports a code object's metadata and
//! disassembles nothing.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Parser;
use object::{FileFlags, Object, ObjectSection, ObjectSymbol};
use serde::Deserialize;

const MAX_PATH: usize = 256;
use super::fault::Fault;

const NOTICE: &str = "Simulated by rgp-capture: this is not an analysis of the kernel's code.";

/// Radeon GPU Analyzer, simulated by rgp-capture
#[derive(Parser)]
#[command(name = "rga")]
struct Options {
    #[arg(short, long = "source-kind", value_parser = ["bin"])]
    _source_kind: String,
    #[arg(long)]
    co: PathBuf,
    #[arg(long)]
    isa: Option<PathBuf>,
    #[arg(long)]
    livereg: Option<PathBuf>,
    #[arg(short, long)]
    analysis: Option<PathBuf>,
    #[arg(long)]
    cfg: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Kernel>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kernel {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch: u32,
    #[serde(rename = ".wavefront_size")]
    wave_size: u32,
}

/// Like the real one, it exits with 0 whatever happened.
pub fn run() -> anyhow::Result<ExitCode> {
    let report = match Options::try_parse().map(|options| analyse(&options)) {
        Ok(Ok(gpu)) => {
            format!("Target GPU detected:\n\n{gpu}\n\nExtracting ISA for {gpu}... succeeded.")
        }
        Ok(Err(error)) => format!("Error: {error:#}"),
        Err(usage) => usage.to_string(),
    };
    writeln!(io::stdout(), "{NOTICE}\n{report}")?;
    Ok(ExitCode::SUCCESS)
}

fn analyse(options: &Options) -> anyhow::Result<&'static str> {
    let outputs = [&options.isa, &options.livereg, &options.analysis, &options.cfg];
    for path in outputs.into_iter().flatten().chain([&options.co]) {
        // The real one hands its paths to a disassembler without quotes.
        ensure!(!path.to_string_lossy().contains(' '), "failed to disassemble the binary");
    }
    // On Windows the real one leaves its disassembler's own path unquoted too.
    let is_unquoted = Fault::from_environment()?.contains(&Fault::UnquotedHelper);
    ensure!(
        !(is_unquoted && std::env::current_exe()?.to_string_lossy().contains(' ')),
        "failed to disassemble the binary"
    );
    let bytes = fs::read(&options.co).with_context(|| format!("cannot read {}", options.co.display()))?;
    let elf = object::File::parse(&*bytes).context("not a code object")?;
    let gpu = gpu_of(&elf)?;
    for (number, kernel) in metadata(&elf).context("no HIP kernel metadata")?.kernels.iter().enumerate() {
        let size = elf.symbol_by_name(&kernel.name).map_or(0, |symbol| symbol.size());
        let reports = [isa(kernel), live_registers(kernel), statistics(gpu, kernel, size), graph()];
        for (given, report) in outputs.into_iter().zip(reports) {
            if let Some(given) = given {
                let path = output_path(given, gpu, &kernel.name, number);
                fs::write(&path, report).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    Ok(gpu)
}

fn gpu_of(elf: &object::File) -> anyhow::Result<&'static str> {
    let FileFlags::Elf { e_flags, .. } = elf.flags() else {
        bail!("not an ELF file");
    };
    Ok(match e_flags.0 & 0xFF {
        0x36 => "gfx1030",
        0x41 => "gfx1100",
        0x4A => "gfx1151",
        0x48 => "gfx1200",
        0x4E => "gfx1201",
        _ => bail!("no supported target GPU was detected"),
    })
}

fn metadata(elf: &object::File) -> Option<Metadata> {
    const NOTE_HEADER: usize = 20;
    let note = elf.section_by_name(".note")?.data().ok()?;
    rmp_serde::from_read(note.get(NOTE_HEADER..)?).ok()
}

fn output_path(given: &Path, gpu: &str, kernel: &str, number: usize) -> PathBuf {
    let name = given.file_name().unwrap_or_default().display();
    let path = given.with_file_name(format!("{gpu}_{kernel}_{name}"));
    if path.as_os_str().len() <= MAX_PATH && !kernel.contains(['/', '\\']) {
        path
    } else {
        given.with_file_name(format!("{gpu}_amdgpu_kernel_{number}_{name}"))
    }
}

/// Laid out as rga's. The code is a made-up loop, which is unrolled as far as the kernel's registers allow.
fn isa(kernel: &Kernel) -> String {
    let Kernel { name, vgprs, lds, vgpr_spills, .. } = kernel;
    let mut code = vec!["s_load_b128 s[4:7], s[0:1], 0x0".to_owned(), "_L0:".to_owned()];
    code.extend(["global_load_b128 v[4:7], v1, s[4:5]", "s_wait_loadcnt 0x0"].map(String::from));
    code.extend((*lds > 0).then(|| format!("ds_store_b128 v2, v[4:7] offset:{}", lds / 2)));
    code.extend((0..vgprs / 8).map(|step| format!("v_fmac_f32_e32 v{}, v4, v5", 8 + 4 * step)));
    code.extend((0..vgpr_spills / 4).map(|step| format!("scratch_store_b128 off, v[8:11], off offset:{}", 16 * step)));
    code.extend(["s_cbranch_scc0 _L0", "global_store_b32 v1, v8, s[6:7]", "s_endpgm"].map(String::from));
    let line = |(number, line): (usize, &String)| match line.ends_with(':') {
        true => format!("{line}\n"),
        false => format!("\t{line:<58} // {:012X}: BF800000\n", 0x1600 + 4 * number),
    };
    let code: String = code.iter().enumerate().map(line).collect();
    format!("AMD Kernel Code for \"{name}\"\n\nDisassembly for \"{name}\":\n\n@kernel {name}:\n; {NOTICE}\n{code}")
}

fn live_registers(kernel: &Kernel) -> String {
    let (used, allocated) = (kernel.vgprs, kernel.vgprs.div_ceil(24).saturating_mul(24));
    format!("{NOTICE}\n\nMaximum # VGPR used {used:3}, VGPRs allocated by HW: {allocated:3} ({used} requested)\n")
}

fn statistics(gpu: &str, kernel: &Kernel, size: u64) -> String {
    let Kernel { vgprs, sgprs, vgpr_spills, sgpr_spills, lds, scratch, wave_size, .. } = kernel;
    format!(
        "DEVICE,SCRATCH_MEM,THREADS_PER_WORKGROUP,WAVEFRONT_SIZE,AVAILABLE_LDS_BYTES,USED_LDS_BYTES,AVAILABLE_SGPRs,\
         USED_SGPRs,SGPR_SPILLS,AVAILABLE_VGPRs,USED_VGPRs,VGPR_SPILLS,ISA_SIZE\n{gpu} \
         (simulated),{scratch},0,{wave_size},65536,{lds},106,{sgprs},{sgpr_spills},256,{vgprs},{vgpr_spills},{size}\n"
    )
}

fn graph() -> String {
    format!("// {NOTICE}\ndigraph {{ entry -> exit }}\n")
}
