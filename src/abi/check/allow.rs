//! Findings that a crate allows by their file, because it cannot put a comment there.

use std::path::Path;

use super::finding::FindingKind;
use crate::error::{Error, Result};
use crate::util::glob;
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

    pub fn cover(&self, kind: FindingKind, base: &Path, file: &str) -> bool {
        self.0
            .iter()
            .any(|(allowed, pattern)| *allowed == kind && glob::covers(pattern, base, file))
    }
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
