//! Files of flags: nvcc's `--options-file`, and the host compiler's `@file`.

use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::truncate;
use crate::util::words;

/// With this many files, one that names itself ends in an error.
const MAX_FILES: usize = 100;

/// Reads files of flags, and remembers which.
pub struct OptionsFiles<'a> {
    read: &'a dyn Fn(&str) -> Result<String>,
    /// The paths so far, as they were spelled.
    pub paths: Vec<String>,
    /// How many of them the current list of flags has opened.
    opened: usize,
}

impl<'a> OptionsFiles<'a> {
    pub fn new(read: &'a dyn Fn(&str) -> Result<String>) -> Self {
        Self { read, paths: Vec::new(), opened: 0 }
    }

    /// Takes every file for empty.
    pub fn unread() -> Self {
        Self::new(&|_| Ok(String::new()))
    }

    /// Starts on another list of flags.
    pub(super) fn begin(&mut self) {
        self.opened = 0;
    }

    fn text(&mut self, path: &str) -> Result<String> {
        self.opened += 1;
        if self.opened > MAX_FILES {
            let message = format!("over {MAX_FILES} files of flags lead to `{}`", truncate(path));
            return Err(Error::new(message).hint("see whether that file names itself"));
        }
        self.paths.push(path.to_owned());
        Ok((self.read)(path)?.trim_start_matches('\u{feff}').to_owned())
    }

    /// The words of a file for one of NVIDIA's tools. Only double quotes group, and a quote that is
    /// to reach the tool is written `\\\"`.
    pub(super) fn nvidia_words(&mut self, path: &str) -> Result<Vec<String>> {
        if cfg!(windows) {
            return words::split_windows(&self.text(path)?).ok_or_else(|| unclosed(path));
        }
        let text = self.text(path)?.replace("\\'", "'");
        let words = words::split(&protect_apostrophes(&text)).ok_or_else(|| unclosed(path))?;
        let unquoted = |word: &String| {
            let parts: Vec<String> =
                word.split("\\\"").map(|part| part.replace('"', "")).collect_vec();
            parts.join("\\\"")
        };
        Ok(words.iter().map(unquoted).collect_vec())
    }

    /// A host compiler's `flags`, with the words of each `@file` in its place.
    pub fn expand_host(&mut self, flags: &[String]) -> Result<Vec<String>> {
        self.begin();
        self.host_words(flags)
    }

    pub(super) fn host_words(&mut self, flags: &[String]) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        for flag in flags {
            let Some(path) = flag.trim().strip_prefix('@') else {
                expanded.push(flag.clone());
                continue;
            };
            let split = if cfg!(windows) { words::split_windows } else { words::split };
            let words = split(&self.text(path)?);
            expanded.extend(self.host_words(&words.ok_or_else(|| unclosed(path))?)?);
        }
        Ok(expanded)
    }
}

/// `text` with a backslash before each apostrophe that a shell would take for a quote.
fn protect_apostrophes(text: &str) -> String {
    let (mut protected, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for c in text.chars() {
        is_quoted ^= c == '"' && !is_escaped;
        protected.extend((c == '\'' && !is_quoted).then_some('\\'));
        protected.push(c);
        is_escaped = c == '\\' && !is_escaped;
    }
    protected
}

fn unclosed(path: &str) -> Error {
    Error::new(format!("a quote is not closed in the file of flags `{}`", truncate(path)))
}
