//! Witnesses.

use std::io::Write;

use bytes::Bytes;

use super::container::{Sections, prime_bytes, write_section, write_section_start, write_start};
use crate::curve::SCALAR_WORDS;
use crate::error::require;
use crate::shared::SharedWords;
use crate::{Curve, CurveId, Error, Result, Witness};

/// Reads a `.wtns` file.
pub fn read_wtns<E: Curve>(bytes: &[u8]) -> Result<Witness<E>> {
    read(bytes, None)
}

/// Like [`read_wtns`], but the witness keeps `file` and copies nothing.
pub fn read_wtns_in_place<E: Curve>(file: &Bytes) -> Result<Witness<E>> {
    read(file, Some(file))
}

fn read<E: Curve>(bytes: &[u8], file: Option<&Bytes>) -> Result<Witness<E>> {
    let sections = Sections::read(bytes, "wtns", 2)?;
    let mut header = sections.get(1, "the header")?;
    let Some(curve) = header.curve(CurveId::order)? else {
        return Err(Error::input(format_args!(
            "the witness's prime is of no supported curve, and the key is for {}",
            E::ID
        )));
    };
    require!(
        curve == E::ID,
        "wrong curve: the witness is for {curve}, and the key is for {}",
        E::ID
    );
    let count = header.count()?;
    let values = sections.get(2, "the list of values")?.items(count, 4 * SCALAR_WORDS)?;
    Witness::checked(SharedWords::read(values, file))
}

/// Writes a `.wtns` file.
pub fn write_wtns<E: Curve>(witness: &Witness<E>, out: &mut dyn Write) -> Result<()> {
    let header =
        [prime_bytes(E::ID.order()), (witness.len() as u32).to_le_bytes().to_vec()].concat();
    write_start(out, "wtns", 2, 2)?;
    write_section_start(out, 1, header.len())?;
    out.write_all(&header)?;
    Ok(write_section(out, 2, &witness.words)?)
}
