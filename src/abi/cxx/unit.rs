//! One pass's preprocessed text, with its lines and its outline.

use std::collections::HashMap;

use super::outline::Outline;
use super::preprocessed::{Lines, Preprocessed};

/// What one pass read.
pub struct TranslationUnit<'a> {
    pub preprocessed: Preprocessed<'a>,
    /// The lines of each of the project's own files, by name.
    pub lines: HashMap<String, Lines<'a>>,
    pub outline: Outline<'a>,
}

impl<'a> TranslationUnit<'a> {
    /// `None` if the text has no line markers.
    pub fn parse(text: &'a str) -> Option<Self> {
        Preprocessed::parse(text).map(Self::new)
    }

    pub fn new(preprocessed: Preprocessed<'a>) -> Self {
        let own = preprocessed.files.iter().zip(preprocessed.lines()).filter(|(file, _)| file.own);
        let lines = own.map(|(file, lines)| (file.name.clone(), lines)).collect();
        Self { lines, outline: Outline::new(preprocessed.tokens()), preprocessed }
    }

    /// What this pass saw on the lines `first..=last` of `file`.
    pub fn lines_of(&self, file: &str, first: u32, last: u32) -> &[(u32, &'a str)] {
        let lines = self.lines.get(file).map_or(&[][..], Vec::as_slice);
        let lines = &lines[lines.partition_point(|(number, _)| *number < first)..];
        &lines[..lines.partition_point(|(number, _)| *number <= last)]
    }

    pub fn saw(&self, file: &str, first: u32, last: u32) -> bool {
        !self.lines_of(file, first, last).is_empty()
    }

    /// The file and line of the outline's token `at`.
    pub fn place(&self, at: usize) -> (&str, u32) {
        let token = &self.outline.tokens[at];
        (&self.preprocessed.files[token.file].name, token.line)
    }

    /// The file and line that first included `file`.
    pub fn includer(&self, file: &str) -> Option<(&str, u32)> {
        let files = &self.preprocessed.files;
        let (parent, line) = files.iter().find(|each| each.name == file)?.included_at?;
        Some((&files[parent].name, line))
    }
}
