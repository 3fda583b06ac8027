//! Regular expressions that are written in the source.

use regex::Regex;

/// `pattern` is a literal, so a mistake in it fails the first test that gets here.
pub fn compile(pattern: &'static str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// What the groups of the first match hold.
pub fn groups<'a, const N: usize>(pattern: &'static str, text: &'a str) -> Option<[&'a str; N]> {
    Some(compile(pattern).captures(text)?.extract().1)
}
