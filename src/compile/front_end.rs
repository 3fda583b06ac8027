//! cicc and cudafe++, whose runs for one source must agree on a module id.
//!
//! nvcc has one run make the id and the others wait for it. Few modules ever spell the id out, so
//! here every run of a module makes its own, and runs again only if it used one that is wrong.

use super::artifact::{self, MODULE_ID};
use super::bytes::contains;
use super::dryrun::{Dryrun, Kind, Step};
use super::job::Job;
use super::roots::Tie;
use super::schedule::Turn;
use super::unit::UnitBuild;
use crate::arch::{Suffix, Target};
use crate::error::Result;
use crate::plan::Output;
use crate::util::files;

const MAKES_ID: &str = "--gen_module_id_file";
/// An id starts with `_` and the eight digits of the checksum of the source's path.
const PATH_PART: usize = 9;

/// Whether the id is in the product whatever the source says.
pub fn always_needs_id(job: &Job<'_>) -> bool {
    job.output == Output::Library || job.rdc
}

impl UnitBuild<'_> {
    /// [`Turn::After`] holds the number of a step of this source.
    pub(super) fn run_front_end(&self, plan: &Dryrun, index: usize) -> Result<Turn> {
        let (job, step) = (self.context.job, &plan.steps[index]);
        let twins = self.twins.get_or_init(|| self.find_twins(plan));
        if twins[index] != index {
            return self.share(plan, twins[index], index);
        }
        let leader = plan.maker_of(MODULE_ID).map_or(index, |leader| twins[leader]);
        let leads = leader == index;
        if always_needs_id(job) && !leads {
            return self.run_step(step, || Ok(Tie::Nothing)).map(|()| Turn::Done);
        }
        let own_id = own_id_file(step);
        if !self.has(&own_id) {
            let tie = || {
                Ok(if self.path_is_used(step, &own_id)? {
                    self.tie_of_source()
                } else {
                    Tie::Nothing
                })
            };
            self.run_step(&with_id_file(step, &own_id, true), tie)?;
        }
        let own = self.text(&own_id)?;
        let mut wanted = without_process_id(&own);
        let is_used = always_needs_id(job) || self.spells_id(step, &own)?;
        if is_used && !leads && job.output == Output::Fatbin {
            if !self.is_finished(leader) {
                return Ok(Turn::After(leader));
            }
            let leader = self.text(MODULE_ID)?;
            // The leader's result may come from another checkout.
            let parts = own.get(..PATH_PART).zip(leader.get(PATH_PART..));
            wanted = parts.map_or(leader.clone(), |(path, rest)| format!("{path}{rest}"));
        }
        if is_used && wanted != own {
            let settled = format!("{own_id}.settled");
            self.write(&settled, wanted.as_bytes())?;
            self.run_step(&with_id_file(step, &settled, false), || Ok(Tie::Nothing))?;
        }
        if leads {
            self.write(MODULE_ID, wanted.as_bytes())?;
        }
        Ok(Turn::Done)
    }

    pub(super) fn path_is_used(&self, step: &Step, id_file: &str) -> Result<bool> {
        let id = String::from_utf8_lossy(&files::read(&self.folder.join(id_file))?).into_owned();
        Ok(!always_needs_id(self.context.job) && self.spells_id(step, &id)?)
    }

    fn tie_of_source(&self) -> Tie {
        self.roots.tie_of(self.unit.source.as_bytes()).max(Tie::Checkout)
    }

    fn spells_id(&self, step: &Step, id: &str) -> Result<bool> {
        let Kind::FrontEnd(arch) = step.kind else { return Ok(true) };
        let ptx = files::read(&self.folder.join(artifact::ptx(arch)))?;
        Ok(contains(&ptx, id.get(1..PATH_PART + 1).unwrap_or(id).as_bytes()))
    }

    /// For each step, the one whose output it takes: itself, or with `CUBUILD_SHARE_PTX` the
    /// front end of the lowest architecture whose pass is the same text.
    fn find_twins(&self, plan: &Dryrun) -> Vec<usize> {
        let job = self.context.job;
        let pass = |arch: Target| self.digest(&artifact::device_pass(arch)).ok();
        // Below 75 the front end writes instructions that later chips lack.
        let may_share =
            |arch: &Target| arch.suffix == Suffix::Plain && arch.capability.number() >= 75;
        let twin = |step: &Step| {
            let Kind::FrontEnd(arch) = step.kind else { return None };
            let waited_for = step.has(MAKES_ID) && always_needs_id(job);
            let shares =
                job.facts.variables.share_ptx && !job.lto && !waited_for && may_share(&arch);
            let own = pass(arch).filter(|_| shares)?;
            let lowest = self
                .unit
                .archs()
                .into_iter()
                .filter(may_share)
                .find(|lower| pass(*lower) == Some(own));
            plan.maker_of(&artifact::ptx(lowest?))
        };
        plan.steps.iter().enumerate().map(|(index, step)| twin(step).unwrap_or(index)).collect()
    }

    fn share(&self, plan: &Dryrun, from: usize, to: usize) -> Result<Turn> {
        let (Kind::FrontEnd(lower), Kind::FrontEnd(arch)) =
            (plan.steps[from].kind, plan.steps[to].kind)
        else {
            return Ok(Turn::Done);
        };
        if !self.is_finished(from) {
            return Ok(Turn::After(from));
        }
        let ptx = self.text(&artifact::ptx(lower))?;
        let ptx =
            ptx.replacen(&format!("\n.target sm_{lower}"), &format!("\n.target sm_{arch}"), 1);
        self.write(&artifact::ptx(arch), ptx.as_bytes())?;
        for name in [artifact::lowered, artifact::stub] {
            self.write(&name(arch), &files::read(&self.file(&name(lower))?)?)?;
        }
        Ok(Turn::Done)
    }
}

fn own_id_file(step: &Step) -> String {
    match step.kind {
        Kind::FrontEnd(arch) => artifact::of_arch(arch, "module_id"),
        _ => "unit.host.module_id".to_owned(),
    }
}

/// `step`, changed to write its id to `file` or to read it from there.
fn with_id_file(step: &Step, file: &str, writes: bool) -> Step {
    let mut step = step.clone();
    step.rename(MODULE_ID, file);
    step.args.retain(|arg| arg != MAKES_ID);
    step.inputs.retain(|name| name != file);
    step.outputs.retain(|name| name != file);
    if writes {
        let place = step.args.iter().position(|arg| arg == "--module_id_file_name").unwrap_or(0);
        step.args.insert(place, MAKES_ID.to_owned());
    }
    if writes { &mut step.outputs } else { &mut step.inputs }.push(file.to_owned());
    step
}

/// A source with no external symbol gets an id that ends in a checksum and a process id.
fn without_process_id(id: &str) -> String {
    let mut parts = id.rsplitn(3, '_');
    let (Some(process), Some(checksum), Some(start)) = (parts.next(), parts.next(), parts.next())
    else {
        return id.to_owned();
    };
    let is_checksum = checksum.len() == 8 && checksum.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_checksum && process.parse::<u32>().is_ok() {
        true => format!("{start}_00000000"),
        false => id.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_id_is_replaced() {
        assert_eq!(
            without_process_id("_7f0e1a2b_4_a_cu_9c1d22e0_4711"),
            "_7f0e1a2b_4_a_cu_00000000"
        );
        for id in ["_7f0e1a2b_4_a_cu_12345678", "_7f0e1a2b_4_a_cu_saxpy"] {
            assert_eq!(without_process_id(id), id);
        }
    }
}
