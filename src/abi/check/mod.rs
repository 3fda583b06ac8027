//! Finds what differs between nvcc's passes over one source, and the `#if` behind it. Pure.
//!
//! Errors come from what the compiler made of each pass: see [`mismatch`]. The sources are read
//! only to say where a difference comes from, and whether it is the architecture's.

mod blame;
mod condition;
mod difference;
mod finding;
mod guards;
mod hidden;
mod host_branch;
mod host_view;
mod launch;
mod layout;
mod level;
mod mismatch;
mod namesakes;
mod spelling;
mod stored;
#[cfg(test)]
mod tests;
mod users;
mod values;

pub use finding::{Finding, Kind, Place};
pub use hidden::{hidden_names, may_be_hidden};
pub use host_view::{Bodies, Headers, HostView};
pub use level::Check;
pub use mismatch::stem;
pub use spelling::Spellings;
pub use stored::Outcome;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use crate::abi::cxx::Unit;
use crate::abi::signature::Signatures;
use crate::util::text::truncate;
use blame::Blame;
use difference::Difference;
use guards::{Guard, Guards};
use host_branch::HostBranches;
use mismatch::{Mismatch, Side};

/// How many mismatches of two passes are traced. One guard can cause thousands.
const MOST_MISMATCHES: usize = 256;

/// Gives the text of a source file, by the name that the compiler used for it.
pub type ReadSource<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One of nvcc's passes over a source.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    /// Its name in a sentence: `the host pass`.
    pub name: &'a str,
    pub unit: &'a Unit<'a>,
    /// Empty where they are not known.
    pub signatures: &'a Signatures,
}

/// Whether a module's passes agree, in which case their text need not be read at all.
pub fn agree(passes: &[Signatures]) -> bool {
    let side = |index: usize| Side { name: "", signatures: &passes[index] };
    pairs(passes.len()).all(|[a, b]| mismatch::between([side(a), side(b)]).is_empty())
}

/// Whether the host's text differs from a device's in a way that could change a kernel or a type.
pub fn may_disagree(host: &Unit, devices: &[Unit]) -> bool {
    devices.iter().any(|device| !Difference::between(host, device).is_harmless())
}

/// The kernels that a source launches and leaves to another source to define.
pub fn launched_elsewhere(host: &Unit) -> Vec<String> {
    let outline = &host.outline;
    let is_defined =
        |name: &str| outline.named(name).iter().any(|index| outline.items[*index].body.is_some());
    launch::launched(outline)
        .into_iter()
        .filter(|name| !is_defined(name))
        .map(str::to_owned)
        .collect()
}

/// Whether host code names a kernel that a device pass has and `of_host` has no instance of. A
/// launch inside a generic lambda that the standard library calls needs that library's bodies.
pub fn lacks_launches(host: &Unit, of_host: &Signatures, of_devices: &[Signatures]) -> bool {
    let present: BTreeSet<&str> = of_host.kernels.iter().map(|kernel| stem(&kernel.name)).collect();
    let launched = launch::launched(&host.outline);
    let mut on_device =
        of_devices.iter().flat_map(|device| &device.kernels).map(|kernel| stem(&kernel.name));
    on_device.any(|name| launched.contains(name) && !present.contains(name))
}

/// The findings of one source, at most one for each guard. A module has no `host`.
pub fn examine(host: Option<Pass>, devices: &[Pass], read: ReadSource) -> Vec<Finding> {
    let passes: Vec<Pass> = host.iter().chain(devices).copied().collect();
    let units: Vec<&Unit> = passes.iter().map(|pass| pass.unit).collect();
    let guards = LazyCell::new(|| Guards::read(&units, read));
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
        mismatches.truncate(MOST_MISMATCHES);
        let blame = Blame { difference: &difference, guards: &guards };
        drafts.extend(
            mismatches.into_iter().filter_map(|mismatch| Draft::of(mismatch, &blame, host)),
        );
        if has_host {
            let branches =
                HostBranches { difference: &difference, guards: &guards, device: both[1].name };
            suspicions.extend(branches.find().into_iter().map(|branch| Draft {
                kind: Kind::HostBranch,
                fix: branch.fix,
                subject: branch.function,
                message: branch.message,
                guard: Some(branch.guard),
                effect: branch.place,
                if_launched: None,
            }));
        }
    }
    // A guard that is proven wrong need not be suspected too.
    let proven = drafts.iter().filter(|draft| draft.if_launched.is_none());
    let proven: BTreeSet<Place> = proven.map(|draft| draft.place().clone()).collect();
    drafts.extend(suspicions.into_iter().filter(|draft| !proven.contains(draft.place())));
    drafts.retain(|draft| {
        !draft.places().any(|place| guards.allowed(place).contains(&draft.kind.name()))
    });
    gather(&drafts).into_iter().map(|(draft, others)| draft.finding(others, &guards)).collect()
}

fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

/// The device variables that host code names and a device pass never declares.
fn absent_symbols([host, device]: [Pass; 2]) -> Vec<Mismatch> {
    let is_absent = |name: &&String| {
        let outline = &host.unit.outline;
        device.signatures.symbols.iter().all(|symbol| symbol.name != **name)
            && !outline.named(stem(name)).is_empty()
            && device.unit.outline.named(stem(name)).is_empty()
            && !launch::mentions(outline, stem(name)).is_empty()
    };
    let report = |name: &String| Mismatch {
        kind: Kind::Symbol,
        message: format!(
            "{} uses the device variable `{}`, but {} has none",
            host.name,
            truncate(name),
            device.name
        ),
        subject: name.clone(),
        parameter: None,
        clash: None,
    };
    host.signatures
        .symbols
        .iter()
        .map(|symbol| &symbol.name)
        .filter(is_absent)
        .map(report)
        .collect()
}

/// A finding about one kernel, variable or line, before those of one guard are joined.
struct Draft {
    kind: Kind,
    subject: String,
    message: String,
    fix: &'static str,
    guard: Option<Guard>,
    /// The line that the guard changes.
    effect: Place,
    if_launched: Option<String>,
}

impl Draft {
    fn of(mismatch: Mismatch, blame: &Blame, host: Option<Pass>) -> Option<Self> {
        let mut if_launched = None;
        if let (Kind::MissingKernel, Some(host)) = (mismatch.kind, host) {
            let (outline, name) = (&host.unit.outline, stem(&mismatch.subject));
            if !outline.named(name).is_empty() && launch::mentions(outline, name).is_empty() {
                // Which instances of a template another source launches is not known.
                (!mismatch.subject.ends_with('>')).then_some(())?;
                if_launched = Some(name.to_owned());
            }
        }
        let (guard, effect) = match blame.cause(&mismatch) {
            Some((guard, effect)) => (Some(guard), effect),
            None if blame.difference.is_harmless() => return None,
            None => (None, blame.declaration(&mismatch)?),
        };
        let Mismatch { kind, subject, message, clash, .. } = mismatch;
        let record = clash.and_then(|clash| clash.record);
        let in_lambda = record.is_some_and(|[name, _]| stem(&name).starts_with("{lambda"));
        let fix = if in_lambda { finding::LIST_CAPTURES } else { kind.fix() };
        Some(Self { kind, subject, message, fix, guard, effect, if_launched })
    }

    fn place(&self) -> &Place {
        self.guard.as_ref().map_or(&self.effect, |guard| &guard.place)
    }

    fn guards(&self) -> impl Iterator<Item = &Guard> {
        std::iter::successors(self.guard.as_ref(), |guard| guard.behind.as_deref())
    }

    /// Where a comment can allow it.
    fn places(&self) -> impl Iterator<Item = &Place> {
        self.guards().map(|guard| &guard.place).chain([&self.effect])
    }

    fn finding(&self, others: usize, guards: &Guards) -> Finding {
        let mut details = Vec::new();
        for (index, guard) in self.guards().enumerate() {
            details.push(match index {
                0 => ("guard".to_owned(), truncate(&guard.text)),
                _ => (
                    "depends on".to_owned(),
                    format!("{} ({})", truncate(&guard.text), guard.place),
                ),
            });
        }
        if self.effect != *self.place() {
            details.push(("changes".to_owned(), self.effect.to_string()));
        }
        if others > 0 {
            details.push(("also".to_owned(), format!("{others} more with the same cause")));
        }
        let mut hints = vec![self.fix.to_owned()];
        if self.kind != Kind::HiddenName {
            let comment = format!("// cubuild: allow({})", self.kind.name());
            let mut allowed = self.places().flat_map(|place| guards.allowed(place));
            hints.push(
                match allowed.find(|name| Kind::ALL.iter().all(|kind| kind.name() != *name)) {
                    Some(unknown) => format!(
                        "`allow({})` names no kind of finding; write `{comment}`",
                        truncate(unknown)
                    ),
                    None => format!(
                        "if it is meant, put `{comment}` on line {} or just above it",
                        self.place().line
                    ),
                },
            );
        }
        let (place, message, if_launched) =
            (self.place().clone(), self.message.clone(), self.if_launched.clone());
        Finding { kind: self.kind, place, message, details, hints, if_launched }
    }
}

/// The first of each guard's drafts stands for the rest, which are counted.
fn gather(drafts: &[Draft]) -> Vec<(&Draft, usize)> {
    let mut groups: Vec<(&Draft, BTreeSet<&str>)> = Vec::new();
    for draft in drafts {
        let joins = |first: &Draft| {
            first.place() == draft.place() && first.if_launched == draft.if_launched
        };
        match groups.iter_mut().find(|(first, _)| joins(first)) {
            Some((_, subjects)) => drop(subjects.insert(&draft.subject)),
            None => groups.push((draft, BTreeSet::from([draft.subject.as_str()]))),
        }
    }
    groups.iter().map(|(first, subjects)| (*first, subjects.len() - 1)).collect()
}
