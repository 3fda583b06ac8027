//! Compares the passes of one source, two at a time.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use super::blame::Blame;
use super::difference::Difference;
use super::draft::{self, Draft};
use super::finding::{self, Finding, FindingKind, Place};
use super::guards::{Guards, Project};
use super::host_branch::HostBranches;
use super::mismatch::{self, Mismatch, Side};
use crate::abi::cxx::{TranslationUnit, launches};
use crate::abi::signature::{Signatures, base_name};
use crate::util::collect::CollectVec;
use crate::util::text::truncate;

/// How many mismatches of two passes are traced. One guard can cause thousands.
const MAX_MISMATCHES: usize = 256;

/// One of nvcc's passes over a source.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    /// Its name in a sentence: `the host pass`.
    pub name: &'a str,
    pub unit: &'a TranslationUnit<'a>,
    /// Empty where they are not known.
    pub signatures: &'a Signatures,
}

/// Whether a module's passes agree, in which case their text need not be read at all.
pub fn agree(passes: &[Signatures]) -> bool {
    let side = |index: usize| Side { name: "", signatures: &passes[index] };
    pairs(passes.len()).all(|[a, b]| mismatch::between([side(a), side(b)]).is_empty())
}

/// Whether the host's text differs from a device's in a way that could change a kernel or a type.
pub fn may_disagree(host: &TranslationUnit, devices: &[TranslationUnit]) -> bool {
    devices.iter().any(|device| !Difference::between(host, device).is_harmless())
}

/// The kernels that a source launches and leaves to another source to define.
pub fn launched_elsewhere(host: &TranslationUnit) -> Vec<String> {
    let outline = &host.outline;
    let is_defined =
        |name: &str| outline.named(name).iter().any(|index| outline.items[*index].body.is_some());
    launches::launched(outline)
        .into_iter()
        .filter(|name| !is_defined(name))
        .map(str::to_owned)
        .collect_vec()
}

/// Whether host code names a kernel that a device pass has and `of_host` has no instance of. A
/// launch inside a generic lambda that the standard library calls needs that library's bodies.
pub fn lacks_launches(
    host: &TranslationUnit,
    of_host: &Signatures,
    of_devices: &[Signatures],
) -> bool {
    let present: BTreeSet<&str> =
        of_host.kernels.iter().map(|kernel| base_name(&kernel.name)).collect();
    let launched = launches::launched(&host.outline);
    let mut on_device =
        of_devices.iter().flat_map(|device| &device.kernels).map(|kernel| base_name(&kernel.name));
    on_device.any(|name| launched.contains(name) && !present.contains(name))
}

/// The findings of one source, at most one for each guard. A module has no `host`.
pub fn examine(host: Option<Pass>, devices: &[Pass], project: &dyn Project) -> Vec<Finding> {
    let passes: Vec<Pass> = host.iter().chain(devices).copied().collect_vec();
    let units: Vec<&TranslationUnit> = passes.iter().map(|pass| pass.unit).collect_vec();
    let guards = LazyCell::new(|| Guards::read(&units, project));
    let (mut drafts, mut suspicions) = (Vec::new(), Vec::new());
    for pair in pairs(passes.len()) {
        let both = pair.map(|index| passes[index]);
        let sides = both.map(|pass| Side { name: pass.name, signatures: pass.signatures });
        let has_host = host.is_some() && pair[0] == 0;
        let mut mismatches = mismatch::between(sides);
        if has_host {
            mismatches.extend(mismatch::missing(sides));
            mismatches.extend(absent_symbols(both));
        } else if host.is_some() {
            mismatches.extend(mismatch::renamed(sides));
        }
        if mismatches.is_empty() && !has_host {
            continue;
        }
        let difference = Difference::between(both[0].unit, both[1].unit);
        if difference.spots().next().is_none() {
            continue;
        }
        // An allowed guard must not use up the limit, so each record and field has a further turn.
        let (mut count, mut seen) = (0, HashSet::new());
        mismatches.retain(|mismatch| {
            count += 1;
            let place = mismatch.clash.as_ref().map(|it| (it.record.clone(), it.field.clone()));
            seen.insert(place) && seen.len() <= MAX_MISMATCHES || count <= MAX_MISMATCHES
        });
        drafts.extend(
            mismatches
                .into_iter()
                .filter_map(|mismatch| trace(mismatch, &difference, &guards, host)),
        );
        if has_host {
            let branches =
                HostBranches { difference: &difference, guards: &guards, device: both[1].name };
            suspicions.extend(branches.find());
        }
    }
    // A guard that is proven wrong need not be suspected too.
    let proven = drafts.iter().filter(|draft| draft.if_launched.is_none());
    let proven: HashSet<Place> = proven.map(|draft| draft.place().clone()).collect();
    drafts.extend(suspicions.into_iter().filter(|draft| !proven.contains(draft.place())));
    drafts.retain(|draft| !draft.is_allowed(&guards));
    draft::join(&drafts, &guards)
}

/// The types that the host compiler lays out in another way than the device's, from the same text:
/// `on_host` is `device` once more, with the host compiler's numbers.
pub fn compare_compilers([on_host, device]: [Pass; 2], project: &dyn Project) -> Vec<Finding> {
    let guards = LazyCell::new(|| Guards::read(&[on_host.unit], project));
    let sides = [on_host, device].map(|pass| Side { name: pass.name, signatures: pass.signatures });
    let draft = |mismatch: Mismatch| {
        let top = || Place::new((&on_host.unit.preprocessed.files[0].name, 1));
        let place = declaration(on_host.unit, &mismatch).unwrap_or_else(top);
        let draft = Draft::new(mismatch.kind, &mismatch.subject, mismatch.message, None, place);
        (!draft.is_allowed(&guards)).then_some(Draft { fix: finding::ONE_ABI, ..draft })
    };
    let drafts: Vec<Draft> = mismatch::between(sides)
        .into_iter()
        .filter(|it| !it.is_further())
        .take(MAX_MISMATCHES)
        .filter_map(draft)
        .collect_vec();
    if drafts.is_empty() { Vec::new() } else { draft::join(&drafts, &guards) }
}

/// Where the project declares what `mismatch` is about.
fn declaration(unit: &TranslationUnit, mismatch: &Mismatch) -> Option<Place> {
    let record = mismatch.clash.as_ref().and_then(|clash| Some(&clash.record.as_ref()?[0]));
    let mut names = record.into_iter().chain([&mismatch.subject]);
    let index = names.find_map(|name| unit.outline.named(base_name(name)).first())?;
    Some(Place::new(unit.place(unit.outline.items[*index].tokens.start)))
}

fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

/// The device variables that host code names and a device pass never declares.
fn absent_symbols([host, device]: [Pass; 2]) -> Vec<Mismatch> {
    let is_absent = |name: &&String| {
        let outline = &host.unit.outline;
        device.signatures.symbols.iter().all(|symbol| symbol.name != **name)
            && !outline.named(base_name(name)).is_empty()
            // The device can have a template, and not this instance.
&& (name.ends_with('>') || device.unit.outline.named(base_name(name)).is_empty())
            && !launches::mentions(outline, base_name(name)).is_empty()
    };
    let report = |name: &String| {
        let (user, variable) = (host.name, truncate(name));
        let message =
            format!("{user} uses the device variable `{variable}`, but {} has none", device.name);
        Mismatch::new(FindingKind::Symbol, name, message)
    };
    let names = host.signatures.symbols.iter().map(|symbol| &symbol.name);
    names.filter(is_absent).map(report).collect_vec()
}

/// Finds the guard behind `mismatch`. `None` if it turns out not to count.
fn trace(
    mismatch: Mismatch,
    difference: &Difference,
    guards: &Guards,
    host: Option<Pass>,
) -> Option<Draft> {
    let blame = Blame { difference, guards, kind: mismatch.kind };
    let mut if_launched = None;
    if let (FindingKind::MissingKernel, Some(host)) = (mismatch.kind, host) {
        let (outline, name) = (&host.unit.outline, base_name(&mismatch.subject));
        if !outline.named(name).is_empty() && launches::mentions(outline, name).is_empty() {
            // Which instances of a template another source launches is not known.
            (!mismatch.subject.ends_with('>')).then_some(())?;
            if_launched = Some(name.to_owned());
        }
    }
    let (guard, effect) = match blame.cause(&mismatch) {
        Some((guard, effect)) => (Some(guard), effect),
        None if mismatch.is_further() || difference.is_harmless() => return None,
        None => (None, difference.units.iter().find_map(|unit| declaration(unit, &mismatch))?),
    };
    let Mismatch { kind, subject, message, clash, .. } = mismatch;
    let record = clash.and_then(|clash| clash.record);
    let in_lambda = record.is_some_and(|[name, _]| base_name(&name).starts_with("{lambda"));
    let fix = if in_lambda { finding::LIST_CAPTURES } else { kind.fix() };
    Some(Draft { kind, subject, message, fix, guard, effect, if_launched })
}
