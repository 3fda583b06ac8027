//! The entries of a fatbin, whose headers `nvcc/fatbin.rs` describes.
//!
//! `--concat` makes one entry of several images. Where its options would be is a table: a count (4),
//! a size (4), and each image's header, with its place in the unpacked stream for a header size.

use cubuild::internals::arch::Target;
pub use cubuild::internals::fatbin::MAGIC;
use cubuild::internals::fatbin::{CUBIN, Header, PTX};
use cubuild::{Image, Version};

use super::module::{Compression, Damage, Depth, Entry, Payload, number, slice};
use super::unpack::{SMALL_BYTES, unpack};
use super::{cubin, ptx};

const HEADER: u64 = 16;
const ENTRY_HEADER: u64 = 48;
const FULL_ENTRY_HEADER: u64 = 64;

const LTO: u16 = 8;
const CONCAT: u16 = 256;

const ZLIB: u64 = 1 << 12;
const LZ4: u64 = 1 << 13;
const ZSTD: u64 = 1 << 15;

const OVERRUN: &str = "an image does not fit in its fatbin";

/// Where reading stopped, and why.
pub struct Stop {
    pub offset: usize,
    pub damage: Damage,
}

/// The entries of the fatbin that starts `bytes`, and its length.
pub fn read(bytes: &[u8], depth: Depth) -> Result<(Vec<Entry>, usize), Stop> {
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
        let (images, used) = read_entry(rest, depth).map_err(|damage| Stop { offset, damage })?;
        entries.extend(images);
        rest = &rest[used..];
    }
    Ok((entries, length))
}

fn target(header: Header) -> Result<Target, Damage> {
    Ok(header.target().ok_or("an image names a GPU that cannot exist")?)
}

fn compression(header: Header) -> Option<Compression> {
    let methods = [(ZSTD, "zstd"), (LZ4, "lz4"), (ZLIB, "zlib")];
    let (_, method) = methods.into_iter().find(|(bit, _)| header.field(40, 8) & bit != 0)?;
    Some(Compression { method, full_size: header.field(56, 8), is_shared: false })
}

/// The length of a header in a `CONCAT` entry's table: it ends with its name or its options.
fn own_length(header: Header) -> u64 {
    let end = |at| (header.field(at, 4) + header.field(at + 4, 4) + 1).next_multiple_of(8);
    let options = Some(header.field(20, 4) as usize).filter(|at| *at != 0);
    end(32).max(options.map_or(0, end)).max(FULL_ENTRY_HEADER)
}

/// The images of the entry that starts `bytes`, and its length.
fn read_entry(bytes: &[u8], depth: Depth) -> Result<(Vec<Entry>, usize), Damage> {
    let header_size = number(bytes, 4, 4).filter(|size| *size >= ENTRY_HEADER).ok_or(OVERRUN)?;
    let header = Header(slice(bytes, 0, header_size).ok_or(OVERRUN)?);
    let payload = slice(bytes, header_size, header.field(8, 8)).ok_or(OVERRUN)?;
    let how = compression(header);
    let stored = match how {
        Some(_) => slice(payload, 0, header.field(16, 4)).ok_or(OVERRUN)?,
        None => payload,
    };
    let unpacked = match header.kind() {
        PTX | CUBIN | CONCAT => unpack(stored, how, depth)?,
        _ => None,
    };
    let entries = match (header.kind(), how) {
        (CONCAT, Some(how)) => read_stream(header, stored.len(), how, unpacked.as_deref(), depth)?,
        _ => vec![read_image(header, stored.len(), how, unpacked.as_deref(), depth)?],
    };
    Ok((entries, header.0.len() + payload.len()))
}

/// The images that share one stream. Its `stored` bytes are divided as its unpacked ones are.
fn read_stream(
    header: Header,
    stored: usize,
    how: Compression,
    unpacked: Option<&[u8]>,
    depth: Depth,
) -> Result<Vec<Entry>, Damage> {
    let start = header.field(20, 4) as usize;
    let table = slice(header.0, start as u64, header.field(start + 4, 4));
    let mut table = table.and_then(|table| table.get(8..)).ok_or(OVERRUN)?;
    let share = |end: u64| u128::from(end) * stored as u128 / u128::from(how.full_size.max(1));
    let (mut entries, mut reached) = (Vec::new(), 0);
    for _ in 0..header.field(start, 4) {
        let member = Header(slice(table, 0, own_length(Header(table))).ok_or(OVERRUN)?);
        table = &table[member.0.len()..];
        let (offset, full_size) = (member.field(4, 4), member.field(8, 8));
        let end = offset.checked_add(full_size).filter(|end| *end <= how.full_size);
        let end = end.filter(|_| offset >= reached).ok_or(OVERRUN)?;
        let image = unpacked.and_then(|all| slice(all, offset, full_size));
        let how = Compression { full_size, is_shared: true, ..how };
        let size = (share(end) - share(reached)) as usize;
        entries.push(read_image(member, size, Some(how), image, depth)?);
        reached = end;
    }
    Ok(entries)
}

fn read_image(
    header: Header,
    size: usize,
    compression: Option<Compression>,
    unpacked: Option<&[u8]>,
    depth: Depth,
) -> Result<Entry, Damage> {
    let code = match header.kind() {
        0 => return Err("an image has no kind".into()),
        PTX => Payload::Loadable(Image::ptx(target(header)?)),
        CUBIN => Payload::Loadable(Image::machine(target(header)?)),
        LTO => Payload::Lto(target(header)?),
        kind => Payload::Other(kind),
    };
    let mut entry = Entry { compression, ..Entry::new(code, size) };
    let version = Version::new(header.field(26, 2) as u16, header.field(24, 2) as u16);
    if header.kind() == PTX {
        entry = entry.with_isa(version);
        let is_read = |text: &&[u8]| depth == Depth::Kernels || text.len() as u64 <= SMALL_BYTES;
        if let Some(Ok(ptx)) = unpacked.filter(is_read).map(|text| ptx::read_file(text, depth)) {
            (entry.empty, entry.kernels) = (ptx.empty, ptx.kernels);
        }
    } else if header.kind() == CUBIN {
        entry.driver = cubin::first_driver(version.minor(), target(header)?.capability);
        if let Some(elf) = unpacked {
            let cubin = cubin::read(elf, depth)?;
            (entry.empty, entry.kernels) = (cubin.empty, cubin.kernels);
            entry.driver = entry.driver.max(cubin.driver);
        }
    }
    entry.driver = entry.driver.max(compression.and_then(Compression::first_driver));
    Ok(entry)
}
