//! Command lines as words, with a POSIX shell's quoting and none of its expansions.

use crate::util::collect::CollectVec;

/// The words of `line`, or `None` if a quote is not closed.
pub fn split(line: &str) -> Option<Vec<String>> {
    split_with(line, true)
}

fn split_with(line: &str, has_escapes: bool) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, c) if c.is_whitespace() => words.extend(word.take()),
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (Some(open), c) if c == open => quote = None,
            (None, '\\') if has_escapes => {
                word.get_or_insert_default().push(chars.next().unwrap_or('\\'))
            }
            (Some('"'), '\\') if has_escapes => {
                let escaped = chars.next_if(|next| matches!(next, '"' | '\\' | '$' | '`'));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            (_, c) => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// The words of `line`, unless it has a redirection, a pipe, a substitution or several commands.
pub fn split_simple_command(line: &str) -> Option<Vec<String>> {
    let (mut quote, mut starts_word, mut is_escaped) = (None, true, false);
    for (place, c) in line.char_indices() {
        let rest = &line[place..];
        let is_operator = rest.starts_with("; ")
            || starts_word
                && (rest.starts_with("$(")
                    || rest
                        .trim_start_matches(['1', '2'])
                        .starts_with(['<', '>', '|', '&', ';', '`']));
        match (quote, c) {
            _ if is_escaped => {}
            (None, _) if is_operator => return None,
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), c) if c == open => quote = None,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped && quote != Some('\'');
        starts_word = c == ' ';
    }
    split(line)
}

/// The words of a line that a person typed. On Windows a backslash is part of a path.
pub fn split_typed(line: &str, windows: bool) -> Option<Vec<String>> {
    split_with(line.trim_start_matches('\u{feff}'), !windows)
}

/// The words that a Windows program makes of `line`: a backslash escapes only before a quote.
pub fn split_windows(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut is_quoted, mut slashes) = (Vec::new(), None::<String>, false, 0);
    for c in line.chars() {
        match c {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - slashes + slashes / 2);
                if slashes % 2 == 1 { word.push('"') } else { is_quoted ^= true }
            }
            _ if c.is_ascii_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
        slashes = if c == '\\' { slashes + 1 } else { 0 };
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

/// `text` as one such word. Backslashes at its end follow the quote, as nvcc.exe needs.
pub fn windows_word(text: &str) -> String {
    if !text.is_empty() && !text.contains([' ', '\t', '"', ',']) {
        return text.to_owned();
    }
    let (start, mut word, mut slashes) = (text.trim_end_matches('\\'), String::from('"'), 0);
    for c in start.chars() {
        word += &"\\".repeat(if c == '"' { slashes + 1 } else { 0 });
        word.push(c);
        slashes = if c == '\\' { slashes + 1 } else { 0 };
    }
    format!("{word}\"{}", &text[start.len()..])
}

/// Splits at white space outside double quotes and keeps the quotes, as nvcc reads its variables.
pub fn split_keeping_quotes(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = line.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::text::shell_word;

    #[test]
    fn quotes_join_and_nothing_expands() {
        let words = split(r#""/usr/bin"/g++  -I"a b" '$x' -D"\"q\"" a\ b "" "c\d""#).unwrap();
        assert_eq!(words, ["/usr/bin/g++", "-Ia b", "$x", "-D\"q\"", "a b", "", r"c\d"]);
        assert_eq!(split("it's"), None);
        assert_eq!(split_typed(r#"'/IC:\x' "C:\a b\""#, true).unwrap(), [r"/IC:\x", r"C:\a b\"]);
    }

    #[test]
    fn only_a_simple_command_is_taken() {
        for line in ["a > b", "a 2>&1", "a | b", "a && b", "a; b", "a $(b)", "a `b`"] {
            assert_eq!(split_simple_command(line), None, "{line}");
        }
        assert_eq!(split_simple_command("a '> b' -DX=1>2").unwrap(), ["a", "> b", "-DX=1>2"]);
    }

    #[test]
    fn quoted_words_survive() {
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabet = ['a', ' ', '\'', '"', '\\', '$', '\n', 'é'];
        for _ in 0..2000 {
            let word: String = (0..rng.usize(..6)).map(|_| rng.choice(alphabet).unwrap()).collect();
            let line = word.replace('\n', " ");
            assert_eq!(split_windows(&windows_word(&line)).unwrap(), [line]);
            assert_eq!(split(&shell_word(&word)).unwrap(), [word]);
        }
    }
}
