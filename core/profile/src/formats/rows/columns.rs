//! The columns that describe a launch, under the names that rocprofv3, `rocpd2csv` and ROCm Compute Profiler give them.

use crate::formats::builder::{Process, RawShape};
use crate::formats::delimited::{Column, Header, Row};
use crate::formats::error::Fault;
use crate::formats::registers::Resources;
use rgp_capture_model::{Extent, KernelCopy, LaunchShape, workgroups};

pub(crate) const KERNEL_NAME: &str = "Kernel_Name";
pub(crate) const COUNTER_NAME: &str = "Counter_Name";
pub(crate) const COUNTER_VALUE: &str = "Counter_Value";

#[derive(Clone, Copy)]
enum Size {
    Absent,
    Product(Column),
    Axes([Column; 3]),
}

impl Size {
    fn of(header: &Header, stem: &str, oldest_name: &str) -> Result<Self, Fault> {
        let [x, y, z] = ["X", "Y", "Z"].map(|axis| format!("{stem}_{axis}"));
        if header.any_of(&[&x, &y, &z])?.is_some() {
            return Ok(Self::Axes([header.require(&x)?, header.require(&y)?, header.require(&z)?]));
        }
        Ok(header.any_of(&[stem, oldest_name])?.map_or(Self::Absent, Self::Product))
    }

    fn columns(self) -> Vec<Column> {
        match self {
            Self::Absent => Vec::new(),
            Self::Product(column) => vec![column],
            Self::Axes(columns) => columns.into(),
        }
    }

    fn read(self, row: &Row) -> Result<Option<Extent>, Fault> {
        Ok(match self {
            Self::Absent => None,
            Self::Product(column) => Some((row.integer(column)?, 1, 1)),
            Self::Axes([x, y, z]) => Some((row.integer(x)?, row.integer(y)?, row.integer(z)?)),
        })
    }
}

pub(in crate::formats) struct ShapeColumns {
    name: Column,
    work_items: Size,
    block: Size,
    guid: Option<Column>,
    /// The older rocprof's `pid` stands in the place of a GUID.
    is_guid_a_number: bool,
    pid: Option<Column>,
    agent: Option<Column>,
    kernel_id: Option<Column>,
    vgprs: Option<Column>,
    agprs: Option<Column>,
    sgprs: Option<Column>,
    /// The symbol's, rounded up to 512 bytes.
    static_lds: Option<Column>,
    /// The launch's, with the dynamic part.
    lds: Option<Column>,
    scratch: Option<Column>,
    wave_size: Option<Column>,
}

impl ShapeColumns {
    pub(in crate::formats) fn of(header: &Header) -> Result<Self, Fault> {
        let lds = header.any_of(&["LDS_Block_Size", "LDS_Per_Workgroup"])?;
        // What was converted from a database has the launch's LDS under the same name.
        let is_converted = header.has("Guid") || (header.has("Pid") && header.has("Process_Id"));
        Ok(Self {
            name: header.require(KERNEL_NAME)?,
            work_items: Size::of(header, "Grid_Size", "grd")?,
            block: Size::of(header, "Workgroup_Size", "wgr")?,
            // The first `rocpd2csv` calls the GUID of a counter file `Pid`.
            guid: header.any_of(&["Guid", "Pid"])?,
            is_guid_a_number: !is_converted,
            pid: header.column("Process_Id")?,
            agent: header.any_of(&["Agent_Id", "GPU_ID"])?,
            kernel_id: header.column("Kernel_Id")?,
            vgprs: header.any_of(&["VGPR_Count", "Arch_VGPR"])?,
            agprs: header.any_of(&["Accum_VGPR_Count", "Accum_VGPR"])?,
            sgprs: header.any_of(&["SGPR_Count", "SGPR"])?,
            static_lds: lds.filter(|_| !is_converted),
            lds: header.any_of(&["Group_Segment_Size", "lds"])?.or(lds.filter(|_| is_converted)),
            scratch: header.any_of(&["Scratch_Size", "Private_Segment_Size", "Scratch_Per_Workitem", "scr"])?,
            wave_size: header.column("Wave_Size")?,
        })
    }

    /// The columns that make a shape.
    pub(in crate::formats) fn columns(&self) -> Vec<Column> {
        let identity = [Some(self.name), self.guid, self.pid, self.agent, self.kernel_id];
        let resources = [self.vgprs, self.agprs, self.sgprs, self.static_lds, self.lds, self.scratch, self.wave_size];
        let sizes = [self.work_items.columns(), self.block.columns()].concat();
        identity.into_iter().chain(resources).flatten().chain(sizes).collect()
    }

    /// `file` is what the file's name and place tell of its process.
    pub(in crate::formats) fn read(&self, row: &Row, file: &Process) -> Result<RawShape, Fault> {
        let block = self.block.read(row)?;
        let grid = match (self.work_items, block) {
            // The product of the three sizes can pass 32 bits.
            (Size::Product(column), Some((size @ 1.., 1, 1))) => {
                u32::try_from(row.integer::<u64>(column)?.div_ceil(size.into())).ok().map(|groups| (groups, 1, 1))
            }
            (Size::Product(_), _) => None,
            _ => self.work_items.read(row)?.zip(block).and_then(|(items, size)| workgroups(items, size)),
        };
        let guid = match self.guid {
            Some(column) if self.is_guid_a_number => row.integer::<u64>(column)?.to_string(),
            Some(column) => row.text(column).chars().take(64).collect(),
            None => String::new(),
        };
        Ok(RawShape {
            process: Process { pid: row.optional(self.pid)?.or(file.pid), part: file.part, guid },
            name: row.name(self.name)?.into_owned(),
            resources: Resources {
                vgprs: row.optional(self.vgprs)?,
                agprs: row.optional(self.agprs)?,
                sgprs: row.optional(self.sgprs)?,
                static_lds_bytes: row.optional(self.static_lds)?,
                scratch_bytes: row.optional(self.scratch)?,
                wave_size: row.optional(self.wave_size)?.filter(|size| *size > 0),
            },
            shape: LaunchShape {
                copy: KernelCopy {
                    agent: self.agent.and_then(|column| agent_number(row, column)),
                    id: self.kernel_id.and_then(|column| row.integer(column).ok()),
                },
                grid,
                block,
                is_flattened: matches!(self.work_items, Size::Product(_)),
                lds_bytes: row.optional(self.lds)?,
                ..LaunchShape::default()
            },
        })
    }
}

/// `1` before ROCm 7.0, then `Agent 1`. `GPU 0`, from `--agent-index`, is on another scale.
fn agent_number(row: &Row, column: Column) -> Option<u32> {
    let text = row.text(column).to_ascii_lowercase();
    crate::formats::number::integer(text.trim_start_matches("agent").trim().as_bytes()).ok()?.try_into().ok()
}
