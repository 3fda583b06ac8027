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
use crate::util::bytes::{contains, find_byte};

pub fn can_hide(pass: &PassText<'_>) -> bool {
    let spells_folder =
        |text: &str| pass.paths.dependence_of(text.as_bytes()) > PathDependence::None;
    let pieces = str::from_utf8(pass.text).map(pieces).unwrap_or_default();
    let Some(names) = passed_strings(&pieces, &spells_folder) else { return false };
    // A path that someone wrote out does not move with the checkout.
    let is_in = |text: &[u8]| names.iter().any(|name| contains(text, name.as_bytes()));
    !names.is_empty()
        && names.iter().all(|name| pass.read.iter().any(|path| path == name))
        && !pass.args.iter().any(|arg| arg.contains('=') && is_in(arg.as_bytes()))
        && !pass.read.iter().any(|path| fs::read(path).map_or(true, |text| is_in(&text)))
}

/// Cuts `text` after a statement every few kilobytes, so that only the pieces that matter are lexed.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let mut end = find_byte(text.as_bytes(), b'\n', 4096).map_or(text.len(), |at| at + 1);
        for line in text[end..].split_inclusive('\n') {
            end += line.len();
            if !line.starts_with('#') && line.trim_end().ends_with(';') {
                break;
            }
        }
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

/// The distinct strings that `has_path` picks, if each is a whole argument of a function that is no
/// template and cannot run at compile time.
fn passed_strings<'a>(
    pieces: &[&'a str],
    has_path: &dyn Fn(&str) -> bool,
) -> Option<HashSet<&'a str>> {
    let (mut strings, mut callees) = (HashSet::new(), HashSet::new());
    for piece in pieces.iter().filter(|piece| has_path(piece)) {
        if piece.lines().any(|line| line.starts_with('#') && has_path(line)) {
            return None;
        }
        // For each open bracket, the token before it if it is a parenthesis.
        let (mut open, mut before) = (Vec::new(), "");
        let mut tokens = Lexer::new(piece).map(|token| token.text).peekable();
        while let Some(token) = tokens.next() {
            match token {
                "(" => open.push(before),
                "{" | "[" => open.push(""),
                ")" | "}" | "]" => _ = open.pop(),
                _ if token.ends_with('"') && has_path(token) => {
                    let ends_argument = matches!(tokens.peek(), Some(&("," | ")")));
                    if !matches!(before, "(" | ",") || !ends_argument {
                        return None;
                    }
                    strings.insert(token.strip_prefix('"')?.strip_suffix('"')?);
                    callees.insert(*open.last()?);
                }
                _ => {}
            }
            before = token;
        }
    }
    callees.iter().all(|name| is_opaque(pieces, name)).then_some(strings)
}

/// Whether `name` is declared as an ordinary function, and never as one that a front end can run.
fn is_opaque(pieces: &[&str], name: &str) -> bool {
    // The compilers know what these do.
    if name.is_empty() || ["str", "mem", "bcmp"].iter().any(|it| name.starts_with(it)) {
        return false;
    }
    let mut is_ordinary = false;
    for piece in pieces.iter().filter(|piece| contains(piece.as_bytes(), name.as_bytes())) {
        let (mut is_special, mut before) = (false, ["", ""]);
        for token in Lexer::new(piece).map(|token| token.text) {
            match token {
                "constexpr" if before[1] == "if" => {}
                "constexpr" | "consteval" | "template" => is_special = true,
                "(" if before[1] == name && is_special => return false,
                "(" if before[1] == name => {
                    is_ordinary |= matches!(before[0], "void" | "int" | "bool");
                }
                ";" | "{" | "}" => is_special = false,
                _ => {}
            }
            before = [before[1], token];
        }
    }
    is_ordinary
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_only_passed(code: &str) -> bool {
        let declared = "void fail(const char *, int); constexpr int hash(const char *, int) { return 0; }
            template <int N> void sized(const char (&)[N], int); int strncmp(const char *, const char *, int);";
        let answer = |filler: usize| {
            let filler = "int unrelated;\n".repeat(filler);
            let text = format!("{declared}\n{filler}void f() {{ {code} }}");
            let text = text.replace("FILE", "\"/a/b.cu\"");
            passed_strings(&pieces(&text), &|string| string.contains("/a/")).is_some()
        };
        // Wherever the text is cut.
        assert!((240..290).chain([2000]).all(|filler| answer(filler) == answer(0)), "{code}");
        answer(0)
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
            "fail(FILE, 1); }\ntemplate <class T>\n#pragma x;\nvoid\nfail(T, long) {",
            "fail(FILE, 1);\n#pragma message FILE\n",
        ] {
            assert!(!is_only_passed(code), "{code}");
        }
    }
}
