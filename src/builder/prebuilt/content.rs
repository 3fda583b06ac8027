//! A file's content, which is the same under either kind of line end.

use std::path::Path;

use crate::error::Result;
use crate::util::bytes::find_byte;
use crate::util::files;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    files::read(path).map(with_unix_line_ends)
}

/// Text without the carriage returns that git may add. It converts no file that holds a NUL.
fn with_unix_line_ends(bytes: Vec<u8>) -> Vec<u8> {
    if find_byte(&bytes, 0, 0).is_some() {
        return bytes;
    }
    let (mut text, mut copied, mut from) = (Vec::new(), 0, 0);
    while let Some(at) = find_byte(&bytes, b'\r', from) {
        from = at + 1;
        if bytes.get(from) == Some(&b'\n') {
            text.extend_from_slice(&bytes[copied..at]);
            copied = from;
        }
    }
    if copied == 0 {
        return bytes;
    }
    text.extend_from_slice(&bytes[copied..]);
    text
}

pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_line_ends_of_text_are_converted() {
        assert_eq!(with_unix_line_ends(b"\r\na\rb\r\r\n\r".to_vec()), b"\na\rb\r\n\r");
        assert_eq!(with_unix_line_ends(b"a\r\n\0".to_vec()), b"a\r\n\0");
    }
}
