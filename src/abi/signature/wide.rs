//! Tells `__int128` from `long long`: the device pass spells both the second way.

use std::cell::OnceCell;

use super::demangle::demangle;
use super::types::Type;
use crate::abi::cxx::words;

/// The statements of the preprocessed source that name a 128-bit integer.
pub struct WideStatements<'a> {
    source: &'a str,
    /// Found on first use, since few interfaces have a `long long`.
    found: OnceCell<Vec<(usize, &'a str)>>,
}

impl<'a> WideStatements<'a> {
    pub fn new(source: &'a str) -> Self {
        let found = OnceCell::new();
        Self { source, found }
    }

    /// Whether the source declares `name` as a 128-bit integer on `line`.
    pub fn declares(&self, name: &str, line: usize) -> bool {
        let name = demangle(name);
        let name = name.rsplit("::").next().unwrap_or(&name);
        let statements = self.found.get_or_init(|| statements(self.source));
        statements.iter().any(|(first_line, statement)| {
            let lines = *first_line..=first_line + statement.matches('\n').count();

            lines.contains(&line) && words(statement).any(|word| word == name)
        })
    }
}

fn statements(source: &str) -> Vec<(usize, &str)> {
    const ENDS: [char; 6] = [';', '{', '}', '(', ')', '"'];
    let statement = |(at, _)| {
        let start = source[..at].rfind(ENDS).map_or(0, |end| end + 1);
        // Parameters are left to the launch stubs, which tell them apart.
        (!source[..start].ends_with('(')).then_some(())?;
        let text = source[start..at].trim_start();
        let start = at - text.len();
        let end = source[at..].find(ENDS).map_or(source.len(), |end| at + end);
        let first_line = line_at(source, at).saturating_sub(text.matches('\n').count());
        Some((first_line, &source[start..end]))
    };
    source.match_indices("int128").filter_map(statement).collect()
}

/// The source line that `offset` came from, by the line marker before it.
pub fn line_at(text: &str, offset: usize) -> usize {
    let marker = |line: &str| {
        let rest = line.strip_prefix('#')?.trim_start_matches("line");
        rest.split_ascii_whitespace().next()?.parse::<usize>().ok()
    };
    let earlier = text[..offset].rsplit('\n').skip(1).enumerate();
    let mut marked = earlier.filter_map(|(between, line)| marker(line)?.checked_add(between));
    marked.next().unwrap_or(0)
}

/// Replaces the 64-bit integer inside `ty` with the 128-bit one.
pub fn widen(ty: &mut Type) {
    use super::types::Scalar::{I64, I128, U64, U128};
    match ty {
        Type::Pointer { to: inner, .. } | Type::Array { of: inner, .. } => widen(inner),
        Type::Scalar(scalar @ I64) => *scalar = I128,
        Type::Scalar(scalar @ U64) => *scalar = U128,
        _ => {}
    }
}
