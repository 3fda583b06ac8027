//! Small helpers for text that people type and read.

use std::fmt::Display;

use crate::util::collect::CollectVec;

/// A typed value without the byte-order mark, white space and quotes around it.
pub fn unwrapped(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_decoration(c))
}

/// Characters that shells, editors and word processors leave around a value.
pub fn is_decoration(c: char) -> bool {
    matches!(
        c,
        '"' | '\''
            | '`'
            | '\u{feff}'
            | '\u{200b}'
            | '\u{2018}'
            | '\u{2019}'
            | '\u{201c}'
            | '\u{201d}'
    )
}

/// The bytes as text, without a copy unless some are not UTF-8.
pub fn from_bytes(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

/// What a tool printed. On Windows that is in UTF-8 or in the code page, and has CRLF.
pub fn from_tool(bytes: Vec<u8>) -> String {
    #[cfg(windows)]
    return String::from_utf8(bytes)
        .unwrap_or_else(|bad| super::windows::from_code_page(bad.as_bytes()))
        .replace("\r\n", "\n");
    #[cfg(not(windows))]
    from_bytes(bytes)
}

/// A user's text as one short line that is safe to print.
pub fn truncate(text: &str) -> String {
    const MAX_CHARS: usize = 200;
    let mut line = one_line(&text.chars().take(MAX_CHARS).collect::<String>());
    if text.chars().nth(MAX_CHARS).is_some() {
        line.push_str("...");
    }
    line
}

/// `text` with its control characters spelled out.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// The items with `separator` between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect_vec();
    items.join(separator)
}

/// `text` as one word of a POSIX shell command.
pub fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=.,/:@%".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The number that follows the first `label` in `text`.
pub fn number_after(text: &str, label: &str) -> Option<u32> {
    let rest = text.split_once(label)?.1.trim_start();
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The name that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: Vec<char> = typed.to_lowercase().chars().take(100).collect_vec();
    names
        .into_iter()
        .map(|name| (edit_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= typed.len().max(name.len()).div_ceil(2))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

fn edit_distance(from: &[char], to: &str) -> usize {
    let mut row: Vec<usize> = (0..=from.len()).collect_vec();
    for (j, wanted) in to.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], j + 1);
        for (i, found) in from.iter().enumerate() {
            let replaced = diagonal + usize::from(*found != wanted);
            diagonal = row[i + 1];
            row[i + 1] = replaced.min(diagonal + 1).min(row[i] + 1);
        }
    }
    row[from.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_name_is_close_or_absent() {
        let names = ["files", "flags", "min-arch"];
        assert_eq!(nearest("flgas", names), Some("flags"));
        assert_eq!(nearest("MIN_ARCH", names), Some("min-arch"));
        assert_eq!(nearest("zzzzzz", names), None);
    }

    #[test]
    fn truncated_text_is_one_bounded_line() {
        assert_eq!(truncate("a\r\nb"), r"a\r\nb");
        assert_eq!(truncate(&"é".repeat(5000)).chars().count(), 203);
    }

    #[test]
    fn shell_words_are_quoted_when_needed() {
        assert_eq!(shell_word("/a/b-1.2"), "/a/b-1.2");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
        assert_eq!(shell_word(""), "''");
    }
}
