//! Edits to preprocessed text that leave every line with its file and number.

use crate::util::sort;
use std::ops::Range;

pub struct Rewrite<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Rewrite<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, edits: Vec::new() }
    }

    /// `with` is one line. An edit that starts inside another one is dropped.
    pub fn replace(&mut self, range: Range<usize>, with: impl Into<String>) {
        self.edits.push((range, with.into()));
    }

    pub fn finish(mut self, onto: &mut String) {
        sort::by_key(&mut self.edits, |(range, _)| (range.start, !range.is_empty(), !range.end));
        let mut copied = 0;
        for (range, with) in self.edits {
            if range.start < copied {
                continue;
            }
            onto.push_str(&self.text[copied..range.start]);
            onto.push_str(&with);
            for line in self.text[range.clone()].split('\n').skip(1) {
                onto.push('\n');
                if line.starts_with("# ") || line.starts_with("#line ") {
                    onto.push_str(line);
                }
            }
            copied = range.end;
        }
        onto.push_str(&self.text[copied..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removed_text_keeps_its_markers_and_line_ends() {
        let text = "f() { a;\n#pragma unroll\n# 9 \"b.h\"\nb; } g";
        let mut rewrite = Rewrite::new(text);
        rewrite.replace(6..7, "dropped");
        rewrite.replace(4..text.len() - 2, "{}");
        rewrite.replace(0..0, "int ");
        let mut result = String::new();
        rewrite.finish(&mut result);
        assert_eq!(result, "int f() {}\n\n# 9 \"b.h\"\n g");
    }
}
