//! A GPU's compute capability.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;
use crate::util::text::{truncate, unwrapped};

/// A GPU's compute capability, such as 8.6. It parses from `8.6`, `86` and `sm_86`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(u16);

/// Wide enough for any future chip, and narrow enough to catch `12` for 12.0 and `860` for 8.6.
const PLAUSIBLE: std::ops::Range<u32> = 20..500;

impl Capability {
    pub(crate) const fn known(number: u16) -> Self {
        Self(number)
    }

    /// The capability that nvcc writes as `number`: 86 is 8.6. `None` if no GPU could have it.
    pub fn from_number(number: u32) -> Option<Self> {
        u16::try_from(number).ok().filter(|_| PLAUSIBLE.contains(&number)).map(Self)
    }

    /// 86 for 8.6.
    pub fn number(self) -> u32 {
        u32::from(self.0)
    }

    /// 8 for 8.6.
    pub fn major(self) -> u32 {
        self.number() / 10
    }

    /// 6 for 8.6.
    pub fn minor(self) -> u32 {
        self.number() % 10
    }

    /// Tegra chips share no machine code with the other chips of their major.
    pub(crate) fn is_tegra(self) -> bool {
        matches!(self.0, 32 | 53 | 62 | 72 | 87 | 101 | 110)
    }

    /// Thor is 10.1 to CUDA 12 and 11.0 to CUDA 13.
    pub(crate) fn other_name(self) -> Option<Self> {
        match self.0 {
            101 => Some(Self(110)),
            110 => Some(Self(101)),
            _ => None,
        }
    }

    pub(crate) fn is_same_chip(self, other: Self) -> bool {
        self == other || self.other_name() == Some(other)
    }

    /// Whether `gpu` is this chip or a later one of its family.
    pub(crate) fn family_reaches(self, gpu: Self) -> bool {
        self.is_same_chip(gpu)
            || (self.major() == gpu.major() && self < gpu && !self.is_tegra() && !gpu.is_tegra())
    }

    /// Reads `86` or `8.6` and nothing else.
    pub(crate) fn from_digits(text: &str) -> Option<Self> {
        let digits = |part: &str| {
            let all_digits = part.bytes().all(|byte| byte.is_ascii_digit());
            part.parse::<u16>().ok().filter(|_| all_digits).map(u32::from)
        };
        Self::from_number(match text.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => digits(major)? * 10 + digits(minor)?,
            Some(_) => return None,
            None => digits(text)?,
        })
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major(), self.minor())
    }
}

impl FromStr for Capability {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = unwrapped(text).to_ascii_lowercase();
        let digits = lower.strip_prefix("sm_").unwrap_or(&lower);
        Self::from_digits(digits).ok_or_else(|| {
            Error::new(format!("`{}` is not a compute capability", truncate(text)))
                .hint("write it as `8.6` or `86`")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_parses() {
        for text in ["8.6", "86", "SM_86", " \"8.6\"\r\n"] {
            assert_eq!(text.parse(), Ok(Capability(86)), "{text}");
        }
        assert_eq!("12.1".parse::<Capability>().unwrap().to_string(), "12.1");
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", "8", "12", "860", "8.", ".6", "8.60", "+86", "8.6.0", "65535.9"] {
            assert!(text.parse::<Capability>().is_err(), "{text}");
        }
    }
}
