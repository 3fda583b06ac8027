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
#[cfg(unix)]
pub fn contains(text: &[u8], word: &[u8]) -> bool {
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
    word.is_empty() || !found().is_null()
}

/// The same by Horspool's method, for a C library that lacks `memmem`.
#[cfg(not(unix))]
pub fn contains(text: &[u8], word: &[u8]) -> bool {
    let Some((&last, start)) = word.split_last() else { return true };
    let mut skips = [word.len(); 256];
    for (place, byte) in start.iter().enumerate() {
        skips[*byte as usize] = start.len() - place;
    }
    let (mut end, length) = (start.len(), text.len());
    while end < length {
        let byte = text[end];
        if byte == last && text[end - start.len()] == word[0] && text[..end].ends_with(start) {
            return true;
        }
        end += skips[byte as usize];
    }
    false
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
            let from = rng.usize(..22);
            let expected = (from..text.len()).find(|place| text[*place] == word[0]);
            assert_eq!(find_byte(&text, word[0], from), expected);
        }
    }
}
