//! Puts a finished job's products and generated files where they belong.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Pipeline;
use super::ledger::Ledger;
use crate::analyze::Analysis;
use crate::compile::clangd;
use crate::compile::{Compiled, Job};
use crate::error::{Error, Result};
use crate::generate::names::Name;
use crate::generate::resources;
use crate::generate::rust::{Part, RustModule};
use crate::generate::target_header::TARGET_HEADER;
use crate::plan::{Output, Plan};
use crate::util::files;

/// Where an output goes.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder of `name.rs`.
    pub(super) root: PathBuf,
    /// The products' folder below it: empty, or ending in `/`.
    pub(super) products: String,
    pub(super) own_store: Option<PathBuf>,
    /// None outside Cargo, where the folder is the user's.
    ledger: Option<Ledger>,
}

impl Destination {
    /// Everything straight into `folder`, beside whatever it holds.
    pub fn folder(folder: &Path) -> Self {
        Self { root: folder.to_owned(), products: String::new(), own_store: None, ledger: None }
    }

    /// ```text
    /// OUT_DIR/name.rs               the Rust module
    /// OUT_DIR/name/                 the products, and nothing stale
    /// OUT_DIR/name/include/         <cubuild/target.h>, for editors and other compilers
    /// OUT_DIR/include/              the headers for dependent crates
    /// OUT_DIR/.cubuild-steps/name/  the steps, when the shared cache is off
    /// ```
    pub(super) fn out_dir(out_dir: &Path, name: &str) -> Self {
        let own_store = Some(out_dir.join(".cubuild-steps").join(name));
        let ledger = Some(Ledger::of(out_dir));
        Self { root: out_dir.to_owned(), products: format!("{name}/"), own_store, ledger }
    }

    /// Writes a file that other code includes by its name.
    pub(super) fn offer(&self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.ledger.iter().try_for_each(|ledger| ledger.enter(path, bytes.as_ref()))?;
        files::publish(path, bytes)
    }

    /// Removes what the script's earlier run offered: a header or an output may be gone by now.
    pub(super) fn withdraw_earlier_offers(&self) {
        self.ledger.iter().for_each(Ledger::withdraw_all);
    }

    pub(super) fn product_folder(&self) -> PathBuf {
        self.root.join(&self.products)
    }

    /// The folder of the headers for other code.
    pub(super) fn exported(&self) -> PathBuf {
        self.root.join("include")
    }

    /// Where a library's C header goes. Outside Cargo, it is beside the library too.
    pub(super) fn host_headers(&self, name: &str) -> Vec<PathBuf> {
        let beside = self.products.is_empty().then(|| self.root.clone());
        [self.exported()]
            .into_iter()
            .chain(beside)
            .map(|folder| folder.join(format!("{name}.h")))
            .collect()
    }

    pub(super) fn module(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.rs"))
    }

    /// Removes the products of earlier builds, so that none can pass for a current one.
    pub(super) fn remove_products_except(&self, current: &[PathBuf]) {
        let current: HashSet<&PathBuf> = current.iter().collect();
        let found = fs::read_dir(self.product_folder()).into_iter().flatten().flatten();
        let is_product = |path: &PathBuf| {
            let ours = ["fatbin", "cubin", "ptx", "a", "lib"];
            path.extension().is_some_and(|extension| ours.iter().any(|ours| extension == *ours))
        };
        for stale in found
            .map(|entry| entry.path())
            .filter(|path| is_product(path) && !current.contains(path))
        {
            let _ = fs::remove_file(stale);
        }
    }
}

/// What a build left behind, and has to say.
#[derive(Debug, Default)]
pub struct Produced {
    /// The modules or the library.
    pub files: Vec<PathBuf>,
    /// Notes and the tools' warnings, each of one or more lines.
    pub messages: Vec<String>,
    /// The files that were read, and the folders where a new header would be found.
    pub watched: Vec<PathBuf>,
    /// The user's sources and headers.
    pub inputs: Vec<PathBuf>,
    /// A library's `extern "C"` functions.
    pub functions: Vec<String>,
    /// How many steps the cache did not have.
    pub misses: usize,
}

impl Pipeline<'_> {
    pub(super) fn publish(
        &self,
        plan: &Plan,
        job: &Job<'_>,
        mut compiled: Compiled,
        analyses: &[Analysis],
        to: &Destination,
    ) -> Result<Produced> {
        let mut produced = Produced {
            misses: compiled.misses,
            watched: std::mem::take(&mut compiled.watched),
            inputs: std::mem::take(&mut compiled.inputs),
            ..Produced::default()
        };
        produced.messages = compiled.notes.iter().map(|note| format!("note: {note}")).collect();
        produced.messages.append(&mut compiled.messages);
        if self.reports_resources() {
            resources::tabulate(&mut produced.messages);
        }
        self.judge(job, analyses, &mut produced)?;
        let mut module = self.rust_module(job.name, Some(plan), to);
        self.add_launchers(&mut module, job.name, Some((job, analyses)), &mut produced)?;
        self.add_host_api(&mut module, job.name, Some((job, analyses)), to, &mut produced)?;

        for (name, from) in &compiled.products {
            let path = to.product_folder().join(name);
            files::publish(&path, files::read(from)?)?;
            produced.files.push(path);
        }
        let include = to.product_folder().join("include");
        files::publish(&include.join(TARGET_HEADER), self.header(plan, &plan.0.gencodes()))?;
        produced.watched.extend(self.export_headers(to)?);
        if let Some(path) = &self.build.compile_commands {
            let include = self.facts.cargo.current_dir.join(include);
            files::publish(&include.join(clangd::STAND_IN), "")?;
            let command = |unit| clangd::arguments(job, unit, &include);
            let sources = job.units.iter().map(|unit| (unit.source.clone(), command(unit)));
            let note = super::compile_commands::update(
                path,
                &self.facts.cargo,
                job.name,
                sources.collect(),
            )?;
            produced.messages.extend(note);
        }
        to.offer(&to.module(job.name), module.text())?;
        Ok(produced)
    }

    /// Writes a Rust module that has every name of a real build, and no code.
    pub(super) fn publish_skipped(&self, name: &str, to: &Destination) -> Result<Produced> {
        let mut module = self.rust_module(name, None, to);
        let mut produced = Produced { watched: self.export_headers(to)?, ..Produced::default() };
        self.add_launchers(&mut module, name, None, &mut produced)?;
        self.add_host_api(&mut module, name, None, to, &mut produced)?;
        to.offer(&to.module(name), module.text())?;
        Ok(produced)
    }

    fn rust_module<'b>(
        &'b self,
        name: &str,
        plan: Option<&'b Plan>,
        to: &Destination,
    ) -> RustModule<'b> {
        let output = self.request.output;
        let pairs_of =
            |index: usize| plan.map(|plan| plan.0.files[index].1.clone()).unwrap_or_default();
        let is_device =
            |index: &usize| self.language(*index).is_ok_and(|language| language.is_device());
        let part = |index: usize| {
            let (source, name) = &self.sources[index];
            // An absolute path would make the module differ between checkouts.
            let shown = if source.path.is_absolute() {
                source.path.file_name().map(Path::new)
            } else {
                Some(&*source.path)
            };
            let source = shown.unwrap_or(&source.path).to_string_lossy().into_owned();
            Part { name: name.clone(), source, pairs: pairs_of(index), items: String::new() }
        };
        let mut parts: Vec<Part> = (0..self.sources.len()).filter(is_device).map(part).collect();
        if self.request.flags.rdc && output == Output::Fatbin {
            let pairs = crate::compile::linked_pairs(parts.iter().flat_map(|part| &part.pairs));
            parts = vec![Part {
                name: Name::new(name),
                source: "all sources".to_owned(),
                pairs,
                items: String::new(),
            }];
        }
        RustModule {
            output,
            folder: to.products.clone(),
            toolkit: plan.map(|plan| plan.cuda_version().to_string()).unwrap_or_default(),
            origin: plan.map_or("", Plan::origin),
            skipped: self.facts.variables.skip.filter(|_| plan.is_none()),
            pairs: plan.map(|plan| plan.0.gencodes()).unwrap_or_default(),
            constants: &self.build.constants,
            parts,
            items: String::new(),
        }
    }

    /// Copies the exported headers, and returns where they came from.
    fn export_headers(&self, to: &Destination) -> Result<Vec<PathBuf>> {
        let originals: Vec<PathBuf> = self
            .build
            .exported
            .iter()
            .map(|path| self.facts.cargo.current_dir.join(path))
            .collect();
        for original in &originals {
            let own_name = original.file_name().filter(|_| !original.is_dir()).unwrap_or_default();
            copy_tree(original, &to.exported().join(own_name), to)?;
        }
        Ok(originals)
    }
}

fn copy_tree(from: &Path, to: &Path, destination: &Destination) -> Result<()> {
    // What the script wrote there itself is not cubuild's to withdraw.
    if from.canonicalize().is_ok_and(|from| to.canonicalize().is_ok_and(|to| from == to)) {
        return Ok(());
    }
    if !from.is_dir() {
        return destination.offer(to, files::read(from)?);
    }
    if destination.root.starts_with(from.canonicalize().as_deref().unwrap_or(from)) {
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
