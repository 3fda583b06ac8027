//! How much the check's findings count.

use super::finding::FindingKind;
use crate::error::{Error, Result};
use crate::util::text::{truncate, unwrapped};

/// What the check for code that differs between nvcc's passes does with its findings.
///
/// `CUBUILD_CHECK` overrides the crate's choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// Proven mismatches stop the build, and suspicious code is a warning.
    #[default]
    Default,
    /// Every finding stops the build.
    Deny,
    /// Every finding is a warning.
    Warn,
    /// The check does not run.
    Off,
}

impl Check {
    pub(crate) const NAMES: [(&str, Self); 4] = [
        ("default", Self::Default),
        ("deny", Self::Deny),
        ("warn", Self::Warn),
        ("off", Self::Off),
    ];

    /// The level that `CUBUILD_CHECK` names.
    pub(crate) fn of_variable(value: &str) -> Result<Self> {
        let named =
            Self::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(unwrapped(value)));
        named.map(|(_, level)| *level).ok_or_else(|| {
            Error::new(format!(
                "CUBUILD_CHECK is `{}`, which is not a level of the check",
                truncate(value)
            ))
            .hint("set it to `deny` (warnings stop the build too), `default`, `warn` or `off`")
        })
    }

    pub(crate) fn stops_at(self, kind: FindingKind) -> bool {
        self == Self::Deny || self == Self::Default && kind.is_proven()
    }
}
