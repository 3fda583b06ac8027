//! Runs one of nvcc's steps for one source, unless the cache has its outputs.

use std::path::Path;

use super::compilation::{Compilation, Done, Work};
use super::workdir::Workdir;
use super::{assembler, compiler_launcher};
use crate::cache::{Cause, PathDependence};
use crate::error::{Error, Result};
use crate::nvcc::dryrun::{MAKES_ID, Phase, Step};
use crate::nvcc::{Language, intermediates};
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::lock;
use crate::util::process::Failure;
use crate::util::text::truncate;

/// Toolkit headers that the generated host code includes after preprocessing is over.
const LATE_HEADERS: [&str; 3] = ["crt/host_runtime.h", "fatbinary_section.h", "crt/host_defines.h"];

/// `dependence` judges fresh outputs.
pub fn run(
    source: &Compilation<'_>,
    step: &Step,
    dependence: &dyn Fn() -> Result<PathDependence>,
) -> Result<()> {
    let dir = &source.dir;
    let (label, args) = (step.phase.to_string(), dir.args_of(step));
    let compiles = step.phase == Phase::HostCompile;
    // `-show-src` copies the source's lines into the PTX, comments and all.
    let reads_sources = compiles && dir.unit.language != Language::Cuda || step.has("-show-src");
    let mut causes = tools_of(dir, step);
    causes.push(("the flags".to_owned(), dir.normalized_args(&args)));
    if reads_sources {
        causes.push(("the text of a source or header".to_owned(), dir.inputs.digest(&dir.paths)));
    }
    let wrapped = dir.context.job.wrapped;
    if step.has(MAKES_ID) && wrapped.is_some_and(|wrapped| wrapped.needs_own_id) {
        causes.push(("the source's path".to_owned(), dir.identifying_path()));
    }
    let untracked = compiles && (dir.inputs.may_embed_files() || dir.inputs.untracked().is_some());
    if untracked {
        // The scratch folder's name is new each time, so no entry can match.
        let unique = dir.context.scratch.to_string_lossy().into_owned();
        causes.push(("what no key can cover may have".to_owned(), unique));
    }
    // Nothing reads cicc's version of the host code, and for `nvcc -ptx` it writes no module id.
    let is_wanted = |name: &&String| match name.as_str() {
        intermediates::MODULE_ID => step.has("--stub_file_name"),
        name => !name.ends_with(".cudafe1.c"),
    };
    let outputs: Vec<String> = step.outputs.iter().filter(is_wanted).cloned().collect_vec();
    let work =
        Work { label: &label, causes, inputs: &step.inputs, outputs: &outputs, reads_sources };
    source.cached(&work, || {
        if let Some(host_code) = step.inputs.first().filter(|_| compiles) {
            assembler::notice(dir, &dir.folder.join(host_code));
        }
        let messages = compiler_launcher::run(dir, step, &args).map(Ok).unwrap_or_else(|| {
            let mut command = dir.command(step, &args);
            command.args(if compiles { assembler::flags(dir) } else { Vec::new() });
            dir.run(&label, &step.inputs, &mut command)
        });
        let messages =
            messages.map_err(|failure| dir.fail(&label, &with_ptx_lines(source, failure)))?;
        if let Some(missing) = outputs.iter().find(|name| !dir.folder.join(name).exists()) {
            let message = format!("{label} wrote no `{missing}` for `{}`", dir.unit.source);
            return Err(Error::new(message).output(messages));
        }
        // Debug information and LTO code name the checkout, and may be compressed.
        let has = |start: &str| args.iter().any(|arg| arg.starts_with(start));
        let is_front_end = matches!(step.phase, Phase::FrontEnd(_));
        let debugs = has("-g") || cfg!(windows) && (has("/Z7") || has("-Z7"));
        let least = match (has("-gz"), dir.runs_in_checkout(step) && (is_front_end || debugs)) {
            (true, _) => PathDependence::CheckoutAndOutDir,
            (_, true) => {
                let checkout = dir.context.job.checkout().as_os_str().as_encoded_bytes();
                dir.paths.dependence_of(checkout).max(PathDependence::Checkout)
            }
            _ => PathDependence::None,
        };
        let least = least.max(of_hidden_file_names(dir, step)?);
        let embeds = compiles && assembler::track(dir);
        Ok(Done {
            messages: if matches!(step.phase, Phase::Validate(_)) && wrapped.is_none() {
                String::new()
            } else {
                messages
            },
            dependence: dependence()?.max(least),
            is_cacheable: !untracked && !embeds && !dir.context.named_file_changed(),
        })
    })
}

/// What a result owes to the values of `__FILE__` that its key lacks. An optimiser can fold them
/// into code that no longer spells them. cudafe++ only copies them, and cicc's lowered code shows
/// the ones that it uses.
fn of_hidden_file_names(dir: &Workdir<'_>, step: &Step) -> Result<PathDependence> {
    let shows_them = step.outputs.iter().any(|name| name.ends_with(".gpu"));
    let optimises = matches!(step.phase, Phase::FrontEnd(_) | Phase::HostCompile);
    let mut most = PathDependence::None;
    if dir.context.job.wrapped.is_some() && optimises && !shows_them {
        for name in step.inputs.iter().filter(|name| intermediates::has_line_markers(name)) {
            let text = files::read(&dir.folder.join(name))?;
            most = most.max(dir.paths.dependence_of(&dir.paths.normalize_markers(&text)));
        }
    }
    Ok(most)
}

/// The programs, and the files that they read unasked.
fn tools_of(dir: &Workdir<'_>, step: &Step) -> Vec<Cause> {
    let (context, toolkit) = (dir.context, dir.context.job.toolkit);
    let mut tool = context.content(Path::new(&step.program));
    let mut causes = Vec::new();
    match step.phase {
        Phase::FrontEnd(_) => {
            let folder = dir.dryrun().and_then(|dryrun| dryrun.var("NVVMIR_LIBRARY_DIR"));
            tool +=
                &context.content(&Path::new(folder.unwrap_or_default()).join("libdevice.10.bc"));
            tool.extend(toolkit.front_end.iter().map(|stage| stage.build.as_str()));
            // cicc holds two compilers.
            tool.extend(dir.dryrun().and_then(|dryrun| dryrun.var("NV_NVVM_VERSION")));
        }
        Phase::Assemble(_) | Phase::Validate(_) => {
            tool.extend(toolkit.ptxas.iter().map(|stage| stage.build.as_str()))
        }
        Phase::HostCompile => {
            tool += context.host_identity();
            for folder in &toolkit.include {
                tool.extend(LATE_HEADERS.map(|name| context.content(&folder.join(name))));
            }
            causes.push(("the environment".to_owned(), context.compiler_env()));
            let macros = lock(&dir.inputs.host_setup).clone();
            causes.push(("the compiler's built-in macros".to_owned(), macros));
            causes.extend(dir.inputs.named_by_host_flags());
        }
        _ => tool += &toolkit.nvcc.build,
    }
    causes.push(("the tool".to_owned(), tool));
    causes
}

/// ptxas names lines of a file that is about to be removed, so the first few are shown.
fn with_ptx_lines(source: &Compilation<'_>, mut failure: Failure) -> Failure {
    let places = failure.output.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("ptxas ./")?.split_once(", line ")?;
        Some((name, rest.split_once(';')?.0.parse::<usize>().ok()?))
    });
    let mut places: Vec<(&str, usize)> = places.collect_vec();
    places.dedup();
    let ptx = places.first().and_then(|(name, _)| source.text(name).ok()).unwrap_or_default();
    let shown = |(_, line): &(&str, usize)| {
        Some(format!("line {line}: {}\n", truncate(ptx.lines().nth(line.checked_sub(1)?)?.trim())))
    };
    let lines: String = places.iter().take(3).filter_map(shown).collect();
    failure.output += &lines;
    failure
}
