//! Compiles an output, and puts its products and generated files where they belong.

use std::fs;
use std::path::{Path, PathBuf};

use super::destination::{Destination, Produced};
use super::pipeline::Pipeline;
use super::prebuilt::{self, Current, Duty, Folder, Fresh, Inputs, Surveyor};
use super::{checking, experiments, host_api, interface, linking, pattern, units};
use crate::analyze::{Analysis, Analyzer};
use crate::compile::clangd;
use crate::compile::{self, Compiled, Job};
use crate::error::{Error, Result};
use crate::generate::lazy;
use crate::generate::names::Name;
use crate::generate::resources;
use crate::generate::rust::{Part, RustModule};
use crate::generate::target_header::TARGET_HEADER;
use crate::plan::{Output, Plan};
use crate::util::collect::CollectVec;
use crate::util::files;

/// Compiles the sources and writes the products. After a failure none is written.
pub fn produce(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    name: &str,
    to: &Destination,
) -> Result<Produced> {
    produce_with(pipeline, plan, name, to, None)
}

/// The same, and then does the `duty` for the crate's prebuilt modules.
pub(super) fn produce_with(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    name: &str,
    to: &Destination,
    duty: Option<&Duty>,
) -> Result<Produced> {
    super::request::check_name(name, pipeline.request.output)?;
    let mut job = units::job(pipeline, plan, name, to.own_store.clone())?;
    if duty.is_some() {
        prebuilt::check_reproducible(pipeline, &job)?;
    }
    let is_shipped = pipeline.settings.prebuilt.is_some() && job.output != Output::Library;
    let copies = if is_shipped { prebuilt::prepare(pipeline, &mut job)? } else { Vec::new() };
    let analyzer = Analyzer::new(pipeline.wanted()?);
    let surveyor =
        duty.map(|duty| Surveyor::new(&analyzer, pipeline, &duty.folder().roots)).transpose()?;
    let compiled = match &surveyor {
        Some(surveyor) => compile::compile(&job, surveyor),
        None => compile::compile(&job, &analyzer),
    };
    pattern::check_unchanged(
        pipeline.settings,
        &pipeline.facts.cargo.current_dir,
        &pipeline.expanded.sources,
    )?;
    let compiled = compiled.map_err(|error| experiments::diagnose(pipeline, plan, &job, error))?;
    let inputs = surveyor.map(|surveyor| surveyor.take_inputs(&copies));
    publish(pipeline, plan, &job, compiled, &analyzer.take_analyses(), to, duty.zip(inputs))
}

fn publish(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    job: &Job<'_>,
    mut compiled: Compiled,
    analyses: &[Analysis],
    to: &Destination,
    duty: Option<(&Duty, Inputs)>,
) -> Result<Produced> {
    let mut produced = Produced {
        misses: compiled.misses,
        inputs: std::mem::take(&mut compiled.inputs),
        ..Produced::default()
    };
    produced.messages = compiled.notes.iter().map(|note| format!("note: {note}")).collect_vec();
    produced.messages.append(&mut compiled.messages);
    if pipeline.reports_resources() {
        resources::tabulate(&mut produced.messages);
    }
    produced.audit = std::mem::take(&mut compiled.audit);
    produced.messages.extend(Some(produced.audit.messages.clone()).filter(|it| !it.is_empty()));
    if !to.is_cargos() {
        produced.messages.extend(linking::note_for_own_link(job.name, &produced.audit));
    }
    checking::judge(pipeline, job, analyses, &mut produced)?;
    let mut module = rust_module(pipeline, job.name, Some(plan), to);
    let signatures =
        interface::compiled_signatures(pipeline, &module.parts, (job, analyses), &mut produced)?;
    let toolkit = Some(job.toolkit.ptx_version());
    interface::add_launchers(
        pipeline,
        &mut module,
        job.name,
        Some(&signatures),
        toolkit,
        &mut produced,
    )?;
    host_api::add_host_api(
        pipeline,
        &mut module,
        job.name,
        Some((job, analyses)),
        to,
        &mut produced,
    )?;

    for (name, from) in &compiled.products {
        let path = to.product_folder().join(name);
        files::publish(&path, files::read(from)?)?;
        produced.files.push(path);
    }
    if let Some((duty, inputs)) = duty {
        let of_parts = module.parts.iter().zip(&signatures);
        let of_parts = of_parts.filter_map(|(part, signatures)| Some((part, signatures.as_ref()?)));
        let fresh =
            Fresh::gather(pipeline, duty.folder(), plan, inputs, &produced.files, of_parts)?;
        produced.messages.extend(duty.fulfil(pipeline, &fresh)?);
    }
    let include = publish_headers(pipeline, plan, to, &mut produced)?;
    if let Some(path) = &pipeline.settings.compile_commands {
        let include = pipeline.facts.cargo.current_dir.join(include);
        files::publish(&include.join(clangd::STAND_IN), "")?;
        let command = |unit| clangd::arguments(job, unit, &include);
        let sources = job.units.iter().map(|unit| (unit.source.clone(), command(unit)));
        let note = super::compile_commands::update(
            path,
            &pipeline.facts.cargo,
            job.name,
            sources.collect_vec(),
        )?;
        produced.messages.extend(note);
    }
    to.offer(&to.module(job.name), module.text())?;
    Ok(produced)
}

/// Writes the target header and the exported ones. Returns the target header's include folder.
fn publish_headers(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    to: &Destination,
    produced: &mut Produced,
) -> Result<PathBuf> {
    let include = to.product_folder().join("include");
    files::publish(&include.join(TARGET_HEADER), pipeline.header(plan, &plan.0.gencodes()))?;
    produced.watched.extend(export_headers(pipeline, to)?);
    Ok(include)
}

/// Writes what a build from source would, from the crate's prebuilt modules.
pub(super) fn publish_prebuilt(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    shipped: &Current,
    name: &str,
    to: &Destination,
) -> Result<Produced> {
    let mut module = rust_module(pipeline, name, Some(plan), to);
    let mut produced =
        Produced { messages: pipeline.expanded.notes.clone(), ..Produced::default() };
    if pipeline.wants_launchers()? {
        let (known, toolkit) = (shipped.signatures(&module.parts)?, plan.0.toolkit.ptx_version());
        interface::add_launchers(
            pipeline,
            &mut module,
            name,
            Some(&known),
            Some(toolkit),
            &mut produced,
        )?;
    }
    for name in prebuilt::module_names(pipeline.request.output, &module.parts) {
        let path = to.product_folder().join(&name);
        files::publish(&path, shipped.file(&name)?)?;
        produced.files.push(path);
    }
    publish_headers(pipeline, plan, to, &mut produced)?;
    to.offer(&to.module(name), module.text())?;
    Ok(produced)
}

/// Writes a Rust module that has every name of a real build, and no code.
pub(super) fn publish_skipped(
    pipeline: &Pipeline<'_>,
    name: &str,
    cause: &str,
    to: &Destination,
) -> Result<Produced> {
    let mut module = RustModule { skipped: Some(cause), ..rust_module(pipeline, name, None, to) };
    let mut produced = Produced { watched: export_headers(pipeline, to)?, ..Produced::default() };
    let folder = Folder::of(pipeline, name)?.filter(|_| pipeline.settings.signatures.is_none());
    let known = folder.and_then(|folder| prebuilt::last_signatures(&folder, &module.parts));
    interface::add_launchers(pipeline, &mut module, name, known.as_deref(), None, &mut produced)?;
    host_api::add_host_api(pipeline, &mut module, name, None, to, &mut produced)?;
    to.offer(&to.module(name), module.text())?;
    Ok(produced)
}

fn rust_module<'b>(
    pipeline: &'b Pipeline<'_>,
    name: &str,
    plan: Option<&'b Plan>,
    to: &Destination,
) -> RustModule<'b> {
    let output = pipeline.request.output;
    let pairs_of =
        |index: usize| plan.map(|plan| plan.0.files[index].1.clone()).unwrap_or_default();
    let is_device =
        |index: &usize| pipeline.language(*index).is_ok_and(|language| language.is_device());
    let part = |index: usize| {
        let (source, name) = &pipeline.sources[index];
        // An absolute path would make the module differ between checkouts.
        let shown = if source.path.is_absolute() {
            source.path.file_name().map(Path::new)
        } else {
            Some(&*source.path)
        };
        let source = shown.unwrap_or(&source.path).to_string_lossy().into_owned();
        Part { name: name.clone(), source, pairs: pairs_of(index), items: String::new() }
    };
    let mut parts: Vec<Part> =
        (0..pipeline.sources.len()).filter(is_device).map(part).collect_vec();
    if pipeline.request.flags.rdc && output == Output::Fatbin {
        let pairs = crate::compile::linked_pairs(parts.iter().flat_map(|part| &part.pairs));
        parts = vec![Part {
            name: Name::new(name),
            source: "all sources".to_owned(),
            pairs,
            items: String::new(),
        }];
    }
    // Outside Cargo, the link is the user's.
    let lazy = pipeline.settings.lazy_libraries.iter().filter(|_| to.is_cargos());
    RustModule {
        output,
        folder: to.products.clone(),
        toolkit: plan.map(|plan| plan.cuda_version().to_string()).unwrap_or_default(),
        origin: plan.map_or("", Plan::origin),
        skipped: None,
        pairs: plan.map(|plan| plan.0.gencodes()).unwrap_or_default(),
        constants: &pipeline.settings.constants,
        parts,
        loaders: lazy.map(|typed| lazy::function_name(typed)).collect(),
        items: String::new(),
    }
}

/// Copies the exported headers, and returns where they came from.
fn export_headers(pipeline: &Pipeline<'_>, to: &Destination) -> Result<Vec<PathBuf>> {
    let originals: Vec<PathBuf> = pipeline
        .settings
        .exported
        .iter()
        .map(|path| pipeline.facts.cargo.current_dir.join(path))
        .collect_vec();
    for original in &originals {
        let own_name = original.file_name().filter(|_| !original.is_dir()).unwrap_or_default();
        copy_tree(original, &to.exported().join(own_name), to)?;
    }
    Ok(originals)
}

fn copy_tree(from: &Path, to: &Path, destination: &Destination) -> Result<()> {
    // What the script wrote there itself is not cubuild's to withdraw.
    if from.canonicalize().is_ok_and(|from| to.canonicalize().is_ok_and(|to| from == to)) {
        return Ok(());
    }
    if !from.is_dir() {
        return destination.offer(to, files::read(from)?);
    }
    if destination.root.starts_with(crate::util::paths::real(from).as_deref().unwrap_or(from)) {
        let error = Error::new(format!(
            "`{}` cannot be exported: it holds the build's own output",
            from.display()
        ));
        return Err(error.hint("export the folder of the headers alone"));
    }
    for entry in fs::read_dir(from).map_err(|cause| Error::io("read", from, &cause))?.flatten() {
        copy_tree(&entry.path(), &to.join(entry.file_name()), destination)?;
    }
    Ok(())
}
