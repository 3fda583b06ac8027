//! Jetson boards, whose `nvidia-smi` is missing or says little.

use std::path::Path;

use super::reader::Reader;
use crate::arch::{Capability, Version};
use crate::util::text::number_after;

const BOARDS: [(&str, &str, u16); 5] = [
    ("nvidia,tegra210", "Jetson Nano or TX1", 53),
    ("nvidia,tegra186", "Jetson TX2", 62),
    ("nvidia,tegra194", "Jetson Xavier", 72),
    ("nvidia,tegra234", "Jetson Orin", 87),
    ("nvidia,tegra264", "Jetson Thor", 110),
];

/// The GPU that the device tree names.
pub fn gpu(reader: &Reader<'_>) -> Option<(Capability, &'static str)> {
    let tree = reader.read(Path::new("/proc/device-tree/compatible"))?;
    let is_listed = |chip: &str| tree.split('\0').any(|entry| entry == chip);
    let (_, name, number) = BOARDS.into_iter().find(|(chip, ..)| is_listed(chip))?;
    Some((Capability::known(number), name))
}

/// The CUDA release of the driver that is part of the board's system.
pub fn driver(reader: &Reader<'_>) -> Option<Version> {
    // It starts `# R36 (release), REVISION: 4.3,`.
    let text = reader.read(Path::new("/etc/nv_tegra_release"))?;
    match (number_after(&text, "# R")?, number_after(&text, "REVISION: ")?) {
        (32, 4..) => Some(Version::new(10, 2)),
        (34 | 35, _) => Some(Version::new(11, 4)),
        (36, ..4) => Some(Version::new(12, 2)),
        (36, _) => Some(Version::new(12, 6)),
        (38, _) => Some(Version::new(13, 0)),
        (39, _) => Some(Version::new(13, 2)),
        _ => None,
    }
}
