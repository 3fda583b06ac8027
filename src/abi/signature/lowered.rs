//! An index of `NAME.cudafe1.gpu`, the plain C that the device pass lowers a source to.
//!
//! The file is mostly function bodies and unused types, so a definition is only located
//! here, and parsed when an interface turns out to need it.

use std::collections::{BTreeMap, HashMap};

use super::declaration::{Body, Declaration, Parser};

/// How the names of the members that only fill a gap begin.
pub const PADDING: &str = "__nv_no_debug_dummy";
pub const END_PADDING: &str = "__nv_no_debug_dummy_end";

#[derive(Default)]
pub struct Lowered<'a> {
    pub text: &'a str,
    /// Where each struct, union or enum is defined.
    pub tags: HashMap<&'a str, usize>,
    pub typedefs: HashMap<&'a str, Declaration<'a>>,
    pub variables: BTreeMap<&'a str, Declaration<'a>>,
    /// Where the parameters of each kernel that is defined begin.
    pub kernels: BTreeMap<&'a str, usize>,
    /// Each `#pragma pack`, by where it is.
    packs: Vec<(usize, &'a str)>,
    /// Whether an empty class has an alignment. As a base it leaves no trace in this file.
    pub has_aligned_empty_class: bool,
}

impl<'a> Lowered<'a> {
    pub fn index(text: &'a str) -> Self {
        let mut lowered = Self { text, ..Self::default() };
        let mut offset = 0;
        for line in text.split('\n') {
            match line.as_bytes() {
                [b'#', b'p', ..] => {
                    let value = line.strip_prefix("#pragma pack(");
                    lowered
                        .packs
                        .extend(value.map(|value| (offset, value.trim_end_matches([')', '\r']))));
                }
                [b's' | b'u' | b'e' | b't' | b'_' | b' ', ..] => lowered.note(line, offset),
                _ => {}
            }
            offset += line.len() + 1;
        }
        lowered
    }

    fn note(&mut self, line: &'a str, mut offset: usize) {
        let first = line.trim_ascii_start().split_once(' ').unwrap_or_default().0;
        match first {
            // What the compiler makes up, such as `_Complex_float`, shares a line.
            "struct" | "union" | "enum" | "typedef" => {
                for statement in line.split(';') {
                    self.note_type(statement, offset);
                    offset += statement.len() + 1;
                }
            }
            _ if first.starts_with("__") && line.contains("__global__ ") => {
                let kernel = line.split_once(" void ").and_then(|(before, rest)| {
                    let (symbol, _) = rest.split_once('(')?;
                    let parameters = before.len() + " void ".len() + symbol.len() + 1;
                    Some((symbol.trim(), offset + parameters))
                });
                self.kernels.extend(kernel.filter(|_| !line.trim_ascii_end().ends_with(';')));
            }
            "static" | "__device__" | "__constant__" => {
                let variable = Parser::at(self.text, offset).declaration();
                self.variables.extend(variable.map(|variable| (variable.name, variable)));
            }
            _ => {}
        }
    }

    fn note_type(&mut self, statement: &'a str, offset: usize) {
        let (keyword, rest) = statement.trim_ascii_start().split_once(' ').unwrap_or_default();
        let aligned = rest.strip_prefix("__align__(").and_then(|rest| rest.split_once(") "));
        let (tag, rest) =
            aligned.map_or(rest, |(_, rest)| rest).split_once(' ').unwrap_or_default();
        if keyword == "typedef" {
            if let Some(typedef) = Parser::at(self.text, offset).declaration() {
                self.typedefs.entry(typedef.name).or_insert(typedef);
            }
        } else if rest.starts_with('{') {
            self.tags.entry(tag).or_insert(offset);
            let first_member = rest.strip_prefix("{char ");
            // On Windows, one with no alignment has a single such byte.
            self.has_aligned_empty_class |=
                first_member.is_some_and(|it| it.starts_with(END_PADDING) && it.contains('['));
        }
    }

    pub fn parameters(&self, kernel: &str) -> Option<Vec<Declaration<'a>>> {
        Parser::at(self.text, *self.kernels.get(kernel)?).parameters()
    }

    /// A struct's or union's members.
    pub fn record(&self, tag: &str) -> Option<Body<'a>> {
        let (keyword, attributes, mut parser) = self.after(tag)?;
        parser.body(keyword, attributes)
    }

    /// An enum's names and values, and its attributes.
    pub fn enumerators(&self, tag: &str) -> Option<(Vec<(&'a str, i128)>, String)> {
        self.after(tag)?.2.enumerators()
    }

    /// The argument of the `#pragma pack` in force at `offset`. Empty for none.
    pub fn pack_at(&self, offset: usize) -> &'a str {
        self.packs[..self.packs.partition_point(|(at, _)| *at < offset)]
            .last()
            .map_or("", |(_, value)| value)
    }

    fn after(&self, tag: &str) -> Option<(&'a str, String, Parser<'a>)> {
        let mut parser = Parser::at(self.text, *self.tags.get(tag)?);
        let (keyword, mut attributes) = (parser.advance(), String::new());
        parser.attributes(&mut attributes)?;
        parser.advance();
        Some((keyword, attributes, parser))
    }
}
