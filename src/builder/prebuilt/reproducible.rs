//! Keeps this machine out of the modules, so that every checkout gives the same bytes.

use std::path::{MAIN_SEPARATOR, PathBuf};

use super::content::read;
use super::environment;
use super::roots::Roots;
use crate::builder::pipeline::Pipeline;
use crate::compile::Job;
use crate::detect::{Family, Toolkit};
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::command_line::Arg;
use crate::nvcc::options::{Role, Tool};
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::lock;

/// Each copy that is compiled in a source's place, and that source.
pub type Copies = Vec<(PathBuf, PathBuf)>;

/// Takes what differs between machines and checkouts out of `job`.
pub fn prepare(pipeline: &Pipeline<'_>, job: &mut Job<'_>) -> Result<Copies> {
    environment::drop_host_code_flags(pipeline, job);
    hide_paths(job, &Roots::of(pipeline)?);
    // nvcc embeds a PTX source as it is, line ends and all.
    let (cargo, mut copies) = (&pipeline.facts.cargo, Copies::new());
    for unit in job.units.iter_mut().filter(|unit| unit.language == Language::Ptx) {
        let (source, Some(out_dir)) = (cargo.current_dir.join(&unit.source), &cargo.out_dir) else {
            break;
        };
        let text = read(&source)?;
        if text != files::read(&source)? {
            let folder = out_dir.join(job.name).join("sources").join(&unit.stem);
            let copy = folder.join(source.file_name().unwrap_or_default());
            files::publish(&copy, text)?;
            let original = std::mem::replace(&mut unit.source, copy.to_string_lossy().into_owned());
            lock(job.watched).insert(original.clone());
            copies.push((copy, original.into()));
        }
    }
    Ok(copies)
}

/// Replaces the paths that `__FILE__` and the names in anonymous namespaces are made from.
fn hide_paths(job: &mut Job<'_>, roots: &Roots) {
    let mut folders = vec![(job.checkout().to_owned(), String::new())];
    let toolkit = toolkit_folders(job.toolkit).into_iter();
    folders.extend(toolkit.map(|folder| (folder, "/cubuild/cuda/".to_owned())));
    folders
        .extend(roots.named().iter().map(|(it, name)| (it.clone(), format!("/cubuild/{name}/"))));
    // The last that fits counts.
    let maps = folders.iter().filter(|_| job.host.family != Family::Msvc);
    let maps: Vec<String> = maps
        .map(|(from, to)| format!("-fmacro-prefix-map={}{MAIN_SEPARATOR}={to}", from.display()))
        .collect_vec();
    let units = job.units.iter_mut().enumerate();
    for (index, unit) in units.filter(|(_, unit)| unit.language == Language::Cuda) {
        // Only sources that are linked together need to differ.
        let option = format!("--orig_src_path_name=/cubuild/{}", if job.rdc { index } else { 0 });
        unit.flags.passed.push(Arg::own(Role::Forward(Tool::FrontEnd), "-Xcicc", Some(&option)));
        unit.host_flags.splice(..0, maps.iter().cloned());
    }
}

/// The toolkit's include folders, and the ways in which `nvcc.profile` spells them.
fn toolkit_folders(toolkit: &Toolkit) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in &toolkit.include {
        if let Ok(below) = folder.strip_prefix(&toolkit.root) {
            let spell = |up| format!("{}/bin/{up}{}", toolkit.root.display(), below.display());
            folders.extend(["../", "..//"].map(|up| PathBuf::from(spell(up))));
        }
        folders.push(folder.clone());
    }
    folders
}

/// Refuses to record a build that no other checkout could repeat.
pub fn check(pipeline: &Pipeline<'_>, job: &Job<'_>) -> Result<()> {
    let refuse = |what: &str, why: &str, hint: &str| {
        Err(Error::new(format!("modules cannot be prebuilt with {what}: {why}")).hint(hint))
    };
    let variables = &pipeline.facts.variables;
    for (name, is_set) in
        [("CUBUILD_FAST", variables.fast), ("CUBUILD_SHARE_PTX", variables.share_ptx)]
    {
        if is_set {
            return refuse(name, "it changes their bytes", &format!("unset {name}"));
        }
    }
    for arg in job.units.iter().flat_map(|unit| &unit.flags.passed) {
        let what = format!("the flag `{}`", arg.text());
        let has_lines = ["-lineinfo", "--generate-line-info"].contains(&arg.option());
        if arg.role == Role::DeviceDebug || has_lines {
            let why = "it writes this machine's paths into them";
            return refuse(&what, why, "leave it out; a build that adds it compiles from source");
        } else if arg.role == Role::Untracked {
            return refuse(&what, "what it reads is not known", "leave it out");
        }
    }
    let libraries = job.link_flags.link_values(Role::Library);
    match libraries.iter().find(|name| job.rdc && *name != "cudadevrt") {
        Some(name) => refuse(
            &format!("the flag `-l{name}`"),
            "it may find another library on another machine",
            "give the archive's path as a flag instead",
        ),
        None => Ok(()),
    }
}
