//! Reads the panel's `--system-info`. The host name in it goes no further.

#[derive(Debug, Default, PartialEq)]
pub(crate) struct SystemInfo {
    pub os: Option<String>,
    /// The packaging version, such as `26.10.01.01-260101a-100000C`.
    pub driver: Option<String>,
    /// `None` when the list itself is missing.
    pub gpus: Option<Vec<String>>,
    /// How many of them the panel refuses to trace.
    pub refused_gpus: usize,
}

pub(crate) fn parse(text: &str) -> SystemInfo {
    let mut info = SystemInfo::default();
    let (mut section, mut drivers) = ("", Vec::new());
    for line in text.lines().map(str::trim) {
        if let Some(heading) =
            ["Host System", "Drivers (", "CPUs (", "GPUs ("].into_iter().find(|heading| line.starts_with(heading))
        {
            section = heading;
            if heading == "GPUs (" {
                info.gpus = Some(Vec::new());
            }
        }
        let Some((key, value)) = line.split_once(':').map(|(key, value)| (key, value.trim().to_owned())) else {
            continue;
        };
        match (section, key) {
            _ if value.is_empty() => {}
            ("Host System", "Name") => info.os = Some(value),
            ("Drivers (", "Packaging version") | ("GPUs (", "Driver version") => drivers.push(value),
            ("GPUs (", "Name") => info.gpus.get_or_insert_default().push(value),
            ("GPUs (", "Family") => info.refused_gpus += usize::from(is_refused_family(&value)),
            _ => {}
        }
    }
    // The panel picks its back end by the newest driver.
    info.driver = drivers.into_iter().max_by_key(|version| release(version));
    info
}

/// The panel wants RDNA and three compute units. `family` is the driver's number, in hexadecimal.
fn is_refused_family(family: &str) -> bool {
    const FIRST_RDNA: u32 = 0x8F;
    /// Raphael and Mendocino.
    const WITH_TWO_COMPUTE_UNITS: [u32; 2] = [0x95, 0x97];
    u32::from_str_radix(family, 16)
        .is_ok_and(|family| (1..FIRST_RDNA).contains(&family) || WITH_TWO_COMPUTE_UNITS.contains(&family))
}

/// Before 25.30 the panel captures through an older back end, whose window opens one dispatch later.
pub(crate) fn is_legacy_driver(packaging_version: &str) -> bool {
    release(packaging_version).is_some_and(|release| release < (25, 30))
}

fn release(packaging_version: &str) -> Option<(u32, u32)> {
    let mut numbers = packaging_version.split(['.', '-']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_by_section() {
        let text = "System info:\n  Host System:\n    Name:    Windows 11 Pro\n    Hostname: private\n  Drivers \
                    (1):\n    [0]\n      Name: AMD\n      Packaging version:  26.10.01\n  CPUs (1):\n      Name: \
                    Ryzen\n  GPUs (2):\n    [0]\n      Name:  AMD Radeon Graphics\n      Driver version: 24.30.2\n \
                    PCI:\n         Settings File PCI Name: bus3\n    [1]\n      Name: AMD Radeon RX 9070 XT\n";
        let gpus = Some(vec!["AMD Radeon Graphics".to_owned(), "AMD Radeon RX 9070 XT".to_owned()]);
        assert_eq!(
            parse(text),
            SystemInfo { os: Some("Windows 11 Pro".into()), driver: Some("26.10.01".into()), gpus, refused_gpus: 0 }
        );
        assert_eq!(parse("Failed to query system info."), SystemInfo::default());
    }

    #[test]
    fn gpus_before_rdna_or_with_two_compute_units_are_refused() {
        let families = ["82", "8D", "8E", "95", "8F", "98", "A0", "0", "unknown"];
        assert_eq!(families.map(is_refused_family), [true, true, true, true, false, false, false, false, false]);
    }

    #[test]
    fn the_back_end_changes_at_25_30() {
        let versions = ["24.30.1", "25.20.14.01-x", "25.30.01", "26.10", "unknown"];
        assert_eq!(versions.map(is_legacy_driver), [true, true, false, false, false]);
    }
}
