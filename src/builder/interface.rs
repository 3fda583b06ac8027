//! The part of the Rust module that comes from the compiler, or else from the signatures file.

use std::collections::BTreeSet;

use super::destination::Produced;
use super::pipeline::Pipeline;
use super::signatures_file;
use crate::abi::launch::{self, Launchers, SourceModule};
use crate::abi::signature::{self, Signatures, Store};
use crate::analyze::Analysis;
use crate::arch::{Target, Version};
use crate::compile::Job;
use crate::error::Result;
use crate::generate::rust::{Part, RustModule};
use crate::nvcc::Language;
use crate::plan::Output;
use crate::util::collect::CollectVec;

/// A finished job, and what each of its sources showed.
pub(super) type Learnt<'a> = (&'a Job<'a>, &'a [Analysis]);

/// Runs `work` with the signatures file, if the crate names one, and then updates or judges it.
pub(super) fn with_signatures<T>(
    pipeline: &Pipeline<'_>,
    produced: &mut Produced,
    work: impl FnOnce(Option<&mut Store>) -> Result<T>,
) -> Result<T> {
    let Some(path) = &pipeline.settings.signatures else { return work(None) };
    let path = pipeline.facts.cargo.current_dir.join(path);
    let mut store = signatures_file::open(&path, pipeline.facts.variables.update)?;
    let result = work(Some(&mut store))?;
    produced.messages.extend(signatures_file::close(&path, store)?);
    produced.watched.push(path);
    Ok(result)
}

/// What the compiler said of each part's kernels, where launchers are wanted and the part was built.
pub(super) fn compiled_signatures(
    pipeline: &Pipeline<'_>,
    parts: &[Part],
    (job, analyses): Learnt<'_>,
    produced: &mut Produced,
) -> Result<Vec<Option<Signatures>>> {
    for (unit, analysis) in job.units.iter().zip(analyses) {
        // A PTX source states only sizes, as the manual says.
        let passes = analysis.signatures.iter().filter(|_| unit.language == Language::Cuda);
        let unknown: BTreeSet<String> =
            passes.flat_map(|(_, pass)| pass.unknown_layouts()).collect();
        let note =
            |why| format!("note: the launchers of `{}` have opaque types: {why}", unit.source);
        produced.messages.extend(unknown.iter().map(note));
    }
    let merged = |part: &Part| {
        let units = job.units.iter().zip(analyses);
        let own = units.filter(|(unit, _)| is_in(pipeline, &unit.stem, part));
        let passes: Vec<_> =
            own.flat_map(|(_, analysis)| analysis.signatures.clone()).collect_vec();
        let merged = (!passes.is_empty()).then(|| signature::merge(passes));
        merged.transpose().map_err(|error| error.detail("source", &part.source))
    };
    parts.iter().map(merged).collect()
}

/// Linked device code is one module, made of every source.
fn is_in(pipeline: &Pipeline<'_>, stem: &str, part: &Part) -> bool {
    pipeline.request.flags.rdc || stem == part.name.stem
}

/// `known` has each part's signatures, unless there are none but the signatures file's. `toolkit`
/// is the release that wrote the PTX, and `None` in a skipped build.
pub(super) fn add_launchers(
    pipeline: &Pipeline<'_>,
    module: &mut RustModule<'_>,
    name: &str,
    known: Option<&[Option<Signatures>]>,
    toolkit: Option<Version>,
    produced: &mut Produced,
) -> Result<()> {
    let settings = pipeline.settings;
    let (true, Some(binding)) = (pipeline.wants_launchers()?, settings.binding) else {
        return Ok(());
    };
    let sources = with_signatures(pipeline, produced, |mut store| {
        let source = |(index, part)| {
            let known = known.and_then(|known| known.get(index).cloned()).flatten();
            launcher_source(pipeline, part, name, known, store.as_deref_mut())
        };
        Ok(module.parts.iter().enumerate().map(source).collect_vec())
    })?;
    if known.is_none() && settings.signatures.is_none() {
        produced.messages.push(format!(
                "no CUDA is compiled, so `{name}` has no launchers: add `signatures(\"kernels/signatures.txt\")`, \
                 build once with CUBUILD_UPDATE=1, and commit that file"
            ));
    }
    let launchers = Launchers {
        binding,
        rust_types: settings.rust_types.clone(),
        toolkit,
        min_arch: pipeline.request.min_arch,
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
    pipeline: &Pipeline<'_>,
    part: &Part,
    output: &str,
    known: Option<Signatures>,
    store: Option<&mut Store>,
) -> SourceModule {
    let built: Vec<Target> = part.pairs.iter().map(|pair| pair.arch).collect_vec();
    let signatures = match store {
        Some(store) => store.settle(&format!("{output}/{}", part.name.word), known, &built),
        None => known.unwrap_or_default(),
    };
    let files = pipeline.sources.iter().zip(&pipeline.request.files);
    let needs = files
        .filter(|((_, name), _)| is_in(pipeline, &name.stem, part))
        .flat_map(|(_, file)| &file.features);
    let code_for = match pipeline.request.output {
        Output::Cubin => "super::for_gpu".to_owned(),
        Output::Ptx => "|gpu| super::for_gpu(gpu).map(str::as_bytes)".to_owned(),
        _ => format!("|_| Some(super::super::{})", part.name.capitals()),
    };
    SourceModule {
        name: part.name.word.clone(),
        signatures,
        features: pipeline
            .request
            .features
            .iter()
            .chain(needs)
            .map(|f| f.name().to_owned())
            .collect_vec(),
        code_for,
    }
}
