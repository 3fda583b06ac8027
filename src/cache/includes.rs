//! The names that a source file could make the preprocessor look for.
//!
//! Every quoted or bracketed name in a directive counts, in live and dead branches alike.
//! Too many names cost a few `stat` calls; too few would let a new header go unseen.

use crate::util::bytes::{contains, find_byte};

const QUESTION: &str = "__has_include";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Includes {
    /// Names in quotes, which are looked for beside the file first.
    pub quoted: Vec<String>,
    pub bracketed: Vec<String>,
    /// Whether a macro supplies the name of an `#include`.
    pub computed: bool,
    /// Whether a macro holds a `__has_include` or supplies its name, or `#embed` reads a file.
    pub untraceable: bool,
    /// Whether it is `#embed`.
    pub embeds: bool,
}

impl Includes {
    pub fn scan(text: &[u8]) -> Self {
        let mut found = Self::default();
        let mut from = 0;
        while let Some(hash) = find_byte(text, b'#', from) {
            let mut start = hash + 1;
            while start < text.len() && matches!(text[start], b' ' | b'\t') {
                start += 1;
            }
            from = start;
            match &text[start..] {
                [b'i', b'n', b'c', ..] | [b'i', b'm', b'p', ..] => {
                    from = line_end(text, start);
                    found.computed |= !found.add_names(&text[start..from]);
                }
                [b'e', b'm', b'b', b'e', b'd', ..] => {
                    (found.untraceable, found.embeds) = (true, true)
                }
                [b'i', b'f', b'd' | b'n', ..] => {}
                [b'i', b'f', ..] | [b'e', b'l', b'i', b'f', ..] | [b'd', b'e', b'f', ..] => {
                    from = line_end(text, start);
                    let line = &text[start..from];
                    found.add_names(line);
                    let is_in_macro = line.starts_with(b"def") && probes_headers(line);
                    found.untraceable |= is_in_macro || asks_by_macro(line);
                }
                _ => {}
            }
        }
        found
    }

    /// Returns whether the line holds a name.
    fn add_names(&mut self, line: &[u8]) -> bool {
        let mut any = false;
        for (open, close, names) in
            [(b'"', b'"', &mut self.quoted), (b'<', b'>', &mut self.bracketed)]
        {
            let mut from = 0;
            while let Some(start) = find_byte(line, open, from) {
                let Some(end) = find_byte(line, close, start + 1) else { break };
                let name = &line[start + 1..end];
                from = if open == close { end + 1 } else { start + 1 };
                // Inline assembly, comparisons and template arguments are not file names.
                let is_code = || name.iter().any(|byte| b";\n%|<*".contains(byte));
                if !name.is_empty() && name.len() < 4096 && name[0] != b' ' && !is_code() {
                    names.push(String::from_utf8_lossy(name).into_owned());
                    any = true;
                }
            }
        }
        any
    }
}

/// The end of a line and its continuations.
fn line_end(text: &[u8], mut from: usize) -> usize {
    while let Some(end) = find_byte(text, b'\n', from) {
        if !matches!(text[..end], [.., b'\\'] | [.., b'\\', b'\r']) {
            return end;
        }
        from = end + 1;
    }
    text.len()
}

/// Whether `text` could ask if a header exists. In a macro, the answer depends on where that is used.
pub fn probes_headers(text: &[u8]) -> bool {
    contains(text, QUESTION.as_bytes())
}

fn asks_by_macro(line: &[u8]) -> bool {
    if !probes_headers(line) {
        return false;
    }
    String::from_utf8_lossy(line).split(QUESTION).skip(1).any(|rest| {
        let argument = rest.trim_start_matches("_next").trim_start().strip_prefix('(');
        argument.is_some_and(|argument| !argument.trim_start().starts_with(['"', '<']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_name_a_header_is_seen() {
        let text = "\u{feff}#include \"a b.h\"\r\n  #  include_next <c/d.h>\n#if X < 3 && \\\n __has_include(<e.h>)\n#define F \"f.h\"";
        let found = Includes::scan(text.as_bytes());
        assert_eq!(found.quoted, ["a b.h", "f.h"]);
        assert_eq!(found.bracketed, ["c/d.h", "e.h"]);
        assert!(!found.computed && !found.untraceable);
    }

    #[test]
    fn names_from_macros_are_flagged() {
        assert!(Includes::scan(b"#include CONFIG\n").computed);
        assert!(Includes::scan(b"#if __has_include ( CONFIG )\n").untraceable);
        assert!(Includes::scan(b"#define HAS __has_include(\"a.h\")\n").untraceable);
        assert!(!Includes::scan(b"#if defined(__has_include)\n").untraceable);
    }
}
