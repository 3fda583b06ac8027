//! Finds a row's pattern in a tool's output.

/// What the stars stand for, in the first line that matches one of the `|`-separated patterns.
/// Compilers indent the source lines that they echo, and only a `\n` in a pattern reaches those.
pub fn captures<'a>(patterns: &str, output: &'a str) -> Option<Vec<&'a str>> {
    let in_line = |pattern: &str, line: &'a str| {
        let (mut pieces, mut found) = (pattern.split('*'), Vec::new());
        let mut rest = line.split_once(pieces.next()?)?.1;
        for piece in pieces {
            let (between, after) = rest.split_once(piece)?;
            found.push(between);
            rest = after;
        }
        Some(found)
    };
    let (mut rest, mut lines) = (output, output.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        let with_next = &rest[..line.len() + lines.peek().map_or(0, |next| next.len())];
        rest = &rest[line.len()..];
        for pattern in patterns.split('|').filter(|_| !line.starts_with("  ")) {
            let found = in_line(pattern, if pattern.contains('\n') { with_next } else { line });
            if found.is_some() {
                return found;
            }
        }
    }
    None
}

/// `hint` with the captures for `{1}`, `{2}` and so on. ptxas's hexadecimal becomes decimal.
pub fn fill(hint: &str, captures: &[&str]) -> String {
    captures.iter().zip(1..).fold(hint.to_owned(), |hint, (text, place): (_, u32)| {
        let number = text.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let text = number.map_or((*text).to_owned(), |number| number.to_string());
        hint.replace(&format!("{{{place}}}"), &text)
    })
}

/// The header in GCC's, Clang's or MSVC's complaint that it cannot be found.
pub fn missing_header(output: &str) -> Option<&str> {
    let endings = ["': No such file", ": No such file", "' file not found"];
    let before = endings.into_iter().find_map(|ending| Some(output.split_once(ending)?.0))?;
    before.rsplit([' ', '\'']).next()
}
