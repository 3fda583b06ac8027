//! One cache entry: named parts under one checksum.
//!
//! The bytes are the magic line, the checksum, and then each part's name and data, both with a
//! 64-bit little-endian length. The checksum covers the key, so an entry under another name fails.

use super::digest::{Digest, digest_of};

const MAGIC: &[u8] = b"cubuild cache 1\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub data: Vec<u8>,
    pub digest: Digest,
}

impl Part {
    pub fn new(name: &str, data: impl Into<Vec<u8>>) -> Self {
        let data = data.into();
        Self { name: name.to_owned(), digest: blake3::hash(&data), data }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.data).into_owned()
    }
}

fn checksum(key: Digest, parts: &[Part]) -> Digest {
    let fields = parts.iter().flat_map(|part| [part.name.as_bytes(), part.digest.as_bytes()]);
    digest_of([&key.as_bytes()[..]].into_iter().chain(fields))
}

pub fn encode(key: Digest, parts: &[Part]) -> Vec<u8> {
    let mut bytes = [MAGIC, checksum(key, parts).as_bytes()].concat();
    bytes.reserve(parts.iter().map(|part| 16 + part.name.len() + part.data.len()).sum());
    for field in parts.iter().flat_map(|part| [part.name.as_bytes(), &part.data]) {
        bytes.extend_from_slice(&(field.len() as u64).to_le_bytes());
        bytes.extend_from_slice(field);
    }
    bytes
}

/// The parts, unless a single bit is wrong.
pub fn decode(key: Digest, bytes: &[u8]) -> Option<Vec<Part>> {
    fn field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, after) = rest.split_first_chunk()?;
        let (field, after) =
            after.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        *rest = after;
        Some(field)
    }
    let (sum, mut rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let name = std::str::from_utf8(field(&mut rest)?).ok()?;
        parts.push(Part::new(name, field(&mut rest)?));
    }
    (checksum(key, &parts) == *sum).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_damage_is_noticed() {
        let (key, parts) = (blake3::hash(b"key"), [Part::new("a", "text"), Part::new("b", "")]);
        let bytes = encode(key, &parts);
        assert_eq!(decode(key, &bytes).unwrap(), parts);
        assert_eq!(decode(blake3::hash(b"other"), &bytes), None);
        for place in 0..bytes.len() {
            assert_eq!(decode(key, &bytes[..place]), None);
            let mut flipped = bytes.clone();
            flipped[place] ^= 0x80;
            assert_eq!(decode(key, &flipped), None);
        }
    }
}
