//! The names of one source's intermediate files. nvcc's own vary with the number of targets,
//! which would tie each cache entry to one list.

use crate::arch::{Image, Target};

/// The host pass after preprocessing. For a C or C++ source it is the only pass.
pub const HOST_PASS: &str = "unit.cpp4.ii";
/// The name that keeps one source's internal symbols apart from another's.
pub const MODULE_ID: &str = "unit.module_id";
pub const FATBIN: &str = "unit.fatbin";
pub const OBJECT: &str = "unit.o";

/// A device pass after preprocessing.
pub fn device_pass(arch: Target) -> String {
    of_arch(arch, "cpp1.ii")
}

pub fn ptx(arch: Target) -> String {
    of_arch(arch, "ptx")
}

/// A device pass lowered to plain C.
pub fn lowered(arch: Target) -> String {
    of_arch(arch, "cudafe1.gpu")
}

/// The launch stubs that a device pass writes.
pub fn stub(arch: Target) -> String {
    of_arch(arch, "cudafe1.stub.c")
}

pub fn of_arch(arch: Target, extension: &str) -> String {
    format!("unit.compute_{arch}.{extension}")
}

/// The file that holds one image.
pub fn image(image: Image) -> String {
    if image.is_ptx() { ptx(image.target()) } else { format!("unit.{image}.cubin") }
}

/// Whether the file is source text whose line markers hold paths.
pub fn has_line_markers(name: &str) -> bool {
    [".ii", ".gpu", ".stub.c", ".cudafe1.cpp"].iter().any(|end| name.ends_with(end))
}
