//! Runs the compilers. nvcc says which steps it would take; they run here one by one, each on its
//! own job token and through the cache.

pub mod analysis;
pub mod artifact;
mod bytes;
pub mod cache;
pub mod compile_commands;
mod context;
mod depfile;
mod driver_stub;
mod dryrun;
mod edits;
pub mod examine;
mod extra_steps;
mod front_end;
mod hints;
mod includes;
mod interface;
mod job;
mod launcher;
mod link;
mod manifest;
mod memo;
mod nvcc;
mod preprocess;
mod process;
mod recipe;
mod roots;
mod schedule;
mod search;
mod stamp;
mod step;
mod tasks;
mod unit;
mod whole;

pub use driver_stub::DriverLibrary;
pub use job::{Job, Language, Unit};
pub use link::linked_pairs;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::generate::names::Name;
use crate::generate::rust::product_name;
use crate::plan::Output;
use crate::util::files::Scratch;
use analysis::Analysis;
use cache::History;
use context::Context;
use edits::Edits;
use memo::lock;
use recipe::Recipe;
use unit::UnitBuild;

/// How often a job starts while its files are being edited. Unchanged steps come from the cache.
const ATTEMPTS: usize = 3;

/// A job that succeeded.
#[derive(Debug)]
pub struct Compiled {
    /// Each product's file name, and where it is until this value is dropped.
    pub products: Vec<(String, PathBuf)>,
    /// What each of the job's sources showed.
    pub analyses: Vec<Analysis>,
    /// The tools' warnings.
    pub messages: Vec<String>,
    pub notes: Vec<String>,
    /// The files that were read, and the folders where a new header would be found.
    pub watched: Vec<PathBuf>,
    /// The user's sources and headers.
    pub inputs: Vec<PathBuf>,
    /// How many steps the cache did not have.
    pub misses: usize,
    _scratch: Scratch,
}

pub fn compile(job: &Job<'_>) -> Result<Compiled> {
    let (mut history, mut edits) = (History::of(job), Edits::new(&job.facts.cargo.current_dir));
    let mut attempts = 0;
    loop {
        attempts += 1;
        let scratch = Scratch::new(&job.facts.cargo.temp_dir)?;
        let context = Context::new(job, scratch.path(), history, edits)?;
        let mut built = build(&context);
        // A failure is no more to be trusted than a success: the file may have been half written.
        if let Some(edited) = context.edits.find(context.started, context.scratch) {
            lock(&job.analysis.explained).clear();
            if attempts < ATTEMPTS {
                context.cache.close(false);
                (edits, history) = (context.edits.for_next_attempt(), context.history);
                continue;
            }
            let message = format!("`{}` keeps changing while it is compiled", edited.display());
            built = Err(Error::new(message)
                .hint("build again once it is saved, or stop the program that rewrites it"));
        }
        context.history.save(&context.cache);
        let trouble = context.cache.close(built.is_ok());
        let Built { products, analyses, messages } = built?;
        let notes = lock(&context.notes).drain(..).chain(trouble).collect();
        let in_checkout = |path: &String| job.facts.cargo.current_dir.join(path);
        let watched = lock(&context.watched).iter().map(in_checkout).collect();
        let misses = context.history.count();
        return Ok(Compiled {
            products,
            analyses,
            messages,
            notes,
            watched,
            inputs: context.edits.files(),
            misses,
            _scratch: scratch,
        });
    }
}

struct Built {
    products: Vec<(String, PathBuf)>,
    analyses: Vec<Analysis>,
    messages: Vec<String>,
}

fn build(context: &Context<'_>) -> Result<Built> {
    let job = context.job;
    let builds = prepare(context)?;
    let results: Vec<OnceLock<(Vec<String>, Analysis)>> =
        builds.iter().map(|_| OnceLock::new()).collect();
    tasks::run(job, &builds, &|index| {
        let _ = results[index].set(conclude(&builds[index])?);
        Ok(())
    })?;
    let (made, analyses): (Vec<Vec<String>>, _) =
        results.into_iter().filter_map(OnceLock::into_inner).unzip();
    let mut messages: Vec<String> = builds.iter().flat_map(UnitBuild::messages).collect();

    if job.analysis.alone {
        return Ok(Built { products: Vec::new(), analyses, messages });
    }
    let on_device = made.iter().zip(&job.units).filter(|(_, unit)| unit.language.is_device());
    let on_device: Vec<String> = on_device.flat_map(|(names, _)| names.clone()).collect();
    let mut names = made.concat();
    let place = |name: &String| context.scratch.join(name);
    let mut products: Vec<(String, PathBuf)> =
        names.iter().map(|name| (name.clone(), place(name))).collect();
    if job.rdc && !on_device.is_empty() {
        let (linked, said) = link::device_link(context, &on_device)?;
        messages.extend(Some(said.trim_end().to_owned()).filter(|said| !said.is_empty()));
        products = vec![(product_name(&Name::new(job.name).stem, None), place(&linked))];
        names.push(linked);
    }
    if job.output == Output::Library {
        products = vec![link::archive(context, &names)?];
    }
    // A shared header's warning comes from every source.
    let mut seen = std::collections::HashSet::new();
    messages.retain(|message| seen.insert(message.clone()));
    Ok(Built { products, analyses, messages })
}

fn prepare<'a>(context: &'a Context<'a>) -> Result<Vec<UnitBuild<'a>>> {
    let mut recipes: HashMap<String, Arc<Recipe>> = HashMap::new();
    let mut builds = Vec::new();
    for (index, unit) in context.job.units.iter().enumerate() {
        context.edits.watch(&unit.source);
        let kind = Recipe::kind_of(unit);
        let recipe = match recipes.get(&kind) {
            Some(recipe) => recipe.clone(),
            None => Arc::new(Recipe::ask(context.job, unit)?),
        };
        recipes.insert(kind, recipe.clone());
        let build = UnitBuild::new(context, index, recipe.clone());
        match &*recipe {
            Recipe::Steps(plan) => build.say("nvcc", plan.messages.clone()),
            Recipe::Whole(note) => note.iter().for_each(|note| context.note(note.clone())),
        }
        builds.push(build);
    }
    Ok(builds)
}

/// Analyses a source, moves its products up to the scratch folder, and frees the rest.
fn conclude(build: &UnitBuild<'_>) -> Result<(Vec<String>, Analysis)> {
    let (context, unit) = (build.context, build.unit);
    let analysis = analysis::analyse(build)?;
    let products: Vec<(String, String)> = match context.job.output {
        Output::Library => vec![(artifact::OBJECT.to_owned(), format!("{}.o", unit.stem))],
        Output::Fatbin => vec![(artifact::FATBIN.to_owned(), product_name(&unit.stem, None))],
        Output::Cubin | Output::Ptx => {
            let images = unit.pairs.iter().map(|pair| pair.image);
            images
                .map(|image| (artifact::image(image), product_name(&unit.stem, Some(image))))
                .collect()
        }
    };
    for (from, to) in &products {
        let from = build.file(from)?;
        fs::rename(&from, context.scratch.join(to))
            .map_err(|cause| Error::io("move", &from, &cause))?;
    }
    if let Some(time) = build.slowest() {
        context.history.keep_duration(&context.cache, &unit.source, time);
    }
    let _ = fs::remove_dir_all(&build.folder);
    Ok((products.into_iter().map(|(_, name)| name).collect(), analysis))
}
