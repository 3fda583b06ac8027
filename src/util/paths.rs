//! Paths as text. Windows has many spellings for one path: either slash, either case, a doubled
//! backslash in a C string, and `\\?\` in front. Elsewhere there is one.

use std::path::{Component, Path, PathBuf};

/// What follows `folder` in `path`, if that starts with it.
pub fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if !cfg!(windows) {
        return path.strip_prefix(folder);
    }
    path.get(spelled_length(path.as_bytes(), folder)?..)
}

/// Whether `path` starts with `folder`.
pub fn is_in(path: &str, folder: &str) -> bool {
    strip_folder(path, folder).is_some()
}

/// Text that is the same for the spellings of `path` that need no look at the disk.
pub fn comparable(path: &Path) -> String {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let text = without_verbatim(&parts.collect::<PathBuf>().to_string_lossy());
    if cfg!(windows) { text.to_lowercase() } else { text }
}

/// `text` without the `\\?\` that `canonicalize` puts in front on Windows. No compiler takes it.
pub fn without_verbatim(text: &str) -> String {
    match cfg!(windows) {
        true => text.replace(r"\\?\UNC\", r"\\").replace(r"\\?\", ""),
        false => text.to_owned(),
    }
}

/// The same for a path.
pub fn plain(path: PathBuf) -> PathBuf {
    path.to_str().filter(|_| cfg!(windows)).map(without_verbatim).map_or(path, PathBuf::from)
}

/// As `canonicalize`, in a form that compilers take and that compares with other paths.
pub fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().map(plain)
}

/// Another name for `path` where NVIDIA's tools for Windows could not open it: they know only the
/// letters of the code page, and they and cl.exe only paths of under 260.
pub fn for_tools(path: &Path) -> PathBuf {
    #[cfg(windows)]
    if !path.to_str().is_some_and(|text| text.is_ascii() && text.len() < LONG) {
        return super::windows::short_path(path).unwrap_or_else(|| path.to_owned());
    }
    path.to_owned()
}

/// A folder with this many letters leaves too few for the names below it, on Windows.
pub const LONG: usize = 180;

fn is_slash(byte: u8) -> bool {
    byte == b'/' || byte == b'\\'
}

/// How many bytes at the start of `text` are a Windows spelling of `folder`.
pub fn spelled_length(text: &[u8], folder: &str) -> Option<usize> {
    let (mut at, mut after_slash) = (0, false);
    for &byte in folder.trim_end_matches(['/', '\\']).as_bytes() {
        if !is_slash(byte) {
            text.get(at).filter(|found| found.eq_ignore_ascii_case(&byte))?;
            at += 1;
        } else if !after_slash {
            text.get(at).filter(|found| is_slash(**found))?;
            at += text[at..].iter().take_while(|found| is_slash(**found)).count();
        }
        after_slash = is_slash(byte);
    }
    text.get(at).is_none_or(|next| b"/\\\"\r\n;".contains(next)).then_some(at)
}

/// Where `text` first has a Windows spelling of the absolute `folder`.
#[cfg(any(windows, test))]
pub fn find_spelled(text: &[u8], folder: &str) -> Option<std::ops::Range<usize>> {
    // A drive's colon, or a share's slashes, are rare enough to search for.
    let marks: &[(u8, usize)] =
        if folder.get(1..2) == Some(":") { &[(b':', 1)] } else { &[(b'\\', 0), (b'/', 0)] };
    let first = |&(mark, place): &(u8, usize)| {
        let mut from = place;
        loop {
            let found = super::bytes::find_byte(text, mark, from)?;
            from = found + 1;
            if from < text.len()
                && is_slash(text[from])
                && let Some(length) = spelled_length(&text[found - place..], folder)
            {
                return Some(found - place..found - place + length);
            }
        }
    };
    marks.iter().filter_map(first).min_by_key(|found| found.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_folder_is_found_in_every_spelling() {
        let found =
            |text: &'static str, folder| Some(&text[find_spelled(text.as_bytes(), folder)?]);
        for spelling in [r"C:\My Work", "c:/my work", r"C:\\MY WORK", r"C:/\My Work"] {
            let text = String::leak(format!("std::x; \"{spelling}\\a.h\""));
            assert_eq!(found(text, r"C:\My Work\"), Some(spelling));
        }
        assert_eq!(found(r"C:\My Work2\a.h D:\My Work\a.h C:\My", r"C:\My Work"), None);
        assert_eq!(found(r"-I//Host/share/x", r"\\host\share"), Some("//Host/share"));
    }
}
