//! C++ text as tokens. Directive lines are passed over, and comments must be gone already.

/// A word, literal or operator, and where it starts in the text.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
    /// An index into the files of the translation unit.
    pub file: usize,
    pub line: u32,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// An identifier or a keyword.
    pub fn is_word(&self) -> bool {
        let bytes = self.text.as_bytes();
        let quoted = matches!(bytes[bytes.len() - 1], b'"' | b'\'');
        in_word(bytes[0]) && !bytes[0].is_ascii_digit() && !quoted
    }

    /// A word that a program can declare.
    pub fn is_name(&self) -> bool {
        // Unoptimised, each keyword costs a call, so most names are told by their first letter.
        self.is_word() && (self.text.as_bytes()[0] < b'_' || !is_keyword(self.text))
    }

    pub fn is_number(&self) -> bool {
        self.text.as_bytes()[0].is_ascii_digit()
    }
}

/// The tokens of `text[at..end]`.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    /// Those of `text` before `end`.
    bytes: &'a [u8],
    at: usize,
    end: usize,
    file: usize,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::within(text, 0..text.len(), 0, 1)
    }

    pub fn within(text: &'a str, range: std::ops::Range<usize>, file: usize, line: u32) -> Self {
        Self {
            text,
            bytes: &text.as_bytes()[..range.end],
            at: range.start,
            end: range.end,
            file,
            line,
        }
    }
}

// Indexed loops and `matches!`, not iterators: this runs unoptimised in build scripts.
impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let bytes = self.bytes;
        let mut at = self.at;
        while at < self.end {
            match bytes[at] {
                b'\n' => self.line = self.line.saturating_add(1),
                0..=b' ' => {}
                b'#' if at == 0 || bytes[at - 1] == b'\n' => {
                    while at + 1 < self.end && bytes[at + 1] != b'\n' {
                        at += 1;
                    }
                }
                _ => break,
            }
            at += 1;
        }
        self.at = at;
        if at == self.end {
            return None;
        }
        self.at = token_end(bytes, at);
        let text = &self.text[at..self.at];
        let token = Token { text, offset: at, file: self.file, line: self.line };
        if bytes[self.at - 1] == b'"' {
            self.line = self.line.saturating_add(text.matches('\n').count() as u32);
        }
        Some(token)
    }
}

/// The end of the token that starts at `start`.
pub fn token_end(bytes: &[u8], start: usize) -> usize {
    let first = bytes[start];
    let mut at = start + 1;
    if matches!(first, b'(' | b')' | b',' | b';' | b'{' | b'}') {
        return at;
    } else if !in_word(first) {
        return match bytes[start..] {
            [b'"' | b'\'', ..] => quoted_end(bytes, start),
            [b'<', b'<', b'<', ..] | [b'.', b'.', b'.', ..] => start + 3,
            [b':', b':', ..] | [b'-', b'>', ..] | [b'<', b'<', ..] => start + 2,
            [b'&', b'&', ..] | [b'|', b'|', ..] | [b'<' | b'>' | b'=' | b'!', b'=', ..] => {
                start + 2
            }
            _ => at,
        };
    }
    let number = first.is_ascii_digit();
    while at < bytes.len() && (in_word(bytes[at]) || number && matches!(bytes[at], b'.' | b'\'')) {
        at += 1;
    }
    if at < bytes.len() && bytes[at] == b'"' && bytes[at - 1] == b'R' && at - start <= 3 {
        return raw_string_end(bytes, at);
    }
    at
}

fn quoted_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[start] {
            return at + 1;
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    // A lone quote, as in the prose of an `#error`.
    start + 1
}

fn raw_string_end(bytes: &[u8], quote: usize) -> usize {
    let Some(length) = bytes[quote + 1..].iter().take(17).position(|byte| *byte == b'(') else {
        return quote;
    };
    let closer = [b")", &bytes[quote + 1..quote + 1 + length], b"\""].concat();
    let found = bytes[quote..].windows(closer.len()).position(|window| window == closer);
    found.map_or(bytes.len(), |at| quote + at + closer.len())
}

/// A backslash is in a word because gcc prints `é` as `\U000000e9`.
#[inline(always)]
pub fn in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'\\' | 0x80..)
}

/// Whether `text[at..][..length]` is not part of a longer word.
pub fn is_whole_word(text: &str, at: usize, length: usize) -> bool {
    let joins = |at: usize| text.as_bytes().get(at).copied().is_some_and(in_word);
    !joins(at.wrapping_sub(1)) && !joins(at + length)
}

/// The identifiers and keywords in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Lexer::new(text).filter(Token::is_word).map(|token| token.text)
}

/// An identifier with each `\U000000e9` as its letter.
pub fn unescaped(word: &str) -> String {
    let mut parts = word.split('\\');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = if part.starts_with('U') { 9 } else { 5 };
        let code = part.get(1..end).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        plain.extend(code.and_then(char::from_u32));
        plain.push_str(part.get(end..).unwrap_or_default());
    }
    plain
}

/// The index of the bracket that closes the one at `open`, or of the last token.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0_usize;
    let mut at = open;
    while at < tokens.len() {
        match tokens[at].text.as_bytes()[0] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth <= 1 => return at,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    tokens.len().saturating_sub(1)
}

/// A word whose parentheses are neither a call nor a parameter list.
pub fn takes_operand(word: &str) -> bool {
    matches!(word, "alignas" | "decltype" | "noexcept" | "requires" | "throw" | "explicit" | "asm")
        || matches!(word, "__attribute__" | "__attribute" | "__declspec" | "__asm__" | "__asm")
        || matches!(word, "__typeof__" | "typeof" | "_Alignas" | "__pragma" | "static_assert")
}

/// A word that qualifies a type and does not name one.
pub fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "__restrict__" | "__restrict" | "register" | "typename")
        || matches!(word, "struct" | "class" | "union" | "enum")
}

/// A keyword that names a type, or part of one.
pub fn is_builtin_type(word: &str) -> bool {
    matches!(word, "int" | "void" | "char" | "float" | "double" | "bool" | "auto" | "__int128")
        || matches!(word, "long" | "short" | "unsigned" | "signed" | "wchar_t" | "__int64")
        || matches!(word, "char8_t" | "char16_t" | "char32_t")
}

fn is_keyword(word: &str) -> bool {
    is_builtin_type(word)
        || is_qualifier(word)
        || takes_operand(word)
        || matches!(word, "static" | "inline" | "extern" | "constexpr" | "template" | "typedef")
        || matches!(word, "using" | "namespace" | "friend" | "virtual" | "mutable" | "operator")
        || matches!(word, "public" | "private" | "protected" | "final" | "override" | "sizeof")
        || matches!(word, "return" | "if" | "else" | "for" | "while" | "do" | "switch" | "case")
        || matches!(word, "true" | "false" | "nullptr" | "this" | "new" | "delete" | "default")
        || matches!(
            word,
            "__inline__" | "__inline" | "__extension__" | "consteval" | "thread_local" | "try"
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        Lexer::new(text).map(|token| token.text).collect()
    }

    #[test]
    fn literals_hide_the_brackets_inside_them() {
        let text = r##"f("}\"", '{', R"x(a)"})x", 1'000, é)"##;
        let expected = ["f", "(", r#""}\"""#, ",", "'{'", ",", r#"R"x(a)"})x""#, ",", "1'000"];
        assert_eq!(texts(text)[..9], expected);
        let tokens: Vec<_> = Lexer::new(text).collect();
        assert_eq!(closing(&tokens, 1), tokens.len() - 1);
    }

    #[test]
    fn directives_are_passed_over_and_lines_counted() {
        let tokens: Vec<_> = Lexer::new("a\n#pragma unroll {\nk<<<1, 2>>>();").collect();
        assert_eq!((tokens[1].text, tokens[1].line, tokens[2].text), ("k", 3, "<<<"));
    }

    #[test]
    fn escaped_letters_are_part_of_a_name() {
        let names: Vec<_> = words(r"caf\U000000e9s(\u00e9)").map(unescaped).collect();
        assert_eq!(names, ["cafés", "é"]);
    }

    #[test]
    fn unfinished_literals_end() {
        assert_eq!(texts("don't \"é\\"), ["don", "'", "t", "\"", "é\\"]);
        assert_eq!(texts("R\"(é"), ["R\"(é"]);
    }
}
