//! The container of snarkjs's binary files: a magic word, a version, and numbered sections in any order.

use std::io::{self, Write};

use crate::error::require;
use crate::{CurveId, Error, Result};

/// Far more than any snarkjs file has.
const MOST_SECTIONS: usize = 64;

/// Bytes that are taken from the front, never past the end.
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    name: &'static str,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], name: &'static str) -> Self {
        Self { bytes, name }
    }

    pub fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let left = self.bytes.len();
        require!(
            length <= left as u64,
            // In a damaged witness, `length` can be part of a secret value.
            "{} is truncated: more bytes are announced than the {left} that are left",
            self.name
        );
        let taken;
        (taken, self.bytes) = self.bytes.split_at(length as usize);
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N as u64)?.try_into().expect("N bytes were taken"))
    }

    pub fn count(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    /// A length and then a prime: the curve for which `prime` gives it, if any.
    pub fn curve(&mut self, prime: fn(CurveId) -> &'static [u64]) -> Result<Option<CurveId>> {
        let length = self.count()?;
        let bytes = self.take(length as u64)?;
        Ok(CurveId::ALL.into_iter().find(|&curve| prime_bytes(prime(curve))[4..] == *bytes))
    }

    /// All that is left, which must be `count` items of `size` bytes.
    pub fn items(self, count: usize, size: usize) -> Result<&'a [u8]> {
        let (name, left, wanted) = (self.name, self.bytes.len(), count as u64 * size as u64);
        require!(
            left as u64 == wanted,
            "{name} has {left} bytes, but its count of {count} takes {wanted}"
        );
        Ok(self.bytes)
    }
}

/// A prime with its length in front.
pub(super) fn prime_bytes(limbs: &[u64]) -> Vec<u8> {
    (8 * limbs.len() as u32)
        .to_le_bytes()
        .into_iter()
        .chain(limbs.iter().flat_map(|limb| limb.to_le_bytes()))
        .collect()
}

pub(super) struct Sections<'a>(Vec<(usize, &'a [u8])>);

impl<'a> Sections<'a> {
    pub fn read(bytes: &'a [u8], magic: &'static str, newest: usize) -> Result<Self> {
        if !bytes.starts_with(magic.as_bytes()) {
            return Err(Error::input(format_args!(
                "this is not a .{magic} file: {}",
                describe(bytes)
            )));
        }
        let mut file = Reader::new(&bytes[4..], "the file");
        let (version, count) = (file.count()?, file.count()?);
        require!(
            version <= newest,
            "the file has version {version}, and the newest that is known is {newest}"
        );
        require!(
            count <= MOST_SECTIONS,
            "the file announces {count} sections, and the limit is {MOST_SECTIONS}"
        );
        let mut sections = Vec::new();
        for _ in 0..count {
            let (id, length) = (file.count()?, u64::from_le_bytes(file.array()?));
            require!(sections.iter().all(|&(seen, _)| seen != id), "section {id} appears twice");
            sections.push((id, file.take(length)?));
        }
        Ok(Self(sections))
    }

    pub fn get(&self, id: usize, name: &'static str) -> Result<Reader<'a>> {
        let found = self.0.iter().find(|section| section.0 == id);
        found
            .map(|section| Reader::new(section.1, name))
            .ok_or_else(|| Error::input(format_args!("{name} (section {id}) is missing")))
    }
}

/// What a file seems to be, for when it is not what was expected.
pub(super) fn describe(bytes: &[u8]) -> &'static str {
    let bytes = bytes.trim_ascii_start();
    match bytes.get(..4).unwrap_or(bytes) {
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; `git lfs pull` fetches the file"
        }
        _ if bytes.starts_with(b"/annex/objects/") => {
            "it is a git-annex pointer; `git annex get` fetches the file"
        }
        _ if bytes.starts_with(b"pragma circom") => {
            "it is circom source, which `circom --r1cs --wasm` compiles"
        }
        b"" => "it is empty",
        b"zkey" => "it is a proving key (.zkey); check the order of the arguments",
        b"wtns" => "it is a witness (.wtns); check the order of the arguments",
        b"r1cs" => "it is a circuit (.r1cs), from which `snarkjs groth16 setup` makes a key",
        b"ptau" => "it holds powers of tau (.ptau), from which `snarkjs groth16 setup` makes a key",
        b"\0asm" => "it is a witness generator (.wasm), which `snarkjs wtns calculate` runs",
        [b'{' | b'[', ..] | [0xef, 0xbb, 0xbf, b'{' | b'['] => "it looks like JSON",
        [b'`', b'`', b'`', ..] => "it starts with a Markdown fence; remove the ``` lines",
        [b'/', b'/' | b'*', ..] | [b'#', ..] => {
            "it starts with a comment, which JSON does not allow"
        }
        [0x1f, 0x8b, ..]
        | b"PK\x03\x04"
        | b"\x28\xb5\x2f\xfd"
        | b"\xfd7zX"
        | [b'B', b'Z', b'h', _] => "it is compressed; unpack it first",
        [b'<', ..] => "it looks like HTML or XML, such as a server's error page; download it again",
        [0, 0, 0, 0] => "it starts with zero bytes, as an unfinished download or copy may",
        _ => "it does not start as one does",
    }
}

pub(super) fn write_start(
    out: &mut dyn Write,
    magic: &str,
    version: u32,
    sections: u32,
) -> io::Result<()> {
    out.write_all(magic.as_bytes())?;
    write_words(out, &[version, sections])
}

pub(super) fn write_section_start(out: &mut dyn Write, id: u32, bytes: usize) -> io::Result<()> {
    write_words(out, &[id])?;
    out.write_all(&(bytes as u64).to_le_bytes())
}

pub(super) fn write_section(out: &mut dyn Write, id: u32, words: &[u32]) -> io::Result<()> {
    write_section_start(out, id, 4 * words.len())?;
    write_words(out, words)
}

pub(super) fn write_words(out: &mut dyn Write, words: &[u32]) -> io::Result<()> {
    const { assert!(cfg!(target_endian = "little"), "CUDA hosts are little-endian") };
    out.write_all(bytemuck::cast_slice(words))
}
