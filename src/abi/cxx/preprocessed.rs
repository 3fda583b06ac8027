//! A preprocessed file, split by its line markers into the project's own text and the rest.

use std::collections::HashMap;
use std::ops::Range;

use super::tokens::{Lexer, Token};
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::glob::plain_path;
use crate::util::markers::each_marker;
use crate::util::sort;

/// A file's lines that hold something, with their numbers, in order. A line can come in pieces.
pub type Lines<'a> = Vec<(u32, &'a str)>;

/// One pass's translation unit.
pub struct Preprocessed<'a> {
    pub text: &'a str,
    /// Every file that it read; the source comes first.
    pub files: Vec<File>,
    /// The stretches of the project's own files, in order.
    runs: Vec<Run>,
    /// Where those are in the text, with neighbours joined.
    own: Vec<Range<usize>>,
    /// Where the system's headers are.
    pub system: Vec<Range<usize>>,
    /// Where the toolkit's plain headers are.
    pub toolkit: Vec<Range<usize>>,
    /// Where its C++ libraries are: CUB, Thrust, libcu++ and cooperative groups.
    pub libraries: Vec<Range<usize>>,
}

/// What the project's own files use, and the lowered C may not show.
#[derive(Clone, Copy)]
pub struct Mentions {
    pub int128: bool,
    pub pragma_pack: bool,
    pub ms_struct: bool,
    pub aligned_typedef: bool,
}

impl Mentions {
    pub const ALL: Self =
        Self { int128: true, pragma_pack: true, ms_struct: true, aligned_typedef: true };
}

pub struct File {
    /// As the compiler spelled it.
    pub name: String,
    /// False for the headers of the toolkit and the system.
    pub own: bool,
    /// The file and line that first included it.
    pub included_at: Option<(usize, u32)>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Project,
    /// The host compiler, or the system.
    System,
    Toolkit,
    Library,
}

struct Run {
    file: usize,
    line: u32,
    range: Range<usize>,
}

impl<'a> Preprocessed<'a> {
    /// `None` if the text has no line markers.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut files: Vec<File> = Vec::new();
        let mut runs: Vec<Run> = Vec::new();
        let (mut known, mut last_path) = (HashMap::new(), &b""[..]);
        let mut open: Vec<usize> = Vec::new();
        each_marker(text.as_bytes(), |marker| {
            let (flags, range, line) = (marker.flags(), marker.range(), marker.line());
            let has = |flag| flags.is_some_and(|flags| flags.contains(&flag));
            let add = || {
                let is_system = has(b'3') || flags.is_none();
                let origin = if is_system { Origin::System } else { Origin::Project };
                files.push(File { name: marker.path(), own: false, included_at: None, origin });
                files.len() - 1
            };
            // Most markers repeat the path before them, and hashing it is slow when unoptimised.
            let path = marker.escaped_path();
            let file = match runs.last() {
                Some(last) if path == last_path => last.file,
                _ => *known.entry(path).or_insert_with(add),
            };
            last_path = path;
            if open.last() != Some(&file) || has(b'1') {
                let is_parent = open.len() > 1 && open[open.len() - 2] == file;
                if has(b'2') || flags.is_none() && is_parent {
                    if let Some(left) = open.pop().filter(|left| *left > file) {
                        files[left].included_at.get_or_insert((file, line.saturating_sub(1)));
                    }
                    open.pop();
                } else if !has(b'1') && flags.is_some() {
                    open.pop();
                }
                open.push(file);
            }
            if let Some(last) = runs.last_mut() {
                last.range.end = range.start;
            }
            runs.push(Run { file, line, range: text.len().min(range.end + 1)..text.len() });
        });
        mark_own(&mut files);
        let [own, system, toolkit, libraries] =
            [Origin::Project, Origin::System, Origin::Toolkit, Origin::Library].map(|origin| {
                let stretches = runs.chunk_by(|a, b| files[a.file].origin == files[b.file].origin);
                let stretches = stretches.filter(|runs| files[runs[0].file].origin == origin);
                stretches
                    .map(|runs| runs[0].range.start..runs[runs.len() - 1].range.end)
                    .collect_vec()
            });
        runs.retain(|run| files[run.file].own);
        (!files.is_empty()).then_some(Self { text, files, runs, own, system, toolkit, libraries })
    }

    /// The tokens of the project's own files.
    pub fn tokens(&self) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        for run in &self.runs {
            for token in Lexer::within(self.text, run.range.clone(), run.file, run.line) {
                tokens.push(token);
            }
        }
        tokens
    }

    pub fn own_text_has(&self, word: &str) -> bool {
        let text = self.text.as_bytes();
        self.own.iter().any(|range| contains(&text[range.clone()], word.as_bytes()))
    }

    pub fn mentions(&self) -> Mentions {
        let modes = ["mode(TI", "mode(__TI", "mode__(TI", "mode__(__TI"];
        let int128 =
            self.own_text_has("int128") || modes.iter().any(|mode| self.own_text_has(mode));
        let [pragma_pack, ms_struct] =
            ["#pragma pack", "ms_struct"].map(|it| self.own_text_has(it));
        // A false alarm costs only a further question.
        let aligns_alias = |range: &Range<usize>| {
            let text = &self.text[range.clone()];
            text.match_indices(if cfg!(windows) { "align" } else { "aligned" }).any(|(at, word)| {
                let start = || text[..at].rsplit([';', '{', '}']).next().unwrap_or_default();
                text[at + word.len()..].trim_start_matches(['_', ' ']).starts_with('(')
                    && (start().contains("typedef") && !start().contains("struct")
                        || start().contains("using"))
            })
        };
        let aligned_typedef = self.own.iter().any(aligns_alias);
        Mentions { int128, pragma_pack, ms_struct, aligned_typedef }
    }

    /// The file and line of the project's `#pragma pack` that is in force at `offset`.
    pub fn pack_at(&self, offset: usize) -> Option<(&str, u32)> {
        let (mut pushed, mut current) = (Vec::new(), None);
        for run in self.runs.iter().filter(|run| run.range.start < offset) {
            let lines = self.text[run.range.start..run.range.end.min(offset)].split('\n');
            for (number, line) in
                (run.line..u32::MAX).zip(lines).filter(|(_, line)| line.starts_with("#pragma pack"))
            {
                pushed.extend(line.contains("push").then_some(current));
                current = match line.contains("pop") {
                    true => pushed.pop().flatten(),
                    false => Some((self.files[run.file].name.as_str(), number)),
                };
            }
        }
        current
    }

    /// The lines of each of `files`.
    pub fn lines(&self) -> Vec<Lines<'a>> {
        let mut lines = vec![Vec::new(); self.files.len()];
        for run in &self.runs {
            for (index, text) in self.text[run.range.clone()].split('\n').enumerate() {
                let text = text.trim_ascii();
                if !text.is_empty() {
                    lines[run.file].push((run.line.saturating_add(index as u32), text));
                }
            }
        }
        for file in &mut lines {
            sort::by_key(file, |(number, _)| *number);
        }
        lines
    }
}

/// NVIDIA's code, by a header that it always reads and its place beside that header. A project
/// can bring its own copy of CCCL, so these are found, not taken from the toolkit.
const NVIDIA: [(&str, &str, Origin); 7] = [
    ("/cub/config.cuh", "/cub/", Origin::Library),
    ("/thrust/version.h", "/thrust/", Origin::Library),
    ("/cuda/std/__cccl/compiler.h", "/cuda/", Origin::Library),
    ("/cuda/std/detail/__config", "/cuda/", Origin::Library),
    ("/crt/host_config.h", "/cooperative_groups", Origin::Library),
    ("/nv/target", "/nv/", Origin::Toolkit),
    ("/crt/host_config.h", "/", Origin::Toolkit),
];

/// Parts of the paths of the compiler's own headers. Other `-isystem` folders are the project's.
const SYSTEM_FOLDERS: [&str; 10] = [
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc",
    "/lib64/gcc/",
    "/lib/clang/",
    "-linux-gnu/include/",
    "-glibc-",
    "/microsoft visual studio/",
    "/msvc/",
    "/windows kits/",
];

fn mark_own(files: &mut [File]) {
    let paths: Vec<String> = files.iter().map(|file| plain_path(&file.name)).collect_vec();
    let mut folders = Vec::new();
    for (header, folder, origin) in NVIDIA {
        let roots = paths.iter().filter_map(|path| path.strip_suffix(header));
        folders.extend(roots.map(|root| (format!("{root}{folder}"), origin)));
    }
    for (index, (file, path)) in files.iter_mut().zip(&paths).enumerate() {
        let is_system = || {
            let path = if path.contains(':') { &path.to_lowercase() } else { path };
            file.name.starts_with('<')
                || file.origin == Origin::System
                    && SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder))
        };
        file.origin = match folders.iter().find(|(folder, _)| path.starts_with(folder.as_str())) {
            _ if index == 0 => Origin::Project,
            Some((_, origin)) => *origin,
            None if is_system() => Origin::System,
            None => Origin::Project,
        };
        file.own = file.origin == Origin::Project;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own_lines(text: &str) -> Vec<String> {
        let unit = Preprocessed::parse(text).unwrap();
        let lines = unit.lines();
        let each = unit.files.iter().zip(lines).flat_map(|(file, lines)| {
            lines.into_iter().map(move |(line, text)| format!("{}:{line} {text}", file.name))
        });
        each.collect()
    }

    #[test]
    fn only_the_projects_own_text_is_kept() {
        let text = r#"# 0 "a.cu"
# 1 "/cuda/bin/..//include/crt/host_config.h" 1
toolkit
# 1 "/cuda/include/cccl/cub/cub.cuh" 1 3
cub
# 2 "/cuda/bin/..//include/crt/host_config.h" 2
# 1 "a.cu" 2
# 1 "/usr/include/stdio.h" 1 3 4
system
# 2 "a.cu" 2
# 1 "vendor/\303\251 \"x\".h" 1 3
vendored
# 3 "a.cu" 2

char c = '#';
"#;
        assert_eq!(own_lines(text), ["a.cu:4 char c = '#';", "vendor/é \"x\".h:1 vendored"]);
        let unit = Preprocessed::parse(text).unwrap();
        assert_eq!(unit.files.last().unwrap().included_at, Some((0, 2)));
    }

    #[test]
    fn msvc_markers_have_no_flags() {
        let text = "#line 1 \"C:\\\\p\\\\a.cu\"\r\n#line 1 \"C:\\\\p\\\\b.h\"\r\nint b;\r\n\
                    #line 8 \"C:\\\\p\\\\a.cu\"\r\nint a;\r\n";
        assert_eq!(own_lines(text), [r"C:\p\a.cu:8 int a;", r"C:\p\b.h:1 int b;"]);
        assert_eq!(Preprocessed::parse(text).unwrap().files[1].included_at, Some((0, 7)));
    }

    #[test]
    fn text_without_markers_is_not_understood() {
        assert!(Preprocessed::parse("int a;\n#pragma once\n").is_none());
    }
}
