//! Finds out why a source failed, by compiling it again with one thing changed: a macro, the
//! architecture or the toolkit. Trials only ever add hints to the error.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::pipeline::{Options, Pipeline};
use super::units;
use crate::analyze::Analyzer;
use crate::arch::{Gencode, Image, Suffix, Target, Version};
use crate::compile::{self, Job, Unit};
use crate::detect::{Origin, System};
use crate::error::{Error, Result};
use crate::hints::{self, SWITCHES};
use crate::nvcc::options::Role;
use crate::plan::{Output, Plan, install_hint};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{shell_word, truncate};

const MAX_TRIALS: usize = 12;
/// No trial starts later than this after the failure.
const MAX_TIME: Duration = Duration::from_secs(120);

/// Adds to the error of `job` what trials show of its cause.
pub(super) fn diagnose(pipeline: &Pipeline<'_>, plan: &Plan, job: &Job<'_>, error: Error) -> Error {
    let (output, cuda) = (error.tool_output().to_owned(), plan.cuda_version());
    if output.is_empty() || hints::is_conclusive(&error, cuda) {
        return error;
    }
    let is_named = |unit: &&Unit| error.message().ends_with(&format!("`{}`", unit.source));
    let named: Vec<&Unit> = job.units.iter().filter(is_named).collect_vec();
    let lab = Lab { pipeline, plan, job, started: Instant::now(), trials: Cell::new(0) };
    // One file can be several sources, each with its own defines.
    let failed = |unit: &&&Unit| named.len() == 1 || lab.compiles(unit, None) == Some(false);
    let Some(unit) = named.iter().find(failed) else { return error };

    let fitting = hints::releases_that_fit(&output, cuda);
    let mut found = fitting.is_none().then(|| lab.switch(unit, &output)).flatten();
    if found.is_none() && fitting.is_none() {
        found = lab.architecture(unit, error.detail_of("step"), &output);
    }
    if let Some(found) = found {
        return found.lines().fold(error, Error::hint);
    }
    let mut error = error;
    if let Some(refusal) = &job.host.unsupported {
        let guard = "`-allow-unsupported-compiler` turned off a check that may explain this";
        error = error.hint(format!("{guard}: {}", refusal.message()));
        error = refusal.hints().iter().take(1).fold(error, Error::hint);
    }
    let fits = |release: Version| fitting.as_ref().is_none_or(|range| range.contains(&release));
    if let Some(found) = lab.toolkit(unit, &fits) {
        return error.hint(found);
    }
    // The first release that has what is new, or the last that had what was removed.
    let nearest = fitting.as_ref().map(|range| match (range.end.major(), range.end.minor()) {
        _ if range.start > cuda => range.start,
        (major, 0) => Version::new(major - 1, 9),
        (major, minor) => Version::new(major, minor - 1),
    });
    match nearest.filter(|release| release.major() >= 12 && fits(*release)) {
        Some(release) => install_hint(error, release),
        None => error,
    }
}

/// The build that failed, and what its trials have used up. Each experiment returns its hints, one
/// a line.
struct Lab<'a> {
    pipeline: &'a Pipeline<'a>,
    plan: &'a Plan,
    job: &'a Job<'a>,
    started: Instant,
    trials: Cell<usize>,
}

impl Lab<'_> {
    /// Compiles `unit` alone and keeps nothing. `None` means that the limits are reached.
    fn trial(&self, pipeline: &Pipeline<'_>, plan: &Plan, mut unit: Unit) -> Option<Result<()>> {
        let earlier = self.trials.replace(self.trials.get() + 1);
        if earlier >= MAX_TRIALS || self.started.elapsed() > MAX_TIME {
            return None;
        }
        let mut job = units::job(pipeline, plan, "experiment", self.job.own_store.clone()).ok()?;
        // The files that these flags ask for are to be those of the failure.
        let writes = [Role::Keep, Role::KeepFolder, Role::Report];
        unit.flags.passed.retain(|arg| !writes.contains(&arg.role));
        job.headers = vec![pipeline.header(plan, &unit.pairs)];
        job.units = vec![Unit { header: 0, ..unit }];
        job.observe_only = true;
        match compile::compile(&job, &Analyzer::default()) {
            Err(error) if hints::blames_machine(&error) => None,
            ran => Some(ran.map(drop)),
        }
    }

    /// Whether `unit` compiles for `target` alone, or else for its own targets.
    fn compiles(&self, unit: &Unit, target: Option<Target>) -> Option<bool> {
        let image = if self.job.output == Output::Ptx { Image::ptx } else { Image::machine };
        let pairs = target.map_or(unit.pairs.clone(), |target| vec![Gencode::of(image(target))]);
        Some(self.trial(self.pipeline, self.plan, Unit { pairs, ..unit.clone() })?.is_ok())
    }

    /// Tries without the macros that turn off a part of NVIDIA's headers, or one of their checks.
    fn switch(&self, unit: &Unit, output: &str) -> Option<String> {
        let (mut unit, mut names) = (unit.clone(), Vec::new());
        let flags = unit.flags.passed.iter_mut();
        let flags = flags.flat_map(|arg| arg.words.iter_mut().chain(&mut arg.values));
        for word in flags.chain(&mut unit.defines).chain(&mut unit.host_flags) {
            for part in word.clone().split([',', '=', ' ', '"']) {
                let name = part.strip_prefix("-D").unwrap_or(part);
                if SWITCHES.iter().any(|start| name.starts_with(start)) {
                    // Taking the word out could leave a lone `-D` behind.
                    *word = word.replace(name, &format!("UNUSED_{name}"));
                    let name = format!("`{name}`");
                    names.extend((!names.contains(&name)).then_some(name));
                }
            }
        }
        let (source, names) = (unit.source.clone(), (!names.is_empty()).then(|| names.join(", "))?);
        let Err(error) = self.trial(self.pipeline, self.plan, unit)? else {
            return Some(format!("`{source}` compiles if this is not defined: {names}"));
        };
        let (_, check) = error.tool_output().lines().find_map(|line| line.split_once("#error "))?;
        let hints: String = error.hints().iter().map(|hint| format!("\n{hint}")).collect();
        (!output.contains(check)).then(|| {
            format!("{names} turned off a check that may explain this: {}{hints}", truncate(check))
        })
    }

    /// Looks for the first later target that compiles. `step` is the one that failed.
    fn architecture(&self, unit: &Unit, step: Option<&str>, output: &str) -> Option<String> {
        let (source, archs, toolkit) = (&unit.source, unit.archs(), self.job.toolkit);
        let failing = match step? {
            // One call of nvcc does not say which of its passes failed.
            "nvcc" if archs.len() == 1 => archs[0],
            "nvcc" => {
                *archs.iter().find(|arch| self.compiles(unit, Some(**arch)) == Some(false))?
            }
            step => step.split([' ', '_', '(', ')']).find_map(Target::parse)?,
        };
        let usable = |target: &Target| toolkit.builds(*target) && !target.capability.is_tegra();
        let usable: Vec<Target> = toolkit.targets.iter().copied().filter(usable).collect_vec();
        let plain = || usable.iter().copied().filter(|target| target.suffix == Suffix::Plain);

        // Only ptxas and the source's own tests ask for a suffix.
        let by_suffix = ["ptxas", "#error", "static assert"].iter().any(|it| output.contains(it));
        let is_specific = |target: &Target| {
            by_suffix && target.suffix == Suffix::Specific && target.capability.minor() == 0
        };
        let own =
            Some(failing.with(Suffix::Specific)).filter(|it| by_suffix && toolkit.builds(*it));
        let (mut tried, mut good) = (vec![failing], None);
        let first = [own, archs.last().copied(), plain().next_back()].into_iter().flatten();
        for target in first.chain(usable.iter().copied().filter(is_specific)) {
            if target > failing && !tried.contains(&target) {
                tried.push(target);
                if self.compiles(unit, Some(target))? {
                    good = Some(target);
                    break;
                }
            }
        }
        let mut good = good?;
        if good.suffix == Suffix::Specific && !archs.contains(&good) {
            return Some(format!(
                "`{source}` fails for `{failing}` and compiles for `{good}`, whose code runs on that chip alone: set CUBUILD_ARCHS={good} or `--archs {good}`"
            ));
        }
        let mut bad = failing;
        loop {
            let between = plain().filter(|it| *it > bad && it.capability < good.capability);
            let between: Vec<Target> = between.collect_vec();
            let Some(&middle) = between.get(between.len().saturating_sub(1) / 2) else { break };
            match self.compiles(unit, Some(middle)) {
                Some(true) => good = middle,
                Some(false) => bad = middle,
                None => break,
            }
        }
        let least = good.capability.number();
        let is_listed = archs.iter().any(|arch| arch.capability >= good.capability);
        let list = if is_listed {
            String::new()
        } else {
            format!(", and CUBUILD_ARCHS={good} or `--archs {good}`")
        };
        Some(format!(
            "`{source}` fails for `{failing}` and compiles for `{good}`: set `min_arch({least})` or `--min-arch {least}`{list}\n\
             or, to keep older GPUs, guard that code with `#if __CUDA_ARCH__ >= {least}0`"
        ))
    }

    /// Tries the newest installed toolkit that `fits`, and one older than the build's.
    fn toolkit(&self, unit: &Unit, fits: &dyn Fn(Version) -> bool) -> Option<String> {
        let (Pipeline { settings, facts, given, .. }, own) =
            (self.pipeline, self.plan.cuda_version());
        let options = Options { given: given.clone(), ..Options::default() };
        let mut other = Pipeline::new(settings, self.job.output, facts.clone(), &options).ok()?;
        // Detection stopped at the first toolkit that suited.
        other.detect(&System, true).ok()?;
        let mut plans: Vec<Plan> = Vec::new();
        for mut candidate in std::mem::take(&mut other.facts.candidates) {
            candidate.origin = Origin::Variable("CUBUILD_NVCC".to_owned());
            other.facts.candidates = vec![candidate];
            plans.extend(other.plan().ok().filter(|plan| {
                let has_host = plan.0.toolkit.host_for(&other.request.flags).is_ok();
                has_host && plan.cuda_version() != own && fits(plan.cuda_version())
            }));
        }
        sort::by_key(&mut plans, Plan::cuda_version);
        // Most is removed from one major release to the next.
        let older = plans.iter().rfind(|plan| plan.cuda_version().major() < own.major());
        let older = older.or(plans.first()).filter(|plan| plan.cuda_version() < own);
        for plan in older.into_iter().chain(plans.last().filter(|plan| plan.cuda_version() > own)) {
            let units = units::job(&other, plan, self.job.name, None).ok()?.units;
            let Some(same) = units.into_iter().find(|it| it.stem == unit.stem) else { continue };
            if self.trial(&other, plan, same)?.is_ok() {
                return Some(format!(
                    "`{}` compiles with CUDA {}, which is installed: set CUBUILD_NVCC={}",
                    unit.source,
                    plan.cuda_version(),
                    shell_word(&plan.nvcc().to_string_lossy())
                ));
            }
        }
        None
    }
}
