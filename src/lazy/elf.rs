//! The name and the functions of a shared library. It may have a gigabyte, so only tables are read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::{Error, Result};
use crate::util::bytes::number;

/// ELF, 64 bits, little-endian.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const SECTION_HEADER: usize = 64;
const SHT_DYNAMIC: u64 = 6;
const SHT_DYNSYM: u64 = 11;
const DT_SONAME: u64 = 14;
/// A symbol's `st_info`: a global or weak function, plain or indirect.
const FUNCTIONS: [u8; 4] = [0x12, 0x22, 0x1a, 0x2a];

#[derive(Debug)]
pub struct Exports {
    /// The name by which programs load it.
    pub soname: String,
    pub functions: BTreeSet<String>,
}

pub fn read(path: &Path) -> Result<Exports> {
    let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
    let own_name = path.file_name().unwrap_or_default().to_string_lossy();
    exports(&file, &own_name).ok_or_else(|| {
        Error::new(format!("`{}` is damaged, or is no 64-bit shared library", path.display()))
            .hint("install it again")
    })
}

fn exports(file: &File, own_name: &str) -> Option<Exports> {
    let header = part(file, 0, 64).filter(|header| header.starts_with(MAGIC))?;
    let length = number(&header, 60, 2)? * SECTION_HEADER as u64;
    let table = part(file, number(&header, 40, 8)?, length)?;
    let sections = || table.chunks(SECTION_HEADER);
    let contents = |section: &[u8]| part(file, number(section, 24, 8)?, number(section, 32, 8)?);
    let of_kind = |kind| sections().find(|section| number(section, 4, 4) == Some(kind));
    let symbols = of_kind(SHT_DYNSYM)?;
    let names = contents(sections().nth(number(symbols, 40, 4)? as usize)?)?;
    let name = |at: u64| {
        let name = std::ffi::CStr::from_bytes_until_nul(names.get(at as usize..)?).ok()?;
        Some(name.to_string_lossy().into_owned())
    };
    let mut functions = BTreeSet::new();
    for symbol in contents(symbols)?.chunks_exact(24) {
        if FUNCTIONS.contains(&symbol[4]) && number(symbol, 6, 2)? != 0 {
            functions.insert(name(number(symbol, 0, 4)?)?);
        }
    }
    let dynamic = contents(of_kind(SHT_DYNAMIC)?)?;
    let soname = match dynamic.chunks(16).find(|entry| number(entry, 0, 8) == Some(DT_SONAME)) {
        Some(entry) => name(number(entry, 8, 8)?)?,
        None => own_name.to_owned(),
    };
    Some(Exports { soname, functions })
}

fn part(mut file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(length).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 == length).then_some(bytes)
}
