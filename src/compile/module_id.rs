//! nvcc's module id, which keeps one source's internal symbols apart from another's.

use super::workdir::Workdir;
use crate::error::Result;
use crate::nvcc::dryrun::{MAKES_ID, Phase, Step};
use crate::nvcc::intermediates::{self, MODULE_ID};
use crate::util::bytes::contains;
use crate::util::files;

/// An id starts with `_` and the eight digits of the checksum of the source's path.
pub const PATH_PART: usize = 9;

/// Whether the output of `step` spells out `id`.
pub fn is_spelled(dir: &Workdir<'_>, step: &Step, id: &str) -> Result<bool> {
    let Phase::FrontEnd(arch) = step.phase else { return Ok(true) };
    let ptx = files::read(&dir.folder.join(intermediates::ptx(arch)))?;
    Ok(contains(&ptx, id.get(1..PATH_PART + 1).unwrap_or(id).as_bytes()))
}

/// Whether the output of `step` depends on the source's real path, through the id in `id_file`.
pub fn depends_on_path(dir: &Workdir<'_>, step: &Step, id_file: &str) -> Result<bool> {
    let id = String::from_utf8_lossy(&files::read(&dir.folder.join(id_file))?).into_owned();
    Ok(!dir.context.job.always_needs_id() && is_spelled(dir, step, &id)?)
}

pub fn own_id_file(step: &Step) -> String {
    match step.phase {
        Phase::FrontEnd(arch) => intermediates::of_arch(arch, "module_id"),
        _ => "unit.host.module_id".to_owned(),
    }
}

/// `step`, changed to write its id to `file` or to read it from there.
pub fn with_id_file(step: &Step, file: &str, writes: bool) -> Step {
    let mut step = step.clone();
    step.rename(MODULE_ID, file);
    step.args.retain(|arg| arg != MAKES_ID);
    step.inputs.retain(|name| name != file);
    step.outputs.retain(|name| name != file);
    if writes {
        let place = step.args.iter().position(|arg| arg == "--module_id_file_name").unwrap_or(0);
        step.args.insert(place, MAKES_ID.to_owned());
    }
    if writes { &mut step.outputs } else { &mut step.inputs }.push(file.to_owned());
    step
}

/// A source with no external symbol gets an id that ends in a checksum and a process id.
pub fn without_process_id(id: &str) -> String {
    let mut parts = id.rsplitn(3, '_');
    let (Some(process), Some(checksum), Some(start)) = (parts.next(), parts.next(), parts.next())
    else {
        return id.to_owned();
    };
    let is_checksum = checksum.len() == 8 && checksum.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_checksum && process.parse::<u32>().is_ok() {
        true => format!("{start}_00000000"),
        false => id.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_id_is_replaced() {
        assert_eq!(
            without_process_id("_7f0e1a2b_4_a_cu_9c1d22e0_4711"),
            "_7f0e1a2b_4_a_cu_00000000"
        );
        for id in ["_7f0e1a2b_4_a_cu_12345678", "_7f0e1a2b_4_a_cu_saxpy"] {
            assert_eq!(without_process_id(id), id);
        }
    }
}
