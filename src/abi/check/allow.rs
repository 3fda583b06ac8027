//! Findings that a crate allows by their file, because it cannot put a comment there.

use std::path::Path;

use super::finding::FindingKind;
use crate::abi::cxx::plain_path;
use crate::error::{Error, Result};
use crate::util::text::{join, truncate, unwrapped};

/// Kinds of finding, each with a pattern of files.
#[derive(Clone, Debug, Default)]
pub struct Allowances(Vec<(FindingKind, String)>);

impl Allowances {
    pub fn parse(pairs: &[(String, String)]) -> Result<Self> {
        // A hidden name stops nvcc itself.
        let kinds = || FindingKind::ALL.into_iter().filter(|kind| *kind != FindingKind::HiddenName);
        let parse = |(name, pattern): &(String, String)| {
            let (name, pattern) = (unwrapped(name).replace('_', "-"), unwrapped(pattern));
            let kind =
                kinds().find(|kind| kind.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
                    Error::new(format!(
                        "`allow` names `{}`, which is no kind of finding that can be allowed",
                        truncate(&name)
                    ))
                    .hint(format!(
                        "the kinds are `{}`",
                        join(kinds().map(FindingKind::name), "`, `")
                    ))
                })?;
            if pattern.is_empty() {
                let error = Error::new(format!("`allow` has an empty pattern for `{name}`"));
                return Err(
                    error.hint("name a file or a folder, or write it like `vendor/**/*.cuh`")
                );
            }
            Ok((kind, pattern.to_owned()))
        };
        pairs.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    /// Relative paths and patterns start at `base`, but for a pattern that begins with `**`.
    pub fn cover(&self, kind: FindingKind, base: &Path, file: &str) -> bool {
        let absolute = |path: &str| plain_path(&base.join(path).to_string_lossy());
        self.0.iter().filter(|(allowed, _)| *allowed == kind).any(|(_, pattern)| {
            let pattern =
                if pattern.starts_with("**") { plain_path(pattern) } else { absolute(pattern) };
            // A folder stands for all that is in it.
            let (pattern, file) = (pattern + "/**", absolute(file));
            let [pattern, file] = [&pattern, &file].map(|path| Vec::from_iter(path.split('/')));
            matches(&pattern, &file, &"**", &|part, name| {
                matches(part.as_bytes(), name.as_bytes(), &b'*', &|a, b| a == b)
            })
        })
    }
}

/// Whether `items` fit `pattern`, in which `any` stands for any run of items.
fn matches<T: PartialEq>(
    pattern: &[T],
    items: &[T],
    any: &T,
    fits: &dyn Fn(&T, &T) -> bool,
) -> bool {
    // Whether the pattern so far fits the first `n` items, for each `n`.
    let mut reached: Vec<bool> = (0..=items.len()).map(|n| n == 0).collect();
    for part in pattern {
        let first = reached.iter().position(|it| *it).unwrap_or(usize::MAX);
        let next = |n: usize| match part == any {
            true => n >= first,
            false => n > 0 && reached[n - 1] && fits(part, &items[n - 1]),
        };
        reached = (0..=items.len()).map(next).collect();
    }
    reached[items.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_own_files_and_kind() {
        let covers = |pattern: &str, kind, file| {
            let allowances = Allowances::parse(&[("Host_Branch".into(), pattern.into())]).unwrap();
            allowances.cover(kind, Path::new("/crate"), file)
        };
        for pattern in
            ["vendor", "./vendor/", "vendor/**", "vendor/*/*.h", "**/ff/a.*", "/crate/v*r"]
        {
            for file in ["vendor/ff/a.h", "/crate/src/../vendor/ff/a.h"] {
                assert!(covers(pattern, FindingKind::HostBranch, file), "{pattern} {file}");
            }
            assert!(!covers(pattern, FindingKind::Layout, "vendor/ff/a.h"), "{pattern}");
            assert!(!covers(pattern, FindingKind::HostBranch, "vendors/a.h"), "{pattern}");
        }
        assert!(!covers("vendor/*.h", FindingKind::HostBranch, "vendor/ff/a.h"));
    }
}
