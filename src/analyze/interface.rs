//! The kernels and variables that each device pass of a source shows.

use crate::abi::signature::{self, DevicePass, Signatures};
use crate::arch::Target;
use crate::compile::Compilation;
use crate::error::{Error, Result};
use crate::nvcc::intermediates;

/// One entry for each of the source's architectures.
pub fn signatures(source: &Compilation<'_>) -> Result<Vec<(Target, Signatures)>> {
    let of_arch = |arch| {
        let signatures = of_pass(source, arch);
        Ok((arch, signatures.map_err(|error| error.detail("source", &source.dir.unit.source))?))
    };
    source.dir.unit.archs().into_iter().map(of_arch).collect()
}

pub(super) fn of_pass(source: &Compilation<'_>, arch: Target) -> Result<Signatures> {
    let names = [
        intermediates::ptx,
        intermediates::lowered,
        intermediates::stub,
        intermediates::device_pass,
    ];
    let names = names.map(|name| name(arch));
    if !source.has(&names[0]) {
        return Err(Error::new("launchers are checked against PTX, and nvcc wrote none")
            .hint("use `rdc` in place of `lto`, or leave out `launchers`"));
    }
    // A PTX source has only the first.
    let inputs: Vec<String> = names.iter().filter(|name| source.has(name)).cloned().collect();
    let text = |name: &String| if source.has(name) { source.text(name) } else { Ok(String::new()) };
    let read = || {
        let [ptx, gpu, stub, preprocessed] = names.each_ref().map(text);
        let pass =
            DevicePass { ptx: &ptx?, gpu: &gpu?, stub: &stub?, preprocessed: &preprocessed? };
        Ok(signature::read(&pass)?.to_string())
    };
    source.derive(&format!("signatures for compute_{arch}"), "", &inputs, read)?.parse()
}
