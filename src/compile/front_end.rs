//! cicc and cudafe++, whose runs for one source must agree on a module id.
//!
//! nvcc has one run make the id and the others wait for it. Few modules ever spell the id out, so
//! here every run of a module makes its own, and runs again only if it used one that is wrong.

use super::compilation::Compilation;
use super::module_id::{self, PATH_PART, own_id_file, with_id_file, without_process_id};
use super::schedule::Turn;
use super::step;
use crate::arch::{Suffix, Target};
use crate::cache::PathDependence;
use crate::error::Result;
use crate::nvcc::dryrun::{Dryrun, MAKES_ID, Phase, Step};
use crate::nvcc::intermediates::{self, MODULE_ID};
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::files;

/// [`Turn::After`] holds the number of a step of this source.
pub fn run(source: &Compilation<'_>, dryrun: &Dryrun, index: usize) -> Result<Turn> {
    let (job, step) = (source.dir.context.job, &dryrun.steps[index]);
    let twins = source.twins.get_or_init(|| find_twins(source, dryrun));
    if twins[index] != index {
        return share(source, dryrun, twins[index], index);
    }
    let leader = dryrun.maker_of(MODULE_ID).map_or(index, |leader| twins[leader]);
    let leads = leader == index;
    if job.always_needs_id() && !leads {
        return step::run(source, step, &|| Ok(PathDependence::None)).map(|()| Turn::Done);
    }
    let own_id = own_id_file(step);
    if !source.has(&own_id) {
        let dir = &source.dir;
        let dependence = || match module_id::depends_on_path(dir, step, &own_id)? {
            true => Ok(dir
                .paths
                .dependence_of(dir.unit.source.as_bytes())
                .max(PathDependence::Checkout)),
            false => Ok(PathDependence::None),
        };
        step::run(source, &with_id_file(step, &own_id, true), &dependence)?;
    }
    let own = source.text(&own_id)?;
    let mut wanted = without_process_id(&own);
    let is_used = job.always_needs_id() || module_id::is_spelled(&source.dir, step, &own)?;
    if is_used && !leads && job.output == Output::Fatbin {
        if !source.is_finished(leader) {
            return Ok(Turn::After(leader));
        }
        let leader = source.text(MODULE_ID)?;
        // The leader's result may come from another checkout.
        let parts = own.get(..PATH_PART).zip(leader.get(PATH_PART..));
        wanted = parts.map_or(leader.clone(), |(path, rest)| format!("{path}{rest}"));
    }
    if is_used && wanted != own {
        let settled = format!("{own_id}.settled");
        source.write(&settled, wanted.as_bytes())?;
        step::run(source, &with_id_file(step, &settled, false), &|| Ok(PathDependence::None))?;
    }
    if leads {
        source.write(MODULE_ID, wanted.as_bytes())?;
    }
    Ok(Turn::Done)
}

/// For each step, the one whose output it takes: itself, or with `CUBUILD_SHARE_PTX` the
/// front end of the lowest architecture whose pass is the same text.
fn find_twins(source: &Compilation<'_>, dryrun: &Dryrun) -> Vec<usize> {
    let job = source.dir.context.job;
    let pass = |arch: Target| source.digest(&intermediates::device_pass(arch)).ok();
    // Below 75 the front end writes instructions that later chips lack.
    let may_share = |arch: &Target| arch.suffix == Suffix::Plain && arch.capability.number() >= 75;
    let twin = |step: &Step| {
        let Phase::FrontEnd(arch) = step.phase else { return None };
        let waited_for = step.has(MAKES_ID) && job.always_needs_id();
        let shares = job.facts.variables.share_ptx && !job.lto && !waited_for && may_share(&arch);
        let own = pass(arch).filter(|_| shares)?;
        let lowest = source
            .dir
            .unit
            .archs()
            .into_iter()
            .filter(may_share)
            .find(|lower| pass(*lower) == Some(own));
        dryrun.maker_of(&intermediates::ptx(lowest?))
    };
    dryrun.steps.iter().enumerate().map(|(index, step)| twin(step).unwrap_or(index)).collect_vec()
}

fn share(source: &Compilation<'_>, dryrun: &Dryrun, from: usize, to: usize) -> Result<Turn> {
    let (Phase::FrontEnd(lower), Phase::FrontEnd(arch)) =
        (dryrun.steps[from].phase, dryrun.steps[to].phase)
    else {
        return Ok(Turn::Done);
    };
    if !source.is_finished(from) {
        return Ok(Turn::After(from));
    }
    let ptx = source.text(&intermediates::ptx(lower))?;
    let ptx = ptx.replacen(&format!("\n.target sm_{lower}"), &format!("\n.target sm_{arch}"), 1);
    source.write(&intermediates::ptx(arch), ptx.as_bytes())?;
    for name in [intermediates::lowered, intermediates::stub] {
        source.write(&name(arch), &files::read(&source.file(&name(lower))?)?)?;
    }
    Ok(Turn::Done)
}
