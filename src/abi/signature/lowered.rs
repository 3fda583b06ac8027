//! An index of `NAME.cudafe1.gpu`, the plain C that the device pass lowers a source to.
//!
//! The file is mostly function bodies and unused types, so a definition is only located
//! here, and parsed when an interface turns out to need it.

use std::collections::HashMap;

use super::declaration::{Attributes, Body, Declaration, Parser};

#[derive(Default)]
pub struct Lowered<'a> {
    pub text: &'a str,
    /// Where each struct, union or enum is defined, and the `#pragma pack` in force there.
    tags: HashMap<&'a str, (usize, Option<u64>)>,
    pub typedefs: HashMap<&'a str, Declaration<'a>>,
    pub variables: HashMap<&'a str, Declaration<'a>>,
    /// Where each kernel's parameters begin.
    kernels: HashMap<&'a str, usize>,
}

impl<'a> Lowered<'a> {
    pub fn index(text: &'a str) -> Self {
        let mut lowered = Self { text, ..Self::default() };
        let (mut offset, mut pack) = (0, None);
        for line in text.split('\n') {
            match line.as_bytes() {
                [b'#', b'p', ..] => {
                    if let Some(value) = line.strip_prefix("#pragma pack(") {
                        pack = value.trim_end().trim_end_matches(')').parse().ok();
                    }
                }
                [b's' | b'u' | b'e' | b't' | b'_' | b' ', ..] => lowered.note(line, offset, pack),
                _ => {}
            }
            offset += line.len() + 1;
        }
        lowered
    }

    fn note(&mut self, line: &'a str, offset: usize, pack: Option<u64>) {
        let (first, rest) = line.trim_start().split_once(' ').unwrap_or_default();
        let declaration = || Parser::at(self.text, offset).declaration();
        match first {
            "struct" | "union" | "enum" => {
                let (tag, rest) = rest.split_once(' ').unwrap_or_default();
                if rest.starts_with('{') {
                    self.tags.entry(tag).or_insert((offset, pack));
                }
            }
            "typedef" => {
                if let Some(typedef) = declaration() {
                    self.typedefs.entry(typedef.name).or_insert(typedef);
                }
            }
            _ if first.starts_with("__") && line.contains("__global__ ") => {
                let kernel = line.split_once(" void ").and_then(|(before, rest)| {
                    let (symbol, _) = rest.split_once('(')?;
                    let parameters = before.len() + " void ".len() + symbol.len() + 1;
                    Some((symbol.trim(), offset + parameters))
                });
                // The definition, which has the names, comes after the prototype.
                self.kernels.extend(kernel);
            }
            "static" | "extern" | "__device__" | "__constant__" => {
                let variable = declaration().map(|variable| (variable.name, variable));
                self.variables.extend(variable);
            }
            _ => {}
        }
    }

    pub fn parameters(&self, kernel: &str) -> Option<Vec<Declaration<'a>>> {
        Parser::at(self.text, *self.kernels.get(kernel)?).parameters()
    }

    /// A struct's or union's members, and its `#pragma pack`.
    pub fn record(&self, tag: &str) -> Option<(Body<'a>, Option<u64>)> {
        let (offset, pack) = *self.tags.get(tag)?;
        let mut parser = Parser::at(self.text, offset);
        let keyword = parser.advance();
        parser.advance();
        Some((parser.body(keyword)?, pack))
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> {
        self.tags.keys().copied()
    }

    pub fn enumerators(&self, tag: &str) -> Option<(Vec<(&'a str, i128)>, Attributes)> {
        let mut parser = Parser::at(self.text, self.tags.get(tag)?.0);
        parser.advance();
        parser.advance();
        parser.enumerators()
    }
}
