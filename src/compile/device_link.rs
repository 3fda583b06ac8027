//! Links device code across sources.

use std::fs;
use std::process::Command;

use super::command;
use super::context::Context;
use super::device_libraries::DeviceLibraries;
use super::job::Job;
use super::meter::Purpose;
use crate::arch::Gencode;
use crate::cache::{Part, digest_of};
use crate::error::{Error, Result};
use crate::hints;
use crate::nvcc::command_line::Arg;
use crate::nvcc::dryrun;
use crate::nvcc::options::Role;
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::process::Failure;
use crate::util::sort;

/// The pairs of the linked code.
pub fn linked_pairs<'a>(of_sources: impl Iterator<Item = &'a Gencode>) -> Vec<Gencode> {
    let mut pairs: Vec<Gencode> = of_sources.copied().collect_vec();
    pairs.retain(|pair| !pair.image.is_ptx());
    sort::all(&mut pairs);
    pairs.dedup_by_key(|pair| pair.image);
    // Where a source needs the `f` form, that form serves all of them.
    let all = pairs.clone();
    pairs.retain(|pair| !all.iter().any(|other| other > pair && other.conflicts_with(*pair)));
    pairs
}

/// Links the device code of `inputs`, which are files in the scratch folder.
/// Returns the name of the result there, and the linker's messages.
pub fn run(context: &Context<'_>, inputs: &[String]) -> Result<(String, String)> {
    let job = context.job;
    let given = || job.host_inputs.iter().flat_map(|input| &input.pairs);
    let all = || job.units.iter().flat_map(|unit| &unit.pairs).chain(given());
    let mut pairs = linked_pairs(all());
    if pairs.is_empty() {
        // The driver links a library's PTX as it loads. With no pair, nvcc would link for its default.
        pairs.extend(all().min());
    }
    let is_library = job.output == Output::Library;
    let output = if is_library { "cubuild.link.o" } else { "cubuild.link.fatbin" };

    let mut args = vec!["-dlink".to_owned()];
    args.extend((!is_library).then(|| "-fatbin".to_owned()));
    args.extend(job.lto.then(|| "-dlto".to_owned()));
    args.extend(pairs.iter().map(Gencode::to_string));
    let libraries = DeviceLibraries::find(context)?;
    args.extend(libraries.args);
    args.extend(job.toolkit.lib.iter().map(|folder| format!("-L{}", folder.display())));
    let named = job.existing(job.link_flags.possible_inputs());
    args.extend(job.link_flags.passed.iter().flat_map(|arg| from_scratch(job, arg, &named)));
    // Kept files have fixed names, and temporary ones would end up in the object.
    args.extend(["--keep", "--keep-dir", ".", "-o", output].map(String::from));
    args.extend(inputs.iter().cloned());

    let mut key = vec![
        context.toolkit_identity(),
        context.host_identity().to_owned(),
        context.compiler_env(),
    ];
    for input in inputs {
        key.push(blake3::hash(&files::read(&context.scratch.join(input))?).to_string());
    }
    let (nvlink, runtime) =
        if cfg!(windows) { ("nvlink.exe", "cudadevrt.lib") } else { ("nvlink", "libcudadevrt.a") };
    key.extend(job.toolkit.bin.iter().map(|folder| context.content(&folder.join(nvlink))));
    key.extend(job.toolkit.lib.iter().map(|folder| context.content(&folder.join(runtime))));
    key.extend(libraries.digests);
    key.extend((!named.is_empty()).then(|| context.named_files(&named)));
    let reusable = !libraries.is_untracked && job.link_flags.uncacheable().is_none();
    let key = digest_of(key.iter().chain(&args));
    if let Some([messages, linked]) = context.cache.get(key).filter(|_| reusable).as_deref() {
        files::write(&context.scratch.join(output), &linked.data)?;
        return Ok((output.to_owned(), messages.text()));
    }
    context.history.explain(job.name, "the device link", "an input, a flag or a tool is new");
    let messages = run_link(context, &args)?.map_err(|failure| {
        let error = Error::new(format!("cannot link the device code of `{}`", job.name));
        hints::explain(error, job.toolkit, &failure)
    })?;
    let linked = files::read(&context.scratch.join(output))?;
    if reusable && !context.named_file_changed() {
        let parts = [Part::new("messages", messages.as_str()), Part::new("linked", linked)];
        context.cache.put(key, &parts);
    }
    Ok((output.to_owned(), messages))
}

/// The words of `arg` for a link that runs in the scratch folder. `named` are the files that flags name.
fn from_scratch(job: &Job<'_>, arg: &Arg, named: &[String]) -> Vec<String> {
    let anchored = |value: &String| {
        let path = value.rsplit('=').next().unwrap_or_default();
        let is_file =
            named.iter().any(|file| file == path) || arg.role == Role::Report && path != "-";
        let start = &value[..value.len() - path.len()];
        if is_file {
            format!("{start}{}", job.checkout().join(path).display())
        } else {
            value.clone()
        }
    };
    let values: Vec<String> = arg.values.iter().map(anchored).collect_vec();
    match arg.role {
        Role::LibraryFolder | Role::LinkInput | Role::PreInclude => Vec::new(),
        Role::Keep | Role::KeepFolder => Vec::new(),
        _ if arg.words.is_empty() => Vec::new(),
        _ if values == arg.values && arg.options_files.is_empty() => arg.words.clone(),
        _ => vec![arg.option().to_owned(), values.join(",")],
    }
}

/// nvlink needs `nvvm/lib64/libnvvm.so` for LTO, and the wheels keep that library in `lib`.
/// No flag overrides nvcc's path, so there its steps are run with another.
fn run_link(context: &Context<'_>, args: &[String]) -> Result<Result<String, Failure>> {
    let (job, toolkit) = (context.job, context.job.toolkit);
    let (mut link, purpose) = (command::nvcc(job), Purpose::new(job.name, "the device link"));
    link.args(args).current_dir(context.scratch);
    // In a cross build the toolkit's folders are the target's, and nvlink needs this machine's.
    let own = toolkit.root.join("lib");
    let files = [&own].into_iter().chain(&toolkit.lib).flat_map(fs::read_dir).flatten().flatten();
    let mut libraries =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("libnvvm.so"));
    let is_misplaced =
        cfg!(unix) && job.lto && !toolkit.root.join("nvvm/lib64/libnvvm.so").exists();
    let Some(library) = is_misplaced.then(|| libraries.next()).flatten() else {
        return Ok(context.run(purpose, &mut link));
    };
    let folder = context.scratch.join("nvvm");
    files::create_folder(&folder.join("lib64"))?;
    files::link(&library.path(), &folder.join("lib64/libnvvm.so"))?;
    files::link(&toolkit.root.join("nvvm/libdevice"), &folder.join("libdevice"))?;
    let text = match context.probe(link.arg("--dryrun")) {
        Ok(text) => text,
        failed => return Ok(failed),
    };
    let (commands, dryrun) = dryrun::commands(&text).map_err(|line| {
        Error::new("nvcc's dry run of the device link is not understood").detail("command", line)
    })?;
    let run = |words: Vec<String>| {
        let moved = |word: &String| match word.starts_with("-nvvmpath=") {
            true => "-nvvmpath=./nvvm".to_owned(),
            false => word.clone(),
        };
        let mut command = Command::new(&words[0]);
        command.args(words[1..].iter().map(moved)).envs(dryrun.env.iter().cloned());
        context.run(purpose, command.current_dir(context.scratch))
    };
    Ok(commands.into_iter().map(run).collect())
}
