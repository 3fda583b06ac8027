//! One piece of device code, and the rule by which the driver picks among several.

use std::fmt;
use std::str::FromStr;

use super::{Capability, Suffix, Target};
use crate::error::Error;
use crate::util::text::truncate;

/// One piece of device code: machine code such as `sm_90a`, or PTX such as `compute_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image {
    pub(crate) target: Target,
    ptx: bool,
}

impl Image {
    /// The chip that it was built for.
    pub fn capability(self) -> Capability {
        self.target.capability
    }

    /// Whether it is PTX, which the driver compiles when it loads it.
    pub fn is_ptx(self) -> bool {
        self.ptx
    }

    /// Whether a GPU can load it, given a driver that is new enough.
    pub fn loads_on(self, gpu: Capability) -> bool {
        if self.ptx || self.target.suffix == Suffix::Specific {
            self.target.ptx_reaches(gpu)
        } else {
            self.target.capability.family_reaches(gpu)
        }
    }
}

// Public only for the `cubuild` command.
#[doc(hidden)]
impl Image {
    pub fn machine(target: Target) -> Self {
        Self { target, ptx: false }
    }

    pub fn ptx(target: Target) -> Self {
        Self { target, ptx: true }
    }

    pub fn target(self) -> Target {
        self.target
    }

    /// The image that the driver loads: machine code before PTX, then the closest fit.
    pub fn chosen(images: impl IntoIterator<Item = Self>, gpu: Capability) -> Option<Self> {
        images
            .into_iter()
            .filter(|image| image.loads_on(gpu))
            .max_by_key(|image| image.preference())
    }

    /// Among images that fit a GPU, the driver takes the greatest.
    pub fn preference(self) -> (bool, Target) {
        (!self.ptx, self.target)
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.ptx { "compute" } else { "sm" };
        f.pad(&format!("{kind}_{}", self.target))
    }
}

impl FromStr for Image {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let image = match text.split_once('_') {
            Some(("sm", target)) => Target::parse(target).map(Self::machine),
            Some(("compute", target)) => Target::parse(target).map(Self::ptx),
            _ => None,
        };
        image.ok_or_else(|| {
            Error::new(format!("`{}` is not the name of an image", truncate(text)))
                .hint("machine code is named like `sm_90a`, and PTX like `compute_90`")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPUS: [u16; 13] = [75, 80, 86, 87, 89, 90, 100, 101, 103, 107, 110, 120, 121];

    fn reach(image: &str) -> Vec<u16> {
        let image: Image = image.parse().unwrap();
        let fits = |gpu: &u16| image.loads_on(Capability::known(*gpu));
        GPUS.into_iter().filter(fits).collect()
    }

    fn chosen(images: &str, gpu: u16) -> Option<String> {
        let images = images.split(' ').map(|name| name.parse().unwrap());
        Image::chosen(images, Capability::known(gpu)).map(|image| image.to_string())
    }

    #[test]
    fn machine_code_stays_in_its_family_and_off_tegra() {
        assert_eq!(reach("sm_80"), [80, 86, 89]);
        assert_eq!(reach("sm_87"), [87]);
        assert_eq!(reach("sm_100"), [100, 103, 107]);
        assert_eq!(reach("sm_103f"), [103, 107]);
        assert_eq!(reach("sm_110f"), [101, 110]);
        assert_eq!(reach("sm_120a"), [120]);
    }

    #[test]
    fn only_plain_ptx_reaches_later_families() {
        assert_eq!(reach("compute_107"), [107, 110, 120, 121]);
        assert_eq!(reach("compute_100f"), [100, 103, 107]);
        assert_eq!(reach("compute_90a"), [90]);
    }

    #[test]
    fn the_choice_matches_what_an_h100_did() {
        assert_eq!(chosen("sm_80", 90), None);
        assert_eq!(chosen("compute_100 sm_120", 90), None);
        assert_eq!(chosen("compute_75 compute_89", 90).unwrap(), "compute_89");
        assert_eq!(chosen("sm_90a sm_90", 90).unwrap(), "sm_90a");
        assert_eq!(chosen("sm_90 compute_90a", 90).unwrap(), "sm_90");
    }
}
