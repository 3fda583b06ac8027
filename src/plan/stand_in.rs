//! Plans on a machine with no toolkit, for one that is only described.

use std::path::PathBuf;

use super::choose::plan;
use super::decisions::Plan;
use super::request::Request;
use crate::arch::{Capability, Suffix, Target, Version, history};
use crate::detect::{Candidate, Facts, Origin, Stage, Toolkit};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;

/// The releases that documentation is planned for. The first that suits the crate is taken.
const ASSUMED: [Version; 7] = [
    Version::new(13, 0),
    Version::new(12, 9),
    Version::new(13, 5),
    Version::new(13, 2),
    Version::new(12, 8),
    Version::new(12, 6),
    Version::new(12, 0),
];

/// A toolkit with these programs' versions, and no files.
pub fn described(
    nvcc: Stage,
    front_end: Option<Stage>,
    ptxas: Option<Stage>,
    targets: Vec<Target>,
) -> Toolkit {
    Toolkit {
        nvcc,
        front_end,
        ptxas,
        targets,
        other_ptxas_targets: None,
        root: PathBuf::new(),
        bin: Vec::new(),
        include: Vec::new(),
        lib: Vec::new(),
        borrowed_target: None,
        host: Err(Error::new("there is no toolkit, so no host compiler was chosen")),
        watch: Vec::new(),
        externals: Vec::new(),
    }
}

/// The plan that `toolkit` would get on this machine, whatever its driver.
pub(super) fn plan_with(request: &Request, facts: &Facts, toolkit: Toolkit) -> Result<Plan> {
    let mut facts = facts.clone();
    facts.candidates =
        vec![Candidate { nvcc: PathBuf::new(), origin: Origin::Path, toolkit: Ok(toolkit) }];
    facts.gpus.driver = None;
    plan(request, &facts)
}

/// The plan of a usual release, for a build that compiles nothing.
pub fn assumed(request: &Request, facts: &Facts) -> Result<Plan> {
    let attempt = |version: Version| {
        let chips = (0..500).filter_map(Capability::from_number).map(Target::plain);
        let is_built = |target: &Target| {
            history::first_release(*target).is_some_and(|first| first <= version)
                && history::last_release(target.capability).is_none_or(|last| last >= version)
        };
        let targets = chips.flat_map(|chip| Suffix::ALL.map(|suffix| chip.with(suffix)));
        let nvcc = Stage { path: PathBuf::new(), version, build: version.to_string() };
        plan_with(
            request,
            facts,
            described(nvcc, None, None, targets.filter(is_built).collect_vec()),
        )
    };
    let others = || ASSUMED[1..].iter().find_map(|version| attempt(*version).ok());
    let mut plan = attempt(ASSUMED[0]).or_else(|error| others().ok_or(error))?;
    plan.0.notes =
        vec![format!("no toolkit can be used, so CUDA {} is assumed", plan.cuda_version())];
    Ok(plan)
}
