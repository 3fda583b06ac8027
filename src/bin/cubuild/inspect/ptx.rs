//! PTX text.

use cubuild::Image;
use cubuild::internals::arch::Target;

use super::module::{Damage, Entry, Payload};

/// The directive that every module starts with.
pub const START: &[u8] = b".version";

/// Whether the first thing in the file, comments aside, is PTX's first directive.
pub fn starts(bytes: &[u8]) -> bool {
    Tokens::new(bytes).next() == Some(START)
}

/// A file of PTX.
pub fn read_file(bytes: &[u8]) -> Result<Entry, Damage> {
    let mut tokens = Tokens::new(bytes);
    let entry = header(&mut tokens).ok_or("the PTX has no valid `.version` and `.target`")?;
    let body = Body::read(tokens);
    if body.unfinished {
        return Err("the PTX is cut short".into());
    }
    Ok(Entry { size: bytes.len() as u64, empty: !body.has_code, ..entry })
}

/// The PTX that starts a run of data, if it is a module and not merely text about one, and how
/// far reading went. Rust's strings have no terminator, so it ends with its last definition.
pub fn read_embedded(bytes: &[u8]) -> (Option<Entry>, usize) {
    const MAX_HEADER_BYTES: usize = 256;
    let mut tokens = Tokens::new(&bytes[..bytes.len().min(MAX_HEADER_BYTES)]);
    let Some(entry) = header(&mut tokens) else {
        return (None, 0);
    };
    let body = Body::read(Tokens { bytes, at: tokens.at });
    (body.has_code.then_some(Entry { size: body.end as u64, ..entry }), body.read)
}

fn header(tokens: &mut Tokens) -> Option<Entry> {
    let mut word = || str::from_utf8(tokens.next()?).ok();
    let (".version", isa, ".target", target) = (word()?, word()?, word()?, word()?) else {
        return None;
    };
    let target = target.strip_prefix("sm_").or(target.strip_prefix("compute_"))?;
    let code = Payload::Loadable(Image::ptx(Target::parse(target)?));
    Some(Entry::new(code, 0).with_isa(isa.parse().ok()?))
}

#[derive(Default)]
struct Body {
    /// The end of the last whole definition.
    end: usize,
    read: usize,
    has_code: bool,
    unfinished: bool,
}

impl Body {
    fn read(mut tokens: Tokens) -> Self {
        let mut body = Self { read: tokens.at, ..Self::default() };
        let mut depth = 0_usize;
        let mut in_function = false;
        while let Some(token) = tokens.next() {
            match token {
                START => break,
                b".entry" | b".func" => in_function = true,
                b"{" => depth += 1,
                b"}" if depth > 1 => depth -= 1,
                b"}" if depth == 1 => {
                    body.has_code |= in_function;
                    (depth, in_function, body.end) = (0, false, tokens.at);
                }
                b";" if depth == 0 => in_function = false,
                _ => {}
            }
            body.read = tokens.at;
        }
        body.unfinished = in_function || depth > 0;
        body
    }
}

/// Words, strings and single marks, without comments, up to the first byte that is not text.
struct Tokens<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 } }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'$');
        loop {
            let rest = &self.bytes[self.at..];
            let (length, is_token) = match rest {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => (Some(1), false),
                [b'/', b'/', ..] => (memchr::memchr2(b'\n', 0, rest), false),
                [b'/', b'*', tail @ ..] => {
                    (memchr::memmem::find(tail, b"*/").map(|n| n + 4), false)
                }
                [b'"', tail @ ..] => (memchr::memchr2(b'"', b'\n', tail).map(|n| n + 2), true),
                [first, ..] if in_word(first) => (rest.iter().position(|b| !in_word(b)), true),
                [first, ..] if first.is_ascii_graphic() => (Some(1), true),
                _ => return None,
            };
            let length = length.unwrap_or(rest.len());
            self.at += length;
            if is_token {
                return Some(&rest[..length]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = ".version 8.7\n.target sm_90a, debug\n.entry k() { { ret; } }";

    #[test]
    fn a_file_is_read_as_editors_leave_it() {
        let text = format!("\u{feff}// é {{\n/* .version 1.0 */\t{KERNEL}\n.file 1 \"{{\"\n");
        let entry = read_file(text.replace('\n', "\r\n").as_bytes()).unwrap();
        assert_eq!(entry.code.to_string(), "compute_90a");
        assert_eq!(entry.driver.unwrap().to_string(), "12.8");
        assert!(!entry.empty);
    }

    #[test]
    fn a_file_cut_inside_a_kernel_is_damaged() {
        for end in KERNEL.find(" k(").unwrap()..KERNEL.len() {
            assert!(read_file(&KERNEL.as_bytes()[..end]).is_err(), "{}", &KERNEL[..end]);
        }
    }

    #[test]
    fn embedded_text_ends_with_its_last_definition() {
        let (entry, _) = read_embedded(format!("{KERNEL}\nother text\n{KERNEL}").as_bytes());
        assert_eq!(entry.unwrap().size, KERNEL.len() as u64);
        assert!(read_embedded(b".version 8.7\n.target sm_90\n is how PTX starts").0.is_none());
    }
}
