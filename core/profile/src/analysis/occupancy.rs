//! Theoretical occupancy: how many waves of a kernel fit on each SIMD, and what stops more.

use schemars::JsonSchema;
use serde::Serialize;

use rgp_capture_model::Architecture;
use rgp_capture_model::numbers::figure;
use rgp_capture_model::words::listed;

/// What one launch of a kernel takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Resources {
    /// The vector registers, without `agprs`.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// The LDS for each workgroup.
    pub lds_bytes: u32,
    /// The workgroup's size, in work-items.
    pub workgroup_size: u32,
    pub wave_size: u32,
    /// On RDNA, a workgroup is kept to one CU of its workgroup processor.
    pub is_cu_mode: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Limiter {
    Vgprs,
    Sgprs,
    Lds,
    Workgroup,
}

impl Limiter {
    pub fn title(self) -> &'static str {
        match self {
            Self::Vgprs => "VGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::Workgroup => "workgroup size",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Occupancy {
    pub architecture: String,
    pub resources: Resources,
    /// The waves for each SIMD. Whole workgroups can make it fractional.
    pub waves: f64,
    pub max_waves: u32,
    /// All that must give way for one more workgroup. Empty when every slot is in use.
    pub limiters: Vec<Limiter>,
    pub next: Option<Step>,
    /// The workgroups that one unit holds, and the CUs of that unit.
    pub workgroups: u32,
    pub unit_cus: u32,
}

/// The next level, and the most of each limiter that reaches it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Step {
    pub waves: f64,
    /// VGPRs here include AGPRs.
    pub limits: Vec<(Limiter, u32)>,
}

/// The unit that a workgroup runs on: a CU, or on RDNA a workgroup processor.
struct Processor {
    vgprs: u32,
    vgpr_step: u32,
    slots: u32,
    simds: u32,
    lds: u32,
    lds_step: u32,
    barriers: u32,
    cus: u32,
}

/// With more SGPRs than this, CDNA holds 7 waves.
const MOST_SGPRS_FOR_ALL_SLOTS: u32 = 100;

impl Processor {
    fn of(architecture: &str, resources: &Resources) -> Option<Self> {
        let cdna =
            |lds, lds_step| Self { vgprs: 512, vgpr_step: 8, slots: 8, simds: 4, lds, lds_step, barriers: 16, cus: 1 };
        let rdna = |vgprs: u32, step: u32| {
            let halves = if resources.wave_size == 64 { 2 } else { 1 };
            let cus = if resources.is_cu_mode { 1 } else { 2 };
            let (vgprs, vgpr_step) = (vgprs / halves, step / halves);
            Self {
                vgprs,
                vgpr_step,
                slots: 16,
                simds: 2 * cus,
                lds: 65_536 * cus,
                lds_step: 1024,
                barriers: 16 * cus,
                cus,
            }
        };
        match architecture.split(':').next()?.strip_prefix("gfx")? {
            "90a" | "940" | "941" | "942" => Some(cdna(65_536, 512)),
            "950" => Some(cdna(163_840, 1280)),
            "1102" | "1103" | "1150" | "1152" | "1153" => Some(rdna(1024, 16)),
            number if number.starts_with("103") => Some(rdna(1024, 16)),
            "1100" | "1101" | "1151" | "1200" | "1201" => Some(rdna(1536, 24)),
            _ => None,
        }
    }
}

impl Resources {
    /// AGPRs share the file with VGPRs, and start at a multiple of 4.
    pub(crate) fn all_vgprs(&self) -> u32 {
        match self.agprs {
            0 => self.vgprs,
            agprs => self.vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs),
        }
    }
}

/// `None` for a GPU whose sizes we do not know, or an empty workgroup.
pub fn occupancy(architecture: &str, resources: Resources) -> Option<Occupancy> {
    let mut occupancy = at_least(architecture, resources)?;
    if let Some(step) = &mut occupancy.next {
        // Giving way for one more workgroup may make room for several.
        let mut lighter = resources;
        for (limiter, most) in &step.limits {
            match limiter {
                Limiter::Vgprs => lighter = Resources { vgprs: *most, agprs: 0, ..lighter },
                Limiter::Lds => lighter.lds_bytes = *most,
                Limiter::Sgprs | Limiter::Workgroup => lighter.sgprs = *most,
            }
        }
        step.waves = at_least(architecture, lighter)?.waves;
    }
    Some(occupancy)
}

/// The occupancy, with a step of just one more workgroup.
fn at_least(architecture: &str, resources: Resources) -> Option<Occupancy> {
    let unit = Processor::of(architecture, &resources)?;
    if resources.workgroup_size == 0 || resources.wave_size == 0 {
        return None;
    }
    let group_waves = resources.workgroup_size.div_ceil(resources.wave_size);
    let groups_for = |waves: u32| unit.simds * waves / group_waves;
    let waves_for = |groups: u32| f64::from(groups * group_waves) / f64::from(unit.simds);
    let fitting =
        |room: u32, amount: u32, step: u32| (room / step).checked_div(amount.div_ceil(step)).unwrap_or(u32::MAX);

    let by_size = groups_for(unit.slots).min(if group_waves > 1 { unit.barriers } else { u32::MAX });
    let has_many_sgprs = Architecture::of(architecture).is_cdna() && resources.sgprs > MOST_SGPRS_FOR_ALL_SLOTS;
    let limits = [
        (Limiter::Vgprs, groups_for(fitting(unit.vgprs, resources.all_vgprs(), unit.vgpr_step).min(unit.slots))),
        (Limiter::Sgprs, groups_for(if has_many_sgprs { 7 } else { unit.slots })),
        (Limiter::Lds, fitting(unit.lds, resources.lds_bytes, unit.lds_step)),
    ];
    let groups = limits.iter().map(|(_, groups)| *groups).fold(by_size, u32::min);
    let binding = limits.iter().filter(|(_, limit)| *limit == groups && groups < by_size);
    let mut limiters: Vec<Limiter> = binding.map(|(limiter, _)| *limiter).collect();

    let next = (!limiters.is_empty()).then(|| {
        let most = |limiter: Limiter| match limiter {
            Limiter::Vgprs => {
                unit.vgprs / unit.vgpr_step / ((groups + 1) * group_waves).div_ceil(unit.simds) * unit.vgpr_step
            }
            Limiter::Lds => unit.lds / unit.lds_step / (groups + 1) * unit.lds_step,
            Limiter::Sgprs | Limiter::Workgroup => MOST_SGPRS_FOR_ALL_SLOTS,
        };
        Step {
            waves: waves_for(groups + 1),
            limits: limiters.iter().map(|limiter| (*limiter, most(*limiter))).collect(),
        }
    });
    if limiters.is_empty() && waves_for(groups) < f64::from(unit.slots) {
        limiters.push(Limiter::Workgroup);
    }
    Some(Occupancy {
        architecture: architecture.to_owned(),
        resources,
        waves: waves_for(groups),
        max_waves: unit.slots,
        limiters,
        next,
        workgroups: groups,
        unit_cus: unit.cus,
    })
}

impl Occupancy {
    pub fn limiter(&self) -> Option<Limiter> {
        self.limiters.first().copied()
    }
}

/// `8 of 16 waves, limited by 184 VGPRs; 144 would give 10`.
impl std::fmt::Display for Occupancy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Resources { agprs, sgprs, lds_bytes, workgroup_size, .. } = self.resources;
        write!(f, "{} of {} waves", figure(self.waves), self.max_waves)?;
        let amount = |limiter: &Limiter| match limiter {
            Limiter::Vgprs if agprs > 0 => format!("{} VGPRs and AGPRs", self.resources.all_vgprs()),
            Limiter::Vgprs => format!("{} VGPRs", self.resources.vgprs),
            Limiter::Sgprs => format!("{sgprs} SGPRs"),
            Limiter::Lds => format!("{} bytes of LDS", figure(lds_bytes.into())),
            Limiter::Workgroup => format!("the workgroup size of {workgroup_size}"),
        };
        if !self.limiters.is_empty() {
            write!(f, ", limited by {}", listed(&self.limiters.iter().map(amount).collect::<Vec<_>>()))?;
        }
        let Some(Step { waves, limits }) = &self.next else { return Ok(()) };
        let limit = |(_, most): &(Limiter, u32)| figure(f64::from(*most));
        write!(f, "; {} would give {}", listed(&limits.iter().map(limit).collect::<Vec<_>>()), figure(*waves))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limiter_with_its_next_step() {
        let cases = [
            ("gfx1100", 32, (184, 50, 128, 256), "8 of 16 waves, limited by 184 VGPRs; 144 would give 10"),
            ("gfx1100", 64, (100, 20, 0, 256), "7 of 16 waves, limited by 100 VGPRs; 96 would give 8"),
            ("gfx1102", 32, (97, 20, 0, 128), "9 of 16 waves, limited by 97 VGPRs; 96 would give 10"),
            (
                "gfx1030",
                32,
                (40, 20, 20000, 256),
                "12 of 16 waves, limited by 20,000 bytes of LDS; 18,432 would give 14",
            ),
            ("gfx1151", 32, (32, 20, 0, 768), "12 of 16 waves, limited by the workgroup size of 768"),
            ("gfx90a", 64, (130, 40, 0, 256), "3 of 8 waves, limited by 130 VGPRs; 128 would give 4"),
            ("gfx942", 64, (32, 102, 0, 64), "7 of 8 waves, limited by 102 SGPRs; 100 would give 8"),
            ("gfx950", 64, (64, 40, 40000, 256), "4 of 8 waves, limited by 40,000 bytes of LDS; 32,000 would give 5"),
            ("gfx1201", 32, (96, 128, 8192, 256), "16 of 16 waves"),
        ];
        for (architecture, wave_size, (vgprs, sgprs, lds_bytes, workgroup_size), expected) in cases {
            let resources = Resources { vgprs, sgprs, lds_bytes, workgroup_size, wave_size, ..Resources::default() };
            assert_eq!(occupancy(architecture, resources).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn any_numbers_give_an_answer_or_none() {
        for amount in [0, 1, 1025, u32::MAX] {
            let resources = Resources {
                vgprs: amount,
                agprs: amount,
                lds_bytes: amount,
                workgroup_size: amount,
                wave_size: 32,
                ..Resources::default()
            };
            assert_eq!(occupancy("gfx1100", resources).is_some(), amount > 0);
            assert_eq!(occupancy("gfx803", resources), None);
        }
    }
}
