//! A job from start to end: each source's steps, the link and the archive.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::audit::{self, Source};
use super::compilation::Compilation;
use super::context::Context;
use super::job::{HostKind, Job};
use super::observer::Observer;
use super::recipe::Recipe;
use super::workdir::Workdir;
use super::{archive, device_link, given_code, host_inputs, tasks};
use crate::cache::{Edits, History};
use crate::error::{Error, Result};
use crate::generate::names::Name;
use crate::generate::rust::product_name;
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::intermediates;
use crate::plan::Output;
use crate::symbols::Audit;
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::scratch::Scratch;

/// How often a job starts while its files are being edited. Unchanged steps come from the cache.
const ATTEMPTS: usize = 3;

/// Each product's file name, and where it is.
type Products = Vec<(String, PathBuf)>;

/// A job that succeeded.
#[derive(Debug)]
pub struct Compiled {
    /// They exist until this value is dropped.
    pub products: Products,
    /// The tools' warnings.
    pub messages: Vec<String>,
    pub notes: Vec<String>,
    /// What the products' symbols show.
    pub audit: Audit,
    /// The user's sources and headers.
    pub inputs: Vec<PathBuf>,
    /// How many steps the cache did not have.
    pub misses: usize,
    _scratch: Scratch,
}

pub fn compile(job: &Job<'_>, observer: &dyn Observer) -> Result<Compiled> {
    let cargo = &job.facts.cargo;
    let (mut history, mut edits) =
        (History::new(&job.owner(), job.name), Edits::new(job.checkout()));
    Scratch::sweep(&cargo.temp_dir);
    let mut attempts = 0;
    loop {
        attempts += 1;
        observer.begin();
        let scratch = Scratch::new(&cargo.temp_dir)?;
        let context = Context::new(job, scratch.path(), history, edits)?;
        let mut built = build(&context, observer);
        job.facts.variables.home.iter().for_each(|home| context.meter.save(home, context.scratch));
        let searches = context.searches();
        let folders = searches.iter().flat_map(|search| search.open_folders());
        lock(job.watched).extend(folders.map(|folder| folder.to_string_lossy().into_owned()));
        let missed: Vec<PathBuf> = searches.iter().flat_map(|search| search.missed()).collect_vec();
        // A failure is no more to be trusted than a success: the file may have been half written.
        if let Some(edited) = context.edits.find(context.started, context.scratch, &missed) {
            if attempts < ATTEMPTS {
                context.cache.close(false);
                (edits, history) = (context.edits.for_next_attempt(), context.history);
                continue;
            }
            observer.begin();
            let message = format!("`{}` keeps changing while it is compiled", edited.display());
            built = Err(Error::new(message)
                .hint("build again once it is saved, or stop the program that rewrites it"));
        }
        context.history.save(&context.cache);
        let trouble = context.cache.close(built.is_ok());
        let (products, messages, audit) = built?;
        let notes = lock(&context.notes).drain(..).chain(trouble).collect_vec();
        let (inputs, misses) = (context.edits.files(), context.history.count());
        drop(context);
        return Ok(Compiled {
            products,
            messages,
            notes,
            audit,
            inputs,
            misses,
            _scratch: scratch,
        });
    }
}

/// Returns the tools' warnings too.
fn build(context: &Context<'_>, observer: &dyn Observer) -> Result<(Products, Vec<String>, Audit)> {
    let (job, sources) = (context.job, prepare(context)?);
    let results: Vec<OnceLock<(Source, Vec<String>)>> =
        sources.iter().map(|_| OnceLock::new()).collect_vec();
    tasks::run(job, &sources, observer, &|index| {
        observer.built(index, &sources[index])?;
        let _ = results[index].set((Source::of(&sources[index]), take_products(&sources[index])?));
        Ok(())
    })?;
    let (audited, made): (Vec<Source>, Vec<Vec<String>>) =
        results.into_iter().filter_map(OnceLock::into_inner).unzip();
    let mut messages: Vec<String> =
        sources.iter().flat_map(|source| source.dir.messages()).collect_vec();
    if job.observe_only {
        return Ok((Vec::new(), messages, Audit::default()));
    }
    let on_device = made.iter().zip(&job.units).filter(|(_, unit)| unit.language.is_device());
    let mut on_device: Vec<String> = on_device.flat_map(|(names, _)| names.clone()).collect_vec();
    let members = host_inputs::members(context, &mut messages)?;
    // An object may hold relocatable device code.
    let given = members.iter().filter(|member| member.input.kind != HostKind::Assembly);
    on_device.extend(given.map(|member| member.name.clone()));
    let mut names = made.concat();
    names.extend(members.iter().map(|member| member.name.clone()));
    let place = |name: &String| context.scratch.join(name);
    let mut products: Products = names.iter().map(|name| (name.clone(), place(name))).collect_vec();
    if job.rdc && !on_device.is_empty() {
        let linked = device_link::run(context, &on_device);
        let said = linked.as_ref().map_or_else(Error::tool_output, |(_, said)| said);
        host_inputs::check_linked(&members, said)?;
        let (linked, said) = linked?;
        messages.extend(Some(said.trim_end().to_owned()).filter(|said| !said.is_empty()));
        products = vec![(product_name(&Name::new(job.name).stem, None), place(&linked))];
        names.push(linked);
    }
    given_code::warnings(job, &mut messages);
    let mut library = None;
    if job.output == Output::Library {
        products = vec![archive::make(context, &names)?];
        library = Some(&*products[0].1);
    }
    let audit = audit::run(context, &audited, &members, library.map(|path| (path, &*names)));
    let is_unlinked = |symbol: &str| symbol.starts_with("__cudaRegisterLinkedBinary");
    if !job.rdc && !members.is_empty() && audit.undefined.lines().any(is_unlinked) {
        messages.push("warning: an object holds relocatable device code that nothing here links\n  hint: set `rdc(true)`".to_owned());
    }
    // A shared header's warning comes from every source.
    let mut seen = HashSet::new();
    messages.retain(|message| seen.insert(message.clone()));
    Ok((products, messages, audit))
}

fn prepare<'a>(context: &'a Context<'a>) -> Result<Vec<Compilation<'a>>> {
    let mut recipes: HashMap<String, Arc<Recipe>> = HashMap::new();
    let mut sources = Vec::new();
    for (index, unit) in context.job.units.iter().enumerate() {
        context.edits.watch(&unit.source);
        let host_flags = unit.all_host_flags();
        for arg in host::parse(&host_flags).iter().filter(|arg| arg.role == HostRole::SideFiles) {
            context.note(format!(
                "the files that `{}` writes beside each object are not kept",
                arg.option
            ));
        }
        let key = Recipe::key(unit);
        let recipe = match recipes.get(&key) {
            Some(recipe) => recipe.clone(),
            None => Arc::new(Recipe::ask(context, unit)?),
        };
        recipes.insert(key, recipe.clone());
        let dir = Workdir::new(context, index, recipe);
        dir.dryrun().iter().for_each(|dryrun| dir.say("the dry run", dryrun.messages.clone()));
        sources.push(Compilation::new(dir));
    }
    Ok(sources)
}

/// Moves a source's products up to the scratch folder, and frees the rest. Returns their names.
fn take_products(source: &Compilation<'_>) -> Result<Vec<String>> {
    let (context, unit) = (source.dir.context, source.dir.unit);
    let products: Vec<(String, String)> = match context.job.output {
        // The observer has taken it.
        _ if context.job.wrapped.is_some() => Vec::new(),
        Output::Library => vec![(intermediates::OBJECT.to_owned(), format!("{}.o", unit.stem))],
        Output::Fatbin => vec![(intermediates::FATBIN.to_owned(), product_name(&unit.stem, None))],
        Output::Cubin | Output::Ptx => {
            let images = unit.pairs.iter().map(|pair| pair.image);
            images
                .map(|image| (intermediates::image(image), product_name(&unit.stem, Some(image))))
                .collect_vec()
        }
    };
    for (from, to) in &products {
        let from = source.file(from)?;
        fs::rename(&from, context.scratch.join(to))
            .map_err(|cause| Error::io("move", &from, &cause))?;
    }
    let _ = fs::remove_dir_all(&source.dir.folder);
    Ok(products.into_iter().map(|(_, name)| name).collect_vec())
}
