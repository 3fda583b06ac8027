//! Which releases know which targets. It only words advice and picks a toolkit to install:
//! what an installed toolkit can build is asked of that toolkit.

use super::{Capability, Suffix, Target, Version};

/// The first release that builds `target`, where it is known.
pub fn first_release(target: Target) -> Option<Version> {
    let (major, minor) = match target.capability.number() {
        30 | 32 | 35 | 37 | 50 | 52 | 53 | 60 | 61 | 62 | 70 | 72 => (9, 0),
        75 => (10, 0),
        80 => (11, 0),
        86 => (11, 1),
        87 => (11, 4),
        89 | 90 => (11, 8),
        100 | 101 | 120 => (12, 8),
        103 | 121 => (12, 9),
        88 | 110 => (13, 0),
        107 => (13, 4),
        _ => return None,
    };
    let suffix = match target.suffix {
        Suffix::Plain => Version::new(0, 0),
        Suffix::Specific => Version::new(12, 0),
        Suffix::Family => Version::new(12, 9),
    };
    target.suffix_exists().then(|| Version::new(major, minor).max(suffix))
}

/// The last release that builds for a chip which newer releases have dropped.
pub fn last_release(chip: Capability) -> Option<Version> {
    match chip.number() {
        30 | 32 => Some(Version::new(10, 2)),
        35 | 37 => Some(Version::new(11, 8)),
        50 | 52 | 53 | 60 | 61 | 62 | 70 | 72 | 101 => Some(Version::new(12, 9)),
        _ => None,
    }
}

/// The latest toolkit that a driver of this level runs. Driver 565 reports 12.7, which was never
/// released.
pub fn released_up_to(level: Version) -> Version {
    if level == Version::new(12, 7) { Version::new(12, 6) } else { level }
}
