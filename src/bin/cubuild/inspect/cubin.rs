//! A cubin: an ELF file of machine code for one chip.

use std::collections::BTreeMap;
use std::ffi::CStr;

use cubuild::internals::arch::{Suffix, Target};
use cubuild::{Capability, Image, Version};
use memchr::memmem;

use super::module::{Damage, Depth, Entry, Kernel, Payload, number, slice};

/// ELF, 64 bits, little-endian.
pub const MAGIC: &[u8] = b"\x7fELF\x02\x01\x01";
const EM_CUDA: u64 = 190;
const SECTION_HEADER: u64 = 64;
const SHT_PROGBITS: u64 = 1;
const SHT_NOBITS: u64 = 8;
const SHF_EXECINSTR: u64 = 4;
/// The layout that came with Blackwell in CUDA 12.8, and for every chip in CUDA 13.
const NEW_ABI: u16 = 8;

pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) && number(bytes, 18, 2) == Some(EM_CUDA)
}

/// The oldest driver for a cubin of this ABI version. Machine code runs on every driver of its
/// toolkit's major.
pub fn first_driver(abi: u16, chip: Capability) -> Option<Version> {
    (abi >= NEW_ABI).then(|| Version::new(if chip.major() < 10 { 13 } else { 12 }, 0))
}

/// The cubin that starts `bytes`. The entry's size says where it ends.
pub fn read(bytes: &[u8], depth: Depth) -> Result<Entry, Damage> {
    if !starts(bytes) {
        return Err("an image of machine code is not a cubin".into());
    }
    let sections = Sections::read(bytes).ok_or("a cubin is cut short")?;
    let abi = number(bytes, 8, 1).unwrap_or(0) as u16;
    let flags = number(bytes, 48, 4).unwrap_or(0) as u32;
    let (chip, specific) = if abi < NEW_ABI {
        (flags & 0xff, flags & 0x800)
    } else {
        (flags >> 8 & 0xffff, flags & 8)
    };
    let capability =
        Capability::from_number(chip).ok_or("a cubin names a GPU that cannot exist")?;

    // CUDA 13 moved the `a` from the flags to an attribute. Only the recorded command has the `f`.
    let family = format!("-arch sm_{chip}f");
    let suffix = if specific != 0 || is_specific(sections.named(b".nv.compat\0")) {
        Suffix::Specific
    } else if memmem::find(sections.named(b".note.nv.tkinfo\0"), family.as_bytes()).is_some() {
        Suffix::Family
    } else {
        Suffix::Plain
    };
    // The note has the toolkit's release as 135 for 13.5.
    let toolkit = number(sections.named(b".note.nv.cuinfo\0"), 28, 2);
    let driver = toolkit.map(|release| Version::new(release as u16 / 10, 0));

    let code = Payload::Loadable(Image::machine(Target { capability, suffix }));
    Ok(Entry {
        driver: driver.or(first_driver(abi, capability)),
        empty: !sections.has_code,
        kernels: (depth == Depth::Kernels).then(|| sections.kernels()),
        ..Entry::new(code, sections.end)
    })
}

/// Attributes are a format byte, a tag, and two bytes of value or of length.
fn is_specific(mut attributes: &[u8]) -> bool {
    const SIZED: u8 = 4;
    const ACCELERATOR_TARGET: u8 = 9;
    while let [format, tag, low, high, rest @ ..] = attributes {
        if *tag == ACCELERATOR_TARGET {
            return *low != 0;
        }
        let length = if *format == SIZED { u16::from_le_bytes([*low, *high]) } else { 0 };
        attributes = rest.get(usize::from(length)..).unwrap_or_default();
    }
    false
}

/// Read directly, because a cubin among other data has to be measured before it can be cut out.
struct Sections<'a> {
    file: &'a [u8],
    table: &'a [u8],
    names: &'a [u8],
    end: usize,
    has_code: bool,
}

impl<'a> Sections<'a> {
    fn read(file: &'a [u8]) -> Option<Self> {
        let start = number(file, 40, 8)?;
        // With very many sections, the count and the index of the names are in the first header.
        let first = slice(file, start, SECTION_HEADER)?;
        let count = number(file, 60, 2).filter(|n| *n != 0).or(number(first, 32, 8))?;
        let names = number(file, 62, 2).filter(|n| *n != 0xffff).or(number(first, 40, 4))?;
        let table = slice(file, start, count.checked_mul(SECTION_HEADER)?)?;
        let names = contents(file, slice(table, names * SECTION_HEADER, SECTION_HEADER)?)?;

        let segments_start = number(file, 32, 8)?;
        let segments = slice(file, segments_start, number(file, 54, 2)? * number(file, 56, 2)?)?;
        let mut end = (start as usize + table.len()).max(segments_start as usize + segments.len());
        let mut has_code = false;
        for header in table.chunks(SECTION_HEADER as usize) {
            if number(header, 4, 4)? == SHT_PROGBITS {
                let length = contents(file, header)?.len();
                end = end.max(number(header, 24, 8)? as usize + length);
                has_code |= number(header, 8, 8)? & SHF_EXECINSTR != 0;
            }
        }
        Some(Self { file, table, names, end, has_code })
    }

    /// A function has `.text.SYMBOL`, and further sections such as `.nv.info.SYMBOL`.
    fn kernels(&self) -> Vec<Kernel> {
        let headers = self.table.chunks(SECTION_HEADER as usize);
        let named = headers.filter_map(|header| {
            let name = self.names.get(number(header, 0, 4)? as usize..)?;
            let name = CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?;
            // Shared memory has a size, and no bytes in the file.
            let is_stored = number(header, 4, 4)? != SHT_NOBITS && !name.contains(".nv.shared.");
            Some((name, contents(self.file, header).filter(|_| is_stored)?.len() as u64))
        });
        let named: Vec<(&str, u64)> = named.collect();
        let functions = named.iter().filter_map(|(name, _)| name.strip_prefix(".text."));
        let mut sizes: BTreeMap<&str, u64> = functions.map(|symbol| (symbol, 0)).collect();
        for (name, size) in named {
            // `.nv.info` is no part of a kernel named `info`.
            let owner = name.rsplit_once('.').filter(|(kind, _)| !["", ".nv"].contains(kind));
            if let Some(total) = owner.and_then(|(_, symbol)| sizes.get_mut(symbol)) {
                *total += size;
            }
        }
        sizes.into_iter().map(|(symbol, size)| Kernel { symbol: symbol.to_owned(), size }).collect()
    }

    /// A section's bytes, or none. `name` ends with its NUL.
    fn named(&self, name: &[u8]) -> &'a [u8] {
        let is_it = |header: &&[u8]| {
            number(header, 0, 4).and_then(|at| slice(self.names, at, name.len() as u64))
                == Some(name)
        };
        let header = self.table.chunks(SECTION_HEADER as usize).find(is_it);
        header.and_then(|header| contents(self.file, header)).unwrap_or_default()
    }
}

fn contents<'a>(file: &'a [u8], header: &[u8]) -> Option<&'a [u8]> {
    slice(file, number(header, 24, 8)?, number(header, 32, 8)?)
}
