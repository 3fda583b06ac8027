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
    Some(Compression::of(&request.flags).map_or(best, |(typed, flag)| {
        if typed < best || !on && typed != best {
            notes.push(format!("the flag `{flag}` overrides `compress`"));
        }
        if on { typed } else { best }
    }))
}
