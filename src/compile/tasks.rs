//! Turns the sources' steps into one graph of tasks, slowest source first.

use std::cmp::Reverse;
use std::fs;
use std::sync::Mutex;

use super::compilation::Compilation;
use super::job::Job;
use super::observer::Observer;
use super::schedule::{self, Turn};
use super::{front_end, host_source, nvcc_call, single_call, step};
use crate::cache::{PathDependence, digest_of};
use crate::detect;
use crate::error::{Error, Result};
use crate::nvcc::dryrun::{Dryrun, Phase, Step};
use crate::nvcc::intermediates::MODULE_ID;
use crate::running::Hold;
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::sort;

/// Runs every step, and calls `conclude` with each source's number as soon as its own are done.
pub fn run(
    job: &Job<'_>,
    sources: &[Compilation<'_>],
    observer: &dyn Observer,
    conclude: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let foreseen: Vec<Vec<Foreseen>> = sources.iter().map(foresee).collect_vec();
    let weights: Vec<_> =
        sources.iter().zip(&foreseen).map(|(it, steps)| weight(it, steps)).collect_vec();
    let mut order: Vec<usize> = (0..sources.len()).collect_vec();
    sort::by_key(&mut order, |index| Reverse(weights[*index]));
    let holds: Vec<Mutex<Option<Hold>>> = sources.iter().map(|_| Mutex::default()).collect_vec();
    // Each task is a source, the number of its first task, and its place among that source's.
    let (mut tasks, mut needs) = (Vec::new(), Vec::<Vec<usize>>::new());
    for index in order {
        let first = tasks.len();
        let mut own = steps_of(&sources[index]).map_or(vec![Vec::new()], |it| needs_of(job, it));
        own.push((0..own.len()).collect_vec());
        for (place, needed) in own.into_iter().enumerate() {
            tasks.push((index, first, place));
            needs.push(needed.into_iter().map(|other| first + other).collect_vec());
        }
    }
    let jobs = job.facts.cargo.jobs.min(job.facts.variables.jobs.unwrap_or(usize::MAX));
    schedule::run(&needs, jobs, detect::jobserver(), &|task| {
        let (index, first, place) = tasks[task];
        let source = &sources[index];
        if !holds_source(source, &mut lock(&holds[index])) {
            return Ok(Turn::Later);
        }
        let failed = |phase: Option<Phase>, error: Error, again: &dyn Fn() -> Result<()>| {
            let label = phase.map_or(nvcc_call::LABEL.to_owned(), |phase| phase.to_string());
            let Err(error) = host_source::retry(&source.dir, &label, error, again) else {
                return Ok(Turn::Done);
            };
            Err(match source.dir.failure_of(&label) {
                Some(failure) => observer.failed(source, phase, &failure.output, error),
                None => error,
            })
        };
        let turn = match steps_of(source) {
            Some(dryrun) if place < dryrun.steps.len() => {
                let again =
                    || (0..=place).try_for_each(|it| run_step(source, dryrun, it).map(drop));
                let phase = Some(dryrun.steps[place].phase);
                run_step(source, dryrun, place).or_else(|error| failed(phase, error, &again))?
            }
            None if place == 0 => {
                let call = || single_call::run(source);
                call().map(|()| Turn::Done).or_else(|error| failed(None, error, &call))?
            }
            _ => {
                conclude(index)?;
                *lock(&holds[index]) = None;
                Turn::Done
            }
        };
        Ok(match turn {
            Turn::After(other) => Turn::After(first + other),
            Turn::Later => Turn::Later,
            Turn::Done => {
                source.finish(place);
                if let Some((label, time)) = foreseen[index].get(place) {
                    source.dir.context.meter.gate.progress.finish(label, *time);
                }
                Turn::Done
            }
        })
    })
}

/// The steps that are to run here. Single-call mode has none.
fn steps_of<'a>(source: &'a Compilation<'_>) -> Option<&'a Dryrun> {
    source.dir.dryrun().filter(|_| !source.dir.recipe.single_call)
}

/// Two builds of one source would each run some of its steps, and both preprocess it. So one has
/// it whole, while the other goes on to its next.
fn holds_source(source: &Compilation<'_>, hold: &mut Option<Hold>) -> bool {
    let (dir, context) = (&source.dir, source.dir.context);
    if hold.is_some() || !context.shares_results() {
        return true;
    }
    let (path, unit) = (context.job.checkout().join(&dir.unit.source), dir.unit);
    let settings = dir.normalized_args(&[unit.flags.words(&[]), unit.defines.clone()].concat());
    let name =
        digest_of([format!("{path:?} {:?} {:?}", unit.pairs, context.job.toolkit.root), settings]);
    *hold = context.meter.gate.try_hold(&name.to_hex());
    hold.is_some()
}

/// A step's label, and its milliseconds last time.
type Foreseen = (String, Option<u64>);

/// Adds a source's steps to the job's progress.
fn foresee(source: &Compilation<'_>) -> Vec<Foreseen> {
    let context = source.dir.context;
    let labelled = |step: &Step| (step.phase.to_string(), matches!(step.phase, Phase::FrontEnd(_)));
    let labels = steps_of(source).map_or(vec![(nvcc_call::LABEL.to_owned(), true)], |dryrun| {
        dryrun.steps.iter().map(labelled).collect_vec()
    });
    let add = |(label, is_heavy): (String, bool)| {
        let spent = context.history.spent(&context.cache, &source.dir.unit.source, &label);
        let time = spent.map(|spent| spent.time);
        context.meter.gate.progress.add(&label, time, is_heavy);
        (label, time)
    };
    labels.into_iter().map(add).collect_vec()
}

/// A source that was never timed may be the slowest, and then its size is the only clue.
fn weight(source: &Compilation<'_>, steps: &[Foreseen]) -> (u64, u64) {
    let path = source.dir.context.job.checkout().join(&source.dir.unit.source);
    let slowest = steps.iter().filter_map(|(_, time)| *time).max();
    (slowest.unwrap_or(u64::MAX), fs::metadata(path).map_or(0, |file| file.len()))
}

fn needs_of(job: &Job<'_>, dryrun: &Dryrun) -> Vec<Vec<usize>> {
    let is_pass = |place: &usize| matches!(dryrun.steps[*place].phase, Phase::Preprocess(Some(_)));
    let is_any_pass = |place: &usize| matches!(dryrun.steps[*place].phase, Phase::Preprocess(_));
    let needs = dryrun.steps.iter().map(|step| {
        let inputs = step.inputs.iter().filter(|name| *name != MODULE_ID || job.always_needs_id());
        let mut needed: Vec<usize> = inputs.filter_map(|name| dryrun.maker_of(name)).collect_vec();
        let is_front_end = matches!(step.phase, Phase::FrontEnd(_) | Phase::HostFrontEnd);
        if job.facts.variables.share_ptx && is_front_end {
            needed.extend((0..dryrun.steps.len()).filter(is_pass));
        }
        // Its key holds the files that the passes read.
        if step.has("-show-src") {
            needed.extend((0..dryrun.steps.len()).filter(is_any_pass));
        }
        needed
    });
    needs.collect_vec()
}

fn run_step(source: &Compilation<'_>, dryrun: &Dryrun, place: usize) -> Result<Turn> {
    match dryrun.steps[place].phase {
        Phase::Preprocess(_) => source.preprocess(place)?,
        Phase::FrontEnd(_) | Phase::HostFrontEnd if source.dir.context.job.wrapped.is_none() => {
            return front_end::run(source, dryrun, place);
        }
        _ => step::run(source, &dryrun.steps[place], &|| Ok(PathDependence::None))?,
    }
    Ok(Turn::Done)
}
