//! Instructions that only some targets have.

use std::fmt;
use std::str::FromStr;

use super::{Capability, Suffix, Target, Version};
use crate::error::Error;
use crate::util::text::{join, nearest, truncate, unwrapped};

/// A group of instructions that a file can require, such as `wgmma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Feature(usize);

#[derive(Clone, Copy)]
enum Reach {
    /// Every target from this one up.
    From(u16),
    /// Every `a` and `f` target from this one up.
    SuffixedFrom(u16),
    /// The `a` and `f` targets of these chips and the later ones of their families.
    Families(&'static [u16]),
    /// The `a` targets of these chips alone.
    Chips(&'static [u16]),
}

use Reach::{Chips, Families, From, SuffixedFrom};

/// The release from which ptxas assembles a feature, where that is later than its first target's.
const ALWAYS: Version = Version::new(0, 0);
const fn cuda_12(minor: u16) -> Version {
    Version::new(12, minor)
}

const TABLE: [(&str, Reach, Version); 44] = [
    ("baseline", From(0), ALWAYS),
    ("fp16_arith", From(53), ALWAYS),
    ("atom_add_f64", From(60), ALWAYS),
    ("dp4a", From(61), ALWAYS),
    ("nanosleep", From(70), ALWAYS),
    ("ldmatrix", From(75), ALWAYS),
    ("mma_f16_m16n8k8", From(75), ALWAYS),
    ("mma_f16_m16n8k16", From(80), ALWAYS),
    ("mma_bf16", From(80), ALWAYS),
    ("mma_tf32", From(80), ALWAYS),
    ("mma_s4", From(80), ALWAYS),
    ("cp_async", From(80), ALWAYS),
    ("mbarrier", From(80), ALWAYS),
    ("redux_int", From(80), ALWAYS),
    ("mma_fp8", From(89), cuda_12(4)),
    ("cvt_fp8", From(89), ALWAYS),
    ("bf16_add", From(90), ALWAYS),
    ("stmatrix", From(90), ALWAYS),
    ("elect", From(90), cuda_12(0)),
    ("griddepcontrol", From(90), ALWAYS),
    ("cluster", From(90), ALWAYS),
    ("cp_async_bulk", From(90), cuda_12(0)),
    ("tma", From(90), cuda_12(0)),
    ("tma_multicast", From(90), cuda_12(0)),
    ("multimem", From(90), cuda_12(1)),
    ("clusterlaunchcontrol", From(100), ALWAYS),
    ("f32x2", From(100), ALWAYS),
    ("ld_256bit", From(100), cuda_12(9)),
    ("wgmma", Chips(&[90]), ALWAYS),
    ("setmaxnreg", SuffixedFrom(90), ALWAYS),
    ("tensormap_replace", SuffixedFrom(90), cuda_12(3)),
    ("cvt_fp4", SuffixedFrom(100), ALWAYS),
    ("redux_f32", Families(&[100]), ALWAYS),
    ("cvt_stochastic_rs", Chips(&[100, 103, 107]), ALWAYS),
    ("tcgen05_alloc", Families(&[100, 110]), ALWAYS),
    ("tcgen05_mma_f16", Families(&[100, 110]), ALWAYS),
    ("tcgen05_mma_i8", Chips(&[100, 110]), ALWAYS),
    ("tcgen05_mma_nvf4_scalevec4X", Chips(&[100, 103, 107, 110]), ALWAYS),
    ("tcgen05_mma_nvf4_block16", Families(&[100, 110]), cuda_12(9)),
    ("tcgen05_ld_red", Families(&[103, 110]), cuda_12(9)),
    ("mma_f8f6f4", Families(&[120]), ALWAYS),
    ("mma_mxfp4_block_scale", Families(&[120]), ALWAYS),
    ("mma_nvfp4_block_scale", Families(&[120]), ALWAYS),
    ("mma_sparse_nvfp4_block_scale", Chips(&[120, 121]), ALWAYS),
];

impl Feature {
    /// Shorter names, each with the name that it stands for.
    pub const ALIASES: [(&str, &str); 1] = [("tcgen05", "tcgen05_alloc")];

    /// Every feature.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len()).map(Self)
    }

    /// The name that users type.
    pub fn name(self) -> &'static str {
        TABLE[self.0].0
    }

    /// The first release that assembles it for `target`, if `target` has it at all.
    /// The target itself may be newer than that release.
    pub fn since(self, target: Target) -> Option<Version> {
        let (name, reach, since) = TABLE[self.0];
        let (chip, suffixed) = (target.capability, target.suffix != Suffix::Plain);
        let listed = |numbers: &[u16], fits: fn(Capability, Capability) -> bool| {
            numbers.iter().any(|number| fits(Capability::known(*number), chip))
        };
        let has = match reach {
            From(first) => chip >= Capability::known(first),
            SuffixedFrom(first) => suffixed && chip >= Capability::known(first),
            Families(firsts) => suffixed && listed(firsts, Capability::family_reaches),
            Chips(chips) => {
                target.suffix == Suffix::Specific && listed(chips, Capability::is_same_chip)
            }
        };
        // Ada got its fp8 conversions two releases after Hopper.
        let late = name == "cvt_fp8" && chip.number() == 89;
        has.then_some(if late { cuda_12(1) } else { since })
    }

    /// Whether `release` assembles it for `target`.
    pub fn is_on(self, target: Target, release: Version) -> bool {
        self.since(target).is_some_and(|since| since <= release)
    }

    /// The targets that have it, in words.
    pub fn describe_targets(self) -> String {
        match TABLE[self.0].1 {
            From(first) => format!("{first} and later"),
            SuffixedFrom(first) => format!("the `a` and `f` targets from {first} up"),
            Families(firsts) => {
                format!("the families of {}", join(firsts.iter().map(|n| format!("{n}f")), " and "))
            }
            Chips(chips) => join(chips.iter().map(|chip| format!("{chip}a")), ", "),
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Feature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let typed = unwrapped(text).replace(['-', '.'], "_");
        let alias = Self::ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(&typed));
        let name = alias.map_or(typed.as_str(), |(_, name)| name);
        let names = || Self::all().map(Self::name);
        Self::all().find(|feature| feature.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::new(format!("`{}` is not a known GPU feature", truncate(text))).hint(
                match nearest(name, names()) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("the features are: {}", join(names(), ", ")),
                },
            )
        })
    }
}
