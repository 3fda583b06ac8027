//! Single-call mode: nvcc runs its own steps, and the cache holds the source's results as one entry.

use std::fs;
use std::path::{Path, PathBuf};

use super::compilation::Compilation;
use super::nvcc_call::{Call, LABEL};
use super::workdir::Workdir;
use super::{assembler, header_search, recipe, runtime_headers, step};
use crate::arch::{Gencode, Image};
use crate::cache::{Cause, Digest, Manifest, Part, PathDependence, Run, digest_of};
use crate::error::{Error, Result};
use crate::nvcc::options::Role;
use crate::nvcc::{Language, intermediates};
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::sort;

pub fn run(source: &Compilation<'_>) -> Result<()> {
    let dir = &source.dir;
    let (context, job, unit) = (dir.context, dir.context.job, dir.unit);
    if job.toolkit.other_ptxas_targets.is_some() {
        let message =
            format!("CUBUILD_PTXAS cannot be used for `{}` in single-call mode", unit.source);
        return Err(
            Error::new(message).hint("unset CUBUILD_PTXAS, and use a toolkit with that ptxas")
        );
    }
    let (search, setup) = header_search::of_single_call(dir)?;
    let causes = causes(dir, setup);
    let key = digest_of(causes.iter().flat_map(|(name, text)| [name, text]));
    let (cache, paths, forced) = (&context.cache, &dir.paths, dir.inputs.forced());
    let manifest = Manifest { cache, paths, key, search: &search, list: "", forced };
    let accept = |run: Run| {
        dir.inputs.track(&search, &run.read);
        dir.say(LABEL, run.messages);
        runtime_headers::check(dir, &run.read)
    };

    let by_flag = unit.flags.uncacheable().map(|arg| format!("no key can cover `{}`", arg.text()));
    let untracked = by_flag.or_else(|| dir.inputs.untracked());
    let found = untracked.clone().map_or_else(|| manifest.find(), |why| Err(Some(why)));
    match found.map(|run| (cache.get(run.result), run)) {
        Ok((Some(parts), run)) => {
            accept(run)?;
            context.meter.hit(&unit.source, LABEL);
            let names: Vec<String> = parts.iter().map(|part| part.name.clone()).collect_vec();
            return source
                .unpack(LABEL, &names, &parts)
                .and_then(|()| preprocess_host_source(source));
        }
        Err(Some(change)) => context.history.explain(&unit.source, LABEL, &change),
        _ => context.history.missed(cache, &unit.source, LABEL, &causes),
    }
    let reachable = dir.inputs.track_reachable(&search);
    let call = Call::new(dir)?;
    let mut ran = call.run();
    let host_pass =
        files_in(&call.kept).into_iter().find(|file| file.to_string_lossy().ends_with(".cpp4.ii"));
    if ran.is_ok() && host_pass.is_some_and(|text| assembler::notice(dir, &text)) {
        ran = call.run();
    }
    keep_files(dir, &call.kept)?;
    let (messages, mut read) =
        ran.or_else(|error| runtime_headers::check(dir, &reachable).and(Err(error)))?;
    search.add_twins(&mut read);
    let parts = collect_outputs(source, &call.kept)?;
    let result = digest_of(parts.iter().map(|part| format!("{} {}", part.name, part.digest)));
    let run = Run { result, messages, read };
    let embeds = assembler::track(dir) || dir.inputs.may_embed_files();
    if !embeds && untracked.is_none() && !context.named_file_changed() {
        cache.put(result, &parts);
        manifest.add(&run, PathDependence::CheckoutAndOutDir, false, context.started);
    }
    accept(run).and_then(|()| preprocess_host_source(source))
}

fn causes(dir: &Workdir<'_>, host_setup: Digest) -> Vec<Cause> {
    let (context, job, unit) = (dir.context, dir.context.job, dir.unit);
    let settings = (job.output, job.rdc, job.lto, job.facts.cargo.debug, &job.includes);
    let libdevice = context.content(&job.toolkit.root.join("nvvm/libdevice/libdevice.10.bc"));
    let causes = [
        ("the toolkit", context.toolkit_identity() + &libdevice),
        ("the host compiler", context.host_identity().to_owned()),
        ("its include folders or built-in macros", host_setup.to_string()),
        ("the environment", context.compiler_env()),
        ("the flags", dir.normalized_args(&unit.flags.words(&[]))),
        (
            "a file that a flag names",
            context.named_files(&job.existing(unit.flags.possible_inputs())),
        ),
        ("a setting", digest_of([format!("{unit:?} {settings:?}")]).to_string()),
    ];
    let macros = ("the lack of nvcc's macros", dir.hidden_macros().join(" "));
    let causes = causes.into_iter().chain((!unit.language.is_device()).then_some(macros));
    let causes = causes.map(|(name, text)| (name.to_owned(), text));
    causes.chain(dir.inputs.named_by_host_flags()).collect_vec()
}

/// nvcc keeps no preprocessed text of a C or C++ source, and an observer may want it.
fn preprocess_host_source(source: &Compilation<'_>) -> Result<()> {
    let has_step = source.dir.dryrun().is_some() && !source.dir.unit.language.is_device();
    if has_step { source.preprocess(0) } else { Ok(()) }
}

/// Hands over what `--keep` asks for, and the trace that `--fdevice-time-trace=-` leaves beside
/// the output. Both are wanted most when the source did not compile.
fn keep_files(dir: &Workdir<'_>, kept: &Path) -> Result<()> {
    let (job, flags) = (dir.context.job, &dir.unit.flags);
    let given = flags.values(Role::KeepFolder).pop().map(|folder| job.checkout().join(folder));
    let folder = given.unwrap_or_else(|| job.keep_dir.clone());
    let mut wanted = if flags.has(Role::Keep) { files_in(kept) } else { Vec::new() };
    wanted.extend(
        files_in(&dir.folder).into_iter().filter(|file| file.extension() == Some("json".as_ref())),
    );
    for file in &wanted {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = match file.starts_with(kept) {
            true => name.into_owned(),
            false => name.replacen("unit", &dir.unit.stem, 1),
        };
        files::publish(&folder.join(name), files::read(file)?)?;
    }
    if !wanted.is_empty() {
        dir.context.note(format!("nvcc's files are kept in `{}`", folder.display()));
    }
    Ok(())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect_vec()
}

/// Gives the kept files their usual names, and has ptxas read the PTX that ships alone.
fn collect_outputs(source: &Compilation<'_>, kept: &Path) -> Result<Vec<Part>> {
    let dir = &source.dir;
    let (job, unit, kept, archs) = (dir.context.job, dir.unit, files_in(kept), dir.unit.archs());
    let mut names = vec![super::command::product(job).to_owned()];
    names.extend(unit.pairs.iter().map(|pair| intermediates::image(pair.image)));
    let shared = [intermediates::HOST_PASS, intermediates::MODULE_ID];
    let mut endings = shared.map(|name| (name.to_owned(), name.replacen("unit", "", 1))).to_vec();
    for arch in &archs {
        for extension in ["cpp1.ii", "ptx", "cudafe1.gpu", "cudafe1.stub.c"] {
            let infix = if archs.len() == 1 { String::new() } else { format!(".compute_{arch}") };
            endings
                .push((intermediates::of_arch(*arch, extension), format!("{infix}.{extension}")));
        }
    }
    for (name, ending) in endings {
        let is_source = unit.language == Language::Ptx && name.ends_with(".ptx");
        let own_ptx = is_source.then(|| job.checkout().join(&unit.source));
        let found =
            own_ptx.as_ref().or(kept.iter().find(|path| path.to_string_lossy().ends_with(&ending)));
        if let Some(found) = found.filter(|_| !dir.folder.join(&name).exists()) {
            files::write(&dir.folder.join(&name), files::read(found)?)?;
        }
        names.push(name);
    }
    sort::all(&mut names);
    names.dedup();
    names.retain(|name| dir.folder.join(name).exists());
    let parts = names.iter().map(|name| source.collect(name)).collect::<Result<_>>()?;
    for arch in archs.into_iter().filter(|_| !job.lto) {
        if !unit.pairs.contains(&Gencode::of(Image::machine(arch))) {
            step::run(source, &recipe::validation(job, arch), &|| Ok(PathDependence::None))?;
        }
    }
    Ok(parts)
}
