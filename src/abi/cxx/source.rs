//! A source file as it was written: its conditionals, its macros and its comments.

use super::tokens::{in_word, token_end};
use crate::util::collect::CollectVec;

#[derive(Debug, Default)]
pub struct SourceFile {
    /// Each line without its comments. Line 1 comes first.
    code: Vec<String>,
    /// The comments, each with the line on which it ends.
    comments: Vec<(u32, String)>,
    /// In the order of their `#if`s.
    pub conditionals: Vec<Conditional>,
    pub macros: Vec<Macro>,
}

/// From an `#if` to its `#endif`.
#[derive(Debug)]
pub struct Conditional {
    pub branches: Vec<Branch>,
}

#[derive(Debug)]
pub struct Branch {
    /// The line of its directive.
    pub line: u32,
    /// The last line before the next directive of the conditional.
    pub last: u32,
    /// `if`, `ifndef`, `else`, ...
    pub keyword: String,
    pub condition: String,
}

/// A `#define` or an `#undef`.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub line: u32,
    /// With its parameters, if it has any.
    pub body: String,
}

impl SourceFile {
    pub fn parse(text: &str) -> Self {
        let mut source = Self::default();
        let code = source.take_comments(text.trim_start_matches('\u{feff}'));
        source.code = code.split('\n').map(|line| line.trim_ascii_end().to_owned()).collect_vec();
        let mut open = Vec::new();
        let mut index = 0;
        while index < source.code.len() {
            let line = index as u32 + 1;
            let mut directive =
                source.code[index].trim_ascii_start().strip_prefix('#').map(str::to_owned);
            while source.code[index].ends_with('\\') && index + 1 < source.code.len() {
                index += 1;
                if let Some(directive) = &mut directive {
                    directive.pop();
                    directive.push_str(&source.code[index]);
                }
            }
            if let Some(directive) = directive {
                source.note(&directive, line, &mut open);
            }
            index += 1;
        }
        source
    }

    /// Line `number` without its comments.
    pub fn line(&self, number: u32) -> &str {
        self.code.get((number as usize).wrapping_sub(1)).map_or("", String::as_str)
    }

    /// The comments on the statement or directive that starts on line `number`, and those on the
    /// lines of their own just above it.
    pub fn comments_at(&self, number: u32) -> impl Iterator<Item = &str> {
        let (mut first, mut last) = (number, number);
        let ends_on = |line| self.comments.iter().any(|(end, _)| *end == line);
        while first > 1 && self.line(first - 1).is_empty() && ends_on(first - 1) {
            first -= 1;
        }
        while self.line(last).ends_with('\\') {
            last += 1;
        }
        let near = self.comments.iter().filter(move |(end, _)| (first..=last).contains(end));
        near.map(|(_, comment)| comment.as_str())
    }

    /// The conditionals around line `number`, outermost first, each with the branch that holds it.
    pub fn around(&self, number: u32) -> impl DoubleEndedIterator<Item = (&Conditional, &Branch)> {
        self.conditionals.iter().filter_map(move |conditional| {
            let holds = |branch: &&Branch| branch.line < number && number <= branch.last;
            Some((conditional, conditional.branches.iter().find(holds)?))
        })
    }

    fn note(&mut self, directive: &str, line: u32, open: &mut Vec<usize>) {
        let (keyword, rest) = first_word(directive);
        let condition = rest.split_ascii_whitespace().collect_vec().join(" ");
        let branch = Branch { line, last: u32::MAX, keyword: keyword.to_owned(), condition };
        match keyword {
            "if" | "ifdef" | "ifndef" => {
                open.push(self.conditionals.len());
                self.conditionals.push(Conditional { branches: vec![branch] });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some(current) = open.last() else { return };
                let branches = &mut self.conditionals[*current].branches;
                if let Some(previous) = branches.last_mut() {
                    previous.last = line - 1;
                }
                match keyword {
                    "endif" => drop(open.pop()),
                    _ => branches.push(branch),
                }
            }
            "define" | "undef" => {
                let (name, body) = first_word(rest);
                self.macros.push(Macro { name: name.to_owned(), line, body: body.to_owned() });
            }
            _ => {}
        }
    }

    /// `text` with its line ends, but without its comments.
    fn take_comments(&mut self, text: &str) -> String {
        let bytes = text.as_bytes();
        let mut code = String::with_capacity(text.len());
        let (mut copied, mut at, mut line) = (0, 0, 1);
        while at < bytes.len() {
            let end = match bytes[at..] {
                [b'/', b'/', ..] => text[at..].find('\n').map_or(text.len(), |end| at + end),
                [b'/', b'*', ..] => {
                    text[at + 2..].find("*/").map_or(text.len(), |end| at + end + 4)
                }
                _ => {
                    at = if bytes[at] <= b' ' { at + 1 } else { token_end(bytes, at) };
                    continue;
                }
            };
            let inside = text[at..end].matches('\n').count();
            line += text[copied..at].matches('\n').count() + inside;
            self.comments.push((line as u32, text[at..end].to_owned()));
            code += &text[copied..at];
            code += " ";
            code += &"\n".repeat(inside);
            (copied, at) = (end, end);
        }
        code + &text[copied..]
    }
}

impl Branch {
    /// Its directive on one line.
    pub fn text(&self) -> String {
        format!("#{} {}", self.keyword, self.condition).trim_end().to_owned()
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_at(text.bytes().position(|byte| !in_word(byte)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "\u{feff}#ifndef A // why\n/* #if 0\n*/ char *s = \"/*\";\n\
        // above\n  #  if B && \\\n  C /* beside */\n#define M(x) \\\n x\n#else\nint é;\n#endif\n#endif\n";

    #[test]
    fn conditionals_nest_whatever_the_line_ends() {
        for text in [TEXT.to_owned(), TEXT.replace('\n', "\r\n")] {
            let source = SourceFile::parse(&text);
            let around: Vec<_> =
                source.around(7).map(|(_, b)| (b.line, b.last, b.text())).collect();
            assert_eq!(around, [(1, 11, "#ifndef A".to_owned()), (5, 8, "#if B && C".to_owned())]);
            assert_eq!(source.around(10).next_back().unwrap().1.text(), "#else");
            assert_eq!((source.macros[0].name.as_str(), source.macros[0].line), ("M", 7));
            let comments: Vec<_> = source.comments_at(5).map(str::trim).collect();
            assert_eq!(comments, ["// above", "/* beside */"]);
        }
    }

    #[test]
    fn broken_text_is_read_as_far_as_it_goes() {
        let source = SourceFile::parse("#endif\n#else\n#if A\n#error don't\nx /* \\");
        assert_eq!(source.around(5).count(), 1);
        assert_eq!((source.line(0), source.line(99)), ("", ""));
    }
}
