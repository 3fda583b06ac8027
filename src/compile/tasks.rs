//! Turns the sources' steps into one graph of tasks, slowest source first.

use std::cmp::Reverse;
use std::fs;

use super::compilation::Compilation;
use super::job::Job;
use super::observer::Observer;
use super::schedule::{self, Turn};
use super::{front_end, nvcc_call, single_call, step};
use crate::cache::PathDependence;
use crate::detect;
use crate::error::{Error, Result};
use crate::nvcc::dryrun::{Dryrun, Phase};
use crate::nvcc::intermediates::MODULE_ID;
use crate::util::sort;

/// Runs every step, and calls `conclude` with each source's number as soon as its own are done.
pub fn run(
    job: &Job<'_>,
    sources: &[Compilation<'_>],
    observer: &dyn Observer,
    conclude: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let mut order: Vec<usize> = (0..sources.len()).collect();
    sort::by_key(&mut order, |index| Reverse(weight(&sources[*index])));
    // Each task is a source, the number of its first task, and its place among that source's.
    let (mut tasks, mut needs) = (Vec::new(), Vec::<Vec<usize>>::new());
    for index in order {
        let first = tasks.len();
        let mut own = steps_of(&sources[index]).map_or(vec![Vec::new()], |it| needs_of(job, it));
        own.push((0..own.len()).collect());
        for (place, needed) in own.into_iter().enumerate() {
            tasks.push((index, first, place));
            needs.push(needed.into_iter().map(|other| first + other).collect());
        }
    }
    schedule::run(&needs, job.facts.cargo.jobs, detect::jobserver(), &|task| {
        let (index, first, place) = tasks[task];
        let source = &sources[index];
        let report = |phase: Option<Phase>, error: Error| {
            let label = phase.map_or(nvcc_call::LABEL.to_owned(), |phase| phase.to_string());
            match source.dir.failure_of(&label) {
                Some(failure) => observer.failed(source, phase, &failure.output, error),
                None => error,
            }
        };
        let turn = match steps_of(source) {
            Some(dryrun) if place < dryrun.steps.len() => run_step(source, dryrun, place)
                .map_err(|error| report(Some(dryrun.steps[place].phase), error))?,
            None if place == 0 => single_call::run(source)
                .map(|()| Turn::Done)
                .map_err(|error| report(None, error))?,
            _ => conclude(index).map(|()| Turn::Done)?,
        };
        Ok(match turn {
            Turn::After(other) => Turn::After(first + other),
            Turn::Done => {
                source.finish(place);
                Turn::Done
            }
        })
    })
}

/// The steps that are to run here. Single-call mode has none.
fn steps_of<'a>(source: &'a Compilation<'_>) -> Option<&'a Dryrun> {
    source.dir.dryrun().filter(|_| !source.dir.recipe.single_call)
}

/// A source that was never timed may be the slowest, and then its size is the only clue.
fn weight(source: &Compilation<'_>) -> (u128, u64) {
    let (context, path) = (source.dir.context, &source.dir.unit.source);
    let time = context.history.duration(&context.cache, path);
    let size = fs::metadata(context.job.checkout().join(path)).map_or(0, |file| file.len());
    (time.map_or(u128::MAX, |time| time.as_millis()), size)
}

fn needs_of(job: &Job<'_>, dryrun: &Dryrun) -> Vec<Vec<usize>> {
    let is_pass = |place: &usize| matches!(dryrun.steps[*place].phase, Phase::Preprocess(Some(_)));
    let is_any_pass = |place: &usize| matches!(dryrun.steps[*place].phase, Phase::Preprocess(_));
    let needs = dryrun.steps.iter().map(|step| {
        let inputs = step.inputs.iter().filter(|name| *name != MODULE_ID || job.always_needs_id());
        let mut needed: Vec<usize> = inputs.filter_map(|name| dryrun.maker_of(name)).collect();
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
    needs.collect()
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
