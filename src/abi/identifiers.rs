//! The words that generated code cannot use as names, and scopes that hand out free ones.

use std::collections::HashSet;

/// Rust's keywords, and the prelude's names that a pattern would mean.
pub const RUST_KEYWORDS: &str = "_ abstract as async await become box break const continue crate do \
    dyn else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self Self static struct super trait true try type typeof unsafe unsized \
    use virtual where while yield None Some Ok Err";
pub const RUST_PRIMITIVES: &str = "str u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64";
/// Words that C leaves to programs and C++ does not.
pub const CXX_KEYWORDS: &str = "catch class const_cast delete dynamic_cast explicit export friend \
    mutable namespace new operator private protected public reinterpret_cast static_cast template this \
    throw try typeid typename using virtual";

/// Whether one of `lists`, which have spaces between their words, holds `word`.
pub fn is_listed(lists: &[&str], word: &str) -> bool {
    lists.iter().any(|list| list.contains(word) && list.split(' ').any(|each| each == word))
}

/// The names that are taken in one Rust scope.
#[derive(Clone)]
pub struct Scope {
    reserved: &'static [&'static str],
    taken: HashSet<String>,
}

impl Scope {
    pub fn new(reserved: &'static [&'static str]) -> Self {
        Self { reserved, taken: HashSet::new() }
    }

    /// `wanted`, with `_` after a reserved word and a number after a name that is taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = identifier(wanted);
        if is_listed(&[RUST_KEYWORDS], &name) || is_listed(self.reserved, &name) {
            name.push('_');
        }
        let (stem, mut number) = (name.trim_end_matches('_').to_owned(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

fn identifier(text: &str) -> String {
    let mut name = String::new();
    for c in text.chars() {
        match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' => name.push(c),
            _ if c.is_ascii() => name.push('_'),
            _ => name.push_str(&format!("u{:x}", u32::from(c))),
        }
    }
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_claim_is_a_new_identifier() {
        let mut scope = Scope::new(&["load"]);
        let wanted = ["in", "in", "load", "a", "a", "a_2", "3d", "", "é$"];
        let expected = ["in_", "in_2", "load_", "a", "a_2", "a_2_2", "_3d", "__", "ue9_"];
        assert_eq!(wanted.map(|name| scope.claim(name)), expected);
    }
}
