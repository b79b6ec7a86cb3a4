//! The kernels of an AMDGPU code object: an ELF file with MessagePack metadata in a note.

use std::collections::HashMap;

use indexmap::IndexMap;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use serde::Deserialize;

use super::limits;
use rgp_capture_model::{Kernel, demangle};

const METADATA_NOTE: elf::NoteType = elf::NoteType(32);

/// A real object has one or two. Each could be made to span the whole file.
const MAX_NOTE_SECTIONS: usize = 16;

pub(super) struct Entry {
    /// The name, as in the symbol table.
    pub symbol: String,
    /// The offset from the address at which the object is loaded.
    pub offset: Option<u64>,
    pub kernel: Kernel,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<HipKernel>,
    #[serde(rename = "amdpal.pipelines", default)]
    pipelines: Vec<Pipeline>,
}

#[derive(Deserialize)]
struct HipKernel {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u32>,
    #[serde(rename = ".agpr_count")]
    agprs: Option<u32>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
}

#[derive(Deserialize)]
struct Pipeline {
    #[serde(rename = ".hardware_stages")]
    stages: IndexMap<String, Stage>,
}

#[derive(Deserialize)]
struct Stage {
    #[serde(rename = ".entry_point")]
    entry_point: Option<String>,
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u32>,
    #[serde(rename = ".lds_size")]
    lds_bytes: Option<u32>,
    #[serde(rename = ".scratch_memory_size")]
    scratch_bytes: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
}

impl From<HipKernel> for Kernel {
    fn from(kernel: HipKernel) -> Self {
        Self {
            name: kernel.name,
            // The metadata counts the accumulation registers among the vector registers.
            vgprs: kernel.vgprs.map(|vgprs| vgprs.saturating_sub(kernel.agprs.unwrap_or_default())),
            agprs: kernel.agprs,
            sgprs: kernel.sgprs,
            lds_bytes: kernel.lds_bytes,
            scratch_bytes: kernel.scratch_bytes,
            vgpr_spills: kernel.vgpr_spills,
            sgpr_spills: kernel.sgpr_spills,
            wave_size: kernel.wave_size,
            code_object_sha256: None,
        }
    }
}

impl Stage {
    fn into_kernel(self, key: &str) -> Kernel {
        let usual_name = || format!("_amdgpu_{}_main", key.trim_start_matches('.'));
        Kernel {
            name: self.entry_point.unwrap_or_else(usual_name),
            vgprs: self.vgprs,
            sgprs: self.sgprs,
            lds_bytes: self.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            wave_size: self.wave_size,
            ..Kernel::default()
        }
    }
}

/// The object's kernels, demangled as they are taken, or nothing if it cannot be read.
pub(super) fn entries(bytes: &[u8]) -> Option<impl Iterator<Item = Entry>> {
    let sections = FileHeader64::<LE>::parse(bytes).ok()?.sections(LE, bytes).ok()?;
    let metadata = metadata(&sections, bytes)?;
    let functions = functions(&sections, bytes);
    let stages = metadata.pipelines.into_iter().flat_map(|pipeline| pipeline.stages);
    let stages = stages.map(|(key, stage)| stage.into_kernel(&key));
    Some(metadata.kernels.into_iter().map(Kernel::from).chain(stages).map(move |kernel| Entry {
        offset: functions.get(kernel.name.as_bytes()).copied(),
        symbol: kernel.name.clone(),
        kernel: Kernel { name: demangle(&kernel.name), ..kernel },
    }))
}

/// The Radeon that the object was compiled for. An object for a whole family names none.
pub(super) fn architecture(bytes: &[u8]) -> Option<&'static str> {
    Some(match FileHeader64::<LE>::parse(bytes).ok()?.e_flags(LE).0 & 0xFF {
        0x33 => "gfx1010",
        0x34 => "gfx1011",
        0x35 => "gfx1012",
        0x42 => "gfx1013",
        0x36 => "gfx1030",
        0x37 => "gfx1031",
        0x38 => "gfx1032",
        0x39 => "gfx1033",
        0x3E => "gfx1034",
        0x3D => "gfx1035",
        0x45 => "gfx1036",
        0x41 => "gfx1100",
        0x46 => "gfx1101",
        0x47 => "gfx1102",
        0x44 => "gfx1103",
        0x43 => "gfx1150",
        0x4A => "gfx1151",
        0x55 => "gfx1152",
        0x58 => "gfx1153",
        0x48 => "gfx1200",
        0x4E => "gfx1201",
        _ => return None,
    })
}

fn metadata(sections: &SectionTable<FileHeader64<LE>>, bytes: &[u8]) -> Option<Metadata> {
    let note = sections
        .iter()
        .filter_map(|section| section.notes(LE, bytes).ok()?)
        .take(MAX_NOTE_SECTIONS)
        .flat_map(|notes| notes.map_while(Result::ok))
        .find(|note| note.n_type(LE) == METADATA_NOTE && note.name() == b"AMDGPU")
        .filter(|note| note.desc().len() as u64 <= limits::METADATA_BYTES)?;
    let mut packed = rmp_serde::Deserializer::from_read_ref(note.desc());
    packed.set_max_depth(32);
    Metadata::deserialize(&mut packed).ok()
}

fn functions<'a>(sections: &SectionTable<'a, FileHeader64<LE>>, bytes: &'a [u8]) -> HashMap<&'a [u8], u64> {
    let mut functions = HashMap::new();
    // Names may overlap in their table, but never add up to many times the file.
    let mut name_bytes_left = bytes.len().saturating_mul(4);
    for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
        let Ok(symbols) = sections.symbols(LE, bytes, kind) else {
            continue;
        };
        let is_function = |symbol: &&elf::Sym64<LE>| symbol.st_type() == elf::STT_FUNC;
        for symbol in symbols.iter().filter(is_function) {
            let name = symbols.symbol_name(LE, symbol).ok();
            let Some(name) = name.filter(|name| name.len() <= name_bytes_left) else {
                break;
            };
            name_bytes_left -= name.len();
            functions.insert(name, symbol.st_value(LE));
        }
    }
    functions
}
