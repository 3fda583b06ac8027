//! PTX text.

use cubuild::Image;
use cubuild::internals::arch::Target;

use super::module::{Damage, Depth, Entry, Kernel, Payload};

/// The directive that every module starts with.
pub const START: &[u8] = b".version";

/// Whether the first thing in the file, comments aside, is PTX's first directive.
pub fn starts(bytes: &[u8]) -> bool {
    Tokens::new(bytes).next() == Some(START)
}

/// A file of PTX.
pub fn read_file(bytes: &[u8], depth: Depth) -> Result<Entry, Damage> {
    let mut tokens = Tokens::new(bytes);
    let entry = header(&mut tokens).ok_or("the PTX has no valid `.version` and `.target`")?;
    let body = Body::read(tokens);
    if body.unfinished {
        return Err("the PTX is cut short".into());
    }
    let empty = body.kernels.is_empty();
    let kernels = (depth == Depth::Kernels).then_some(body.kernels);
    Ok(Entry { size: bytes.len() as u64, empty, kernels, ..entry })
}

/// The PTX that starts a run of data, if it is a module and not merely text about one, and how
/// far reading went. Rust's strings have no terminator, so it ends with its last definition.
pub fn read_embedded(bytes: &[u8], depth: Depth) -> (Option<Entry>, usize) {
    const MAX_HEADER_BYTES: usize = 256;
    let mut tokens = Tokens::new(&bytes[..bytes.len().min(MAX_HEADER_BYTES)]);
    let Some(entry) = header(&mut tokens) else {
        return (None, 0);
    };
    let body = Body::read(Tokens { bytes, at: tokens.at });
    let has_code = !body.kernels.is_empty();
    let kernels = (depth == Depth::Kernels).then_some(body.kernels);
    (has_code.then_some(Entry { size: body.end as u64, kernels, ..entry }), body.read)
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
    kernels: Vec<Kernel>,
    unfinished: bool,
}

impl Body {
    fn read(mut tokens: Tokens) -> Self {
        let mut body = Self { read: tokens.at, ..Self::default() };
        let mut depth = 0_usize;
        // Where the function starts, and its name. A result in brackets may come before that.
        let (mut start, mut name, mut in_brackets) = (None, None, false);
        while let Some(token) = tokens.next() {
            match token {
                START => break,
                b".entry" | b".func" => start = start.or(Some(tokens.at - token.len())),
                b"{" => depth += 1,
                b"}" if depth > 1 => depth -= 1,
                b"}" if depth == 1 => {
                    body.kernels.extend(start.map(|start| Kernel {
                        symbol: String::from_utf8_lossy(name.unwrap_or_default()).into_owned(),
                        size: (tokens.at - start) as u64,
                    }));
                    (depth, start, name, body.end) = (0, None, None, tokens.at);
                }
                b";" if depth == 0 => (start, name) = (None, None),
                b"(" | b")" => in_brackets = token == b"(",
                [b'.', ..] => {}
                _ if start.is_some() && !in_brackets => name = name.or(Some(token)),
                _ => {}
            }
            body.read = tokens.at;
        }
        body.unfinished = start.is_some() || depth > 0;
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
        let entry = read_file(text.replace('\n', "\r\n").as_bytes(), Depth::Images).unwrap();
        assert_eq!(entry.code.to_string(), "compute_90a");
        assert_eq!(entry.driver.unwrap().to_string(), "12.8");
        assert!(!entry.empty);
    }

    #[test]
    fn a_file_cut_inside_a_kernel_is_damaged() {
        for end in KERNEL.find(" k(").unwrap()..KERNEL.len() {
            assert!(
                read_file(&KERNEL.as_bytes()[..end], Depth::Images).is_err(),
                "{}",
                &KERNEL[..end]
            );
        }
    }

    #[test]
    fn each_definition_is_weighed() {
        let function = ".func (.param .b32 result) f(.param .b32 x) { ret; }";
        let text = format!("{KERNEL}\n.extern .func g();\n.global .b8 t[1] = {{1}};\n{function}");
        let kernels = read_file(text.as_bytes(), Depth::Kernels).unwrap().kernels.unwrap();
        let found: Vec<_> = kernels.iter().map(|it| (&*it.symbol, it.size as usize)).collect();
        assert_eq!(found, [("k", ".entry k() { { ret; } }".len()), ("f", function.len())]);
    }

    #[test]
    fn embedded_text_ends_with_its_last_definition() {
        let (entry, _) =
            read_embedded(format!("{KERNEL}\nother text\n{KERNEL}").as_bytes(), Depth::Images);
        assert_eq!(entry.unwrap().size, KERNEL.len() as u64);
        assert!(
            read_embedded(b".version 8.7\n.target sm_90\n is how PTX starts", Depth::Images)
                .0
                .is_none()
        );
    }
}
