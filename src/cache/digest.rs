//! The digests that keys are made of.

pub type Digest = blake3::Hash;

/// The digest of a list of texts.
pub fn digest_of(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut all = Vec::new();
    for item in items {
        all.extend_from_slice(&item.as_ref().len().to_le_bytes());
        all.extend_from_slice(item.as_ref());
    }
    blake3::hash(&all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_that_join_alike_have_different_digests() {
        assert_ne!(digest_of(["ab", "c"]), digest_of(["a", "bc"]));
    }
}
