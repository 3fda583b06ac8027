//! Searching megabytes. Cargo does not optimise build scripts, so these skip most of the text, or
//! use the searches of the standard library and of C's, which come compiled.

use std::io::BufRead;

/// The first place of `byte` at or after `from`.
pub fn find_byte(text: &[u8], byte: u8, from: usize) -> Option<usize> {
    let mut rest = text.get(from..)?;
    let end = from + rest.skip_until(byte).ok()?;
    (end > from && text[end - 1] == byte).then(|| end - 1)
}

/// Whether `word` occurs in `text`.
pub fn contains(text: &[u8], word: &[u8]) -> bool {
    word.is_empty() || find(text, word).is_some()
}

/// The little-endian number of `width` bytes at `offset`.
pub fn number(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    let field = bytes.get(offset..)?.get(..width)?;
    Some(field.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

/// `text` with `to` for each `from`, if it has one.
pub fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Option<Vec<u8>> {
    let mut place = find(text, from)?;
    let (mut replaced, mut rest) = (Vec::with_capacity(text.len() + text.len() / 16), text);
    loop {
        replaced.extend_from_slice(&rest[..place]);
        replaced.extend_from_slice(to);
        rest = &rest[place + from.len()..];
        match find(rest, from) {
            Some(next) => place = next,
            None => break replaced.extend_from_slice(rest),
        }
    }
    Some(replaced)
}

/// The first place of `word`, unless it is empty.
#[cfg(unix)]
pub fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    use std::ffi::c_void;
    unsafe extern "C" {
        fn memmem(
            text: *const c_void,
            size: usize,
            word: *const c_void,
            length: usize,
        ) -> *mut c_void;
    }
    // SAFETY: it only reads the two slices, each within its length.
    let found =
        || unsafe { memmem(text.as_ptr().cast(), text.len(), word.as_ptr().cast(), word.len()) };
    let found = (!word.is_empty()).then(found).filter(|found| !found.is_null())?;
    Some(found.addr() - text.as_ptr().addr())
}

/// The same by Horspool's method, for a C library that lacks `memmem`.
#[cfg(not(unix))]
pub fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    let (&last, start) = word.split_last()?;
    let mut skips = [word.len(); 256];
    for (place, byte) in start.iter().enumerate() {
        skips[*byte as usize] = start.len() - place;
    }
    let (mut end, length) = (start.len(), text.len());
    while end < length {
        let byte = text[end];
        if byte == last && text[end - start.len()] == word[0] && text[..end].ends_with(start) {
            return Some(end - start.len());
        }
        end += skips[byte as usize];
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_agree_with_the_plain_ones() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let text: Vec<u8> = (0..rng.usize(..20)).map(|_| rng.u8(b'a'..=b'c')).collect();
            let word: Vec<u8> = (0..rng.usize(1..4)).map(|_| rng.u8(b'a'..=b'c')).collect();
            assert_eq!(contains(&text, &word), text.windows(word.len()).any(|part| part == word));
            let [whole, part] = [&text, &word].map(|bytes| str::from_utf8(bytes).unwrap());
            let expected = whole.contains(part).then(|| whole.replace(part, "ab").into_bytes());
            assert_eq!(replace(&text, &word, b"ab"), expected);
            let from = rng.usize(..22);
            let expected = (from..text.len()).find(|place| text[*place] == word[0]);
            assert_eq!(find_byte(&text, word[0], from), expected);
        }
    }
}
