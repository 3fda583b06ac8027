//! Whether this machine's driver can load what is built.

use crate::arch::{Capability, Image, Version};
use crate::detect::{Facts, Toolkit};
use crate::nvcc::{Compression, Flags};

/// The GPUs that the program is expected to run on.
pub fn local_gpus(facts: &Facts) -> Vec<Capability> {
    if facts.cargo.is_cross() { Vec::new() } else { facts.gpus.capabilities() }
}

/// The oldest driver that loads `image`. Machine code loads on all of its toolkit's major.
pub fn oldest(image: Image, toolkit: &Toolkit) -> Version {
    if image.is_ptx() {
        return toolkit.ptx_version();
    }
    let major = Version::new(toolkit.ptxas_version().major(), 0);
    // No earlier driver knows Blackwell.
    if image.capability().major() >= 10 { major.max(Version::new(12, 7)) } else { major }
}

/// The driver that a flag's compression needs, if this machine's is older, and that flag.
pub fn too_compressed(flags: &Flags, facts: &Facts) -> Option<(Version, &'static str)> {
    let (how, flag) = Compression::of(flags)?;
    (facts.gpus.driver? < how.first_driver()).then(|| (how.first_driver(), flag))
}

/// Why the driver would refuse `image`, if it would.
pub fn obstacle(image: Image, toolkit: &Toolkit, facts: &Facts, flags: &Flags) -> Option<String> {
    let driver = facts.gpus.driver?;
    if let Some((needed, flag)) = too_compressed(flags, facts) {
        return Some(format!(
            "its driver supports CUDA {driver}, and this `{flag}` needs {needed}"
        ));
    }
    let (made_by, loads) = if image.is_ptx() {
        (toolkit.ptx_version(), toolkit.ptx_version() <= driver)
    } else {
        let version = toolkit.ptxas_version();
        (version, version.major() <= driver.major())
    };
    (!loads).then(|| {
        format!("its driver supports CUDA {driver}, and cannot load `{image}` from CUDA {made_by}")
    })
}
