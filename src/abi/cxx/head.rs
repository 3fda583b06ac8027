//! One declaration, read up to its body or its semicolon.

use std::ops::Range;

use super::tokens::{Token, closing, is_builtin_type, is_qualifier, takes_operand};

/// What the tokens before a body say about a declaration.
#[derive(Clone, Debug, Default)]
pub struct Head<'a> {
    /// The names that it declares.
    pub names: Vec<&'a str>,
    /// The tokens between a function's parentheses.
    pub parameters: Option<Range<usize>>,
    /// The class of a member that is defined outside it.
    pub qualifier: Option<&'a str>,
    pub host: bool,
    pub device: bool,
    pub kernel: bool,
    pub class: bool,
    pub enumeration: bool,
    pub namespace: bool,
    /// `typedef` or `using`.
    pub alias: bool,
    pub template: bool,
    pub constexpr: bool,
    /// `const` or `constexpr`.
    pub constant: bool,
    /// Its type comes from its body.
    pub deduced: bool,
    /// `static` or `inline`: no other file can link to it.
    pub local: bool,
    pub is_static: bool,
    pub is_virtual: bool,
    /// Whether an `extern "..."` says C.
    pub extern_c: Option<bool>,
    /// The index of the `;`, `{` or `}` that ends it.
    pub end: usize,
}

impl<'a> Head<'a> {
    pub fn read(tokens: &[Token<'a>], start: usize) -> Self {
        let mut head = Self::default();
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        let mut name = None;
        let mut angles = 0_usize;
        // Past `=`, a base list or a constructor's `:`, no word is a declared name.
        let (mut initialiser, mut list) = (false, false);
        let mut constrained = false;
        let mut at = start;
        while at < tokens.len() {
            let token = &tokens[at];
            let declaring = angles == 0 && !initialiser && !list && head.parameters.is_none();
            match token.text {
                ";" | "}" => break,
                // The braces of a requires-expression are no body.
                "requires" if constrained && matches!(text(at - 1), "requires" | "&&" | "||") => {
                    for bracket in ["(", "{"] {
                        if text(at + 1) == bracket {
                            at = closing(tokens, at + 1);
                        }
                    }
                }
                "requires" => constrained = true,
                "{" => {
                    let close = closing(tokens, at);
                    let member = list
                        && head.parameters.is_some()
                        && (tokens[at - 1].is_name() || text(at - 1) == ">");
                    let argument = angles > 0 && matches!(text(close + 1), ">" | "," | "&&" | "||");
                    let opens = head.parameters.is_some()
                        || head.namespace
                        || head.enumeration
                        || head.class
                        || head.extern_c.is_some() && name.is_none();
                    if opens && !initialiser && !member && !argument {
                        break;
                    }
                    at = close;
                }
                "(" => {
                    let close = closing(tokens, at);
                    let operand = at > start && takes_operand(text(at - 1));
                    if operand {
                        head.note_attributes(&tokens[at..=close]);
                    } else if declaring && matches!(text(at + 1), "*" | "&") {
                        // `void (*name)(int)`, or a function that returns such a pointer.
                        let inner = (at..close).find(|inner| tokens[*inner].is_name());
                        name = inner.map(text);
                        if let Some(inner) = inner.filter(|inner| text(inner + 1) == "(") {
                            head.parameters = Some(inner + 2..closing(tokens, inner + 1));
                        }
                        initialiser = head.parameters.is_none();
                    } else if declaring && name != Some("operator") && groups(tokens, at, close) {
                        at += 1;
                        continue;
                    } else if declaring && !head.alias {
                        head.parameters = Some(at + 1..close.max(at + 1));
                    }
                    at = close;
                }
                "[" => at = closing(tokens, at),
                "<" if !initialiser => angles += 1,
                ">" => angles = angles.saturating_sub(1),
                _ if angles > 0 => {}
                "=" => initialiser = true,
                ":" => list = true,
                "," if head.parameters.is_none() && !head.class => {
                    head.names.extend(name.take());
                    // After an initialiser the comma may be within template arguments.
                    if matches!(text(at + 2), "=" | ";" | "," | "[" | ":") {
                        (initialiser, list) = (false, false);
                    }
                }
                "->" => head.deduced &= head.parameters.is_none(),
                "operator" if declaring => {
                    name = Some("operator");
                    at += 1;
                    while !matches!(text(at + 1), "(" | ";" | "") {
                        at += 1;
                    }
                }
                _ if !declaring || !token.is_word() => {}
                word if token.is_name() => {
                    let qualified = at >= start + 2 && matches!(text(at - 1), "::" | "~");
                    head.qualifier = name.filter(|_| qualified);
                    // `struct Tag variable{}` defines no class.
                    let follows_tag = name.is_some() && !qualified;
                    head.class &= !follows_tag;
                    name = Some(word);
                }
                word => head.note_keyword(word, text(at + 1)),
            }
            at += 1;
        }
        head.names.extend(name);
        head.end = at.min(tokens.len());
        head
    }

    fn note_keyword(&mut self, word: &str, next: &str) {
        match word {
            "struct" | "class" | "union" => self.class = !self.enumeration,
            "enum" => self.enumeration = true,
            "namespace" => self.namespace = true,
            "typedef" | "using" => self.alias = true,
            "template" => self.template = true,
            "constexpr" | "consteval" => (self.constexpr, self.constant) = (true, true),
            "const" => self.constant = true,
            "auto" => self.deduced = true,
            "static" => (self.local, self.is_static) = (true, true),
            "inline" | "__inline__" | "__inline" => self.local = true,
            "virtual" => self.is_virtual = true,
            "extern" if next.starts_with('"') => self.extern_c = Some(next == "\"C\""),
            _ => {}
        }
    }

    fn note_attributes(&mut self, operand: &[Token]) {
        for token in operand.iter().filter(|token| token.text.len() > 3) {
            match token.text.trim_matches('_') {
                "host" => self.host = true,
                "device" | "constant" | "managed" | "shared" => self.device = true,
                "global" => self.kernel = true,
                "auto" => self.deduced = true,
                _ => {}
            }
        }
    }

    pub fn name(&self) -> &'a str {
        self.names.first().copied().unwrap_or_default()
    }
}

/// Whether the parentheses at `open` only surround a declarator, as in `int (max)(int)`.
fn groups(tokens: &[Token], open: usize, close: usize) -> bool {
    const MAX_PARENTHESES: usize = 8;
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let first =
        open + tokens[open..].iter().take(MAX_PARENTHESES).take_while(|t| t.text == "(").count();
    let length = tokens[first..].iter().take_while(|t| t.is_name() || t.text == "::").count();
    let before = text(open.wrapping_sub(1));
    let follows_type = is_builtin_type(before) || matches!(before, "*" | "&" | "(");
    match text(first + length) {
        ")" => length > 0 && (follows_type || text(close + 1) == "("),
        "(" => length > 0 && follows_type,
        _ => false,
    }
}

/// The name of each named parameter, and whether it is a pack.
pub fn parameter_names<'a>(tokens: &[Token<'a>]) -> Vec<Option<(&'a str, bool)>> {
    let mut names = Vec::new();
    let mut name = None;
    let (mut typed, mut default) = (false, false);
    let mut angles = 0_usize;
    let mut at = 0;
    while at < tokens.len() {
        let token = &tokens[at];
        let previous = if at == 0 { "" } else { tokens[at - 1].text };
        match token.text {
            "(" | "[" | "{" => {
                let close = closing(tokens, at);
                let pointer = tokens.get(at + 1).is_some_and(|next| matches!(next.text, "*" | "&"));
                if token.text == "(" && pointer && name.is_none() && angles == 0 && !default {
                    let inner = tokens[at..close].iter().find(|inner| inner.is_name());
                    name = inner.map(|inner| (inner.text, false));
                }
                typed |= previous == "decltype";
                at = close;
            }
            "<" => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            _ if angles > 0 => {}
            "," => {
                names.push(name.take());
                (typed, default) = (false, false);
            }
            "=" => default = true,
            "::" if !default => name = None,
            word if default || is_qualifier(word) => {}
            word if is_builtin_type(word) => typed = true,
            word if token.is_name() => {
                if typed && !matches!(previous, "::" | "template") {
                    name = Some((word, previous == "..."));
                }
                typed = true;
            }
            _ => {}
        }
        at += 1;
    }
    if !matches!(tokens, [] | [Token { text: "void", .. }]) {
        names.push(name);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::super::tokens::Lexer;
    use super::*;

    fn read(text: &str) -> (Head<'_>, Vec<Token<'_>>) {
        let tokens: Vec<_> = Lexer::new(text).collect();
        (Head::read(&tokens, 0), tokens)
    }

    #[test]
    fn functions_end_at_their_body() {
        for (text, name) in [
            ("template <class T, int N = (1 > 0)> static Box<T> f(T a = {}) { x; }", "f"),
            ("__attribute__((launch_bounds(P{}.n))) void k(int) { x; }", "k"),
            ("Pool::Pool(int n) noexcept : a{n}, b<int>{2}, c(3) { x; }", "Pool"),
            ("bool operator<(A a, A b) { x; }", "operator"),
            ("int operator()(int) const { x; }", "operator"),
            ("void (*handler(int signal))(int) { x; }", "handler"),
            ("struct Result make() { x; }", "make"),
            ("Size ((max))(int a) { x; }", "max"),
            ("int (whole(int *a)) { x; }", "whole"),
            ("Box(Size) { x; }", "Box"),
            ("operator int() const { x; }", "operator"),
            ("void f(T a) requires requires(T b) { b; } && requires { T(); } { x; }", "f"),
            ("void f() && requires (N > 1) { x; }", "f"),
            ("template <class T, enable_if_t<is_a<T>{}, int> = 0> auto g() -> T { x; }", "g"),
        ] {
            let (head, tokens) = read(text);
            assert_eq!((head.name(), tokens[head.end + 1].text), (name, "x"), "{text}");
            assert!(head.parameters.is_some() && !head.deduced, "{text}");
        }
    }

    #[test]
    fn other_declarations_give_every_name() {
        for (text, names) in [
            ("unsigned a = f(1, 2), b[3] = {1}, c;", &["a", "b", "c"][..]),
            ("typedef int (*callback)(int size);", &["callback"]),
            ("using real = std::conditional_t<A, float, double>;", &["real"]),
            ("constexpr Shape<1, 2> shape{3};", &["shape"]),
            ("unsigned low : 3, high : 5;", &["low", "high"]),
            ("struct alignas(16) Derived final : public Base<int>, Other {", &["Derived"]),
        ] {
            let (head, tokens) = read(text);
            assert_eq!((&head.names[..], head.end), (names, tokens.len() - 1), "{text}");
            assert!(head.parameters.is_none(), "{text}");
        }
    }

    #[test]
    fn parameters_are_named_or_not() {
        let text = "const Fr, unsigned int, std::size_t, const ns::Pair<A, B> *__restrict__ p, \
                    T (*roots)[N], void (*)(int n), bool mont = a, typename T::X x[], Ts... rest";
        let tokens: Vec<_> = Lexer::new(text).collect();
        let names: Vec<_> =
            parameter_names(&tokens).iter().map(|n| n.map_or("", |n| n.0)).collect();
        assert_eq!(names, ["", "", "", "p", "roots", "", "mont", "x", "rest"]);
        assert_eq!(parameter_names(&tokens)[8], Some(("rest", true)));
    }
}
