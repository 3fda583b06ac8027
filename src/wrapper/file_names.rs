//! Decides whether the front ends' results hold for any value of `__FILE__`.
//!
//! CMake gives nvcc absolute paths, so one `CHECK(..)` macro makes a pass's text differ in every
//! checkout. Where each such string is only handed to an ordinary function, as in
//!
//! ```text
//! fail("/home/a/src/x.cu", 12);
//! ```
//!
//! no front end can compute with it, and the cache keeps the text without its folder. Any other
//! use, such as `sizeof(__FILE__)` or a call of a `constexpr` function, stays in the key.

use std::collections::HashSet;
use std::fs;

use crate::abi::cxx::Lexer;
use crate::cache::PathDependence;
use crate::compile::PassText;
use crate::util::bytes::contains;

pub fn can_hide(pass: &PassText<'_>) -> bool {
    let spells_folder = |text: &[u8]| pass.paths.dependence_of(text) > PathDependence::None;
    let Some(text) = str::from_utf8(pass.text).ok().filter(|_| spells_folder(pass.text)) else {
        return false;
    };
    let Some(names) = passed_strings(text, &|string| spells_folder(string.as_bytes())) else {
        return false;
    };
    // A path that someone wrote out does not move with the checkout.
    let is_in = |text: &[u8]| names.iter().any(|name| contains(text, name.as_bytes()));
    !names.is_empty()
        && names.iter().all(|name| pass.read.iter().any(|path| path == name))
        && !pass.args.iter().any(|arg| arg.contains('=') && is_in(arg.as_bytes()))
        && !pass.read.iter().any(|path| fs::read(path).map_or(true, |text| is_in(&text)))
        && !text.lines().any(|line| line.starts_with('#') && spells_folder(line.as_bytes()))
}

/// The distinct strings in `text` that `is_path` picks, if each is a whole argument of a function
/// that is no template and cannot run at compile time.
fn passed_strings<'a>(text: &'a str, is_path: &dyn Fn(&str) -> bool) -> Option<HashSet<&'a str>> {
    let (mut strings, mut callees) = (HashSet::new(), HashSet::new());
    let (mut ordinary, mut special) = (HashSet::new(), HashSet::new());
    // For each open bracket, the token before it if it is a parenthesis.
    let mut open: Vec<&str> = Vec::new();
    let (mut is_special, mut before) = (false, ["", ""]);
    let mut tokens = Lexer::new(text).map(|token| token.text).peekable();
    while let Some(token) = tokens.next() {
        match token {
            "constexpr" if before[1] == "if" => {}
            "constexpr" | "consteval" | "template" => is_special = true,
            "(" if is_special => _ = special.insert(before[1]),
            "(" if matches!(before[0], "void" | "int" | "bool") => _ = ordinary.insert(before[1]),
            ";" | "{" | "}" => is_special = false,
            _ if token.ends_with('"') && is_path(token) => {
                let ends_argument = matches!(tokens.peek(), Some(&("," | ")")));
                if !matches!(before[1], "(" | ",") || !ends_argument {
                    return None;
                }
                strings.insert(token.strip_prefix('"')?.strip_suffix('"')?);
                callees.insert(*open.last()?);
            }
            _ => {}
        }
        match token {
            "(" => open.push(before[1]),
            "{" | "[" => open.push(""),
            ")" | "}" | "]" => _ = open.pop(),
            _ => {}
        }
        before = [before[1], token];
    }
    // The compilers know what these do.
    let is_built_in = |name: &str| ["str", "mem", "bcmp"].iter().any(|it| name.starts_with(it));
    let is_opaque =
        |name: &&str| ordinary.contains(name) && !special.contains(name) && !is_built_in(name);
    callees.iter().all(is_opaque).then_some(strings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_only_passed(code: &str) -> bool {
        let declared = "void fail(const char *, int); constexpr int hash(const char *, int) { return 0; }
            template <int N> void sized(const char (&)[N], int); int strncmp(const char *, const char *, int);";
        let text = format!("{declared} void f() {{ {code} }}").replace("FILE", "\"/a/b.cu\"");
        passed_strings(&text, &|string| string.contains("/a/")).is_some()
    }

    #[test]
    fn a_name_that_is_only_passed_on_can_be_hidden() {
        assert!(is_only_passed("fail(FILE, 1);"));
        assert!(is_only_passed("if constexpr (true) fail(\")(\", g(1), \n# 3 \"b.h\"\nFILE);"));
    }

    #[test]
    fn a_name_that_a_front_end_could_compute_with_cannot() {
        for code in [
            "fail(0, sizeof(FILE));",
            "fail(0, FILE[3]);",
            "fail(FILE + 2, 1);",
            "fail(\"at \" FILE, 1);",
            "k<hash(FILE, 1)>();",
            "sized(FILE, 1);",
            "strncmp(FILE, \"\", 1);",
            "Place place(FILE, 1);",
            "fail({FILE, 1});",
            "char copy[] = FILE;",
            "fail(FILE, 1); } constexpr void fail(const char *, long) {",
        ] {
            assert!(!is_only_passed(code), "{code}");
        }
    }
}
