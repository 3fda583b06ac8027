//! Edits to preprocessed text that leave every line with its file and number.

use std::ops::Range;

use crate::util::bytes::contains;
use crate::util::sort;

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
            let mut removed = &self.text[range.clone()];
            // Only the last marker counts, unless one enters or leaves a file.
            if !["\" 1", "\" 2"].iter().any(|flag| contains(removed.as_bytes(), flag.as_bytes())) {
                removed = &removed[removed.rfind("\n# ").unwrap_or(0)..];
            }
            for line in removed.split('\n').skip(1) {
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
    fn text_after_a_removal_keeps_its_file_and_line() {
        let text = "f() { a;\n#pragma unroll\n# 9 \"b.h\"\nb; } g";
        let mut rewrite = Rewrite::new(text);
        rewrite.replace(6..7, "dropped");
        rewrite.replace(4..text.len() - 2, "{}");
        rewrite.replace(0..0, "int ");
        let mut result = String::new();
        rewrite.finish(&mut result);
        assert_eq!(result, "int f() {}\n# 9 \"b.h\"\n g");
    }
}
