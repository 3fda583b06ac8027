//! Chooses the toolkit: the first that can meet the request and the driver.

use super::decisions::{Decisions, Plan};
use super::list::List;
use super::request::{Output, Request};
use super::selected::Selected;
use super::selection::select;
use super::{advice, compression, driver};
use crate::arch::{Capability, Gencode, Image, Version, history};
use crate::detect::{Candidate, Facts, Origin, Toolkit};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;

/// The plan for `request` on a machine with these facts.
pub fn plan(request: &Request, facts: &Facts) -> Result<Plan> {
    let list = List::select(request, facts)?;
    let is_final = facts.candidates.first().is_some_and(is_named);
    let candidates = &facts.candidates[..if is_final { 1 } else { facts.candidates.len() }];
    let mut attempts: Vec<Result<Decisions>> =
        candidates.iter().map(|candidate| attempt(request, facts, &list, candidate)).collect_vec();
    let flaws: Vec<Option<String>> =
        attempts.iter().map(|attempt| flaw(attempt, request)).collect_vec();
    // If none suits, report the error of an nvcc that runs rather than that of a broken one.
    let best = (flaws.iter().position(Option::is_none))
        .or_else(|| attempts.iter().position(Result::is_ok))
        .or_else(|| candidates.iter().position(|candidate| candidate.toolkit.is_ok()))
        .or((!candidates.is_empty()).then_some(0))
        .ok_or_else(|| advice::no_toolkit(facts))?;
    let flawed = |index: usize| Some((&candidates[index], flaws[index].as_ref()?));
    match attempts.swap_remove(best) {
        Ok(mut decisions) => {
            let passed_over = (0..best).filter_map(flawed).map(|(other, flaw)| {
                format!("`{}` ({}) is passed over: {flaw}", other.nvcc.display(), other.origin)
            });
            decisions.notes.splice(0..0, passed_over);
            Ok(Plan(decisions))
        }
        Err(error) => {
            let others = (0..candidates.len()).filter(|index| *index != best).filter_map(flawed);
            Err(others.fold(error, |error, (other, flaw)| {
                error.detail("also tried", format!("{}: {flaw}", other.nvcc.display()))
            }))
        }
    }
}

/// Whether examining further toolkits could neither change the plan nor improve an error's hints.
pub fn is_settled(request: &Request, facts: &Facts) -> bool {
    let Ok(list) = List::select(request, facts) else { return true };
    match facts.candidates.as_slice() {
        [first, ..] if is_named(first) => attempt(request, facts, &list, first).is_ok(),
        [.., last] => flaw(&attempt(request, facts, &list, last), request).is_none(),
        [] => false,
    }
}

fn is_named(candidate: &Candidate) -> bool {
    matches!(candidate.origin, Origin::Variable(_))
}

/// Why another toolkit would be better.
fn flaw(attempt: &Result<Decisions>, request: &Request) -> Option<String> {
    match attempt {
        Err(error) => Some(error.message().to_owned()),
        Ok(plan) if plan.driver_too_old => Some("it is too new for the driver".to_owned()),
        Ok(plan) => plan.toolkit.host_for(&request.flags).err().map(|e| e.message().to_owned()),
    }
}

fn attempt(
    request: &Request,
    facts: &Facts,
    list: &List,
    candidate: &Candidate,
) -> Result<Decisions> {
    let toolkit = candidate.toolkit.as_ref().map_err(|error| match &candidate.origin {
        Origin::Variable(name) if error.hints().is_empty() => {
            let wanted = if name.starts_with("CUDA_") {
                "a folder that holds `bin/nvcc`"
            } else {
                "an nvcc"
            };
            let error = error.clone().detail("named by", name);
            let error = error.hint(format!("set {name} to {wanted}, or unset it"));
            advice::toolkit_hint(error, facts, None, |_| true)
        }
        _ => error.clone(),
    })?;
    let planner = Planner { request, facts, list, toolkit };
    planner.decide(candidate.origin.clone()).map_err(|error| {
        error.detail("toolkit", format!("{} ({})", candidate.nvcc.display(), candidate.origin))
    })
}

struct Planner<'a> {
    request: &'a Request,
    facts: &'a Facts,
    list: &'a List,
    toolkit: &'a Toolkit,
}

impl Planner<'_> {
    fn decide(&self, toolkit_origin: Origin) -> Result<Decisions> {
        if let Some(error) = advice::mixed_stages(self.toolkit) {
            return Err(error);
        }
        self.check_release()?;
        self.check_cross_runtime()?;
        let mut notes = self.list.notes.clone();
        notes.extend(self.toolkit.host.as_ref().ok().and_then(|host| host.note.clone()));
        let Self { request, facts, list, toolkit } = *self;
        let common = select(request, facts, toolkit, list, None, &mut notes)?;
        let gencodes = |items: &[Selected]| items.iter().map(|item| item.pair).collect_vec();
        let common_pairs = gencodes(&common);
        let mut files = Vec::new();
        for file in &request.files {
            let has_own_archs = !file.flags.pairs.is_empty() || !file.flags.keywords.is_empty();
            let pairs = if file.features.is_empty() && file.preferred.is_empty() && !has_own_archs {
                common_pairs.clone()
            } else {
                gencodes(&select(request, facts, toolkit, list, Some(file), &mut notes)?)
            };
            files.push((file.path.clone(), pairs));
        }
        let mut sets: Vec<&[Gencode]> =
            files.iter().map(|(_, pairs)| pairs.as_slice()).collect_vec();
        sort::all(&mut sets);
        sets.dedup();
        if sets.is_empty() {
            sets.push(&common_pairs);
        }
        let driver_too_old = self.check_driver(&sets, &common_pairs, &mut notes)?;
        let compression = compression::choose(request, toolkit, &sets, &mut notes);
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        Ok(Decisions {
            toolkit: self.toolkit.clone(),
            toolkit_origin,
            origin: self.list.origin.clone(),
            asked_by: self.list.asked_by.clone(),
            pairs: common.into_iter().map(|item| (item.pair, item.reason)).collect_vec(),
            files,
            compression,
            notes,
            driver_too_old,
            wrapper: facts.wrapper.clone(),
        })
    }

    /// A library is linked with the runtime, so a cross build needs that for its processor.
    fn check_cross_runtime(&self) -> Result<()> {
        let cargo = &self.facts.cargo;
        let is_needed = cargo.is_cross() && self.request.output == Output::Library;
        if !is_needed || !self.toolkit.lib.is_empty() {
            return Ok(());
        }
        let (cuda, processor) = (self.toolkit.version(), cargo.processor());
        let error = Error::new(format!("CUDA {cuda} has no runtime for {processor}"));
        let mut error =
            advice::toolkit_hint(error, self.facts, None, |other| !other.lib.is_empty());
        if processor == "aarch64" {
            // The wheels start at 13.0.
            let release = cuda.max(Version::new(13, 0));
            error = error
                .hint(format!("`cubuild toolkit install {release} --with aarch64` gives a toolkit that has it"))
                .hint(advice::GET_CUBUILD)
                .hint("NVIDIA's packages are `cuda-cross-sbsa`, and `cuda-cross-aarch64` for JetPack 6");
        }
        Err(error)
    }

    fn check_release(&self) -> Result<()> {
        let Some(wanted) = &self.request.cuda else { return Ok(()) };
        let suits = |toolkit: &Toolkit| toolkit.is_in(wanted);
        if suits(self.toolkit) {
            return Ok(());
        }
        let cuda = self.toolkit.version();
        let mut error =
            Error::new(format!("this code needs CUDA {wanted}, and the toolkit is {cuda}"));
        if wanted.comparators.iter().any(|bound| bound.patch.is_some_and(|patch| patch > 0)) {
            error = error.hint(format!(
                "a third number is compared with nvcc's build, here {}, and not with the update: leave it out",
                self.toolkit.nvcc.build
            ));
        }
        let releases = [13, 12]
            .into_iter()
            .flat_map(|major| (0..10).map(move |minor| Version::new(major, minor)));
        let mut releases: Vec<Version> =
            releases.filter(|release| release.is_in(wanted, 99)).collect_vec();
        // 13.0 installs with pip alone; failing that, the closest to what is there.
        sort::by_key(&mut releases, |r| {
            (
                *r != Version::new(13, 0),
                r.major().abs_diff(cuda.major()),
                r.minor().abs_diff(cuda.minor()),
            )
        });
        Err(advice::toolkit_hint(error, self.facts, releases.first().copied(), suits))
    }

    /// Checks that this machine's GPUs can load each file's images. Returns whether the driver is too old.
    fn check_driver(
        &self,
        sets: &[&[Gencode]],
        common: &[Gencode],
        notes: &mut Vec<String>,
    ) -> Result<bool> {
        let mut too_old = false;
        for gpu in driver::local_gpus(self.facts) {
            let supported = self.request.min_arch.is_none_or(|minimum| gpu >= minimum);
            if Gencode::chosen(common, gpu).is_none() && supported && self.list.origin != "native" {
                notes.push(format!(
                    "no image runs on this machine's {gpu} GPU: the list is {}",
                    self.list.asked_by
                ));
            }
            let images =
                sets.iter().filter_map(|pairs| Gencode::chosen(pairs, gpu)).map(|pair| pair.image);
            let obstacle = |image| {
                Some((
                    image,
                    driver::obstacle(image, self.toolkit, self.facts, &self.request.flags)?,
                ))
            };
            let Some((image, obstacle)) = images.filter_map(obstacle).next() else { continue };
            let message = format!("this machine's {gpu} GPU could not run the result: {obstacle}");
            if !self.list.typed {
                return Err(self.driver_error(message, image, gpu));
            }
            too_old = true;
            notes.push(message);
        }
        Ok(too_old)
    }

    fn driver_error(&self, message: String, image: Image, gpu: Capability) -> Error {
        let driver = self.facts.gpus.driver;
        let mut error = self.list.error(message);
        if let Some((_, flag)) = driver::too_compressed(&self.request.flags, self.facts) {
            return error.hint(format!(
                "take `{flag}` out: `compress(true)` picks a mode that needs no newer driver"
            ));
        }
        let same_major =
            driver.is_some_and(|driver| self.toolkit.ptxas_version().major() <= driver.major());
        if image.is_ptx() && same_major && self.request.output != Output::Ptx {
            error = error
                .hint("set CUBUILD_ARCHS=native: machine code loads on any driver of its major");
        }
        let installable = driver.filter(|driver| driver.major() >= 12).map(history::released_up_to);
        error = advice::toolkit_hint(error, self.facts, installable, |other| {
            driver.is_some_and(|driver| other.ptx_version() <= driver)
        });
        error
            .hint(format!("or update the driver to one for CUDA {}", self.toolkit.ptx_version()))
            .hint(format!("or, to build for another machine, set CUBUILD_ARCHS={}", gpu.number()))
    }
}
