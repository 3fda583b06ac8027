//! Paths as text, and patterns of them with `*` and `**`.

use std::path::Path;

use super::paths::without_verbatim;
use crate::util::collect::CollectVec;

/// `name` with `/` for every separator, and with no `.` or `..` that can be left out.
/// On Windows it is in lower case.
pub fn plain_path(name: &str) -> String {
    let name = if cfg!(windows) { &without_verbatim(name).to_lowercase() } else { name };
    let slashed = if name.contains('\\') { &name.replace('\\', "/") } else { name };
    let mut parts: Vec<&str> = vec![""];
    for part in slashed.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.len() > 1 && parts.last() != Some(&"..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether `pattern` names `file`, or a folder above it. Relative paths and patterns start at
/// `base`, but for a pattern that begins with `**`.
pub fn covers(pattern: &str, base: &Path, file: &str) -> bool {
    let absolute = |path: &str| plain_path(&base.join(path).to_string_lossy());
    let pattern = if pattern.starts_with("**") { plain_path(pattern) } else { absolute(pattern) };
    let (pattern, file) = (pattern + "/**", absolute(file));
    let [pattern, file] = [&pattern, &file].map(|path| path.split('/').collect_vec());
    matches(&pattern, &file, &"**", &|part, name| {
        matches(part.as_bytes(), name.as_bytes(), &b'*', &|a, b| a == b)
    })
}

/// Whether `items` fit `pattern`, in which `any` stands for any run of items.
fn matches<T: PartialEq>(
    pattern: &[T],
    items: &[T],
    any: &T,
    fits: &dyn Fn(&T, &T) -> bool,
) -> bool {
    // Whether the pattern so far fits the first `n` items, for each `n`.
    let mut reached: Vec<bool> = (0..=items.len()).map(|n| n == 0).collect_vec();
    for part in pattern {
        let first = reached.iter().position(|it| *it).unwrap_or(usize::MAX);
        let next = |n: usize| match part == any {
            true => n >= first,
            false => n > 0 && reached[n - 1] && fits(part, &items[n - 1]),
        };
        reached = (0..=items.len()).map(next).collect_vec();
    }
    reached[items.len()]
}
