//! The fatbin container. NVIDIA does not document it, so tests hold this against cuobjdump.
//!
//! ```text
//! header   0 magic and version   6 header size (2)   8 size of the entries (8)
//! entry    0 kind (2)   4 header size (4)   8 payload size (8)   16 compressed size (4)
//!         24 minor, major version (2 each)   28 capability (4)   40 flags (8)   56 full size (8)
//! ```

use std::borrow::Cow;
use std::io::Read;

use cubuild::internals::arch::{Suffix, Target};
use cubuild::{Capability, Image, Version};

use super::module::{Compression, Damage, Entry, Payload, number, slice};
use super::{cubin, ptx};

pub const MAGIC: [u8; 6] = [0x50, 0xed, 0x55, 0xba, 1, 0];
const HEADER: u64 = 16;
const ENTRY_HEADER: u64 = 48;

const PTX: u16 = 1;
const CUBIN: u16 = 2;
const LTO: u16 = 8;

const ZLIB: u64 = 1 << 12;
const LZ4: u64 = 1 << 13;
const ZSTD: u64 = 1 << 15;
const SPECIFIC: u64 = 1 << 20;
const FAMILY: u64 = 1 << 21;

/// An image with no code is smaller than this, so larger ones need not be unpacked.
const MAX_UNPACKED_BYTES: u64 = 4096;

/// Where reading stopped, and why.
pub struct Stop {
    pub offset: usize,
    pub damage: Damage,
}

/// The entries of the fatbin that starts `bytes`, and its length.
pub fn read(bytes: &[u8]) -> Result<(Vec<Entry>, usize), Stop> {
    let stop = |offset, damage: &str| Stop { offset, damage: damage.to_owned() };
    if !bytes.starts_with(&MAGIC) {
        return Err(stop(0, "something other than a fatbin is where one should start"));
    }
    let cut_short = || stop(0, "a fatbin is cut short");
    let (header, size) = number(bytes, 6, 2).zip(number(bytes, 8, 8)).ok_or_else(cut_short)?;
    if header < HEADER {
        return Err(stop(0, "a fatbin's header has an impossible size"));
    }
    let mut rest = slice(bytes, header, size).ok_or_else(cut_short)?;
    let length = header as usize + rest.len();
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let offset = length - rest.len();
        let (entry, used) = read_entry(rest).map_err(|damage| Stop { offset, damage })?;
        entries.push(entry);
        rest = &rest[used..];
    }
    Ok((entries, length))
}

fn read_entry(bytes: &[u8]) -> Result<(Entry, usize), Damage> {
    let overrun = "an image does not fit in its fatbin";
    let header_size = number(bytes, 4, 4).filter(|size| *size >= ENTRY_HEADER).ok_or(overrun)?;
    let header = slice(bytes, 0, header_size).ok_or(overrun)?;
    // Old toolkits write shorter headers, without the last fields.
    let field = |offset, width| number(header, offset, width).unwrap_or(0);
    let payload = slice(bytes, header_size, field(8, 8)).ok_or(overrun)?;

    let (kind, flags) = (field(0, 2) as u16, field(40, 8));
    let target = || {
        let capability = Capability::from_number(field(28, 4) as u32)
            .ok_or("an image names a GPU that cannot exist")?;
        let suffix = match (flags & SPECIFIC, flags & FAMILY) {
            (0, 0) => Suffix::Plain,
            (0, _) => Suffix::Family,
            _ => Suffix::Specific,
        };
        Ok::<_, Damage>(Target { capability, suffix })
    };
    let code = match kind {
        0 => return Err("an image has no kind".into()),
        PTX => Payload::Loadable(Image::ptx(target()?)),
        CUBIN => Payload::Loadable(Image::machine(target()?)),
        LTO => Payload::Lto(target()?),
        _ => Payload::Other(kind),
    };

    let methods = [(ZSTD, "zstd"), (LZ4, "lz4"), (ZLIB, "zlib")];
    let method = methods.into_iter().find(|(bit, _)| flags & bit != 0);
    let compression = method.map(|(_, method)| Compression { method, full_size: field(56, 8) });
    let stored = match compression {
        Some(_) => slice(payload, 0, field(16, 4)).ok_or(overrun)?,
        None => payload,
    };

    let mut entry = Entry { compression, ..Entry::new(code, stored.len()) };
    let version = Version::new(field(26, 2) as u16, field(24, 2) as u16);
    if kind == PTX {
        entry = entry.with_isa(version);
        let text =
            unpacked(stored, compression)?.filter(|text| text.len() as u64 <= MAX_UNPACKED_BYTES);
        entry.empty = text.is_some_and(|text| ptx::read_file(&text).is_ok_and(|ptx| ptx.empty));
    } else if kind == CUBIN {
        entry.driver = cubin::first_driver(version.minor(), target()?.capability);
        if let Some(elf) = unpacked(stored, compression)? {
            let cubin = cubin::read(&elf)?;
            entry.empty = cubin.empty;
            entry.driver = entry.driver.max(cubin.driver);
        }
    }
    Ok((entry, header.len() + payload.len()))
}

/// The image itself, if it is at hand or small.
fn unpacked(stored: &[u8], how: Option<Compression>) -> Result<Option<Cow<'_, [u8]>>, Damage> {
    let Some(Compression { method, full_size }) = how else {
        return Ok(Some(stored.into()));
    };
    if full_size > MAX_UNPACKED_BYTES {
        return Ok(None);
    }
    let mut bytes = vec![0; full_size as usize];
    let whole = match method {
        "lz4" => {
            lz4_flex::block::decompress_into(stored, &mut bytes).is_ok_and(|n| n == bytes.len())
        }
        "zstd" => ruzstd::decoding::StreamingDecoder::new_with_max_window_size(stored, 1 << 23)
            .is_ok_and(|mut decoder| decoder.read_exact(&mut bytes).is_ok()),
        _ => return Ok(None),
    };
    if whole { Ok(Some(bytes.into())) } else { Err("a compressed image does not unpack".into()) }
}
