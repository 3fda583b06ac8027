//! The part of the Rust module that comes from the compiler, or else from the signatures file.

use std::path::{Path, PathBuf};

use super::publish::Produced;
use super::{Build, Pipeline, signatures_file};
use crate::abi::launch::{self, Binding, Launchers, SourceModule};
use crate::abi::signature::{self, Store};
use crate::analyze::Analysis;
use crate::arch::Target;
use crate::compile::Job;
use crate::error::{Error, Result};
use crate::generate::rust::{Part, RustModule};
use crate::plan::Output;

/// A crate's settings for it.
#[derive(Clone, Debug, Default)]
pub(super) struct Interface {
    pub binding: Option<Binding>,
    pub rust_types: Vec<(String, String)>,
    pub signatures: Option<PathBuf>,
}

impl Build {
    /// Generates a typed Rust function for each kernel of a `fatbin`, `cubin` or `ptx` output.
    ///
    /// The kernel `saxpy` of `blas.cu` is then launched with
    /// `blas::Module::load(&context)?.saxpy()?.launch(&stream, shape, n, a, &x, &mut y)`.
    pub fn launchers(&mut self, binding: Binding) -> &mut Self {
        self.interface.binding = Some(binding);
        self
    }

    /// Has launchers use a `Copy` type of your own for a C++ struct, `__half` or `__nv_bfloat16`,
    /// as in `rust_type("__half", "half::f16")`. Its size and alignment are asserted.
    pub fn rust_type(&mut self, cpp: impl AsRef<str>, rust: impl AsRef<str>) -> &mut Self {
        self.interface.rust_types.push((cpp.as_ref().to_owned(), rust.as_ref().to_owned()));
        self
    }

    /// Names a committed file that a build under `CUBUILD_UPDATE=1` writes.
    ///
    /// Launchers and `extern "C"` declarations come from it under `DOCS_RS` and `CUBUILD_SKIP`,
    /// and it keeps the launchers of kernels that exist only for other architectures.
    pub fn signatures(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.interface.signatures = Some(path.as_ref().to_owned());
        self
    }
}

/// A finished job, and what each of its sources showed.
pub(super) type Learnt<'a> = (&'a Job<'a>, &'a [Analysis]);

impl Pipeline<'_> {
    pub(super) fn wants_launchers(&self) -> Result<bool> {
        let wanted = self.build.interface.binding.is_some();
        if wanted && self.request.output == Output::Library {
            return Err(Error::new(
                "a static library has no launchers: its own host code launches",
            )
            .hint("make a `fatbin`, or leave out `launchers`"));
        }
        Ok(wanted)
    }

    /// Runs `work` with the signatures file, if the crate names one, and then updates or judges it.
    pub(super) fn with_signatures<T>(
        &self,
        produced: &mut Produced,
        work: impl FnOnce(Option<&mut Store>) -> Result<T>,
    ) -> Result<T> {
        let Some(path) = &self.build.interface.signatures else { return work(None) };
        let path = self.facts.cargo.current_dir.join(path);
        let mut store = signatures_file::open(&path, self.facts.variables.update)?;
        let result = work(Some(&mut store))?;
        produced.messages.extend(signatures_file::close(&path, store)?);
        produced.watched.push(path);
        Ok(result)
    }

    /// `learnt` is `None` in a skipped build.
    pub(super) fn add_launchers(
        &self,
        module: &mut RustModule<'_>,
        name: &str,
        learnt: Option<Learnt<'_>>,
        produced: &mut Produced,
    ) -> Result<()> {
        let settings = &self.build.interface;
        let (true, Some(binding)) = (self.wants_launchers()?, settings.binding) else {
            return Ok(());
        };
        let sources = self.with_signatures(produced, |mut store| {
            let source = |part| self.launcher_source(part, name, learnt, store.as_deref_mut());
            module.parts.iter().map(source).collect::<Result<Vec<_>>>()
        })?;
        if learnt.is_none() && settings.signatures.is_none() {
            produced.messages.push(format!(
                "no CUDA is compiled, so `{name}` has no launchers: add `signatures(\"kernels/signatures.txt\")`, \
                 build once with CUBUILD_UPDATE=1, and commit that file"
            ));
        }
        let launchers = Launchers {
            binding,
            rust_types: settings.rust_types.clone(),
            toolkit: learnt.map(|(job, _)| job.toolkit.ptx_version()),
            min_arch: self.request.min_arch,
        };
        let mut generated = launch::generate(&launchers, &sources)?;
        produced.messages.append(&mut generated.warnings);
        module.items += &generated.top;
        for (part, items) in module.parts.iter_mut().zip(generated.modules) {
            part.items += &items;
        }
        Ok(())
    }

    fn launcher_source(
        &self,
        part: &Part,
        output: &str,
        learnt: Option<Learnt<'_>>,
        store: Option<&mut Store>,
    ) -> Result<SourceModule> {
        // Linked device code is one module, made of every source.
        let is_own = |stem: &str| self.request.flags.rdc || stem == part.name.stem;
        let units = learnt.iter().flat_map(|(job, analyses)| job.units.iter().zip(*analyses));
        let own = units.filter(|(unit, _)| is_own(&unit.stem));
        let passes: Vec<_> = own.flat_map(|(_, analysis)| analysis.signatures.clone()).collect();
        let built: Vec<Target> = passes.iter().map(|(arch, _)| *arch).collect();
        let merged =
            signature::merge(passes).map_err(|error| error.detail("source", &part.source))?;
        let signatures = match store {
            Some(store) => {
                let compiled = Some(merged).filter(|_| !built.is_empty());
                store.settle(&format!("{output}/{}", part.name.word), compiled, &built)
            }
            None => merged,
        };
        let files = self.sources.iter().zip(&self.request.files);
        let needs =
            files.filter(|((_, name), _)| is_own(&name.stem)).flat_map(|(_, file)| &file.features);
        let code_for = match self.request.output {
            Output::Cubin => "super::for_gpu".to_owned(),
            Output::Ptx => "|gpu| super::for_gpu(gpu).map(str::as_bytes)".to_owned(),
            _ => format!("|_| Some(super::super::{})", part.name.capitals()),
        };
        Ok(SourceModule {
            name: part.name.word.clone(),
            signatures,
            features: self
                .request
                .features
                .iter()
                .chain(needs)
                .map(|f| f.name().to_owned())
                .collect(),
            code_for,
        })
    }
}
