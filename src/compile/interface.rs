//! The kernels and variables that each device pass of a source shows.

use super::artifact;
use super::unit::UnitBuild;
use crate::abi::signature::{self, DevicePass, Signatures};
use crate::arch::Target;
use crate::error::{Error, Result};

/// One entry for each of the source's architectures.
pub fn signatures(build: &UnitBuild<'_>) -> Result<Vec<(Target, Signatures)>> {
    let of_arch = |arch| {
        let signatures = of_pass(build, arch);
        Ok((arch, signatures.map_err(|error| error.detail("source", &build.unit.source))?))
    };
    build.unit.archs().into_iter().map(of_arch).collect()
}

pub(super) fn of_pass(build: &UnitBuild<'_>, arch: Target) -> Result<Signatures> {
    let names = [artifact::ptx, artifact::lowered, artifact::stub, artifact::device_pass];
    let names = names.map(|name| name(arch));
    if !build.has(&names[0]) {
        return Err(Error::new("launchers are checked against PTX, and nvcc wrote none")
            .hint("use `rdc` in place of `lto`, or leave out `launchers`"));
    }
    // A PTX source has only the first.
    let inputs: Vec<String> = names.iter().filter(|name| build.has(name)).cloned().collect();
    let text = |name: &String| if build.has(name) { build.text(name) } else { Ok(String::new()) };
    let read = || {
        let [ptx, gpu, stub, preprocessed] = names.each_ref().map(text);
        let pass =
            DevicePass { ptx: &ptx?, gpu: &gpu?, stub: &stub?, preprocessed: &preprocessed? };
        Ok(signature::read(&pass)?.to_string())
    };
    build.derive(&format!("signatures for compute_{arch}"), "", &inputs, read)?.parse()
}
