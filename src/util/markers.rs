//! The line markers of preprocessed C, which say where each line came from.

use super::bytes::find_byte;

/// A line such as `# 12 "a.h" 1 3`, or MSVC's `#line 12 "a.h"`.
#[derive(Clone, Copy, Debug)]
pub struct Marker<'a> {
    /// Where the path starts in the text.
    pub start: usize,
    /// The path, the closing quote and the flags.
    pub rest: &'a [u8],
    /// From the `#` to the opening quote.
    head: &'a [u8],
}

impl<'a> Marker<'a> {
    /// Where the marker is in the text, without its line end.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start - self.head.len()..self.start + self.rest.len()
    }

    /// The number of the line that follows.
    pub fn line(&self) -> u32 {
        let mut number = 0_u32;
        for byte in self.head {
            if let b'0'..=b'9' = byte {
                number = number.saturating_mul(10).saturating_add((byte - b'0') as u32);
            }
        }
        number
    }

    /// The path with its C escapes.
    pub fn escaped_path(&self) -> &'a [u8] {
        let mut end = self.rest.len();
        while end > 0 && self.rest[end - 1] != b'"' {
            end -= 1;
        }
        &self.rest[..end.saturating_sub(1)]
    }

    pub fn path(&self) -> String {
        super::text::from_tool(unescaped(self.escaped_path()))
    }

    /// `1` enters a file, `2` returns to one, and `3` marks a system header. `#line` has no flags.
    pub fn flags(&self) -> Option<&'a [u8]> {
        self.rest.get(self.escaped_path().len() + 1..).filter(|_| self.head[1] != b'l')
    }

    /// The file that the preprocessor opened here, if it did.
    pub fn opened_file(&self) -> Option<String> {
        let opens = matches!(self.flags()?, [b' ', b'1', ..]) && !self.rest.starts_with(b"<");
        opens.then(|| self.path())
    }
}

/// Calls `visit` for each line marker of `text`.
pub fn each_marker<'a>(text: &'a [u8], mut visit: impl FnMut(Marker<'a>)) {
    let mut from = 0;
    while let Some(hash) = find_byte(text, b'#', from) {
        from = hash + 1;
        if hash > 0 && text[hash - 1] != b'\n' {
            continue;
        }
        let end = find_byte(text, b'\n', hash).unwrap_or(text.len());
        let mut at = if text[hash..].starts_with(b"#line") { hash + 5 } else { hash + 1 };
        while at < end && matches!(text[at], b' ' | b'0'..=b'9') {
            at += 1;
        }
        if at < end && text[at] == b'"' {
            visit(Marker { start: at + 1, rest: &text[at + 1..end], head: &text[hash..at + 1] });
        }
        from = end;
    }
}

/// gcc escapes quotes and backslashes; clang also writes non-ASCII bytes in octal.
fn unescaped(mut path: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(path.len());
    while let Some(slash) = find_byte(path, b'\\', 0) {
        bytes.extend_from_slice(&path[..slash]);
        let (byte, length) = match path[slash + 1..] {
            [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 3)
            }
            [b'n', ..] => (b'\n', 1),
            [b't', ..] => (b'\t', 1),
            [other, ..] => (other, 1),
            [] => (b'\\', 0),
        };
        bytes.push(byte);
        path = &path[slash + 1 + length..];
    }
    bytes.extend_from_slice(path);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opened_files_are_read_from_both_compilers_markers() {
        let text = br#"# 1 "<built-in>" 1
# 1 "a \"b\".h" 1 3 4
# 9 "back.h" 2
# 1 "gr\303\266.h" 1
#pragma x "c.h" 1
"#;
        let mut files = Vec::new();
        each_marker(text, |marker| files.extend(marker.opened_file()));
        assert_eq!(files, ["a \"b\".h", "grö.h"]);
    }
}
