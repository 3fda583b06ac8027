//! Which release to install: the one that was typed, or one that suits the machine.

use std::fmt;
use std::str::FromStr;

use cubuild::internals::arch::{Target, history};
use cubuild::internals::text::{truncate, unwrapped};
use cubuild::{Capability, Error, Result, Version};

use crate::pattern::groups;

/// The oldest release with nvcc among the wheels, and so the one that most machines can install.
pub const DEFAULT: Version = Version::new(13, 0);
/// No package index has an nvcc from before this.
pub const OLDEST: Version = Version::new(12, 0);
const LAST_OF_12: Version = Version::new(12, 9);

/// A release, with its update number where that is known: 13.0 or 13.0.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: Version,
    pub update: Option<u16>,
}

impl Release {
    /// Whether the two could be the same release.
    pub fn agrees_with(self, other: Self) -> bool {
        self.version == other.version && self.update.zip(other.update).is_none_or(|(a, b)| a == b)
    }
}

impl From<Version> for Release {
    fn from(version: Version) -> Self {
        Self { version, update: None }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.update {
            Some(update) => f.pad(&format!("{}.{update}", self.version)),
            None => f.pad(&self.version.to_string()),
        }
    }
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spelling = r"(?i-u)^(?:cuda)?[ v-]*(\d+(?:\.\d+)*)$";
        let digits = groups(spelling, unwrapped(text)).map_or("", |[digits]| digits);
        let numbers: Option<Vec<u16>> = digits.split('.').map(|part| part.parse().ok()).collect();
        match *numbers.unwrap_or_default() {
            [12] => Ok(LAST_OF_12.into()),
            [major @ ..100] => Ok(Version::new(major, 0).into()),
            [major, minor] => Ok(Version::new(major, minor).into()),
            // Some wheels spell 13.0.3 as 13.0.3.0.
            [major, minor, update] | [major, minor, update, _] => {
                Ok(Self { version: Version::new(major, minor), update: Some(update) })
            }
            _ => Err(Error::new(format!("`{}` is not a CUDA version", truncate(text)))
                .hint("write it as `13.0`, or as `13.0.2` for one update")),
        }
    }
}

/// The release nearest to the default that the driver runs and that knows every GPU, and why.
pub fn suggest(driver: Option<Version>, gpus: &[Capability]) -> Result<(Version, String)> {
    let mut choice = (DEFAULT, "the default".to_owned());
    for &gpu in gpus {
        // A chip that our table has never heard of is known to the release of its own driver.
        let first = history::first_release(Target::plain(gpu)).or(driver);
        if let Some(first) = first.filter(|first| *first > choice.0) {
            choice = (first, format!("the {gpu} GPU needs it"));
        }
    }
    // An older toolkit reaches a newer GPU through PTX, and not the reverse, so these limits win.
    for &gpu in gpus {
        if let Some(last) = history::last_release(gpu).filter(|last| *last < choice.0) {
            choice = (last, format!("later releases have dropped the {gpu} GPU"));
        }
    }
    if let Some(driver) = driver.filter(|driver| *driver < choice.0) {
        choice =
            (history::released_up_to(driver), format!("the driver supports CUDA up to {driver}"));
    }
    if choice.0 < OLDEST {
        return Err(too_old(choice.0)
            .detail("chosen because", choice.1)
            .hint("to build for other machines, run `cubuild toolkit install 13.0`"));
    }
    Ok(choice)
}

pub fn too_old(version: Version) -> Error {
    Error::new(format!("cannot install CUDA {version}: packages of nvcc start at {OLDEST}"))
        .hint("install it with NVIDIA's installer or JetPack, and set CUDA_HOME to its folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(driver: &str, gpus: &[&str]) -> String {
        let gpus: Vec<Capability> = gpus.iter().map(|gpu| gpu.parse().unwrap()).collect();
        match suggest(driver.parse().ok(), &gpus) {
            Ok((version, _)) => version.to_string(),
            Err(error) => error.message().to_owned(),
        }
    }

    #[test]
    fn the_suggestion_suits_driver_and_gpus() {
        assert_eq!(suggested("", &[]), "13.0");
        assert_eq!(suggested("13.5", &["9.0", "12.1"]), "13.0");
        assert_eq!(suggested("12.8", &["9.0"]), "12.8");
        assert_eq!(suggested("12.7", &["8.6"]), "12.6");
        assert_eq!(suggested("13.0", &["6.1", "12.0"]), "12.9");
        assert_eq!(suggested("13.5", &["10.7"]), "13.4");
        assert_eq!(suggested("14.7", &["13.0"]), "14.7");
        assert!(suggested("11.4", &["8.0"]).starts_with("cannot install CUDA 11.4"));
        assert!(suggested("", &["3.7"]).starts_with("cannot install CUDA 11.8"));
    }

    #[test]
    fn releases_parse_as_people_type_them() {
        for (text, clean) in [
            ("13", "13.0"),
            ("12", "12.9"),
            ("CUDA 12.8\r\n", "12.8"),
            ("'cuda-13.0.2'", "13.0.2"),
            ("v13.0.3.0", "13.0.3"),
        ] {
            assert_eq!(text.parse::<Release>().unwrap().to_string(), clean);
        }
        for text in ["", "latest", "130", "13.", "13,0", "13.0.*", "../13.0", "1.2.3.4.5"] {
            assert!(text.parse::<Release>().is_err(), "{text}");
        }
    }
}
