//! The function bodies in megabytes of headers, found without reading most of their words.

use std::ops::Range;

use super::head::Head;
use super::tokens::{Lexer, Token, token_end};
use crate::util::collect::CollectVec;

/// The function bodies in `text[range]` on which no type and no constant can depend.
pub fn skippable_bodies(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let bytes = &text.as_bytes()[..range.end];
    let (mut bodies, mut head, mut at) = (Vec::new(), range.start, range.start);
    while let Some(mark) = next_mark(bytes, at) {
        at = mark + 1;
        if bytes[mark] == b'{' {
            let tokens: Vec<Token> = Lexer::within(text, head..at, 0, 0).collect_vec();
            let read = Head::read(&tokens, 0);
            let is_scope =
                read.class || read.namespace || read.extern_c.is_some() && read.names.is_empty();
            if read.parameters.is_some() || !is_scope {
                let Some(end) = block_end(bytes, at) else { break };
                bodies.extend(is_skippable(&read, &tokens).then_some(mark..end));
                at = end;
            }
        }
        head = at;
    }
    bodies
}

/// `tokens` end with the `{`. Braces in a declaration can cut it short, so its start is judged too.
fn is_skippable(head: &Head, tokens: &[Token]) -> bool {
    let [first, .., last, _] = tokens else { return false };
    head.parameters.is_some()
        && first.is_word()
        && matches!(last.text, ")" | "const" | "noexcept")
        && !tokens
            .iter()
            .any(|token| matches!(token.text, "constexpr" | "consteval" | "auto" | "requires"))
}

fn block_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 1_usize;
    while depth > 0 {
        at = next_mark(bytes, at)? + 1;
        match bytes[at - 1] {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
    }
    Some(at)
}

/// The next `{`, `}` or `;` outside parentheses, literals and directives.
fn next_mark(bytes: &[u8], mut at: usize) -> Option<usize> {
    let (end, mut depth) = (bytes.len(), 0_usize);
    while at < end {
        match bytes[at] {
            b'{' | b'}' | b';' if depth == 0 => return Some(at),
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            // A quote after a digit separates digits.
            b'\'' if at > 0 && bytes[at - 1].is_ascii_hexdigit() => {}
            b'"' | b'\'' => at = token_end(bytes, at) - 1,
            b'#' => {
                while at < end && bytes[at] != b'\n' {
                    at += 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_function_bodies_are_idle() {
        let text = r#"extern "C" { namespace a { template <class T> struct __attribute__((x)) B : C<T> {
            int f(D d = {}) const { one("}", '{', [] { 1'0; }); }
            constexpr int g() { if (x) { kept; } }
            constexpr B() : a{1}, b(2) { kept; }
            auto h() -> int { while (x) { kept; } }
            int table[2] = {1, 2};
            void i() requires requires (T t) { kept; } { kept; }
# 1 "{.h"
            B(int) : a(1) { two; }
        }; } } void unfinished() { kept;"#;
        let bodies: Vec<_> =
            skippable_bodies(text, 0..text.len()).into_iter().map(|body| &text[body]).collect();
        assert_eq!(bodies, [r#"{ one("}", '{', [] { 1'0; }); }"#, "{ two; }"]);
    }
}
