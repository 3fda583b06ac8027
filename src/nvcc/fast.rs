//! `CUBUILD_FAST`: the toolkit's own option for quick, slower device code.

use super::command_line::Arg;
use super::flags::Flags;
use super::options::{Role, Tool};
use crate::arch::Version;

/// `max` ignores `__forceinline__`, so the carry flag of multi-word arithmetic is lost in calls and results are wrong.
const LEVEL: &str = "mid";
/// The first release that has that level.
const SINCE: Version = Version::new(12, 9);

/// Adds it, unless the flags have chosen a level or debug the device code.
pub fn add(flags: &mut Flags, cuda: Version) {
    let starts = |words: Vec<String>, starts: [&str; 2]| {
        let mut parts = words.iter().flat_map(|word| word.split([',', ' ']));
        parts.any(|part| starts.iter().any(|start| part.starts_with(start)))
    };
    // ptxas refuses a level of its own beside this one.
    let has_level = starts(flags.words(&[]), ["-Ofc", "--Ofast-compile"])
        || starts(flags.values(Role::Forward(Tool::Ptxas)), ["-O", "--opt-level"]);
    if cuda >= SINCE && !flags.has(Role::DeviceDebug) && !has_level {
        flags.passed.push(Arg::own(Role::Plain, "-Ofc", Some(LEVEL)));
    }
}

/// What a build under the variable says of itself.
pub fn note(cuda: Version, lto: bool) -> String {
    match (cuda >= SINCE, lto) {
        (true, false) => {
            "CUBUILD_FAST is set, so the kernels are slower: do not ship or time them".to_owned()
        }
        (true, true) => "CUBUILD_FAST does nothing with `lto`".to_owned(),
        (false, _) => format!("CUBUILD_FAST does nothing before CUDA {SINCE}"),
    }
}
