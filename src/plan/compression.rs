//! The best compression that the toolkit has, and that costs the plan no driver.

use super::driver;
use super::request::{Output, Request};
use crate::arch::Gencode;
use crate::detect::Toolkit;
use crate::nvcc::Compression;

/// `sets` are the sources' pairs. This machine's driver plays no part, so that every machine
/// builds the same bytes. `None` leaves it to nvcc.
pub fn choose(
    request: &Request,
    toolkit: &Toolkit,
    sets: &[&[Gencode]],
    notes: &mut Vec<String>,
) -> Option<Compression> {
    let on = request.compress?;
    if matches!(request.output, Output::Cubin | Output::Ptx) {
        let note = "`compress` leaves a `cubin` or `ptx` as it is: a `fatbin` can be compressed";
        notes.extend(on.then(|| note.to_owned()));
        return None;
    }
    let images = sets.iter().copied().flatten().map(|pair| pair.image);
    let oldest = images.map(|image| driver::oldest(image, toolkit)).min()?;
    let suits = |how: &Compression| {
        on && how.first_toolkit() <= toolkit.version() && how.first_driver() <= oldest
    };
    let best = [Compression::Concat, Compression::Zstd, Compression::Lz4].into_iter().find(suits);
    let best = best.unwrap_or(Compression::None);
    let Some((typed, flag)) = Compression::of(&request.flags) else { return Some(best) };
    if typed < best || !on && typed != best {
        notes.push(format!("the flag `{flag}` overrides `compress`"));
    }
    on.then_some(typed)
}

#[cfg(test)]
mod tests {
    use crate::Build;
    use crate::detect::fake::Fake;

    fn chosen(machine: &Fake, build: &mut Build) -> (&'static str, Vec<String>) {
        let plan = machine.plan(build).unwrap().0;
        (plan.compression.map_or("nvcc's", |how| how.name()), plan.notes)
    }

    fn machine(release: &str) -> Fake {
        Fake::linux().toolkit("/usr/local/cuda", release)
    }

    #[test]
    fn the_oldest_driver_of_any_image_decides() {
        for (release, archs, expected) in [
            ("12.0", "80", "lz4"),
            ("12.6", "80-virtual", "lz4"),
            ("12.8", "90", "lz4"),
            ("12.8", "90;120", "lz4"),
            ("12.8", "100;120", "zstd"),
            ("12.8", "80-virtual", "zstd"),
            ("13.0", "80-virtual", "zstd"),
            ("13.5", "80;90;120", "zstd"),
            ("13.5", "80-virtual;90-virtual", "concat"),
        ] {
            let found = chosen(&machine(release), Build::new().archs(archs).compress(true));
            assert_eq!(found, (expected, vec![]), "{release} {archs}");
        }
    }

    #[test]
    fn this_machines_driver_plays_no_part() {
        let machine = machine("12.8").smi("/usr/bin/nvidia-smi", &["9.0"], "13.0");
        assert_eq!(chosen(&machine, Build::new().compress(true)).0, "lz4");
    }

    #[test]
    fn a_flag_wins_and_is_named_where_it_works_against_the_setting() {
        let machine = machine("13.0");
        let with = |on, flag| chosen(&machine, Build::new().archs("90").compress(on).flag(flag));
        let note = |flag| vec![format!("the flag `{flag}` overrides `compress`")];
        assert_eq!(chosen(&machine, Build::new().archs("90")).0, "nvcc's");
        assert_eq!(with(false, "-g"), ("none", vec![]));
        assert_eq!(with(true, "--compress-mode=size"), ("zstd", vec![]));
        assert_eq!(with(true, "--no-compress"), ("none", note("--no-compress")));
        assert_eq!(with(false, "--compress-mode=size"), ("nvcc's", note("--compress-mode")));
    }
}
