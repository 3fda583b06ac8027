//! Which of a toolkit's targets have the features that a file requires.

use crate::arch::{Capability, Feature, Image, Suffix, Target, Version, history};
use crate::detect::Toolkit;
use crate::util::collect::CollectVec;

/// `portable` starts at Volta even where the toolkit still builds older chips.
const FIRST_PORTABLE: Capability = Capability::known(70);

pub fn has_all(toolkit: &Toolkit, target: Target, features: &[Feature]) -> bool {
    // The PTX carries the front end's version, whichever ptxas reads it.
    features.iter().all(|feature| feature.is_on(target, toolkit.ptx_version()))
}

/// The forms of `target` that have the features, most portable first.
pub fn forms(toolkit: &Toolkit, target: Target, features: &[Feature]) -> Vec<Target> {
    let forms = Suffix::ALL.into_iter().filter(|s| *s >= target.suffix).map(|s| target.with(s));
    forms.filter(|form| toolkit.builds(*form) && has_all(toolkit, *form, features)).collect_vec()
}

/// The fewest targets whose machine code covers every non-Tegra chip that has the features.
pub fn portable(
    toolkit: &Toolkit,
    minimum: Option<Capability>,
    features: &[Feature],
) -> Vec<Target> {
    let first = minimum.unwrap_or(FIRST_PORTABLE).max(FIRST_PORTABLE);
    let mut chosen: Vec<Target> = Vec::new();
    for &target in toolkit.targets.iter().filter(|target| target.suffix == Suffix::Plain) {
        let chip = target.capability;
        let covered = chosen.iter().any(|earlier| Image::machine(*earlier).loads_on(chip));
        if chip >= first && !chip.is_tegra() && !covered {
            chosen.extend(forms(toolkit, target, features).first());
        }
    }
    chosen
}

/// The first release that has all the features on some target.
pub fn first_release(features: &[Feature]) -> Option<Version> {
    let chips = (0..500).filter_map(Capability::from_number).map(Target::plain);
    let release = |target: Target| {
        let mut since = features.iter().map(|feature| feature.since(target));
        since.try_fold(history::first_release(target)?, |latest, one| Some(latest.max(one?)))
    };
    chips.flat_map(|chip| Suffix::ALL.map(|suffix| chip.with(suffix))).filter_map(release).min()
}
