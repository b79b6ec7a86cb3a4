//! What the ids in a dispatch record stand for. rocprofv3's database and its JSON share this scheme.

use foldhash::HashMap;

use super::builder::{Builder, MAX_NAME_BYTES, MAX_SHAPES, Process, RawShape, within};
use super::error::Fault;
use super::registers::Resources;
use rgp_capture_model::{Extent, Gpu, KernelCopy, LaunchShape, workgroups};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DispatchInfo {
    pub pid: Option<u64>,
    pub agent: u64,
    pub symbol: u64,
    pub work_items: Extent,
    pub block: Extent,
    /// The LDS, with the dynamic part, as is the scratch.
    pub lds_bytes: Option<u32>,
    pub scratch_bytes: Option<u32>,
    pub stream: Option<u64>,
}

/// The GPUs and loaded kernels of one process.
pub(super) struct Symbols {
    pub process: Process,
    agents: HashMap<u64, u32>,
    kernels: HashMap<u64, (String, Resources)>,
    name_bytes: usize,
}

/// A kernel whose resources are wanted though no record of its launch may exist, as after a thread trace.
#[derive(Default)]
pub(super) struct SoughtKernel {
    /// Mangled or not, without `.kd`.
    pub name: String,
    pub agent_handle: Option<u64>,
    /// The resources of each symbol that has the name.
    pub resources: Vec<Resources>,
    pub agent: Option<u32>,
}

impl Symbols {
    pub(super) fn new(builder: &mut Builder) -> Self {
        builder.parts += 1;
        let process = Process { part: builder.parts, ..Process::default() };
        Self { process, agents: HashMap::default(), kernels: HashMap::default(), name_bytes: 0 }
    }

    /// Dispatch records refer to it by `id`, and the names of thread traces by `handle`.
    pub(super) fn add_gpu(
        &mut self,
        id: u64,
        handle: Option<u64>,
        gpu: Gpu,
        builder: &mut Builder,
    ) -> Result<(), Fault> {
        let agent = builder.gpu(gpu)?;
        self.agents.insert(id, agent);
        if let Some(sought) = builder.sought.as_mut().filter(|sought| handle.is_some() && sought.agent_handle == handle)
        {
            sought.agent = Some(agent);
        }
        Ok(())
    }

    /// `names` has the name for display, and the mangled one.
    pub(super) fn add(
        &mut self,
        id: u64,
        names: [Option<String>; 2],
        resources: Resources,
        builder: &mut Builder,
    ) -> Result<(), Fault> {
        builder.gfx950.see(&resources);
        if let Some(sought) = &mut builder.sought
            && names.iter().flatten().any(|name| name.strip_suffix(".kd").unwrap_or(name) == sought.name)
        {
            sought.resources.push(resources);
        }
        if let Some(name) = names.into_iter().flatten().find(|name| !name.is_empty()) {
            self.name_bytes += name.len();
            self.kernels.insert(id, (name, resources));
        }
        within(self.kernels.len(), MAX_SHAPES, "kernels")?;
        within(self.name_bytes, MAX_NAME_BYTES, "bytes of kernel names")
    }

    pub(super) fn shape(&self, info: &DispatchInfo) -> Result<RawShape, Fault> {
        let unnamed = || Fault::Damaged(format!("it launches kernel {}, which it does not name", info.symbol));
        let (name, resources) = self.kernels.get(&info.symbol).ok_or_else(unnamed)?;
        Ok(RawShape {
            process: Process { pid: info.pid.or(self.process.pid), ..self.process.clone() },
            name: name.clone(),
            resources: Resources { scratch_bytes: info.scratch_bytes, ..*resources },
            shape: LaunchShape {
                copy: KernelCopy { agent: self.agents.get(&info.agent).copied(), id: Some(info.symbol) },
                grid: workgroups(info.work_items, info.block),
                block: Some(info.block),
                lds_bytes: info.lds_bytes,
                stream: info.stream,
                ..LaunchShape::default()
            },
        })
    }
}
