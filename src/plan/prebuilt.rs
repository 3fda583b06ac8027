//! Whether images that are already built serve the list and the GPUs that are asked for.

use super::decisions::{Decisions, Plan};
use super::list::List;
use super::request::Request;
use super::{compression, driver, stand_in};
use crate::arch::Gencode;
use crate::arch::list::Entry;
use crate::detect::{Facts, Origin, Toolkit};
use crate::error::{Error, Result};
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
        let files = plan.0.files.iter().map(|(_, pairs)| pairs.clone()).collect();
        Self { toolkit: plan.0.toolkit.clone(), common: plan.0.gencodes(), files }
    }

    fn as_plan(&self, request: &Request) -> Plan {
        let paths = request.files.iter().map(|file| file.path.clone());
        let sets: Vec<&[Gencode]> = self.files.iter().map(Vec::as_slice).collect();
        Plan(Decisions {
            toolkit: self.toolkit.clone(),
            // No search found it, so Cargo need not track PATH.
            toolkit_origin: Origin::Variable("CUBUILD_PREBUILT".to_owned()),
            origin: "prebuilt".to_owned(),
            asked_by: "the crate's prebuilt modules".to_owned(),
            pairs: self.common.iter().map(|pair| (*pair, "prebuilt".to_owned())).collect(),
            files: paths.zip(self.files.iter().cloned()).collect(),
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
            let obstacle =
                |pair: Gencode| driver::obstacle(pair.image, &self.toolkit, facts, &request.flags);
            if let Some(obstacle) = loaded.filter_map(obstacle).next() {
                let message = format!("this machine's {gpu} GPU could not run them: {obstacle}");
                if !list.typed {
                    let other = gpu.number();
                    return Err(Error::new(message).hint(format!(
                        "update the driver; or, to build for another machine, set CUBUILD_ARCHS={other}"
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
            list.error(message)
                .detail("prebuilt", if held.is_empty() { "nothing" } else { &images })
        };
        let asked = stand_in::plan_with(request, facts, self.toolkit.clone()).map_err(|error| {
            let message =
                format!("they are from CUDA {}: {}", self.toolkit.version(), error.message());
            let installs = error.hints().iter().filter(|hint| hint.contains("toolkit install"));
            let whole = match error.detail_of("asked for by") {
                Some(_) => refuse(message, &self.common),
                None => Error::new(message),
            };
            installs.fold(whole, Error::hint)
        })?;
        // A list asks for machine code, and a GPU that was found takes whatever it can load.
        let takes_ptx = list.entries == [Entry::Native];
        for ((path, wanted), held) in asked.0.files.iter().zip(&self.files) {
            for pair in wanted {
                let (image, gpu) = (pair.image, pair.image.capability());
                let has_machine_code =
                    wanted.iter().any(|it| !it.image.is_ptx() && it.image.capability() == gpu);
                let is_for_later_gpus =
                    list.entries.contains(&Entry::Portable) && wanted.last() == Some(pair);
                let fits =
                    |own: &&Gencode| own.image.loads_on(gpu) && own.arch.suffix >= pair.arch.suffix;
                let mut fitting = held.iter().filter(fits);
                if image.is_ptx() && has_machine_code && !is_for_later_gpus
                    || fitting.clone().any(|own| takes_ptx || own.image.is_ptx() == image.is_ptx())
                {
                    continue;
                }
                let source = path.display();
                let error = refuse(format!("`{source}` lacks `{image}`, for the {gpu} GPU"), held);
                return Err(match fitting.any(|own| own.image.is_ptx()) {
                    true => error.hint(format!(
                        "the driver can compile their PTX for it: ask for `{}-virtual`",
                        image.target()
                    )),
                    false => error,
                });
            }
        }
        Ok(())
    }
}
