//! Gives targets the suffix that a preferred feature needs, and loses no GPU by it.

use super::features;
use super::selected::Selected;
use crate::arch::{Feature, Gencode, Image, Suffix, Target};
use crate::detect::Toolkit;
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// `found`, with each pair in the form that has the most of `preferred`. A suffix narrows what
/// loads an image, so the plain one stays beside it where nothing else serves those GPUs.
pub fn apply(
    found: &[Selected],
    toolkit: &Toolkit,
    required: &[Feature],
    preferred: &[Feature],
) -> Vec<Selected> {
    let had = |target: Target| {
        preferred.iter().filter(move |feature| feature.is_on(target, toolkit.ptx_version()))
    };
    let best = |item: &Selected| {
        let Gencode { image, arch } = item.pair;
        let kind = if image.is_ptx() { Image::ptx } else { Image::machine };
        let mut best = item.clone();
        for form in features::forms(toolkit, arch, required) {
            let fits = image.target == arch && kind(form).loads_on(item.serves);
            if fits && had(form).count() > had(best.pair.arch).count() {
                let names = join(had(form).map(|feature| format!("`{feature}`")), " and ");
                best.reason = format!("{}, with the suffix that gives {names}", item.reason);
                best.pair = Gencode::of(kind(form));
            }
        }
        best
    };
    let mut chosen: Vec<Selected> = found.iter().map(best).collect_vec();
    for item in found {
        let image = item.pair.image;
        let alike =
            || chosen.iter().map(|it| it.pair.image).filter(|it| it.is_ptx() == image.is_ptx());
        let chips = toolkit.targets.iter().map(|target| target.capability);
        let is_needed = if image.is_ptx() && image.target.suffix == Suffix::Plain {
            // It also reaches GPUs that no toolkit knows yet.
            !alike().any(|other| other.target.suffix == Suffix::Plain && other <= image)
        } else {
            chips
                .filter(|chip| image.loads_on(*chip))
                .any(|chip| !alike().any(|it| it.loads_on(chip)))
        };
        if is_needed {
            chosen.push(item.clone());
        }
    }
    chosen
}
