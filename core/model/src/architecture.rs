//! The generations of AMD's GPUs, as far as we treat them differently.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    /// Vega, and the Instinct GPUs up to MI250, which count as CDNA.
    Cdna2OrEarlier,
    Cdna3OrLater,
    Rdna2OrEarlier,
    Rdna3,
    /// RDNA 3.5, as in Strix Halo.
    Rdna35,
    Rdna4,
    Gfx125,
    Unknown,
}

impl Architecture {
    /// The generation of a target's name, such as `gfx942` or `gfx90a:xnack-`.
    pub fn of(target: &str) -> Self {
        match target.strip_prefix("gfx").unwrap_or_default().as_bytes() {
            [b'9', b'0', ..] => Self::Cdna2OrEarlier,
            [b'9', ..] => Self::Cdna3OrLater,
            [b'1', b'0', ..] => Self::Rdna2OrEarlier,
            [b'1', b'1', b'5', ..] => Self::Rdna35,
            [b'1', b'1', ..] => Self::Rdna3,
            [b'1', b'2', b'0', ..] => Self::Rdna4,
            [b'1', b'2', ..] => Self::Gfx125,
            _ => Self::Unknown,
        }
    }

    pub fn is_cdna(self) -> bool {
        matches!(self, Self::Cdna2OrEarlier | Self::Cdna3OrLater)
    }

    /// Whether it is known to have no AGPRs.
    pub fn lacks_agprs(self) -> bool {
        !self.is_cdna() && self != Self::Unknown
    }

    /// Whether it is known to have one compute die.
    pub fn has_one_die(self) -> bool {
        !matches!(self, Self::Cdna3OrLater | Self::Gfx125 | Self::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::Architecture::{self, *};

    #[test]
    fn a_target_gives_its_generation() {
        let targets = ["gfx90a:xnack-", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250", "gfx803", ""];
        let expected = [Cdna2OrEarlier, Cdna3OrLater, Rdna2OrEarlier, Rdna3, Rdna35, Rdna4, Gfx125, Unknown, Unknown];
        assert_eq!(targets.map(Architecture::of), expected);
    }
}
