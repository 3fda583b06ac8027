//! Finding the modules in a file of any kind.

use std::collections::{BTreeMap, BTreeSet};

use cubuild::Image;
use cubuild::internals::text::truncate;
use memchr::memmem::Finder;
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectKind, ObjectSection, SectionKind};

use super::module::{Damage, Depth, Entry, Module, Payload, Storage, number};
use super::{cubin, fatbin, ptx};

/// Why a file gives no list of modules.
#[derive(Debug)]
pub enum Failure {
    Unrecognised,
    ThinArchive,
    Damaged(Damage),
}

impl From<Damage> for Failure {
    fn from(damage: Damage) -> Self {
        Self::Damaged(damage)
    }
}

impl From<object::Error> for Failure {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub fn read(bytes: &[u8], depth: Depth) -> Result<Vec<Module>, Failure> {
    if bytes.starts_with(&object::archive::THIN_MAGIC) {
        Err(Failure::ThinArchive)
    } else if bytes.starts_with(&object::archive::MAGIC) {
        read_archive(bytes, depth)
    } else {
        read_single(bytes, depth)
    }
}

fn read_archive(bytes: &[u8], depth: Depth) -> Result<Vec<Module>, Failure> {
    let mut modules = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = truncate(&String::from_utf8_lossy(member.name()));
        let data = member.data(bytes)?;
        // An rlib's metadata repeats the bytes of its constants.
        if name == "lib.rmeta" {
            continue;
        }
        match read_single(data, depth) {
            Ok(found) => modules
                .extend(found.into_iter().map(|m| Module { member: Some(name.clone()), ..m })),
            Err(Failure::Damaged(damage)) => return Err(format!("in `{name}`, {damage}").into()),
            Err(Failure::Unrecognised | Failure::ThinArchive) => {}
        }
    }
    Ok(modules)
}

fn read_single(bytes: &[u8], depth: Depth) -> Result<Vec<Module>, Failure> {
    let lone = |entry| Ok(vec![module(0, Storage::Declared, vec![entry])]);
    if bytes.starts_with(&fatbin::MAGIC[..4]) {
        Ok(read_fatbins(bytes, 0, depth)?)
    } else if cubin::starts(bytes) {
        lone(cubin::read(bytes, depth)?)
    } else if ptx::starts(bytes) {
        lone(ptx::read_file(bytes, depth)?)
    } else if FileKind::parse(bytes).is_ok() || bytes.starts_with(&object::elf::ELFMAG) {
        read_host_file(bytes, depth)
    } else {
        Err(Failure::Unrecognised)
    }
}

fn module(offset: usize, storage: Storage, entries: Vec<Entry>) -> Module {
    Module { member: None, offset, storage, entries }
}

/// Fatbins one after another, with the linker's padding between them.
fn read_fatbins(bytes: &[u8], base: usize, depth: Depth) -> Result<Vec<Module>, Damage> {
    let mut modules = Vec::new();
    let mut at = 0;
    while let Some(padding) = bytes[at..].iter().position(|byte| *byte != 0) {
        at += padding;
        let (entries, length) = fatbin::read(&bytes[at..], depth)
            .map_err(|stop| format!("{} (at byte {})", stop.damage, base + at + stop.offset))?;
        modules.push(module(base + at, Storage::Declared, entries));
        at += length;
    }
    Ok(modules)
}

/// An object, a shared library or a program, in ELF, COFF or PE.
fn read_host_file(bytes: &[u8], depth: Depth) -> Result<Vec<Module>, Failure> {
    let file = object::File::parse(bytes)?;
    let scanner = Scanner::new();
    if file.sections().next().is_none() {
        return Ok(scanner.scan(bytes, 0, depth));
    }
    let (mut linked, mut relocatable, mut embedded) = (Vec::new(), Vec::new(), Vec::new());
    let (results, mut unread) = (link_results(&file), bytes.len());
    for section in file.sections() {
        let Some((base, _)) = section.file_range() else { continue };
        let (base, data) = (base as usize, section.data()?);
        unread = unread.checked_sub(data.len()).ok_or("its sections overlap".to_owned())?;
        // A Windows program keeps only eight characters of a section's name.
        match (section.name_bytes()?, section.kind()) {
            (b".nv_fatbin" | b".nv_fatb", _) => {
                for mut module in read_fatbins(data, base, depth)? {
                    let address = section.address().wrapping_add((module.offset - base) as u64);
                    // An object has no addresses yet, and a link's holds nothing else.
                    let is_alone = file.kind() == ObjectKind::Relocatable && !results.is_empty();
                    if is_alone || results.contains(&address) {
                        module.storage = Storage::Linked;
                    }
                    linked.push(module);
                }
            }
            (b"__nv_relfatbin" | b"__nv_rel", _) => {
                relocatable.extend(read_fatbins(data, base, depth)?)
            }
            (_, SectionKind::Data | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString) => {
                embedded.extend(scanner.scan(data, base, depth));
            }
            _ => {}
        }
    }
    relocatable.iter_mut().for_each(|module| module.storage = Storage::Relocatable);
    if relocatable
        .iter()
        .flat_map(|module| &module.entries)
        .any(|entry| matches!(entry.code, Payload::Lto(_)))
    {
        // No driver links LTO code, and which result came from it is not known.
        linked.iter_mut().for_each(|module| module.storage = Storage::Declared);
    }
    // Once device code has been linked, only the PTX among its inputs is ever loaded.
    let has_ptx = |module: &Module| module.images().any(Image::is_ptx);
    relocatable.retain(|module| linked.is_empty() || has_ptx(module));
    Ok([linked, relocatable, embedded].into_iter().flatten().collect())
}

/// The addresses of the fatbins that a device link made. The runtime knows each fatbin by a record
/// of magic (4 bytes), version (4) and two addresses, and those of version 2 list their inputs.
fn link_results(file: &object::File) -> BTreeSet<u64> {
    const VERSION_2: [u8; 8] = [0xb1, 0x43, 0x62, 0x46, 2, 0, 0, 0];
    let records =
        [".nvFatBinSegment", ".nvFatBi"].into_iter().find_map(|name| file.section_by_name(name));
    let Some(records) = records else { return BTreeSet::new() };
    let data = records.data().unwrap_or_default();
    let mut addresses = BTreeMap::new();
    for at in (0..data.len()).step_by(8).filter(|at| data[*at..].starts_with(&VERSION_2)) {
        addresses.extend(
            number(data, at + 8, 8)
                .map(|value| (records.address().wrapping_add(at as u64 + 8), value)),
        );
    }
    // Some linkers leave the addresses to the loader.
    for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
        addresses.entry(place).and_modify(|address| *address = relocation.addend() as u64);
    }
    addresses.into_values().collect()
}

/// Finds device code among other data. What does not read as such is other data, not damage.
struct Scanner([Finder<'static>; 3]);

impl Scanner {
    fn new() -> Self {
        Self([&fatbin::MAGIC, cubin::MAGIC, ptx::START].map(Finder::new))
    }

    fn scan(&self, data: &[u8], base: usize, depth: Depth) -> Vec<Module> {
        let find = |finder: &Finder, from: usize| Some(from + finder.find(data.get(from..)?)?);
        let mut next = self.0.each_ref().map(|finder| find(finder, 0));
        let mut modules = Vec::new();
        while let Some(at) = next.into_iter().flatten().min() {
            let (found, read) = read_at(&data[at..], depth);
            modules.extend(found.map(|(storage, entries)| module(base + at, storage, entries)));
            // No byte is searched twice, which keeps the time in step with the size.
            let from = at + read.max(1);
            for (position, finder) in next.iter_mut().zip(&self.0) {
                if position.is_some_and(|position| position < from) {
                    *position = find(finder, from);
                }
            }
        }
        modules
    }
}

/// What starts `bytes`, if anything, and how many of them were read.
fn read_at(bytes: &[u8], depth: Depth) -> (Option<(Storage, Vec<Entry>)>, usize) {
    let (entry, read) = if bytes.starts_with(&fatbin::MAGIC) {
        return match fatbin::read(bytes, depth) {
            Ok((entries, length)) if entries.is_empty() => (None, length),
            Ok((entries, length)) => (Some((Storage::Embedded, entries)), length),
            Err(stop) => (None, stop.offset),
        };
    } else if bytes.starts_with(ptx::START) {
        ptx::read_embedded(bytes, depth)
    } else {
        let entry = cubin::read(bytes, depth).ok();
        let size = entry.as_ref().map_or(0, |entry| entry.size as usize);
        (entry, size)
    };
    (entry.map(|entry| (Storage::Loose, vec![entry])), read)
}
