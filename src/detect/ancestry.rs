//! Which build a process is part of. One build has many: Cargo's scripts, or Ninja's wrappers.

use std::path::Path;

use super::machine::Machine;
use crate::util::collect::CollectVec;

/// Names the file that `cubuild exec` collects its calls in.
pub const LOG_VARIABLE: &str = "CUBUILD_EXEC_LOG";

const BUILDERS: [&str; 4] = ["cargo", "make", "gmake", "ninja"];
/// How the names begin of what stands between a builder and its compilers.
const GO_BETWEENS: [&str; 6] = ["sh", "bash", "dash", "cmake", "build-script", "build_script"];

/// A word that all processes of the build that runs `own` share, and no other build has.
pub fn build_of(machine: &dyn Machine, own: u32) -> String {
    if let Some(log) = machine.var(LOG_VARIABLE) {
        return build_with_log(log.as_ref());
    }
    let (mut build, mut id) = (own.to_string(), own.to_string());
    for depth in 0..64 {
        let stat = machine.read(Path::new(&format!("/proc/{id}/stat"))).unwrap_or_default();
        let Some((name, rest)) = stat.split_once('(').and_then(|it| it.1.rsplit_once(") ")) else {
            break;
        };
        let fields: Vec<&str> = rest.split(' ').collect_vec();
        let (Some(parent), Some(started)) = (fields.get(1), fields.get(19)) else { break };
        if depth == 0 || BUILDERS.contains(&name) {
            build = format!("{id}-{started}");
        } else if !GO_BETWEENS.iter().any(|start| name.starts_with(start)) {
            break;
        }
        id = (*parent).to_owned();
    }
    build
}

/// The word of the build under a `cubuild exec`.
pub fn build_with_log(log: &Path) -> String {
    blake3::hash(log.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}

#[cfg(test)]
#[test]
fn the_outermost_builder_before_any_other_program_names_the_build() {
    let names = ["cargo", "an editor) ", "make", "sh", "make", "sh", "cubuild"];
    let machine = names.iter().zip(1..).fold(super::fake::Fake::linux(), |machine, (name, id)| {
        let stat = format!("{id} ({name}) S {} {}{id}00 1", id - 1, "0 ".repeat(17));
        machine.file(&format!("/proc/{id}/stat"), &stat)
    });
    assert_eq!([7, 5, 2, 9].map(|id| build_of(&machine, id)), ["3-300", "3-300", "1-100", "9"]);
}
