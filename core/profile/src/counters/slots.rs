//! How many events each hardware block can count at once.

use rgp_capture_model::Architecture;

/// The select registers of `block` that one pass may use.
pub fn slots(architecture: &str, block: &str) -> usize {
    match block {
        // Four are declared, and rocprofv3 accepts four, but all but one then read zero.
        "TCP" if Architecture::of(architecture) == Architecture::Rdna35 => 1,
        // gfx12 declares 16, and rocprofv3 accepts as many, but aqlprofile has registers for only 8.
        "SQ" | "SQG" => 8,
        "SPI" => 6,
        "TCP" | "TCC" | "TCA" | "GL1A" | "GL1C" | "GL2A" | "GL2C" | "GDS" | "CHA" | "CHC" => 4,
        "TA" | "TD" | "GRBM" | "CPC" | "CPF" | "GCEA" | "GCR" | "GUS" => 2,
        // A block that is new to us costs extra passes rather than an aborted run.
        _ => 1,
    }
}

/// There is one GRBM for each die, and only the newer data-centre parts have several dies.
pub(crate) fn has_one_instance(architecture: &str, block: &str) -> bool {
    block == "GRBM" && Architecture::of(architecture).has_one_die()
}
