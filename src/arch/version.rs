//! A CUDA release number.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;
use crate::util::text::{truncate, unwrapped};

/// A CUDA release, such as 13.0. Parsing ignores a third number: `13.0.88` is 13.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u16,
    minor: u16,
}

impl Version {
    /// Whether it is in `range`, with `build` for its third number.
    pub(crate) fn is_in(self, range: &semver::VersionReq, build: u64) -> bool {
        range.matches(&semver::Version::new(self.major().into(), self.minor().into(), build))
    }

    /// The release `major.minor`.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }

    /// 12 for 12.8.
    pub fn major(self) -> u16 {
        self.major
    }

    /// 8 for 12.8.
    pub fn minor(self) -> u16 {
        self.minor
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Option<Vec<u16>> = unwrapped(text)
            .trim_start_matches(['v', 'V'])
            .splitn(5, '.')
            .map(|part| part.parse().ok().filter(|_| !part.starts_with('+')))
            .collect();
        match numbers.as_deref() {
            Some(&[major]) => Ok(Self::new(major, 0)),
            Some(&[major, minor, ..]) => Ok(Self::new(major, minor)),
            _ => Err(Error::new(format!("`{}` is not a CUDA version", truncate(text)))
                .hint("write it as `13.0`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_parse_as_people_write_them() {
        for text in ["13.0", "13", "V13.0.88", " '13.0.3.0'\r\n"] {
            assert_eq!(text.parse(), Ok(Version::new(13, 0)), "{text}");
        }
        for text in ["", "N/A", "13.", "13,0", "+13", "99999.1"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
        assert!(Version::new(12, 10) > Version::new(12, 9));
    }
}
