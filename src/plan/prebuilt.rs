//! Whether images that are already built serve the list and the GPUs that are asked for.

use super::decisions::{Decisions, Plan};
use super::list::List;
use super::request::{Output, Request};
use super::{compression, driver, stand_in};
use crate::arch::list::Entry;
use crate::arch::{Capability, Gencode};
use crate::detect::{Facts, Origin, Toolkit};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// What an earlier plan built.
#[derive(Clone, Debug)]
pub struct Images {
    pub toolkit: Toolkit,
    /// The pairs of a source with no needs of its own.
    pub common: Vec<Gencode>,
    /// Each source's, in the request's order.
    pub files: Vec<Vec<Gencode>>,
}

impl Images {
    pub fn of(plan: &Plan) -> Self {
        let files = plan.0.files.iter().map(|(_, pairs)| pairs.clone()).collect_vec();
        Self { toolkit: plan.0.toolkit.clone(), common: plan.0.gencodes(), files }
    }

    fn as_plan(&self, request: &Request) -> Plan {
        let paths = request.files.iter().map(|file| file.path.clone());
        let sets: Vec<&[Gencode]> = self.files.iter().map(Vec::as_slice).collect_vec();
        Plan(Decisions {
            toolkit: self.toolkit.clone(),
            // No search found it, so Cargo need not track PATH.
            toolkit_origin: Origin::Variable("CUBUILD_PREBUILT".to_owned()),
            origin: "prebuilt".to_owned(),
            asked_by: "the crate's prebuilt modules".to_owned(),
            pairs: self.common.iter().map(|pair| (*pair, "prebuilt".to_owned())).collect_vec(),
            files: paths.zip(self.files.iter().cloned()).collect_vec(),
            compression: compression::choose(request, &self.toolkit, &sets, &mut Vec::new()),
            notes: Vec::new(),
            driver_too_old: false,
            wrapper: None,
        })
    }

    /// These images as a plan. The error names a GPU that they lack.
    pub fn serve(&self, request: &Request, facts: &Facts) -> Result<Plan> {
        let (list, mut plan) = (List::select(request, facts)?, self.as_plan(request));
        // With no list and no GPU, nothing in particular is asked for.
        if list.origin != "portable" {
            self.check_list(request, facts, &list)?;
        }
        for gpu in driver::local_gpus(facts) {
            let loaded = self.files.iter().filter_map(|pairs| Gencode::chosen(pairs, gpu));
            let obstacle = |pair: Gencode| {
                Some((
                    pair.image,
                    driver::obstacle(pair.image, &self.toolkit, facts, &request.flags)?,
                ))
            };
            if let Some((image, obstacle)) = loaded.filter_map(obstacle).next() {
                let message = format!("this machine's {gpu} GPU could not run them: {obstacle}");
                if !list.typed {
                    let other = image.capability().number();
                    let kind = if image.is_ptx() { "-virtual" } else { "" };
                    return Err(Error::new(message).hint(format!(
                        "update the driver; or, to build for another machine, set CUBUILD_ARCHS={other}{kind}"
                    )));
                }
                plan.0.driver_too_old = true;
                plan.0.notes.push(format!("the modules are prebuilt, and {message}"));
            } else if Gencode::chosen(&self.common, gpu).is_none() {
                plan.0.notes.push(format!("no prebuilt image runs on this machine's {gpu} GPU"));
            }
        }
        Ok(plan)
    }

    /// Holds each source's images against those that the same toolkit would build for `list`.
    fn check_list(&self, request: &Request, facts: &Facts, list: &List) -> Result<()> {
        let refuse = |message: String, held: &[Gencode]| {
            let images = join(held.iter().map(|pair| pair.image), " ");
            list.error(message).detail("it has", if held.is_empty() { "no image" } else { &images })
        };
        let asked = stand_in::plan_with(request, facts, self.toolkit.clone()).map_err(|error| {
            let message =
                format!("they are from CUDA {}: {}", self.toolkit.version(), error.message());
            let installs = error.hints().iter().filter(|hint| hint.contains("toolkit install"));
            let whole = match error.detail_of("asked for by") {
                Some(_) => list.error(message),
                None => Error::new(message),
            };
            installs.fold(whole, Error::hint)
        })?;
        // A list asks for machine code, and a GPU that was found takes whatever it can load.
        let takes_ptx = list.entries == [Entry::Native];
        let ptx = self.toolkit.ptx_version();
        for ((file, (_, wanted)), held) in request.files.iter().zip(&asked.0.files).zip(&self.files)
        {
            let held_ptx: Vec<Gencode> =
                held.iter().copied().filter(|it| it.image.is_ptx()).collect_vec();
            for pair in wanted {
                let (image, gpu) = (pair.image, pair.image.capability());
                let has_machine_code =
                    wanted.iter().any(|it| !it.image.is_ptx() && it.image.capability() == gpu);
                let is_for_later_gpus =
                    list.entries.contains(&Entry::Portable) && wanted.last() == Some(pair);
                let fits = |own: &Gencode| {
                    let mut preferred = request.preferred.iter().chain(&file.preferred);
                    own.arch.suffix >= pair.arch.suffix
                        && preferred.all(|it| it.is_on(own.arch, ptx) || !it.is_on(pair.arch, ptx))
                };
                let loaded = Gencode::chosen(if image.is_ptx() { &held_ptx } else { held }, gpu)
                    .filter(fits);
                if image.is_ptx() && has_machine_code && !is_for_later_gpus
                    || loaded.is_some_and(|own| takes_ptx || own.image.is_ptx() == image.is_ptx())
                {
                    continue;
                }
                let source = file.path.display();
                let error = refuse(format!("`{source}` lacks `{image}`, for the {gpu} GPU"), held);
                return Err(
                    match loaded.is_some() && facts.gpus.driver.is_none_or(|it| it >= ptx) {
                        true => error.hint(format!(
                            "the driver can compile their PTX for it: ask for `{}-virtual`",
                            image.target()
                        )),
                        false => error,
                    },
                );
            }
        }
        Ok(())
    }

    /// Whether they serve `list` on a machine with no GPU. `None` if no build could.
    pub fn serve_list(&self, request: &Request, list: &str) -> Option<bool> {
        let request = Request { archs: Some(list.to_owned()), ..request.clone() };
        let facts = Facts::default();
        stand_in::plan_with(&request, &facts, self.toolkit.clone()).ok()?;
        Some(self.check_list(&request, &facts, &List::select(&request, &facts).ok()?).is_ok())
    }

    /// A GPU that is not among `added`, and on which they run but lack a feature that a source prefers.
    pub fn first_underserved(&self, request: &Request, added: &[Capability]) -> Option<Capability> {
        let chips = self.toolkit.targets.iter().map(|target| target.capability);
        let runs = |chip: &Capability| {
            Gencode::chosen(&self.common, *chip)
                .is_some_and(|pair| !pair.image.is_ptx() || request.output == Output::Ptx)
        };
        let lacks =
            |chip: &Capability| self.serve_list(request, &chip.number().to_string()) == Some(false);
        chips.filter(|chip| !added.contains(chip)).filter(runs).find(lacks)
    }
}

/// Whether the list that counts is `portable` alone.
pub fn is_portable(request: &Request, facts: &Facts) -> bool {
    List::select(request, facts).is_ok_and(|list| list.entries == [Entry::Portable])
}
