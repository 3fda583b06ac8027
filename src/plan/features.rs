//! Suffixes for the files that need them, and for no others.

use super::wants::{Want, Wants};
use crate::arch::{Capability, Feature, Gencode, Image, Suffix, Target, history};
use crate::detect::Toolkit;
use crate::error::Error;
use crate::util::text::join;

/// `portable` starts at Volta even where the toolkit still builds older chips.
const FIRST_PORTABLE: Capability = Capability::known(70);

/// Whether nvcc and the ptxas in use both know `target`.
pub fn builds(toolkit: &Toolkit, target: Target) -> bool {
    let assembles = toolkit.other_ptxas_targets.as_ref().is_none_or(|list| list.contains(&target));
    assembles && toolkit.targets.contains(&target)
}

fn has_all(toolkit: &Toolkit, target: Target, features: &[Feature]) -> bool {
    // The PTX carries the front end's version, whichever ptxas reads it.
    features.iter().all(|feature| feature.is_on(target, toolkit.ptx_version()))
}

/// The forms of `target` that have the features, most portable first.
fn forms(toolkit: &Toolkit, target: Target, features: &[Feature]) -> Vec<Target> {
    let forms = Suffix::ALL.into_iter().filter(|s| *s >= target.suffix).map(|s| target.with(s));
    forms.filter(|form| builds(toolkit, *form) && has_all(toolkit, *form, features)).collect()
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

impl Wants<'_> {
    /// Gives each pair the most portable form that has the features, or leaves it out.
    pub fn fit_features(&mut self, subject: &str) {
        let mut left_out: Vec<Capability> = Vec::new();
        for want in std::mem::take(&mut self.found) {
            match self.with_features(&want) {
                Some(pair) if pair == want.pair => self.found.push(want),
                Some(pair) => {
                    let reason =
                        format!("{}, with the suffix that {} needs", want.reason, self.names());
                    self.found.push(Want { pair, reason, ..want });
                }
                None if left_out.contains(&want.serves) => {}
                None => left_out.push(want.serves),
            }
        }
        left_out.retain(|chip| self.found.iter().all(|want| want.serves != *chip));
        if !left_out.is_empty() && !self.found.is_empty() {
            let chips = join(left_out.iter().map(|chip| chip.number()), ", ");
            self.notes
                .push(format!("{subject} needs {}, so it is not built for {chips}", self.names()));
        }
    }

    fn with_features(&self, want: &Want) -> Option<Gencode> {
        let Gencode { image, arch } = want.pair;
        if has_all(self.toolkit, arch, self.features) {
            return Some(want.pair);
        }
        let kind = if image.is_ptx() { Image::ptx } else { Image::machine };
        // A suffix on a stand-in would build code that its GPU cannot load.
        let images = forms(self.toolkit, arch, self.features).into_iter().map(kind);
        images.filter(|_| image.target == arch).find(|i| i.loads_on(want.serves)).map(Gencode::of)
    }

    pub fn names(&self) -> String {
        join(self.features.iter().map(|feature| format!("`{feature}`")), " and ")
    }

    /// Why no target of the list has the features.
    pub fn lacks_features(&self, subject: &str) -> Error {
        let cuda = self.toolkit.version();
        let mut error = self.list.error(format!(
            "{subject} needs {}, which no architecture of this build has with CUDA {cuda}",
            self.names()
        ));
        for feature in self.features {
            error = error.detail(feature.name(), format!("is on {}", feature.homes()));
        }
        let allowed =
            |target: &&Target| self.request.min_arch.is_none_or(|m| target.capability >= m);
        let mut targets = self.toolkit.targets.iter().filter(allowed);
        error = match targets.find(|target| has_all(self.toolkit, **target, self.features)) {
            Some(target) => error.hint(format!(
                "to build it for a GPU that has it, set CUBUILD_ARCHS={}",
                target.capability.number()
            )),
            None => match self.first_release_with_features() {
                Some(release) if release > cuda => super::install_hint(error, release),
                _ => error,
            },
        };
        error.hint("or, in the crate, mark the file `optional`, so that it is skipped")
    }

    fn first_release_with_features(&self) -> Option<crate::arch::Version> {
        let chips = (0..500).filter_map(Capability::from_number).map(Target::plain);
        let release = |target: Target| {
            let mut since = self.features.iter().map(|feature| feature.since(target));
            since.try_fold(history::first_release(target)?, |latest, one| Some(latest.max(one?)))
        };
        chips.flat_map(|chip| Suffix::ALL.map(|suffix| chip.with(suffix))).filter_map(release).min()
    }
}
