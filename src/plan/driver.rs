//! Whether this machine's driver can load what is built.

use crate::arch::{Capability, Image, Version};
use crate::detect::{Facts, Toolkit};
use crate::nvcc::Flags;

/// The GPUs that the program is expected to run on.
pub fn local_gpus(facts: &Facts) -> Vec<Capability> {
    if facts.cargo.is_cross() { Vec::new() } else { facts.gpus.capabilities() }
}

/// Why the driver would refuse `image`, if it would.
pub fn obstacle(image: Image, toolkit: &Toolkit, facts: &Facts, flags: &Flags) -> Option<String> {
    let driver = facts.gpus.driver?;
    if flags.compresses_with_zstd() && driver < Version::new(12, 4) {
        return Some(format!(
            "its driver supports CUDA {driver}, and this `--compress-mode` needs 12.4"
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
