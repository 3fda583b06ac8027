//! Objects, archives and assembly files become members of a static library.
//! None of this is cached: it takes milliseconds.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::context::Context;
use super::job::{HostInput, HostKind};
use crate::detect::Family;
use crate::error::{Error, Result};
use crate::nvcc::depfile;
use crate::util::{files, text};

/// An object in the scratch folder.
pub struct Member<'a> {
    pub name: String,
    /// The input that it is from.
    pub input: &'a HostInput,
}

/// The objects of the job's host inputs. The assembler's warnings are added to `messages`.
pub fn members<'a>(context: &Context<'a>, messages: &mut Vec<String>) -> Result<Vec<Member<'a>>> {
    let mut members = Vec::new();
    for (index, input) in context.job.host_inputs.iter().enumerate() {
        context.watch(&input.path);
        let file = context.job.checkout().join(&input.path);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        // No source's object has two dots.
        let stem = format!("{}.{index}", stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let mut names = vec![format!("{stem}.o")];
        let object = context.scratch.join(&names[0]);
        match input.kind {
            HostKind::Assembly => {
                let said = assemble(context, input, &object)?;
                messages.extend(Some(said.trim_end().to_owned()).filter(|said| !said.is_empty()));
            }
            // lib.exe merges libraries by itself.
            HostKind::Archive if context.job.host.family != Family::Msvc => {
                names = extract(context, input, &stem)?;
            }
            _ => {
                let bytes = files::read(&file)?;
                let is_object = bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"BC");
                if !is_object && context.job.host.family != Family::Msvc {
                    return Err(Error::new(format!(
                        "`{}` is not an object file for Linux",
                        input.path
                    )));
                }
                files::write(&object, bytes)?;
            }
        }
        members.extend(names.into_iter().map(|name| Member { name, input }));
    }
    Ok(members)
}

/// nvlink only warns of an object that lacks an architecture, and leaves its code out.
pub fn check_linked(members: &[Member<'_>], said: &str) -> Result<()> {
    for (start, name) in said.lines().filter_map(|line| line.split_once("') not found in '")) {
        if let Some(member) = members.iter().find(|it| name.split('\'').next() == Some(&it.name)) {
            let (path, image) = (&member.input.path, start.rsplit('\'').next().unwrap_or_default());
            return Err(Error::new(format!("`{path}` has no device code for `{image}`"))
                .hint("build it for the same architectures: `cubuild flags` prints nvcc's flags for them")
                .hint(format!("or name only those that it has: `cubuild inspect {path}` lists them")));
        }
    }
    Ok(())
}

fn assemble(context: &Context<'_>, input: &HostInput, object: &Path) -> Result<String> {
    let (job, host) = (context.job, context.job.host);
    let rules = ["cpp.d", "as.d"].map(|ending| object.with_extension(ending));
    let mut command = Command::new(&host.program);
    command.current_dir(job.checkout()).envs(host.env.iter().cloned());
    command.args(job.includes.iter().map(|folder| format!("-I{folder}"))).args(&input.flags);
    // clang's own assembler cannot list what `.include` and `.incbin` read.
    command.args((host.family == Family::Clang).then_some("-fno-integrated-as"));
    command.arg(format!("-Wa,--MD,{}", rules[1].display()));
    if input.path.ends_with('S') {
        command.args(["-MD", "-MF"]).arg(&rules[0]);
    }
    let ran = context.run_now(command.args(["-c", &input.path, "-o"]).arg(object));
    for rule in rules {
        let listed = depfile::prerequisites(&text::from_bytes(fs::read(rule).unwrap_or_default()));
        job.existing(listed).iter().for_each(|file| context.watch(file));
    }
    ran.map_err(|failure| failure.add_to(Error::new(format!("cannot assemble `{}`", input.path))))
}

/// Takes an archive apart, and names its members after `stem`. Several may have had one name.
fn extract(context: &Context<'_>, input: &HostInput, stem: &str) -> Result<Vec<String>> {
    let (archive, folder) = (context.job.checkout().join(&input.path), context.scratch.join(stem));
    files::create_folder(&folder)?;
    let ar = |options: &[&str], member: Option<&str>| {
        let mut words = context.job.archiver.iter();
        let mut command = Command::new(words.next().map_or("ar", String::as_str));
        command.args(words).args(options).arg(&archive).args(member).current_dir(&folder);
        context.run_now(&mut command).map_err(|failure| {
            failure
                .add_to(Error::new(format!("cannot take the objects out of `{}`", input.path)))
                .hint("it must be an archive that holds its objects: not a thin one, or a linker script")
        })
    };
    let listed = ar(&["t"], None)?;
    let mut counts: HashMap<&str, usize> = HashMap::new();
    listed.lines().for_each(|member| *counts.entry(member).or_default() += 1);
    ar(&["x"], None)?;
    let (mut names, mut seen) = (Vec::new(), HashMap::<&str, usize>::new());
    for member in listed.lines() {
        let count = seen.entry(member).or_default();
        *count += 1;
        if counts[member] > 1 {
            ar(&["xN", &count.to_string()], Some(member))?;
        }
        let name = format!("{stem}.{}.o", names.len());
        let from = folder.join(Path::new(member).file_name().unwrap_or_default());
        fs::rename(&from, context.scratch.join(&name))
            .map_err(|cause| Error::io("move", &from, &cause))?;
        names.push(name);
    }
    Ok(names)
}
