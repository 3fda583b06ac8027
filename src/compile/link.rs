//! Joins the sources' products: the device link, and the archive.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::bytes::digest_of;
use super::cache::Part;
use super::context::Context;
use super::process::{self, Failure};
use super::{dryrun, hints, nvcc};
use crate::arch::Gencode;
use crate::detect::Family;
use crate::error::{Error, Result};
use crate::plan::Output;
use crate::util::{files, words};

/// The pairs of the linked code.
pub fn linked_pairs<'a>(of_sources: impl Iterator<Item = &'a Gencode>) -> Vec<Gencode> {
    let mut pairs: Vec<Gencode> = of_sources.copied().collect();
    pairs.retain(|pair| !pair.image.is_ptx());
    pairs.sort();
    pairs.dedup_by_key(|pair| pair.image);
    // Where a source needs the `f` form, that form serves all of them.
    let all = pairs.clone();
    pairs.retain(|pair| !all.iter().any(|other| other > pair && other.conflicts_with(*pair)));
    pairs
}

/// Links the device code of `inputs`, which are files in the scratch folder.
/// Returns the name of the result there, and the linker's messages.
pub fn device_link(context: &Context<'_>, inputs: &[String]) -> Result<(String, String)> {
    let job = context.job;
    let mut pairs = linked_pairs(job.units.iter().flat_map(|unit| &unit.pairs));
    if pairs.is_empty() {
        // The driver links a library's PTX as it loads. With no pair, nvcc would link for its default.
        pairs.extend(job.units.iter().flat_map(|unit| &unit.pairs).min());
    }
    let is_library = job.output == Output::Library;
    let output = if is_library { "cubuild.link.o" } else { "cubuild.link.fatbin" };

    let mut args = vec!["-dlink".to_owned()];
    args.extend((!is_library).then(|| "-fatbin".to_owned()));
    args.extend(job.lto.then(|| "-dlto".to_owned()));
    args.extend(pairs.iter().map(Gencode::to_string));
    args.extend(job.toolkit.lib.iter().map(|folder| format!("-L{}", folder.display())));
    args.extend(job.link_flags.iter().cloned());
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
    key.extend(job.toolkit.bin.iter().map(|folder| context.content(&folder.join("nvlink"))));
    key.extend(
        job.toolkit.lib.iter().map(|folder| context.content(&folder.join("libcudadevrt.a"))),
    );
    // The user's own device libraries are not in the key, so such a link is never reused.
    let reusable = !job.link_flags.iter().any(|flag| flag.starts_with("-l") && flag != "-lineinfo");
    let key = digest_of(key.iter().chain(&args));
    if let Some([messages, linked]) = context.cache.get(key).filter(|_| reusable).as_deref() {
        files::write(&context.scratch.join(output), &linked.data)?;
        return Ok((output.to_owned(), messages.text()));
    }
    context.history.explain(job.name, "the device link", "an input, a flag or a tool is new");
    let messages = run_link(context, &args)?.map_err(|failure| {
        let error = Error::new(format!("cannot link the device code of `{}`", job.name));
        hints::explain(failure.add_to(error), job, &failure)
    })?;
    let linked = files::read(&context.scratch.join(output))?;
    context
        .cache
        .put(key, &[Part::new("messages", messages.as_str()), Part::new("linked", linked)]);
    Ok((output.to_owned(), messages))
}

/// nvlink needs `nvvm/lib64/libnvvm.so` for LTO, and the wheels keep that library in `lib`.
/// No flag overrides nvcc's path, so there its steps are run with another.
fn run_link(context: &Context<'_>, args: &[String]) -> Result<Result<String, Failure>> {
    let (job, toolkit) = (context.job, context.job.toolkit);
    let mut link = nvcc::command(job);
    link.args(args).current_dir(context.scratch);
    // In a cross build the toolkit's folders are the target's, and nvlink needs this machine's.
    let own = toolkit.root.join("lib");
    let files = [&own].into_iter().chain(&toolkit.lib).flat_map(fs::read_dir).flatten().flatten();
    let mut libraries =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("libnvvm.so"));
    let is_misplaced =
        cfg!(unix) && job.lto && !toolkit.root.join("nvvm/lib64/libnvvm.so").exists();
    let Some(library) = is_misplaced.then(|| libraries.next()).flatten() else {
        return Ok(process::run(&mut link));
    };
    let folder = context.scratch.join("nvvm");
    files::create_folder(&folder.join("lib64"))?;
    files::link(&library.path(), &folder.join("lib64/libnvvm.so"))?;
    files::link(&toolkit.root.join("nvvm/libdevice"), &folder.join("libdevice"))?;
    Ok(process::run(link.arg("--dryrun")).and_then(|text| {
        let (commands, plan) = dryrun::commands(&text);
        let run = |words: Vec<String>| {
            let moved = |word: &String| {
                if word.starts_with("-nvvmpath=") {
                    "-nvvmpath=./nvvm".to_owned()
                } else {
                    word.clone()
                }
            };
            let mut command = Command::new(words.first().map_or("", String::as_str));
            command.args(words.iter().skip(1).map(moved)).envs(plan.env.iter().cloned());
            process::run(command.current_dir(context.scratch))
        };
        commands.into_iter().map(|command| run(words::split(command).unwrap_or_default())).collect()
    }))
}

/// Archives `objects`, which are files in the scratch folder. Returns the library's name and path.
pub fn archive(context: &Context<'_>, objects: &[String]) -> Result<(String, PathBuf)> {
    let (job, host) = (context.job, context.job.host);
    let is_msvc = host.family == Family::Msvc;
    let name = if is_msvc { format!("{}.lib", job.name) } else { format!("lib{}.a", job.name) };
    let path = context.scratch.join(&name);
    let (program, own_args) =
        host.archiver.split_first().ok_or_else(|| Error::new("no archiver was found"))?;
    let run = |options: &[String], objects: &[String]| {
        let mut command = Command::new(program);
        command
            .args(own_args)
            .args(options)
            .args(objects.iter().map(|object| format!("./{object}")));
        process::run(command.current_dir(context.scratch).envs(host.env.iter().cloned())).map_err(
            |failure| {
                failure
                    .add_to(Error::new(format!("cannot make `{name}`")))
                    .hint("set AR to an archiver that works")
            },
        )
    };
    // Command lines have a limit.
    for (index, objects) in objects.chunks(200).enumerate() {
        let mut options = match is_msvc {
            true => vec!["/nologo".to_owned(), "/Brepro".to_owned(), format!("/out:{name}")],
            // `D` leaves out times and owners.
            false => vec!["qcD".to_owned(), name.clone()],
        };
        options.extend((is_msvc && index > 0).then(|| name.clone()));
        run(&options, objects)?;
    }
    if objects.is_empty() {
        files::write(&path, "!<arch>\n")?;
    } else if !is_msvc {
        run(&["sD".to_owned(), name.clone()], &[])?;
    }
    Ok((name, path))
}
